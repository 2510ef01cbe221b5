#pragma once

#include <optional>

#include "striate/array.h"

namespace striate::ops {

/// The sum over some axes of the product of two arrays, by the device's BLAS in `dtype`. They have
/// as many axes, broadcast, and are not empty. Null unless it is a product of matrices that the
/// library is the quicker way to.
std::optional<Array> library_product(const std::array<Array, 2>& operands, const Dims& axes,
                                     DType dtype);

}  // namespace striate::ops
