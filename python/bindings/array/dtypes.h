#pragma once

#include <optional>

#include "bindings/module.h"
#include "striate/dtype.h"

namespace striate::python {

nb::handle numpy();

bool is_numpy_array(nb::handle object);
/// Whether the object is one of NumPy's arrays or scalars.
bool is_numpy_data(nb::handle object);

/// The dtype of a NumPy scalar, if its type is that of one of our dtypes.
std::optional<DType> numpy_scalar_dtype(nb::handle object);

/// Ours, if one equals this object of `numpy.dtype`.
std::optional<DType> find_dtype(nb::handle dtype);

/// Accepts what `numpy.dtype` does. Throws TypeError for a dtype that we lack.
DType to_dtype(nb::handle object);

/// NumPy's own object.
nb::handle dtype_object(DType dtype);
/// Such as `numpy.float64`.
nb::handle scalar_type(DType dtype);

}  // namespace striate::python
