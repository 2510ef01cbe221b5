#pragma once

#include "bindings/module.h"

// The functions of `_core` that apply and reduce with vectorized Python functions.
namespace striate::python {

void bind_vectorized(nb::module_& module);

}  // namespace striate::python
