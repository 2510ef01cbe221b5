#pragma once

#include "ops/primitives/kernel_writer.h"
#include "ops/primitives/primitives.h"

/// `sort` on a GPU. Elements move as unsigned integers, so that NaN and -0 keep their bits.
namespace striate::primitives {

/// An unsigned integer of 32 bits or more, which orders as the `dtype` whose bits these are.
Value sort_key(Value bits, DType dtype);
/// The elements that have these keys. Zeros come back positive.
Array from_sort_keys(const Array& keys, DType dtype);

/// The longest row that `bitonic_sort` takes.
int bitonic_limit(const device::Target& target);
Sorted bitonic_sort(const Array& bits, DType dtype, const SortOptions& options);
Sorted radix_sort(Array bits, DType dtype, SortOptions options);

}  // namespace striate::primitives
