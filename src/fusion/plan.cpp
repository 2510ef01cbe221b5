#include "fusion/plan.h"

#include <numeric>

#include "fusion/cuts.h"
#include "fusion/grouping.h"
#include "fusion/specialise.h"

namespace striate::fusion {
namespace {

/// A plan may hold this many times what NumPy would, and some bytes more.
constexpr double kMostTimesEager = 1.5;
constexpr double kSpareBytes = 2 << 20;

/// The launches of a tape, before their memory is assigned.
struct Draft {
  Draft(const Tape& tape, const device::Target& target, const std::vector<int>& cuts)
      : storages(tape.storages) {
    const Dependences dependences(tape, cuts);
    const std::vector<Statement> statements = build_statements(tape, dependences, target);
    for (const Group& group : group_statements(tape, dependences, statements, target)) {
      Specialised work = specialise(group, tape, target, static_cast<int>(storages.size()));
      if (work.scratch_bytes > 0) storages.push_back({.bytes = work.scratch_bytes, .live = false});
      std::move(work.launches.begin(), work.launches.end(), std::back_inserter(launches));
      stages.resize(launches.size(), dependences.stage(group.node));
    }
    ends.resize(storages.size());
    for (std::size_t time = 0; time < launches.size(); ++time) {
      for (const Binding& binding : launches[time].buffers)
        ends[binding.storage] = storages[binding.storage].live ? launches.size() : time + 1;
    }
  }

  /// Calls `visit(storage, time)` at the first launch that uses each storage which needs memory.
  template <class Visit>
  void for_each_new_storage(const Visit& visit) const {
    std::vector<bool> seen(storages.size());
    for (std::size_t time = 0; time < launches.size(); ++time) {
      for (const Binding& binding : launches[time].buffers) {
        if (storages[binding.storage].resident || seen[binding.storage]) continue;
        seen[binding.storage] = true;
        visit(binding.storage, time);
      }
    }
  }

  /// The tape's, and then the scratch of reductions.
  std::vector<StorageFacts> storages;
  /// For each storage, the first launch that does without it.
  std::vector<std::size_t> ends;
  std::vector<Launch> launches;
  /// For each launch.
  std::vector<int> stages;
};

/// Cuts each stage that holds too much. Returns whether it has cut any.
bool add_cuts(std::vector<int>& cuts, const Draft& draft, const Tape& tape) {
  std::vector<double> held(draft.launches.size() + 1);
  draft.for_each_new_storage([&](int storage, std::size_t time) {
    // No cut would make scratch smaller.
    if (storage >= std::ssize(tape.storages)) return;
    held[time] += static_cast<double>(tape.storages[storage].bytes);
    held[draft.ends[storage]] -= static_cast<double>(tape.storages[storage].bytes);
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

/// A result that stays needs a block of its own size. A temporary takes the smallest that is large
/// enough, if it fills half of that, or else enlarges the largest of those that are too small.
Placement assign_blocks(const Draft& draft) {
  Placement placement{.blocks = {}, .homes = std::vector<int>(draft.storages.size(), -1)};
  std::vector<std::int64_t>& sizes = placement.blocks;
  // For each block, the first launch that may reuse it.
  std::vector<std::size_t> free_from;
  draft.for_each_new_storage([&](int storage, std::size_t time) {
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
    free_from[best] = draft.ends[storage];
    placement.homes[storage] = static_cast<int>(best);
  });
  return placement;
}

}  // namespace

Plan make_plan(const Tape& tape, const device::Target& target) {
  std::vector<int> cuts;
  while (true) {
    Draft draft(tape, target, cuts);
    if (!add_cuts(cuts, draft, tape)) return {assign_blocks(draft), std::move(draft.launches)};
  }
}

Digest plan_key(const Tape& tape, const device::Target& target) {
  std::vector<std::int64_t> words;
  words.reserve(2 * (tape.storages.size() + tape.views.size()) + tape.constants.size() + 64);
  for (const std::size_t count : {tape.nodes.size(), tape.views.size(), tape.layouts.size()}) {
    words.push_back(static_cast<std::int64_t>(count));
  }
  for (const LayoutRef& layout : tape.layouts) {
    words.push_back(static_cast<std::int64_t>(layout->digest().low));
    words.push_back(static_cast<std::int64_t>(layout->digest().high));
  }
  words.push_back(std::ssize(tape.functions));
  for (const FunctionRef& function : tape.functions)
    words.push_back(static_cast<std::int64_t>(function->serial));
  for (const TypedConstant& constant : tape.constants) {
    words.push_back(static_cast<int>(constant.dtype));
  }
  for (int id = 0; id < std::ssize(tape.views); ++id) {
    const View& view = tape.views[id];
    const StorageFacts& facts = tape.storages[view.storage];
    // A resident storage's size matters only in whether a view is all of it.
    words.push_back(std::int64_t{view.storage} << 32 | view.layout << 16 |
                    static_cast<int>(view.dtype) << 8 | int{tape.whole(id)} << 2 |
                    int{facts.resident} << 1 | int{facts.live});
    if (facts.resident) {
      words.push_back(std::int64_t{tape.anchor(id)} * kVectorBytes +
                      (target.simt ? view.offset % kVectorBytes : 0));
    } else {
      words.push_back(view.offset);
      words.push_back(facts.bytes);
    }
  }
  std::vector<bool> seen(tape.views.size());
  for (const Node& node : tape.nodes) {
    const StorageFacts& facts = tape.storages[tape.views[node.output].storage];
    if (!facts.resident || seen[node.output]) continue;
    seen[node.output] = true;
    for (int other = facts.last_view; other >= 0; other = tape.views[other].previous) {
      if (tape.overlap(node.output, other)) words.push_back(other);
    }
    words.push_back(-1);
  }
  Hasher hasher;
  hasher.add_each(target.simt, target.saturating_groups, target.max_group_size, target.local_bytes,
                  target.argument_words, target.words_per_buffer, target.shuffles);
  hasher.add(words.data(), words.size());
  hasher.add(tape.nodes.data(), tape.nodes.size());
  return hasher.digest();
}

}  // namespace striate::fusion
