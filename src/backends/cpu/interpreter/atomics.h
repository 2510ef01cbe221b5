#pragma once

#include <cstdint>

#include "ir/kernel.h"

namespace striate::cpu {

/// Does one relaxed atomic operation, and returns the old element. Narrow values lie in the low
/// bytes, with zeros above. Uses a plain store unless the memory is `shared` with other threads.
std::uint64_t apply_atomic(ir::AtomicKind kind, DType type, void* element, std::uint64_t value,
                           std::uint64_t expected, bool shared);

}  // namespace striate::cpu
