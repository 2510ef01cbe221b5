#pragma once

#include "bindings/module.h"
#include "striate/indexing.h"

// Conversions of the key in Python's `x[key]` to the library's indices.
namespace striate::python {

/// The entries of a key: the items of a tuple, or else the key itself.
inline std::span<PyObject* const> entries(PyObject* const& key) {
  return PyTuple_Check(key) ? items_of(key) : std::span(&key, 1);
}

/// Converts an integer, a slice, None or `...`; an array that holds one integer is read. Throws
/// IndexError for anything else.
Index to_basic_index(nb::handle item);

/// Whether the item makes an index an advanced one.
bool is_advanced(nb::handle item);

/// Converts any one entry of a key. Host data is copied to `device`.
Selector to_selector(nb::handle item, Device device);
/// Converts a whole key.
Selectors to_selectors(nb::handle key, Device device);

}  // namespace striate::python
