#pragma once

#include <cstdint>

#include "bindings/interop/buffer_protocol.h"

// Checks of the addresses that other libraries give. No protocol says how large the memory behind
// one is, so these catch only elements that lie where a read would crash.
namespace striate::python {

/// Adds `offset` to an address. The sum wraps, where arithmetic on the pointer would be undefined.
inline void* byte_at(const void* data, std::int64_t offset) {
  return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(data) + offset);
}

/// Throws BufferError, in the name of `protocol`, unless the process has memory at both ends of the
/// layout.
void require_host_memory(const char* protocol, const void* data, const ForeignLayout& layout);

/// Returns the device and the kind of the memory at `data`. Throws BufferError unless CUDA knows
/// both ends, since a kernel that strays ruins the context that other libraries share. The layout
/// must not be empty.
PointerOwner require_cuda_memory(const char* protocol, const void* data,
                                 const ForeignLayout& layout);

/// NumPy's view of an object that it would read through `__array_interface__`, once that has been
/// checked. Any other object is returned as it is.
nb::object checked_array_interface(nb::handle object);

}  // namespace striate::python
