#pragma once

#include <span>

#include "bindings/array/array_object.h"

/// The fast path for reading, combining and writing single elements on a CPU. Each `try_` function
/// returns null or false, having done nothing, where the general path is needed.
namespace striate::python {

PyObject* try_get_number(PyObject* array, PyObject* key);
bool try_set_number(PyObject* array, PyObject* key, PyObject* value);
PyObject* try_apply_to_numbers(Op op, std::span<PyObject* const> objects);

/// Whether the object is a 0-d array whose number the host can read with no wait.
bool is_at_hand(PyObject* object);

}  // namespace striate::python
