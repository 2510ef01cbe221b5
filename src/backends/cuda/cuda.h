#pragma once

#include <string>

#include "device/backend.h"

/// The entry points of the CUDA back end. NVIDIA's libraries are loaded at run time, so nothing
/// links against them.
namespace striate::cuda {

/// Lists the GPUs, or says why there are none. The first call loads the driver and NVRTC. A
/// device's context is made when it is first used.
const device::Discovery& discover();

struct PointerFacts {
  device::Backend* device;
  MemoryKind kind;
};
/// The device and the kind of the memory at `address`, or null if the driver does not know it.
std::optional<PointerFacts> find_pointer(const void* address);

/// Compiles CUDA text to a cubin for an architecture such as 90. Needs NVRTC but no GPU.
std::string compile(const std::string& source, int architecture);

}  // namespace striate::cuda
