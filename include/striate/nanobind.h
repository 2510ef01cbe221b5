#pragma once

#include <nanobind/nanobind.h>

#include <exception>
#include <optional>

#include "striate/array.h"
#include "striate/error.h"

/// For a nanobind extension of your own, whose functions then take and return `striate.ndarray` as
/// `striate::Array`. Link it to the `striate::striate` of the Python package, and call
/// `striate::python::import_package()` first in the module's body.
namespace striate::python {

/// The array in a Python object, or null unless the object is an array of numbers. A 0-d value
/// comes as a read-only array.
std::optional<Array> from_object(PyObject* object) noexcept;
/// Wraps an array as a `striate.ndarray`. Returns a new reference, or null with an exception set.
PyObject* to_object(Array array) noexcept;
/// Raises in Python the exception that matches `error`.
void set_python_error(const std::exception_ptr& error) noexcept;

/// Imports `striate`, and makes the library's errors become the Python exceptions of the same
/// names.
inline void import_package() {
  nanobind::module_::import_("striate");
  nanobind::register_exception_translator([](const std::exception_ptr& error, void* /*payload*/) {
    try {
      std::rethrow_exception(error);
    } catch (const Error&) {
      set_python_error(error);
    }
  });
}

}  // namespace striate::python

template <>
struct nanobind::detail::type_caster<striate::Array> {
  using Value = striate::Array;
  static constexpr auto Name = const_name("striate.ndarray");
  template <class T>
  using Cast = movable_cast_t<T>;
  template <class T>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(handle object, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value = striate::python::from_object(object.ptr());
    return value.has_value();
  }
  static handle from_cpp(Value array, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return striate::python::to_object(std::move(array));
  }

  explicit operator Value*() { return &*value; }
  explicit operator Value&() { return *value; }
  explicit operator Value&&() { return std::move(*value); }

  std::optional<Value> value;
};
