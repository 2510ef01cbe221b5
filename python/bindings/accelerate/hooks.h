#pragma once

#include "bindings/module.h"

namespace striate::python::accelerate {

void bind_draws(nb::module_& module);
void bind_hooks(nb::module_& module);
void bind_hot_loops(nb::module_& module);

}  // namespace striate::python::accelerate
