#pragma once

#include <vector>

#include "bindings/module.h"

// `x[key]` in rewritten code.
namespace striate::python::accelerate {

/// The slots of a large array's subscripts.
std::vector<PyType_Slot> subscript_slots();

/// What rewritten code subscripts in place of the object. A library's object then gets NumPy's
/// arrays, and a large NumPy array takes fused stores. With `strict`, so does any container.
PyObject* subscripted(PyObject* object, bool strict);

void bind_subscripts(nb::module_& module);

}  // namespace striate::python::accelerate
