#pragma once

#include "striate/reduction.h"

namespace striate::ops {

/// The mean that a spread is measured from, with the reduced axes kept, in float32 at least. Its
/// sum cannot overflow, which would turn an infinite spread into NaN. The price is the precision of
/// numbers that are too small to have a square.
Array centre(const Array& x, const Axes& axes, DType dtype, const std::optional<Array>& where = {});

}  // namespace striate::ops
