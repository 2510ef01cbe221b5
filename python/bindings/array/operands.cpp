#include "bindings/array/operands.h"

#include <array>
#include <cmath>
#include <complex>
#include <cstdint>

#include "bindings/array/dtypes.h"
#include "bindings/array/elements.h"
#include "bindings/interop/buffers.h"
#include "bindings/interop/host.h"
#include "core/error.h"
#include "runtime/errors/library_call.h"

namespace striate::python {
namespace {

constexpr int kMaxOperands = 3;

Scalar integer_scalar(PyObject* integer) {
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(integer, &overflow);
  if (overflow == 0) return value;

  const std::uint64_t magnitude = PyLong_AsUnsignedLongLong(integer);
  if (PyErr_Occurred() == nullptr) return magnitude;
  PyErr_Clear();

  const double nearest = PyLong_AsDouble(integer);
  if (PyErr_Occurred() == nullptr) return Scalar::huge_integer(nearest);
  PyErr_Clear();

  // No dtype holds this integer, but it can still be compared and tested for truth.
  return Scalar::huge_integer(overflow * HUGE_VAL);
}

/// Whether NumPy reads the object as an array: by a protocol, or as a sequence such as a range or a
/// deque.
bool is_array_like(nb::handle object) {
  PyObject* pointer = object.ptr();
  if (PyUnicode_Check(pointer) || PyBytes_Check(pointer) || PyType_Check(pointer)) return false;
  if (PyObject_CheckBuffer(pointer) != 0) return true;
  if (PySequence_Check(pointer) != 0 && PyType_GetSlot(Py_TYPE(pointer), Py_sq_length) != nullptr)
    return true;
  return nb::hasattr(object, "__array__") || nb::hasattr(object, "__array_interface__") ||
         nb::hasattr(object, "__array_struct__");
}

Scalar complex_scalar(PyObject* number) {
  const Py_complex value = PyComplex_AsCComplex(number);
  return std::complex(value.real, value.imag);
}

Scalar numpy_scalar_value(PyObject* scalar, DType dtype) {
  if (dtype == DType::Bool) return PyObject_IsTrue(scalar) == 1;
  if (is_integer(dtype)) return integer_scalar(checked(PyNumber_Index(scalar)).ptr());
  return is_complex(dtype) ? complex_scalar(scalar) : Scalar(PyFloat_AsDouble(scalar));
}

Array apply_with_host_data(Op op, std::span<PyObject* const> objects, const ApplyOptions& options) {
  // With the uploads inside the call, a check of them raises at once.
  const runtime::LibraryCall call;
  std::optional<Device> device = first_device(objects);
  if (!device && options.out) device = options.out->device();
  if (!device && options.where) device = options.where->device();
  std::array<std::optional<AnyOperand>, kMaxOperands> converted;
  std::array<Operand, kMaxOperands> operands = {false, false, false};
  for (std::size_t i = 0; i < objects.size(); ++i) {
    operands[i] = *converted[i].emplace(objects[i], device);
  }
  return apply(op, std::span(operands.data(), objects.size()), options);
}

}  // namespace

// Only the exact types are weak: `numpy.float64` is a subclass of float.
std::optional<Scalar> as_scalar(nb::handle object) {
  PyObject* number = object.ptr();
  if (PyFloat_CheckExact(number)) return PyFloat_AS_DOUBLE(number);
  if (PyLong_CheckExact(number)) return integer_scalar(number);
  if (PyBool_Check(number)) return Scalar(number == Py_True);
  if (PyComplex_CheckExact(number)) return complex_scalar(number);
  const std::optional<DType> dtype = numpy_scalar_dtype(object);
  if (!dtype) return {};
  return numpy_scalar_value(number, *dtype).with_dtype(*dtype);
}

bool is_operand(nb::handle object) {
  PyObject* pointer = object.ptr();
  return holds_array(object) || PyLong_Check(pointer) || PyFloat_Check(pointer) ||
         is_numpy_data(object) || PyComplex_Check(pointer) || is_list_or_tuple(object) ||
         is_memory(object) || is_foreign_array(object) || is_array_like(object);
}

std::optional<Device> first_device(std::span<PyObject* const> objects) {
  for (PyObject* object : objects) {
    if (holds_array(object)) return array_of(object).device();
  }
  // A list counts as its first item, since it may be long.
  for (PyObject* object : objects) {
    nb::object item = nb::borrow(object);
    for (int depth = 0; depth < kMaxAxes && is_list_or_tuple(item) && Py_SIZE(item.ptr()) > 0;
         ++depth)
      item = item[0];
    if (holds_array(item)) return array_of(item).device();
  }
  return {};
}

AnyOperand::AnyOperand(nb::handle object, std::optional<Device> device,
                       std::optional<DType> dtype) {
  if (is_array(object)) {
    operand_ = array_of(object);
  } else if (const std::optional<Scalar> number = as_scalar(object)) {
    operand_ = *number;
  } else {
    operand_ = copied_.emplace(upload_operand(object, {.dtype = dtype, .device = device}));
  }
}

Array apply_to(Op op, std::span<PyObject* const> objects, const ApplyOptions& options) {
  std::array<Operand, kMaxOperands> operands = {false, false, false};
  for (std::size_t i = 0; i < objects.size(); ++i) {
    if (is_array(objects[i])) {
      operands[i] = array_of(objects[i]);
    } else if (const std::optional<Scalar> number = as_scalar(objects[i])) {
      operands[i] = *number;
    } else {
      return apply_with_host_data(op, objects, options);
    }
  }
  return apply(op, std::span(operands.data(), objects.size()), options);
}

PyObject* plain_result(Op op, std::span<PyObject* const> objects) {
  if (PyObject* number = try_apply_to_numbers(op, objects)) return number;
  return wrap_result(apply_to(op, objects)).release().ptr();
}

Output::Output(nb::handle out) : object_(out) {
  if (PyTuple_Check(out.ptr())) {
    const Py_ssize_t count = PyTuple_GET_SIZE(out.ptr());
    if (count != 1) fail<ValueError>("a tuple given as out must hold one array, not {}", count);
    object_ = PyTuple_GET_ITEM(out.ptr(), 0);
  }
  if (is_value(object_)) {
    fail<TypeError>("out is a scalar result, which never changes: use asarray(out), or a[i, ...]");
  }
  if (!is_array(object_) && !object_.is_none()) {
    fail<TypeError>("out must be a striate array, not {}", class_name(object_));
  }
}

}  // namespace striate::python
