#pragma once

#include "ir/lower.h"
#include "kernels/tracer/state.h"

namespace striate::trace {

struct Traced {
  /// The kernel as it was built. `ir::lower`, with `lowering`, makes it ready for its device.
  ir::Kernel kernel;
  ir::LowerOptions lowering;
  std::vector<Condition> conditions;
  std::vector<Sender> senders;
  bool cooperative;
  bool has_grid_barrier;
  /// The dtype of the result, if a function was traced.
  std::optional<DType> result;
};

/// Runs `body` until its facts are settled, and gives the kernel of the last run.
Traced trace(const Setting& setting, const std::function<void(Tracer&)>& body);

}  // namespace striate::trace
