#pragma once

#include "ir/lower.h"
#include "kernels/tracer/state.h"

namespace striate::trace {

struct Traced {
  /// As it was built. `ir::lower`, with these options, makes it ready for its device.
  ir::Kernel kernel;
  ir::LowerOptions lowering;
  std::vector<Condition> conditions;
  std::vector<Sender> senders;
  bool cooperative;
  bool has_grid_barrier;
  /// Of a function.
  std::optional<DType> result;
};

/// Runs `body` until its facts are settled, and gives the kernel of the last run.
Traced trace(const Setting& setting, const std::function<void(Tracer&)>& body);

}  // namespace striate::trace
