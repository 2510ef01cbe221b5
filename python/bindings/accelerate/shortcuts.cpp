#include "bindings/accelerate/shortcuts.h"

#include <algorithm>
#include <array>

#include "bindings/accelerate/large_array.h"
#include "bindings/accelerate/numpy_api.h"
#include "bindings/accelerate/state.h"
#include "bindings/errors.h"

namespace striate::python::accelerate {
namespace {

/// NumPy's own array, or one made from a list of floats. Null for anything else.
nb::object plain_array(PyObject* object) {
  if (PyArray_CheckExact(object)) return nb::borrow(object);
  const auto is_float = [](PyObject* each) {
    return PyFloat_CheckExact(each) || Py_IS_TYPE(each, &PyDoubleArrType_Type);
  };
  if (!PyList_CheckExact(object) || !std::ranges::all_of(items_of(object), is_float)) return {};
  const npy_intp size = Py_SIZE(object);
  if (size >= threshold) return {};
  nb::object array = checked(PyArray_SimpleNew(1, &size, NPY_DOUBLE));
  std::ranges::transform(items_of(object),
                         static_cast<double*>(PyArray_DATA(numpy_array(array.ptr()))),
                         PyFloat_AsDouble);
  return array;
}

}  // namespace

nb::object take_shortcut(Shortcut kind, PyObject* function, const Arguments& arguments) {
  static const nb::handle axis_name = PyUnicode_InternFromString("axis");
  static const nb::handle keepdims_name = PyUnicode_InternFromString("keepdims");
  const std::span given = arguments.all();
  const auto positional = static_cast<std::size_t>(arguments.positional);
  if (positional == 0 || positional > 2) return {};
  const nb::object operand = plain_array(given[0]);
  if (!operand) return {};
  PyArrayObject* array = numpy_array(operand.ptr());
  const int type = PyArray_TYPE(array);
  if (!PyTypeNum_ISNUMBER(type) || size_of(array) == 0 || PyArray_NDIM(array) == 0 ||
      (kind == Shortcut::Mean && type != NPY_DOUBLE))
    return {};

  PyObject* axis = positional == 2 ? given[1] : Py_None;
  PyObject* keepdims = Py_False;
  for (std::size_t i = positional; i < given.size(); ++i) {
    const PyObject* name = PyTuple_GET_ITEM(arguments.names, i - positional);
    if (name == axis_name.ptr() && positional == 1) {
      axis = given[i];
    } else if (name == keepdims_name.ptr() && kind != Shortcut::Method) {
      keepdims = given[i];
    } else {
      return {};
    }
  }
  if ((axis != Py_None && !PyLong_CheckExact(axis)) || !PyBool_Check(keepdims)) return {};

  PyObject* dtype = kind == Shortcut::Test ? &PyBool_Type.ob_base.ob_base : Py_None;
  const std::array values{operand.ptr(), axis, dtype, Py_None, keepdims};
  nb::object result = nb::steal(PyObject_Vectorcall(
      function, values.data(), kind == Shortcut::Method ? 2 : values.size(), nullptr));
  if (result && kind == Shortcut::Mean) {
    const npy_intp results = PyArray_Check(result.ptr()) ? size_of(numpy_array(result.ptr())) : 1;
    const nb::float_ count(static_cast<double>(size_of(array)) / static_cast<double>(results));
    result = nb::steal(PyNumber_InPlaceTrueDivide(result.ptr(), count.ptr()));
  }
  // NumPy's function repeats a complaint about the axis. Any other error is raised as it is.
  if (!result && PyErr_ExceptionMatches(PyExc_IndexError) == 0) throw nb::python_error();
  if (!result) PyErr_Clear();
  return result;
}

}  // namespace striate::python::accelerate
