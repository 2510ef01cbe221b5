#pragma once

#include <vector>

#include "fusion/plan.h"

/// The memory of a plan: how much its launches hold at once, and which storages share a block.
namespace striate::fusion {

/// The launches of a tape, before their memory is assigned.
struct Draft {
  /// The tape's storages, and then the scratch of split reductions.
  std::vector<StorageFacts> storages;
  std::vector<Launch> launches = {};
  /// For each launch, how many cuts come before it.
  std::vector<int> stages = {};
};

/// Cuts each stage that holds much more memory than NumPy would. Returns whether it has cut any.
bool add_cuts(std::vector<int>& cuts, const Draft& draft, const Tape& tape);

/// Gives a block to each storage that needs memory. Storages whose lifetimes do not overlap may
/// share a block.
Placement assign_blocks(const Draft& draft);

}  // namespace striate::fusion
