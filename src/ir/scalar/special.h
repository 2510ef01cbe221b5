#pragma once

#include "ir/builder.h"

/// Real functions that no device's math library is sure to have, on Float32 and Float64.
namespace striate::ir {

/// `x * 2^exponent`, rounded once. The exponent is an Int64.
Value scale_by_power_of_two(Value x, Value exponent);

/// A float as `mantissa * 2^exponent`. The exponent is an Int32.
struct Decomposed {
  Value mantissa;
  Value exponent;
};
/// As `frexp`: the mantissa's magnitude is in [0.5, 1). Zeros, infinities and NaN are their own
/// mantissas, with the exponent 0.
Decomposed decompose(Value x);

Value bessel_i0(Value x);
/// `exp(x^2) * erfc(x)`.
Value scaled_erfc(Value x);
/// The `x >= 0` with `erf(x) = y` and `erfc(x) = q`. It relies on the smaller of `y` and `q`.
Value inverse_erf(Value y, Value q);

}  // namespace striate::ir
