#pragma once

#include "ops/primitives/kernel_writer.h"

namespace striate::primitives {

/// Joins numbers one by one to a running result. For a sum of floats it can keep what rounding
/// loses, so that the final result is as accurate as NumPy's sum, which adds in pairs.
class RunningTotal {
 public:
  /// Make it before the loop that it serves.
  RunningTotal(KernelWriter& writer, Op op, DType dtype, bool compensates = true);

  /// Where the caller will drop the result, `next` must be zero, as a masked load is.
  Number operator()(const Number& running, const Number& next) const;
  Number finish(Number running) const;

 private:
  Op op_;
  std::optional<Register> lost_;
};

}  // namespace striate::primitives
