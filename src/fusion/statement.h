#pragma once

#include <vector>

#include "device/backend.h"
#include "fusion/dependence.h"
#include "fusion/nest.h"

namespace striate::fusion {

/// A view that a statement uses, and the access through which it does.
struct Touch {
  int view;
  int access;
  bool writes;
};

/// A node that gets its own loops, with all that is inlined in it.
struct Statement {
  int node;
  Nest nest;
  Output output;
  std::vector<Touch> touches;
  /// The nodes whose results it loads.
  std::vector<int> sources;
};

/// Inlines the nodes that are `inlinable` where it can. The statements are in program order, and
/// run one after another they have the effect of the whole tape.
std::vector<Statement> build_statements(const Tape& tape, const Dependences& dependences,
                                        std::vector<bool> inlinable, const device::Target& target);

}  // namespace striate::fusion
