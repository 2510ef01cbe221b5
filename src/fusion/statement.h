#pragma once

#include <vector>

#include "device/backend.h"
#include "fusion/dependence.h"
#include "fusion/nest.h"

namespace striate::fusion {

/// A statement's use of a view, and the access through which it reads or writes.
struct Touch {
  int view;
  int access;
  bool writes;
};

/// A node that gets its own loop nest, with all that is inlined in it.
struct Statement {
  int node;
  Nest nest;
  Output output;
  std::vector<Touch> touches;
  /// The nodes whose results it loads.
  std::vector<int> sources;
};

/// Inlines the nodes that are `inlinable` where that is safe. The statements are in program order,
/// and running them in that order has the effect of the whole tape.
std::vector<Statement> build_statements(const Tape& tape, const Dependences& dependences,
                                        std::vector<bool> inlinable, const device::Target& target);

}  // namespace striate::fusion
