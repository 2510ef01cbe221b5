#pragma once

#include "numerics/random/source.h"

/// Variates that are functions of one or two random words: Float32 from UInt32, and Float64 from
/// UInt64. They use only operations that every device rounds alike, and no vendor's function. Their
/// arguments are known to be in range, which also makes them shorter than the vendors' functions.
namespace striate::random {

/// In [0, 1).
Value unit_uniform(Value word);
/// -scale * log(u), for u in (0, 1]. It ignores the lowest bit.
Value unit_exponential(Value word, double scale = 1);
Value unit_cauchy(Value word);
/// Two independent standard normal variates, by the Box-Muller transform.
std::array<Value, 2> unit_normals(Value radius, Value angle);

/// x or -x, by the word's lowest bit.
Value signed_by(Value x, Value word);

/// `scale` times the polynomial at x. The coefficients go from the highest power down.
Value polynomial(Value x, std::initializer_list<double> coefficients, double scale = 1);

}  // namespace striate::random
