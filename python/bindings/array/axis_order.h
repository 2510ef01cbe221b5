#pragma once

#include "striate/creation.h"

// Permutations of axes, with which a copy keeps the layout of its source.
namespace striate::python {

/// The axes from the outermost in memory to the innermost, for a copy in `order` of an array with
/// these strides and flags.
Dims memory_order(const Dims& strides, Flags flags, Order order);

/// The permutation that undoes `axes`.
Dims inverse(const Dims& axes);

}  // namespace striate::python
