#pragma once

#include "striate/array.h"
#include "striate/op.h"

/// Arithmetic on the host as NumPy's scalars do it, for the numbers that decide a shape.
namespace striate::ops {

__extension__ using Wide = __int128;

/// The value of an integer that fits int64 or uint64.
Wide exact_value(const Scalar& integer);

/// The nearest number of a real floating dtype.
double rounded(const Scalar& value, DType dtype);

/// Adds, subtracts, multiplies or divides real numbers: in float16 or float32 if they promote to
/// that, and otherwise in float64.
Scalar combine(Op op, const Scalar& a, const Scalar& b);

/// Waits for a real array of one element, and gives it with its dtype.
Scalar read_scalar(const Array& x);

}  // namespace striate::ops
