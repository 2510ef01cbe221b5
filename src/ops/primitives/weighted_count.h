#pragma once

#include "striate/array.h"

namespace striate::primitives {

/// For each integer in [0, `bins`), the sum in `dtype` of the weights at the places where `x` has
/// it. Other integers are ignored. Both arrays have one contiguous axis.
Array weighted_count(const Array& x, const Array& weights, std::int64_t bins, DType dtype);

}  // namespace striate::primitives
