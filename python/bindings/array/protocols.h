#pragma once

#include <span>
#include <string_view>

#include "bindings/array/array_object.h"
#include "bindings/interop/host.h"

// Finds operands that mean more than their numbers, such as masked arrays. The package's
// `_handover` module decides what a call does with them.
namespace striate::python {

void bind_protocols(nb::module_& module);

bool type_has_protocols(PyTypeObject* type);

/// Whether the object has a say in operations on it: an instance of a subclass of our `ndarray` or
/// of NumPy's, or of a type with NumPy's hooks, as pandas' and xarray's have.
inline bool has_protocols(nb::handle object) {
  PyTypeObject* type = Py_TYPE(object.ptr());
  return type != array_type && type != &PyFloat_Type && type != &PyLong_Type && !object.is_none() &&
         type_has_protocols(type);
}

bool any_item_has_protocols(nb::handle list_or_tuple);

/// Whether the argument has protocols, or is a list or a tuple with such an item.
inline bool brings_protocols(nb::handle argument) {
  return is_list_or_tuple(argument) ? any_item_has_protocols(argument) : has_protocols(argument);
}

/// Throws TypeError if a conversion of the object, or of an item of its nested lists, would lose a
/// mask, units or the like.
void require_plain(nb::handle object);

/// A function of `_handover`, with `first` bound as its first argument.
nb::object handover(const char* function, nb::handle first);

/// A new reference to an operator's result. `operation` is the name of its function.
PyObject* hand_over_operator(std::string_view operation, std::span<PyObject* const> operands,
                             bool in_place = false) noexcept;

}  // namespace striate::python
