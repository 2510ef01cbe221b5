#pragma once

#include "bindings/module.h"
#include "striate/dtype.h"

// NumPy's range check on a scalar that is stored in an array of signed integers.
namespace striate::python {

/// What to store for `object` in an element of dtype `target`.
///
/// NumPy checks that a real scalar fits a signed integer, as it does for Python's numbers. So a
/// NumPy scalar or a value becomes a Python number, or, if only the device has the value, an array
/// that carries the check. Anything else is returned as it is.
nb::object stored_number(nb::handle object, DType target);

}  // namespace striate::python
