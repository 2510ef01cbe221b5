#pragma once

#include <atomic>
#include <vector>

#include "bindings/module.h"
#include "ops/recording/elements.h"

namespace striate::python {

struct Revisions;

/// Where an `ArrayObject` keeps its contents.
enum class Holding : std::uint8_t {
  Array,
  /// It is a value on a CPU that has not yet needed an array.
  Number,
  /// Its shape, dtype or flags have been assigned.
  Revisions,
};

/// An instance of `striate.ndarray`. An array in it lives as long as it does, so whoever holds the
/// object may borrow the array, also while the GIL is released.
///
/// A value is a 0-d array that stands where NumPy gives a scalar. Nothing may write to its storage:
/// pass it through `viewable` before making a view of it.
struct ArrayObject {
  PyObject header;
  PyObject* weak_references;
  /// The object whose memory it views, or null. It is set before anyone else sees the object.
  PyObject* base;
  bool value;
  std::atomic<Holding> holding;
  /// Apart from the array, since one thread may be reading one while another makes the other.
  union {
    ops::HostNumber number;
    Revisions* revisions;
  };
  union {
    Array array;
  };
};

extern PyTypeObject* array_type;
/// The subclass for records and unions, whose array holds their bytes along one more axis.
extern PyTypeObject* compound_array_type;

inline ArrayObject& object_of(nb::handle array) {
  return *reinterpret_cast<ArrayObject*>(array.ptr());
}

/// Whether the object is an `ArrayObject`, whatever its elements.
inline bool holds_array(nb::handle object) {
  PyTypeObject* type = Py_TYPE(object.ptr());
  // Python's numbers and slices have static types, which spares them the search of their bases.
  return type == array_type ||
         (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) && PyType_IsSubtype(type, array_type));
}

/// Whether it is an array of numbers.
inline bool is_array(nb::handle object) {
  return holds_array(object) && !Py_IS_TYPE(object.ptr(), compound_array_type);
}

inline bool is_value(nb::handle object) { return is_array(object) && object_of(object).value; }

const Array& find_array(ArrayObject& self);

/// The object must be an array.
inline const Array& array_of(nb::handle object) {
  ArrayObject& self = object_of(object);
  return self.holding == Holding::Array ? self.array : find_array(self);
}

/// Makes an array, which is no value, stand for another view of its storage from the same offset.
void revise(nb::handle object, Array&& view);

nb::object wrap(Array&& array, bool value = false);
/// A new reference to a value.
PyObject* wrap(const ops::HostNumber& number);

/// As an instance of a subclass of `ndarray`.
nb::object wrap_as(Array&& array, nb::handle type);

/// Wraps a view or a copy of `parent`, which may be any object. The result has `type`, by default
/// the parent's own. A view gets its `base`, and a subclass its call of `__array_finalize__`.
nb::object wrap_from(nb::handle parent, Array&& array);
nb::object wrap_from(nb::handle parent, Array&& array, nb::handle type);

/// Wraps an array over memory that `owner` stands for, which becomes its `base`.
nb::object wrap_over(nb::handle owner, Array&& array);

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
