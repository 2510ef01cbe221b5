#pragma once

#include <cstdint>
#include <optional>

#include "striate/device.h"

/// What Linux tells about the processor and its memory.
namespace striate::cpu {

DeviceInfo describe_machine(int threads);

/// An estimate of what can be allocated without swapping.
std::optional<std::int64_t> available_memory();

/// Whether the process may map this much more memory now. Ask before calling a library that would
/// end the process for the lack of it.
bool can_map(std::int64_t bytes);

}  // namespace striate::cpu
