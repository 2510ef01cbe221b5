#pragma once

#include <atomic>
#include <vector>

#include "module.h"
#include "ops/elements.h"

namespace striate::python {

/// An instance of `striate.ndarray`. Its array is never rebound, so whoever holds the object may
/// borrow the array, also while the GIL is released.
///
/// A value is a 0-d array that stands where NumPy gives a scalar. Nothing may write to its storage:
/// pass it through `viewable` before making a view of it.
struct ArrayObject {
  PyObject header;
  PyObject* weak_references;
  bool value;
  /// Whether it is a value on a CPU that has not yet needed an array.
  std::atomic<bool> bare;
  /// Apart from the array, since one thread may be reading it while another makes that.
  ops::HostNumber number;
  union {
    Array array;
  };
};

extern PyTypeObject* array_type;
/// The subclass for records and unions, whose array holds their bytes along one more axis.
extern PyTypeObject* compound_array_type;

/// Whether the object is an `ArrayObject`, whatever its elements.
inline bool holds_array(nb::handle object) { return PyObject_TypeCheck(object.ptr(), array_type); }

/// Whether it is an array of numbers.
inline bool is_array(nb::handle object) {
  return holds_array(object) && !Py_IS_TYPE(object.ptr(), compound_array_type);
}

inline bool is_value(nb::handle object) {
  return is_array(object) && reinterpret_cast<ArrayObject*>(object.ptr())->value;
}

void give_array(ArrayObject& bare);

/// The object must be an array.
inline const Array& array_of(nb::handle object) {
  auto& self = *reinterpret_cast<ArrayObject*>(object.ptr());
  if (self.bare) give_array(self);
  return self.array;
}

nb::object wrap(Array&& array, bool value = false);
/// A new reference to a value.
PyObject* wrap(const ops::HostNumber& number);

/// As an instance of a subclass of `ndarray`.
nb::object wrap_as(Array&& array, nb::handle type);

/// Wraps a fresh result: as a value if it has no axes.
inline nb::object wrap_result(Array&& array) {
  const bool value = array.ndim() == 0;
  return wrap(std::move(array), value);
}

using Slots = std::vector<PyType_Slot>;

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

Slots operator_slots();
Slots indexing_slots();
Slots conversion_slots();

}  // namespace striate::python
