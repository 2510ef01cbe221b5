#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings/module.h"
#include "core/error.h"
#include "striate/creation.h"

// Conversions of Python objects to the library's parameter types. Each throws what NumPy would
// raise.
namespace striate::python {

/// The array in the object, or a copy of foreign data on `device`. Never write to the result.
Array to_array(nb::handle object, std::optional<Device> device = {});

/// Converts a `where` argument. As in NumPy, Python's numbers count by their truth, and arrays do
/// not.
Array to_mask(nb::handle object, std::optional<Device> device);

inline Array with_writeable(const Array& array, bool writeable) {
  return {array.storage(), array.layout(), array.dtype(), array.offset(), writeable};
}

std::vector<Array> to_arrays(nb::handle sequence);
/// As `to_array`, but a value (see `ArrayObject`) gives a copy, so that no write through a view can
/// change it.
Array viewable(nb::handle object);

/// Converts an object that has `__index__`. Throws `Failure`, naming it as `what`, if it needs over
/// 64 bits.
template <class Failure>
std::int64_t to_integer(nb::handle object, const char* what) {
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow != 0) fail<Failure>("{} {} is out of bounds", what, nb::str(object).c_str());
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

/// Converts an integer or a sequence of them to a shape or a list of axes.
Dims to_dims(nb::handle object);
nb::object dims_object(const Dims& dims);

/// Converts a number, or a 0-d array, whose element is read.
Scalar to_scalar(nb::handle object);

/// Converts a Python slice. An open end comes back as a bound that clamps to that end.
Index to_slice(nb::handle object);

std::int64_t to_byte_count(nb::handle object);

/// The value that a string names. Errors call the string `what`, and list the names.
template <class T>
T to_choice(nb::handle object, const char* what,
            std::span<const std::pair<std::string_view, T>> choices) {
  if (!nb::isinstance<nb::str>(object)) {
    fail<TypeError>("{} must be a string, not {}", what, class_name(object));
  }
  const std::string_view text = nb::borrow<nb::str>(object).c_str();
  for (const auto& [name, value] : choices) {
    if (name == text) return value;
  }
  std::string names;
  for (const auto& choice : choices) names += fmt::format("'{}', ", choice.first);
  fail<ValueError>("{} must be one of {}not '{}'", what, names, text);
}

Order to_order(nb::handle object);
Casting to_casting(nb::handle object);
MemoryKind to_memory_kind(nb::handle object);

/// Converts a `Device` or a filter string.
Device to_device(nb::handle object);

Queue to_queue(nb::handle object);

/// Converts an event, any iterable of them, or None.
std::vector<Event> to_events(nb::handle object);

}  // namespace striate::python
