#include "bindings/array/protocols.h"

#include <algorithm>
#include <array>

#include "bindings/array/operands.h"
#include "bindings/casters.h"
#include "core/error.h"

namespace striate::python {
namespace {

// These references are held for the life of the process.
std::array<PyTypeObject*, 3> plain_numpy_arrays;
PyTypeObject* numpy_scalar_base;
std::array<PyObject*, 4> hook_names;
PyObject* function_hook_name;
PyObject* dlpack_name;

// Unlike `hasattr`, this runs no code and makes no exception.
bool defines(PyTypeObject* type, PyObject* name) { return _PyType_Lookup(type, name) != nullptr; }

bool is_python_number(PyObject* object) {
  return PyFloat_CheckExact(object) || PyLong_CheckExact(object);
}

void require_plain(nb::handle object, int depth) {
  if (is_list_or_tuple(object)) {
    // The conversion refuses lists that are nested more deeply.
    if (depth == kMaxAxes) return;
    const nb::ft_object_guard guard(object);
    for (Py_ssize_t i = 0; i < Py_SIZE(object.ptr()); ++i) {
      PyObject* item = PySequence_Fast_GET_ITEM(object.ptr(), i);
      if (!is_python_number(item)) require_plain(nb::borrow(item), depth + 1);
    }
    return;
  }
  if (holds_array(object) || !has_protocols(object)) return;
  if (is_numpy_array(object) || defines(Py_TYPE(object.ptr()), function_hook_name)) {
    fail<TypeError>(
        "this {} means more than its numbers, and the rest would be lost here: {}use its own "
        "library, "
        "or pass asarray(x) for the numbers alone",
        class_name(object), nb::hasattr(object, "filled") ? "pass x.filled(value), " : "");
  }
}

}  // namespace

bool type_has_protocols(PyTypeObject* type) {
  if (type == compound_array_type || std::ranges::count(plain_numpy_arrays, type) > 0) return false;
  if (PyType_IsSubtype(type, numpy_scalar_base) != 0) return false;
  if (std::ranges::none_of(hook_names, [&](PyObject* name) { return defines(type, name); }))
    return false;
  // CuPy's and PyTorch's arrays have hooks too, but DLPack says all that there is to them.
  return PyType_IsSubtype(type, array_type) != 0 ||
         PyType_IsSubtype(type, plain_numpy_arrays[0]) != 0 || !defines(type, dlpack_name);
}

bool any_item_has_protocols(nb::handle list_or_tuple) {
  const nb::ft_object_guard guard(list_or_tuple);
  const std::span items = items_of(list_or_tuple);
  // A list of numbers may be long, and holds no arrays unless it is ragged.
  return !items.empty() && !is_python_number(items[0]) && std::ranges::any_of(items, has_protocols);
}

void require_plain(nb::handle object) {
  check_nesting(object);
  require_plain(object, 0);
}

nb::object handover(const char* function, nb::handle first) {
  const nb::object unbound = nb::module_::import_("striate._handover").attr(function);
  return checked(PyMethod_New(unbound.ptr(), first.ptr()));
}

PyObject* hand_over_operator(std::string_view operation, std::span<PyObject* const> operands,
                             bool in_place) noexcept {
  return guarded([&] {
    const nb::object operate = handover(in_place ? "update" : "operate", nb::cast(operation));
    return PyObject_Vectorcall(operate.ptr(), operands.data(), operands.size(), nullptr);
  });
}

void bind_protocols(nb::module_& module) {
  const auto type = [](const char* name) {
    return reinterpret_cast<PyTypeObject*>(nb::getattr(numpy(), name).release().ptr());
  };
  const auto name = [](const char* text) {
    return checked(PyUnicode_InternFromString(text)).release().ptr();
  };
  plain_numpy_arrays = {type("ndarray"), type("memmap"), type("recarray")};
  numpy_scalar_base = type("generic");
  function_hook_name = name("__array_function__");
  hook_names = {name("__array_ufunc__"), function_hook_name, name("__array_wrap__"),
                name("__array_priority__")};
  dlpack_name = name("__dlpack__");

  module.def("has_protocols", has_protocols);
  module.def("is_operand", is_operand);
  module.def("require_plain", [](nb::handle object) { require_plain(object); });
}

}  // namespace striate::python
