#pragma once

#include "ir/builder.h"

/// The gamma function and its logarithm, on Float32 and Float64, each in its own precision and with
/// no branches. They are formulas because OpenCL sets no bound on the error of its `lgamma`. Poles,
/// infinities and NaN give what C's `tgamma` and `lgamma` do.
namespace striate::ir {

/// Exact for the whole numbers whose factorials the type holds.
Value gamma_function(Value x);
/// `log(abs(gamma(x)))`. Near its zeros below -2 the absolute error is small, but not the relative.
Value log_gamma(Value x);

}  // namespace striate::ir
