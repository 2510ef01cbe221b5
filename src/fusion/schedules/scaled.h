#pragma once

#include <span>

#include "ir/scalar/number.h"

/// Products of floats that keep their exponent in a separate integer. A partial product may be far
/// larger or smaller than any of NumPy's running products, so a plain product in another order
/// could overflow.
namespace striate::fusion {

/// `mantissa * 2^exponent`. Zero, infinity and NaN are their own mantissas. The parts of a complex
/// number share the exponent of the larger.
struct Scaled {
  ir::Number mantissa;
  /// An Int64.
  ir::Value exponent;
};

/// This many mantissas can be multiplied without leaving the range of a float32.
inline constexpr int kSafeFactors = 4;

/// The product of a few numbers of one dtype. A real mantissa's magnitude is below 2, unless there
/// is only one factor and it lies within a factor of 2 of overflow.
Scaled scaled_product(std::span<const ir::Number> factors);
Scaled operator*(const Scaled& a, const Scaled& b);
/// The nearest number of the mantissa's dtype.
ir::Number unscaled(const Scaled& x);

}  // namespace striate::fusion
