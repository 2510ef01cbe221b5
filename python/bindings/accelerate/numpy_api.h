#pragma once

#include "bindings/module.h"

// NumPy's C interface, whose table of functions `module.cpp` loads.
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL striate_numpy_api
#ifndef STRIATE_LOADS_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <optional>

#include "striate/array.h"

namespace striate::python::accelerate {

inline PyArrayObject* numpy_array(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

/// Whether the object is NumPy's array, and not an instance of a subclass.
inline bool is_host(nb::handle object) { return Py_IS_TYPE(object.ptr(), &PyArray_Type); }

inline std::int64_t size_of(PyArrayObject* array) {
  std::int64_t size = 1;
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) size *= PyArray_DIM(array, axis);
  return size;
}

/// How one of our arrays would describe the elements of NumPy's.
struct Elements {
  DType dtype;
  std::shared_ptr<const Layout> layout;
  std::byte* data;
  bool writeable;

  /// The first byte, and the one after the last.
  std::byte* low() const;
  std::byte* high() const;
  /// The same elements in a storage whose first byte is at `start`.
  Array in(std::shared_ptr<runtime::Storage> storage, const void* start) const;
};

/// Empty if none of our arrays could: for other dtypes, other byte orders and unaligned memory.
std::optional<Elements> elements_of(nb::handle host);

/// A NumPy array over the elements of `array`, for a storage whose first byte is at `start`.
nb::object numpy_view(const Array& array, std::byte* start, nb::handle base);

}  // namespace striate::python::accelerate
