#pragma once

#include <optional>

#include "bindings/module.h"
#include "striate/sharing.h"

// The protocols through which other libraries reach our memory, and we reach theirs.
namespace striate::python {

/// Adds the exchange methods to `ndarray`, so it must be called after `bind_array_type`.
void bind_sharing(nb::module_& module);

/// The bodies of the two buffer slots of a type whose instance `self` holds `array`.
int get_buffer(PyObject* self, const Array& array, Py_buffer* view, int flags) noexcept;
void release_buffer(PyObject* self, Py_buffer* view) noexcept;

/// What NumPy's array interface and CUDA's have in common. The memory is shared from then on.
nb::dict array_interface(const Array& exported);

/// Gives a type DLPack's methods, the two array interfaces and `__array__`.
void add_exchange_methods(nb::handle type, Array (*elements)(nb::handle self));

/// The memory of another library's array or of a buffer. Returns null if the object offers no
/// memory. Throws TypeError for an object that means more than its memory, as a masked array does.
std::optional<ForeignMemory> foreign_memory(nb::handle object);

/// A shared array, with no copy, over an object that offers a buffer, DLPack or the CUDA array
/// interface. Returns null if the object offers none of them.
std::optional<Array> share_foreign(nb::handle object);

/// The device that `share_foreign` would give, without taking the memory.
std::optional<Device> foreign_device(nb::handle object);

}  // namespace striate::python
