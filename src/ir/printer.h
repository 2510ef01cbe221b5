#pragma once

#include <string>

#include "ir/kernel.h"

namespace striate::ir {

/// The kernel as text, for people. Equal kernels give equal text, and the kernel need not be valid.
///
///     kernel scale {
///       group_size 64
///       arguments float32
///       buffer @0: float32, passed, written
///
///       %0: float32 = argument 0
///       %1: varying int32 = item_id
///       %2: varying float32 = load @0 (%1, _)
///       %3: varying float32 = mul (%2, %0)
///       varying store @0 (%1, _, %3)
///     }
///
/// Operands are in the order that kernel.h gives, with `_` for an absent one. `%2` is the
/// instruction that generated source calls `v2`. Instructions that no block reaches are left out.
std::string to_string(const Kernel& kernel);

}  // namespace striate::ir
