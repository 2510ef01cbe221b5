#pragma once

#include "loops/offload/kernels.h"
#include "loops/offload/nest.h"

/// The two ways to lay a nest over a GPU. In both, the order of a reduction depends on the sizes
/// alone.
namespace striate::loops {

inline constexpr int kGroupSize = 128;

/// Where the variables of a nest's reductions are left.
using Results = std::map<int, Result>;
/// Offloads the array statements that a grid adds.
using Offload = std::function<void(Host&, Body)>;

/// Each item takes whole turns.
void launch_items(Host& host, const Nest& nest, const Scratch& scratch, const Results& results,
                  const Offload& offload);

/// A turn as a group does it together: its items share the loops inside the turn that they can,
/// and all compute the rest alike.
class Team {
 public:
  Team(Program& program, const Nest& nest);

  /// The turns of its longest shared loop, or 0 if it has none.
  Expr width() const { return width_; }
  /// To test before the nest.
  Expr condition() const { return condition_; }
  /// Whether neighbouring items read neighbouring elements more often than `launch_items` has it.
  bool coalesces() const { return density_ > 0; }

  /// Each group takes whole turns.
  void launch(Host& host, const Scratch& scratch, const Results& results) &&;

 private:
  Body shared(Body body);
  bool share(Writer& writer, const Stmt& loop);

  Program& program_;
  const Nest& nest_;
  Scope scope_;
  Grid grid_;
  Body turn_;
  Expr width_;
  Expr condition_;
  int density_ = 0;
};

}  // namespace striate::loops
