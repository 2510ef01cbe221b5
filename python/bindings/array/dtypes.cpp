#include "bindings/array/dtypes.h"

#include <array>
#include <string_view>
#include <vector>

#include "bindings/array/operands.h"
#include "bindings/casters.h"
#include "core/error.h"
#include "striate/elementwise.h"

namespace striate::python {
namespace {

// These references are held for the life of the process.
nb::handle numpy_module;
nb::handle numpy_array_type;
nb::handle numpy_scalar_base;
std::array<nb::handle, kDTypeCount> dtype_objects;
std::array<nb::handle, kDTypeCount> scalar_types;

std::optional<DType> find(const std::array<nb::handle, kDTypeCount>& table, nb::handle object) {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (table[i].is(object)) return static_cast<DType>(i);
  }
  return {};
}

bool has_type(nb::handle object, nb::handle type) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

/// The dtype of an array or a NumPy scalar, or the dtype that the object names.
DType dtype_in(nb::handle object) {
  if (is_array(object)) return array_of(object).dtype();
  return is_numpy_data(object) ? to_dtype(object.attr("dtype")) : to_dtype(object);
}

DType result_type_of(const nb::args& objects) {
  if (objects.empty()) fail<ValueError>("result_type: give at least one array or dtype");
  std::vector<Operand> operands;
  for (const nb::handle object : objects) {
    const std::optional<Scalar> number = as_scalar(object);
    operands.emplace_back(number ? *number : Scalar(false).with_dtype(dtype_in(object)));
  }
  return result_type(operands);
}

bool allows_cast(nb::handle source, DType to, Casting casting) {
  return can_cast(dtype_in(source), to, casting);
}

}  // namespace

nb::handle numpy() { return numpy_module; }

bool is_numpy_array(nb::handle object) { return has_type(object, numpy_array_type); }

bool is_numpy_data(nb::handle object) {
  return is_numpy_array(object) || has_type(object, numpy_scalar_base);
}

std::optional<DType> numpy_scalar_dtype(nb::handle object) {
  return find(scalar_types, object.type());
}

std::optional<DType> find_dtype(nb::handle dtype) {
  if (const auto found = find(dtype_objects, dtype)) return found;
  // Equal dtypes need not be one object: `long long` is not `long`.
  for (int i = 0; i < kDTypeCount; ++i) {
    if (dtype.equal(dtype_objects[i])) return static_cast<DType>(i);
  }
  return {};
}

DType to_dtype(nb::handle object) {
  if (const auto dtype = find(scalar_types, object)) return *dtype;
  if (const auto dtype = find(dtype_objects, object)) return *dtype;
  const nb::object named = numpy().attr("dtype")(object);
  if (const auto dtype = find_dtype(named)) return *dtype;
  fail<TypeError>(
      "dtype {} is not supported: use bool, an integer type, float16, float32, float64, complex64 "
      "or complex128, in native byte order",
      nb::str(named).c_str());
}

nb::handle dtype_object(DType dtype) { return dtype_objects[static_cast<int>(dtype)]; }

nb::handle scalar_type(DType dtype) { return scalar_types[static_cast<int>(dtype)]; }

void bind_dtypes(nb::module_& module) {
  numpy_module = nb::module_::import_("numpy").release();
  numpy_array_type = nb::getattr(numpy(), "ndarray").release();
  numpy_scalar_base = nb::getattr(numpy(), "generic").release();
  for (int i = 0; i < kDTypeCount; ++i) {
    dtype_objects[i] = numpy().attr("dtype")(name(static_cast<DType>(i))).release();
    scalar_types[i] = nb::getattr(dtype_objects[i], "type").release();
  }

  module.def("dtype_in", dtype_in);
  module.def("result_type", result_type_of);
  module.def("promote_types", promote);
  module.def("can_cast", allows_cast);
}

}  // namespace striate::python
