#pragma once

#include <vector>

#include "device/backend.h"
#include "fusion/tape.h"

namespace striate::fusion {

/// Which nodes of a tape write what the others read. A *time* is the index of a node. The tape must
/// outlive this object.
class Dependences {
 public:
  /// Nothing fuses across the `cuts`, which are in order.
  explicit Dependences(const Tape& tape, std::vector<int> cuts = {});

  /// How many cuts come before the node.
  int stage(int node) const {
    return static_cast<int>(std::ranges::upper_bound(cuts_, node) - cuts_.begin());
  }
  /// The last node before `time` that writes part of the view, or -1.
  int producer(int view, int time) const;
  /// All the nodes whose writes a read of the view at `time` may see.
  std::vector<int> sources(int view, int time) const;
  /// Whether the node gives a new storage all its values.
  bool defines(int node) const;
  /// Whether what the node writes can be seen after the tape.
  bool survives(int node) const { return survives_[node]; }

 private:
  bool covers(int written, int view) const { return written == view || tape_.whole(written); }

  const Tape& tape_;
  std::vector<int> cuts_;
  /// For each storage, the nodes that write it, in order.
  std::vector<std::vector<int>> writes_;
  std::vector<bool> survives_;
};

/// Whether each node's value may be computed inside its readers instead of being stored.
std::vector<bool> find_inlinable(const Tape& tape, const Dependences& dependences,
                                 const device::Target& target);

}  // namespace striate::fusion
