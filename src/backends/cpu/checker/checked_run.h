#pragma once

#include <span>

#include "device/backend.h"

namespace striate::cpu {

/// Runs a user's kernel with items on this thread, one item at a time from barrier to barrier, or
/// until it waits for another. Once all have finished, throws CheckError for the first data race or
/// read of unwritten local memory.
void run_checked(const ir::Kernel& kernel, std::int64_t groups,
                 std::span<const device::Pointer> buffers, std::span<const std::uint64_t> words);

}  // namespace striate::cpu
