#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <type_traits>

#include "bindings/arguments.h"
#include "bindings/array/array_object.h"
#include "bindings/array/dtypes.h"
#include "bindings/errors.h"

// Type casters that let bound functions take and return the library's types.
namespace striate::python {

/// nanobind's `from_python` can only accept or refuse. This caster accepts everything and converts
/// when the function is called, where a bad argument can raise an error that says what is wrong.
template <class T, T (*convert)(nb::handle)>
struct Converting {
  static constexpr auto Name = nb::detail::const_name("object");
  template <class>
  using Cast = T;

  bool from_python(nb::handle object, std::uint32_t, nb::detail::cleanup_list*) noexcept {
    source = object;
    return true;
  }
  explicit operator T() const { return convert(source); }

  nb::handle source;
};

/// Short names for the types of array parameters in bound functions.
using In = const Array&;
using MaybeArray = const std::optional<Array>&;

/// Makes a dictionary from NumPy's names to the values of an enumeration. The package looks a
/// user's choice up there, and passes the number.
template <class Enum>
nb::dict choices(std::initializer_list<std::pair<const char*, Enum>> entries) {
  nb::dict numbers;
  for (const auto& [name, value] : entries) numbers[name] = static_cast<int>(value);
  return numbers;
}

/// A parameter that takes any object with `__index__`.
struct Integer {
  static Integer of(nb::handle object) { return {to_integer<OverflowError>(object, "integer")}; }
  operator std::int64_t() const { return value; }

  std::int64_t value;
};

template <class T, T (*convert)(nb::handle)>
std::optional<T> unless_none(nb::handle object) {
  return object.is_none() ? std::nullopt : std::optional(convert(object));
}

template <class T, T (*convert)(nb::handle)>
using ConvertingOptional = Converting<std::optional<T>, unless_none<T, convert>>;

}  // namespace striate::python

namespace nanobind::detail {

template <>
struct type_caster<striate::Array>
    : striate::python::Converting<striate::Array, striate::python::viewable> {
  static handle from_cpp(striate::Array array, rv_policy, cleanup_list*) noexcept {
    return striate::python::guarded(
        [&] { return striate::python::wrap(std::move(array)).release().ptr(); });
  }
};

template <>
struct type_caster<striate::Dims>
    : striate::python::Converting<striate::Dims, striate::python::to_dims> {
  static handle from_cpp(const striate::Dims& dims, rv_policy, cleanup_list*) noexcept {
    return striate::python::guarded(
        [&] { return striate::python::dims_object(dims).release().ptr(); });
  }
};

template <>
struct type_caster<striate::DType>
    : striate::python::Converting<striate::DType, striate::python::to_dtype> {
  static handle from_cpp(striate::DType dtype, rv_policy, cleanup_list*) noexcept {
    return striate::python::dtype_object(dtype).inc_ref();
  }
};

template <>
struct type_caster<striate::Scalar>
    : striate::python::Converting<striate::Scalar, striate::python::to_scalar> {};

template <>
struct type_caster<striate::python::Integer>
    : striate::python::Converting<striate::python::Integer, striate::python::Integer::of> {};

template <>
struct type_caster<striate::Casting>
    : striate::python::Converting<striate::Casting, striate::python::to_casting> {};

template <>
struct type_caster<std::optional<striate::Array>>
    : striate::python::ConvertingOptional<striate::Array, striate::python::viewable> {};

template <>
struct type_caster<std::optional<striate::Scalar>>
    : striate::python::ConvertingOptional<striate::Scalar, striate::python::to_scalar> {};

template <>
struct type_caster<striate::MemoryKind>
    : striate::python::Converting<striate::MemoryKind, striate::python::to_memory_kind> {
  static handle from_cpp(striate::MemoryKind kind, rv_policy policy,
                         cleanup_list* cleanup) noexcept {
    return make_caster<std::string_view>::from_cpp(striate::name(kind), policy, cleanup);
  }
};

template <>
struct type_caster<std::optional<striate::MemoryKind>>
    : striate::python::ConvertingOptional<striate::MemoryKind, striate::python::to_memory_kind> {};

template <>
struct type_caster<std::optional<striate::Dims>>
    : striate::python::ConvertingOptional<striate::Dims, striate::python::to_dims> {};

template <>
struct type_caster<std::optional<striate::DType>>
    : striate::python::ConvertingOptional<striate::DType, striate::python::to_dtype> {};

template <>
struct type_caster<std::optional<striate::Order>>
    : striate::python::ConvertingOptional<striate::Order, striate::python::to_order> {};

template <>
struct type_caster<std::optional<striate::Device>>
    : striate::python::ConvertingOptional<striate::Device, striate::python::to_device> {
  static handle from_cpp(std::optional<striate::Device> device, rv_policy,
                         cleanup_list* cleanup) noexcept {
    if (!device) return none().release();
    return make_caster<striate::Device>::from_cpp(*device, rv_policy::copy, cleanup);
  }
};

// None reaches the conversions too, instead of failing with nanobind's list of signatures.
template <>
struct has_arg_defaults<handle> : std::true_type {};
template <>
struct has_arg_defaults<striate::Array> : std::true_type {};
template <>
struct has_arg_defaults<striate::Dims> : std::true_type {};
template <>
struct has_arg_defaults<striate::DType> : std::true_type {};
template <>
struct has_arg_defaults<striate::Scalar> : std::true_type {};
template <>
struct has_arg_defaults<striate::Casting> : std::true_type {};
template <>
struct has_arg_defaults<striate::python::Integer> : std::true_type {};

}  // namespace nanobind::detail
