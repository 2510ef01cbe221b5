#pragma once

#include "ir/builder.h"

/// Complex arithmetic from real instructions, with no branches. Both parts are Float32 or both
/// Float64. Results are within 4 ULP by norm, and infinities, NaN, signed zeros and branch cuts
/// are NumPy's.
namespace striate::ir {

struct Complex {
  Value re;
  Value im;
};

Complex operator*(const Complex& a, const Complex& b);
Complex operator/(const Complex& a, const Complex& b);
Complex reciprocal(const Complex& z);
Complex sign(const Complex& z);
Complex sqrt(const Complex& z);

/// A STRIATE_MATH function whose rule admits complex inputs. Only `Op::Pow` reads `w`.
Complex math(Op op, const Complex& z, const Complex& w);

}  // namespace striate::ir
