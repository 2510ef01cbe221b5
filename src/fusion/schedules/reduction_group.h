#pragma once

#include <map>
#include <span>
#include <tuple>

#include "fusion/schedules/reducer.h"

namespace striate::fusion {

/// A GPU's group, divided into teams that each compute one result, as one item sees it.
/// Neighbouring items take neighbouring memory. So in a row reduction a team's members are
/// adjacent, and in a column reduction adjacent items belong to different teams.
class ReductionGroup {
 public:
  explicit ReductionGroup(Context& context);

  /// Teams in a group.
  int count() const { return count_; }
  /// This item's team, and its index within that team.
  Value number() const;
  Value member() const;

  /// Replaces each term's state by the whole team's state. All members end with the same bits.
  void merge(std::span<const int> terms, std::span<State> states);

 private:
  State merge_by_shuffles(int term, State state);
  State butterfly(const Reducer& reducer, State state, int low, int high);
  void merge_in_local_memory(std::span<const int> terms, std::span<State> states);

  /// Writes a state to the local buffers of `owner` for a round, which have `size` elements.
  std::vector<int> share(const State& state, int owner, int round, int size, Value index,
                         Value mask);
  State fetch(const std::vector<int>& buffers, Value index);

  Context& context_;
  const Schedule& schedule_;
  ir::Builder& builder_;
  bool by_columns_;
  int count_;
  /// Local buffers, by owner, round, part of the state and type.
  std::map<std::tuple<int, int, int, DType>, int> buffers_;
};

/// The most local memory that a kernel's teams need to merge all its states at once with no
/// shuffles.
int merge_bytes(const Spec& spec);

}  // namespace striate::fusion
