#pragma once

#include "bindings/module.h"

// Arrays and memories of records and unions. The library knows only plain dtypes, so to it they are
// bytes, and the package's subclasses of `ndarray` and `Memory` give those their meaning.
namespace striate::python {

/// Must be called after `bind_array_type` and `bind_memory`.
void bind_compounds(nb::module_& module);

/// The package's module that defines the subclasses for records and unions.
nb::handle compounds();

/// Whether the object is an instance of one of those subclasses.
bool is_compound(nb::handle object);

/// Whether the object is a NumPy array or scalar with fields.
bool is_numpy_record(nb::handle object);

/// The structured dtype or the union that the object names, or None.
nb::object find_compound_type(nb::handle dtype);

/// Throws TypeError, in the name of `operation`, if the object is compound.
void refuse_compound(nb::handle object, const char* operation);

}  // namespace striate::python
