#pragma once

#include <string_view>

#include "device/backend.h"

namespace striate::cpu {

/// The CPU device, which is made at the first call and never destroyed. Thread-safe.
device::Backend& backend();

/// Overrides `STRIATE_CPU_TIER`:
/// - "auto" interprets at once, and compiles hot kernels in the background;
/// - "interpreter" never compiles;
/// - "compiled" waits for the compiler before each kernel's first launch;
/// - "immediate" is "auto", but runs each small operation as it is issued;
/// - "simt" interprets the GPU schedules, to test them with no GPU.
void set_tier(std::string_view tier);
/// Whether the tier lets kernels be compiled.
bool may_compile();

}  // namespace striate::cpu
