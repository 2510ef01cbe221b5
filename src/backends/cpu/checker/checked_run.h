#pragma once

#include <span>

#include "device/backend.h"

namespace striate::cpu {

/// Runs a launch of a user's kernel under the race detector, on this thread. The kernel must not
/// have been split into lanes. Items run one at a time, each to its next barrier or until it waits
/// for another. Once all have finished, throws CheckError for the first data race or read of
/// unwritten local memory.
void run_checked(const ir::Kernel& kernel, std::int64_t groups,
                 std::span<const device::Pointer> buffers, std::span<const std::uint64_t> words);

}  // namespace striate::cpu
