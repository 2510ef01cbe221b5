#pragma once

#include "bindings/module.h"
#include "striate/indexing.h"

namespace striate::python {

/// What stands between the commas of an index.
inline std::span<PyObject* const> entries(PyObject* const& key) {
  return PyTuple_Check(key) ? items_of(key) : std::span(&key, 1);
}

/// An integer, a slice, None or `...`; an array that holds one integer is read. Throws IndexError
/// for anything else.
Index to_basic_index(nb::handle item);

/// Whether the item makes an index an advanced one.
bool is_advanced(nb::handle item);

/// Any entry of an index. Host data is copied to `device`.
Selector to_selector(nb::handle item, Device device);
/// What stands between the brackets.
Selectors to_selectors(nb::handle key, Device device);

}  // namespace striate::python
