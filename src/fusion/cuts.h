#pragma once

#include "fusion/tape.h"

/// Where to divide a tape, so that its parts need little memory. A cut is the number of nodes
/// before it. Sizes are doubles, because arrays that are never stored may be far larger than
/// memory.
namespace striate::fusion {

/// The memory that a tape's new arrays would take if each node ran by itself, as in NumPy.
class EagerMemory {
 public:
  explicit EagerMemory(const Tape& tape);

  /// The bytes of the arrays that are made before the cut and needed after it.
  double crossing(int cut) const { return crossing_[cut]; }
  double peak() const { return peak_; }
  /// A cut near the middle of a range of at least two nodes, where the fewest bytes cross.
  int cut_between(int begin, int end) const;

 private:
  std::vector<double> crossing_;
  double peak_ = 0;
};

/// How many nodes of a full tape to run now: the cut in its second half that the fewest bytes
/// cross. A loop thus settles on one plan.
int choose_cut(const Tape& tape);

}  // namespace striate::fusion
