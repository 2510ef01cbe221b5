#pragma once

#include "striate/array.h"

namespace striate::primitives {

/// For each integer from 0 to `bins`, the sum in `dtype` of the weights at its places in `x`.
/// Other integers are ignored. Both arrays have one contiguous axis.
Array weighted_count(const Array& x, const Array& weights, std::int64_t bins, DType dtype);

}  // namespace striate::primitives
