#pragma once

#include "ir/scalar/complex.h"

/// The functions behind complex.h, for Float64 parts only. Non-finite operands give the results of
/// C's Annex G, as they do in NumPy, which has formulas of its own for expm1 and log1p.
namespace striate::ir::float64 {

/// z / |z|, for finite non-zero z.
Complex direction(const Complex& z);
Complex square_root(const Complex& z);
Complex log(const Complex& z);
Complex log1p(const Complex& z);
Complex asin(const Complex& z);
Complex acos(const Complex& z);
Complex acosh(const Complex& z);
Complex atanh(const Complex& z);

Complex exp(const Complex& z);
Complex expm1(const Complex& z);
Complex sinh(const Complex& z);
Complex cosh(const Complex& z);
Complex tanh(const Complex& z);

}  // namespace striate::ir::float64
