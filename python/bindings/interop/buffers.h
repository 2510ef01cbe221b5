#pragma once

#include "bindings/module.h"
#include "striate/memory.h"

// Python objects as the sources and destinations of copies. `what` names the argument in errors.
namespace striate::python {

bool is_memory(nb::handle object);

/// Whether the object offers DLPack or the CUDA array interface, and is neither ours nor NumPy's.
bool is_foreign_array(nb::handle object);

/// Whether the object is an array of dpctl or dpnp.
bool is_sycl_array(nb::handle object);
/// Converts such a SYCL array to a NumPy array, which is a view unless the host cannot reach the
/// memory.
nb::object sycl_on_host(nb::handle object, bool may_copy);

/// Describes the memory of a NumPy array, with its dtype, or of any other buffer, without one. The
/// result keeps the object alive.
HostBuffer to_host_buffer(nb::handle object, const char* what);

Flags flags_of(const HostBuffer& buffer);
std::int64_t byte_count(const HostBuffer& buffer);

Buffer to_buffer(nb::handle object, const char* what);

/// As `to_buffer`, but refuses a value.
Buffer to_destination(nb::handle object, const char* what);

}  // namespace striate::python
