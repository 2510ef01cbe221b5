#pragma once

#include <optional>

#include "striate/array.h"

namespace striate::ops {

/// The sum over some axes of the product of two arrays, by the device's BLAS in `dtype`. The arrays
/// have the same number of axes, broadcast together, and are not empty. Returns nothing unless this
/// is a matrix product for which the library is the quicker way.
std::optional<Array> library_product(const std::array<Array, 2>& operands, const Dims& axes,
                                     DType dtype);

}  // namespace striate::ops
