#pragma once

#include "bindings/array/array_object.h"
#include "striate/creation.h"

// Copies between arrays and Python's data: lists, numbers, NumPy's arrays and those of other
// libraries.
namespace striate::python {

inline bool is_list_or_tuple(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

/// Throws for nested lists that are too deep or too large, judging by their first items alone, and
/// passes any other object. Lists that contain or repeat one another can describe more items than
/// NumPy could ever visit.
void check_nesting(nb::handle object);

/// A new array with the contents of another library's array, or of anything that `numpy.array`
/// accepts, in the layout that it would choose. Arrays of ours nested in lists do not pass through
/// the host.
Array upload(nb::handle object, const CreateOptions& options);

/// As `upload`, for an argument that the caller did not ask to convert. Refuses an object that
/// means more than its numbers, as `require_plain` does. A copy of an array or a buffer is
/// read-only, so that a write through a view of it fails instead of missing the original.
Array upload_operand(nb::handle object, const CreateOptions& options);

/// A new NumPy array with the same values and order of axes in memory.
nb::object to_numpy(const Array& array);

/// The only element, as a Python number.
nb::object to_number(const Array& array);

}  // namespace striate::python
