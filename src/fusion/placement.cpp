#include "fusion/placement.h"

#include <numeric>

#include "fusion/cuts.h"

namespace striate::fusion {
namespace {

/// A plan may hold this many times the memory that NumPy would, plus `kSpareBytes`.
constexpr double kMostTimesEager = 1.5;
constexpr double kSpareBytes = 2 << 20;

/// Calls `visit(storage, time, end)` for each storage that needs memory, in the order of `time`,
/// the first launch that uses it. `end` is the first launch that no longer needs it.
template <class Visit>
void for_each_new_storage(const Draft& draft, const Visit& visit) {
  const auto& [storages, launches, stages] = draft;
  std::vector<std::size_t> ends(storages.size());
  for (std::size_t time = 0; time < launches.size(); ++time) {
    for (const Binding& binding : launches[time].buffers)
      ends[binding.storage] = storages[binding.storage].live ? launches.size() : time + 1;
  }
  std::vector<bool> seen(storages.size());
  for (std::size_t time = 0; time < launches.size(); ++time) {
    for (const Binding& binding : launches[time].buffers) {
      if (storages[binding.storage].resident || seen[binding.storage]) continue;
      seen[binding.storage] = true;
      visit(binding.storage, time, ends[binding.storage]);
    }
  }
}

}  // namespace

bool add_cuts(std::vector<int>& cuts, const Draft& draft, const Tape& tape) {
  std::vector<double> held(draft.launches.size() + 1);
  for_each_new_storage(draft, [&](int storage, std::size_t time, std::size_t end) {
    // No cut would make scratch smaller.
    if (storage >= std::ssize(tape.storages)) return;
    held[time] += static_cast<double>(tape.storages[storage].bytes);
    held[end] -= static_cast<double>(tape.storages[storage].bytes);
  });
  std::partial_sum(held.begin(), held.end(), held.begin());
  if (std::ranges::max(held) <= kSpareBytes) return false;

  const EagerMemory eager(tape);
  const int known = static_cast<int>(cuts.size());
  int last_cut = -1;
  for (std::size_t time = 0; time < draft.launches.size(); ++time) {
    const int stage = draft.stages[time];
    if (stage == last_cut || held[time] <= kMostTimesEager * eager.peak() + kSpareBytes) continue;
    last_cut = stage;
    const int begin = stage > 0 ? cuts[stage - 1] : 0;
    const int end = stage < known ? cuts[stage] : static_cast<int>(tape.nodes.size());
    if (end - begin > 1) cuts.push_back(eager.cut_between(begin, end));
  }
  std::ranges::sort(cuts);
  return std::ssize(cuts) > known;
}

/// A result that outlives the tape needs a block of its own size. A temporary takes the smallest
/// free block that is large enough, if it fills half of that block, or else enlarges the largest
/// free block that is too small.
Placement assign_blocks(const Draft& draft) {
  Placement placement{.blocks = {}, .homes = std::vector<int>(draft.storages.size(), -1)};
  std::vector<std::int64_t>& sizes = placement.blocks;
  // For each block, the first launch that may reuse it.
  std::vector<std::size_t> free_from;
  for_each_new_storage(draft, [&](int storage, std::size_t time, std::size_t end) {
    const StorageFacts& facts = draft.storages[storage];
    const auto misfit = [&](std::size_t block) {
      return std::pair(sizes[block] < facts.bytes, std::abs(sizes[block] - facts.bytes));
    };
    std::size_t best = sizes.size();
    for (std::size_t block = 0; block < sizes.size(); ++block) {
      if (free_from[block] > time || sizes[block] / (facts.live ? 1 : 2) > facts.bytes) continue;
      if (best == sizes.size() || misfit(block) < misfit(best)) best = block;
    }
    if (best == sizes.size()) {
      sizes.emplace_back();
      free_from.emplace_back();
    }
    sizes[best] = std::max(sizes[best], facts.bytes);
    free_from[best] = end;
    placement.homes[storage] = static_cast<int>(best);
  });
  return placement;
}

}  // namespace striate::fusion
