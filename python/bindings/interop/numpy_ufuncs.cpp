// `ndarray.__array_ufunc__`. NumPy's scalars reach it from every operator, as in `np.float64(2) *
// x`, so plain calls are answered here and only the rest by the package.

#include <algorithm>
#include <array>

#include "bindings/array/array_object.h"
#include "bindings/array/dtypes.h"
#include "bindings/array/operands.h"
#include "bindings/array/protocols.h"
#include "bindings/errors.h"
#include "core/promotion.h"

namespace striate::python {
namespace {

/// NumPy's ufunc for each row of ops.def, where it has one of that name.
std::array<PyObject*, kOpCount> namesakes;

/// The operation of a call that needs no help from the package, or else null. The arguments are the
/// ufunc, the name of its method, and the operands.
std::optional<Op> plain_call(std::span<PyObject* const> arguments) {
  if (arguments.size() < 3) return {};
  const auto* found = std::ranges::find(namesakes, arguments[0]);
  if (found == namesakes.end() || !PyUnicode_Check(arguments[1]) ||
      PyUnicode_CompareWithASCIIString(arguments[1], "__call__") != 0)
    return {};
  const auto op = static_cast<Op>(found - namesakes.begin());
  const auto plain = [](PyObject* operand) {
    return Py_IS_TYPE(operand, array_type) || as_scalar(operand);
  };
  const std::span operands = arguments.subspan(2);
  if (std::ssize(operands) != arity(op) || !std::ranges::all_of(operands, plain)) return {};
  return op;
}

PyObject* array_ufunc(PyObject* self, PyObject* const* given, Py_ssize_t count, PyObject* names) {
  return guarded([&] {
    const std::span arguments(given, count);
    const bool has_keywords = names != nullptr && PyTuple_GET_SIZE(names) > 0;
    if (const std::optional<Op> op = has_keywords ? std::nullopt : plain_call(arguments))
      return plain_result(*op, arguments.subspan(2));
    const nb::object general = nb::handle(self).attr("_array_ufunc");
    return PyObject_Vectorcall(general.ptr(), given, count, names);
  });
}

PyMethodDef definition = {"__array_ufunc__",
                          reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(array_ufunc)),
                          METH_FASTCALL | METH_KEYWORDS, "Lets NumPy's ufuncs run on the device."};

}  // namespace

void bind_numpy_ufuncs(nb::module_& module) {
  for (int i = 0; i < kOpCount; ++i) {
    const std::string own(name(static_cast<Op>(i)));
    nb::object function = nb::getattr(numpy(), own.c_str(), nb::none());
    if (nb::isinstance(function, numpy().attr("ufunc"))) namesakes[i] = function.release().ptr();
  }
  module.attr("ndarray").attr(definition.ml_name) =
      checked(PyDescr_NewMethod(array_type, &definition));
  bind_protocols(module);
}

}  // namespace striate::python
