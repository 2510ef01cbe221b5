#pragma once

#include "backends/cpu/executable.h"

namespace striate::cpu {

/// Runs launches in bands (device/bands.h), as many at a time as leave a chunk for every thread.
void run_in_bands(ThreadPool& pool, Tier tier, std::span<const device::KernelLaunch> launches);

}  // namespace striate::cpu
