#pragma once

#include <nanobind/nanobind.h>

#include <span>

// The parts of `striate._core`. Its functions take every argument by position: the package gives
// them NumPy's signatures, defaults and documentation.
namespace striate::python {

namespace nb = nanobind;

void bind_errors(nb::module_& module);
void bind_dtypes(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_events(nb::module_& module);
void bind_queues(nb::module_& module);
void bind_scopes(nb::module_& module);
void bind_scheduling(nb::module_& module);
void bind_array_type(nb::module_& module);
void bind_attributes(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_ufuncs(nb::module_& module);
void bind_numpy_ufuncs(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_library(nb::module_& module);
void bind_statistics(nb::module_& module);
void bind_formulas(nb::module_& module);
void bind_creation(nb::module_& module);
void bind_views(nb::module_& module);
void bind_insight(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_loops(nb::module_& module);
void bind_accelerate(nb::module_& parent);
void bind_random(nb::module_& parent);
void bind_linalg(nb::module_& parent);
void bind_fft(nb::module_& parent);

/// Binds a class that the package exports under the same name.
template <class T, class... Extras>
nb::class_<T> public_class(nb::module_& module, const char* name, const Extras&... extras) {
  nb::class_<T> type(module, name, nb::is_final(), nb::is_weak_referenceable(), extras...);
  type.attr("__module__") = "striate";
  return type;
}

/// Takes the result of a CPython call that returns a new reference, or null on failure.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// The items of a tuple or a list, as borrowed references.
inline std::span<PyObject* const> items_of(nb::handle tuple) {
  return std::span(PySequence_Fast_ITEMS(tuple.ptr()), Py_SIZE(tuple.ptr()));
}

inline const char* class_name(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

}  // namespace striate::python
