#pragma once

#include <optional>

#include "bindings/module.h"
#include "striate/dtype.h"

// Conversions between `DType` and NumPy's dtypes, and tests for NumPy's objects. The handles that
// these functions return live as long as the process.
namespace striate::python {

nb::handle numpy();

bool is_numpy_array(nb::handle object);
/// Whether the object is one of NumPy's arrays or scalars.
bool is_numpy_data(nb::handle object);

/// The dtype of a NumPy scalar, if its type is that of one of our dtypes.
std::optional<DType> numpy_scalar_dtype(nb::handle object);

/// The `DType` that equals this instance of `numpy.dtype`, if there is one.
std::optional<DType> find_dtype(nb::handle dtype);

/// Converts anything that `numpy.dtype` accepts. Throws TypeError for a dtype that we lack.
DType to_dtype(nb::handle object);

/// The instance of `numpy.dtype` for a dtype.
nb::handle dtype_object(DType dtype);
/// NumPy's scalar type for a dtype, such as `numpy.float64`.
nb::handle scalar_type(DType dtype);

}  // namespace striate::python
