// The submodule `striate._core.accelerate`.

#define STRIATE_LOADS_NUMPY_API
#include "bindings/accelerate/hooks.h"
#include "bindings/accelerate/large_array.h"
#include "bindings/accelerate/numpy_api.h"
#include "bindings/accelerate/proxy.h"
#include "bindings/accelerate/state.h"
#include "bindings/accelerate/subscripts.h"

namespace striate::python {

void bind_accelerate(nb::module_& parent) {
  using namespace accelerate;
  if (PyArray_ImportNumPyAPI() != 0) throw nb::python_error();
  nb::module_ module = parent.def_submodule("accelerate");
  bind_state(module);
  bind_large_array(module, subscript_slots());
  bind_proxy(module);
  bind_subscripts(module);
  bind_hooks(module);
  bind_draws(module);
  bind_hot_loops(module);
}

}  // namespace striate::python
