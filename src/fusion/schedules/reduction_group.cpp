#include "fusion/schedules/reduction_group.h"

namespace striate::fusion {
namespace {

/// States that an item merges between two barriers, where there are no shuffles.
constexpr int kFanIn = 8;
/// The owner of the local buffers that reductions take turns with.
constexpr int kEveryone = -1;

}  // namespace

ReductionGroup::ReductionGroup(Context& context)
    : context_(context),
      schedule_(context.schedule),
      builder_(context.builder),
      by_columns_(schedule_.kind == Schedule::Kind::Column),
      count_(schedule_.group_size / schedule_.team) {}

Value ReductionGroup::number() const {
  return by_columns_ ? context_.item() % count_ : context_.item() / schedule_.team;
}

Value ReductionGroup::member() const {
  return by_columns_ ? context_.item() / count_ : context_.item() % schedule_.team;
}

void ReductionGroup::merge(std::span<const int> terms, std::span<State> states) {
  if (schedule_.team == 1 || terms.empty()) return;
  if (!schedule_.shuffles && !schedule_.crowded) return merge_in_local_memory(terms, states);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (schedule_.shuffles) {
      states[i] = merge_by_shuffles(terms[i], std::move(states[i]));
    } else {
      if (!buffers_.empty()) builder_.barrier();
      merge_in_local_memory(terms.subspan(i, 1), states.subspan(i, 1));
    }
  }
}

State ReductionGroup::merge_by_shuffles(int term, State state) {
  const Reducer reducer(context_, term);
  const int low = by_columns_ ? count_ : 1;
  const int high = low * schedule_.team;
  state = butterfly(reducer, std::move(state), low, std::min(high, ir::kSubGroupSize));
  if (high <= ir::kSubGroupSize) return state;

  const Value item = context_.item();
  if (!by_columns_) {
    const int sub_groups = schedule_.team / ir::kSubGroupSize;
    const std::vector<int> buffers = share(state, term, 0, schedule_.group_size / ir::kSubGroupSize,
                                           item / ir::kSubGroupSize, item % ir::kSubGroupSize == 0);
    builder_.barrier();
    return butterfly(reducer, fetch(buffers, number() * sub_groups + item % sub_groups), 1,
                     sub_groups);
  }
  // These buffers are large, so all the reductions take turns with one set.
  if (!buffers_.empty()) builder_.barrier();
  const std::vector<int> buffers = share(state, kEveryone, 0, schedule_.group_size, item, {});
  builder_.barrier();
  const int width = std::max(count_, ir::kSubGroupSize);
  state = fetch(buffers, item % width);
  for (int other = width; other < schedule_.group_size; other += width) {
    state = reducer.merge(state, fetch(buffers, item % width + other), false);
  }
  return state;
}

/// Merges across the items whose ids differ in the bits from `low` up to `high`.
State ReductionGroup::butterfly(const Reducer& reducer, State state, int low, int high) {
  for (int distance = low; distance < high; distance *= 2) {
    const Value lower = reducer.commutes() ? Value{} : (context_.item() & distance) == 0;
    State first = state;
    State second = state;
    for (std::size_t k = 0; k < state.size(); ++k) {
      const Value other = builder_.shuffle_xor(state[k], distance);
      first[k] = select(lower, state[k], other);
      second[k] = select(lower, other, state[k]);
    }
    state = reducer.merge(first, second, false);
  }
  return state;
}

/// In each round the first `held` members publish their states, and every member merges `kFanIn` of
/// them. Each round has its own buffers, so it needs only one barrier for all the terms.
void ReductionGroup::merge_in_local_memory(std::span<const int> terms, std::span<State> states) {
  for (int held = schedule_.team, round = 0; held > 1; ++round) {
    const int left = std::max(1, held / kFanIn);
    const auto slot = [&](Value place) {
      return by_columns_ ? place * count_ + number() : number() * held + place;
    };
    std::vector<std::vector<int>> buffers;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      buffers.push_back(share(states[i], schedule_.crowded ? kEveryone : terms[i], round,
                              count_ * held, slot(member()),
                              round == 0 ? Value{} : member() < held));
    }
    builder_.barrier();

    const Value first = member() % left;
    std::vector<State> variables(terms.size());
    for (std::size_t i = 0; i < terms.size(); ++i) {
      for (const Value part : fetch(buffers[i], slot(first))) {
        variables[i].push_back(builder_.variable(part));
      }
    }
    const auto read = [&](std::size_t i) {
      State state;
      for (const Value variable : variables[i]) state.push_back(builder_.read(variable));
      return state;
    };
    const Value step = context_.index(left);
    builder_.loop(step, context_.index(held), step, [&](Value offset) {
      for (std::size_t i = 0; i < terms.size(); ++i) {
        const State ours = read(i);
        const State merged =
            Reducer(context_, terms[i]).merge(ours, fetch(buffers[i], slot(first + offset)), false);
        for (std::size_t k = 0; k < merged.size(); ++k) builder_.assign(variables[i][k], merged[k]);
      }
    });
    for (std::size_t i = 0; i < terms.size(); ++i) states[i] = read(i);
    held = left;
  }
}

std::vector<int> ReductionGroup::share(const State& state, int owner, int round, int size,
                                       Value index, Value mask) {
  std::vector<int> buffers;
  for (int k = 0; k < std::ssize(state); ++k) {
    const auto [entry, fresh] = buffers_.try_emplace({owner, round, k, state[k].type()});
    if (fresh) entry->second = builder_.local_buffer(state[k].type(), size);
    builder_.store(entry->second, index, state[k], mask);
    buffers.push_back(entry->second);
  }
  return buffers;
}

State ReductionGroup::fetch(const std::vector<int>& buffers, Value index) {
  State state;
  for (const int buffer : buffers) state.push_back(builder_.load(buffer, index));
  return state;
}

int merge_bytes(const Spec& spec) {
  int state_bytes = 0;
  for (int term = 0; term < std::ssize(spec.terms); ++term) {
    if (!spec.is_outer_reduction(term)) continue;
    for (const DType type : state_types(spec, term)) state_bytes += itemsize(type);
  }
  // The rounds' buffers shrink geometrically.
  return state_bytes * spec.schedule.group_size * kFanIn / (kFanIn - 1);
}

}  // namespace striate::fusion
