#pragma once

#include <string_view>
#include <vector>

#include "fusion/statement.h"
#include "fusion/strategy.h"

namespace striate::fusion {

/// The work of one kernel, or of two if its reduction is split.
struct Group {
  Nest nest;
  /// Only the values that must be stored to memory.
  std::vector<Output> outputs;
  /// Serial if the group has no reduced axes.
  Strategy strategy;
  /// Why this work did not join an earlier group.
  std::string_view reason;
  /// The node of the group's last statement.
  int node = 0;
};

/// Merges statements that run over the same elements. The groups run in order.
std::vector<Group> group_statements(const Tape& tape, const Dependences& dependences,
                                    const std::vector<Statement>& statements,
                                    const device::Target& target);

}  // namespace striate::fusion
