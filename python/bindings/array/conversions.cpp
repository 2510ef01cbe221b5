// The slots behind `bool(x)`, `int(x)`, `float(x)` and `operator.index(x)`.

#include "bindings/array/array_object.h"
#include "bindings/errors.h"
#include "bindings/interop/host.h"
#include "core/error.h"

namespace striate::python {
namespace {

nb::object real_number(const Array& array, const char* function) {
  if (array.ndim() != 0) {
    fail<TypeError>("{}: only a 0-d array is a number, not one of shape {}: use item()", function,
                    to_string(array.shape()));
  }
  if (is_complex(array.dtype())) {
    fail<TypeError>("{}: the array is {}: take its real part or its abs() first", function,
                    name(array.dtype()));
  }
  return to_number(array);
}

int as_bool(PyObject* self) {
  return guarded([&] {
    const Array& array = array_of(self);
    if (array.size() != 1) {
      fail<ValueError>("the truth value of an array of shape {} is ambiguous: use any() or all()",
                       to_string(array.shape()));
    }
    return PyObject_IsTrue(to_number(array).ptr());
  });
}

PyObject* as_int(PyObject* self) {
  return guarded([&] { return PyNumber_Long(real_number(array_of(self), "int").ptr()); });
}

PyObject* as_float(PyObject* self) {
  return guarded([&] { return PyNumber_Float(real_number(array_of(self), "float").ptr()); });
}

PyObject* as_index(PyObject* self) {
  return guarded([&] {
    const Array& array = array_of(self);
    if (array.ndim() != 0 || !is_integer(array.dtype())) {
      fail<TypeError>("only a 0-d integer array is an integer, not one of {} with shape {}",
                      name(array.dtype()), to_string(array.shape()));
    }
    return to_number(array).release().ptr();
  });
}

}  // namespace

Slots conversion_slots() {
  return {slot(Py_nb_bool, as_bool), slot(Py_nb_int, as_int), slot(Py_nb_float, as_float),
          slot(Py_nb_index, as_index)};
}

}  // namespace striate::python
