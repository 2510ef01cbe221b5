#pragma once

#include <atomic>
#include <vector>

#include "bindings/module.h"
#include "ops/recording/elements.h"

// The Python type `striate.ndarray`: the layout of its instances, and the functions that wrap an
// `Array` in one.
namespace striate::python {

struct Revisions;

/// Where an `ArrayObject` keeps its contents.
enum class Holding : std::uint8_t {
  Array,
  /// The object is a value on a CPU, and holds only its number until something needs an array.
  Number,
  /// The object's shape, dtype or flags have been assigned, so its current view is in `revisions`.
  Revisions,
};

/// An instance of `striate.ndarray`. Every `Array` that the object has held lives as long as the
/// object does, so whoever holds the object may borrow the array, also while the GIL is released.
///
/// A value is a 0-d array that stands where NumPy gives a scalar. Nothing may write to its storage:
/// pass it through `viewable` before making a view of it.
struct ArrayObject {
  PyObject header;
  PyObject* weak_references;
  /// The object whose memory this one views, or null. It is set before anyone else sees this one.
  PyObject* base;
  bool value;
  std::atomic<Holding> holding;
  /// These do not share a union with `array`, since one thread may be reading `number` while
  /// another makes the array.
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

/// Whether the object is an array of numbers, rather than of records or unions.
inline bool is_array(nb::handle object) {
  return holds_array(object) && !Py_IS_TYPE(object.ptr(), compound_array_type);
}

inline bool is_value(nb::handle object) { return is_array(object) && object_of(object).value; }

/// The slow path of `array_of`: finds the current revision, or makes the array of a value that
/// holds only a number.
const Array& find_array(ArrayObject& self);

/// The current array of an object, for which `holds_array` must be true.
inline const Array& array_of(nb::handle object) {
  ArrayObject& self = object_of(object);
  return self.holding == Holding::Array ? self.array : find_array(self);
}

/// Makes an array object, which must not be a value, stand for another view of its storage from the
/// same offset.
void revise(nb::handle object, Array&& view);

nb::object wrap(Array&& array, bool value = false);
/// Wraps a number as a value, and returns a new reference.
PyObject* wrap(const ops::HostNumber& number);

/// Wraps an array as an instance of a subclass of `ndarray`.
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
