#pragma once

#include "bindings/module.h"

namespace striate::python {

void bind_vectorized(nb::module_& module);

}  // namespace striate::python
