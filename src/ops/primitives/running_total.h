#pragma once

#include "ops/primitives/kernel_writer.h"

namespace striate::primitives {

/// Emits code that combines numbers one by one into a running result. A sum of floats can keep what
/// rounding loses, so that the final result is as accurate as NumPy's pairwise sum.
class RunningTotal {
 public:
  /// Construct it before the loop that uses it.
  RunningTotal(KernelWriter& writer, Op op, DType dtype, bool compensates = true);

  /// Where the caller will drop the result, `next` must be zero, as a masked load is.
  Number operator()(const Number& running, const Number& next) const;
  Number finish(Number running) const;

 private:
  Op op_;
  std::optional<Register> lost_;
};

}  // namespace striate::primitives
