#include "bindings/module.h"

#include "bindings/array/compounds.h"
#include "bindings/interop/owner.h"
#include "bindings/interop/sharing.h"
#include "bindings/kernels/tracer.h"

NB_MODULE(_core, module) {
  using namespace striate::python;

  // The array type lives as long as the process, and so do the functions that its methods reach.
  nb::set_leak_warnings(false);
  release_gil_while_blocked();
  handle_signals_while_blocked();

  module.attr("version") = STRIATE_VERSION;
  bind_errors(module);
  bind_dtypes(module);
  bind_devices(module);
  bind_events(module);
  bind_queues(module);
  bind_scopes(module);
  bind_scheduling(module);
  bind_array_type(module);
  bind_attributes(module);
  bind_memory(module);
  bind_ufuncs(module);
  bind_numpy_ufuncs(module);
  bind_functions(module);
  bind_library(module);
  bind_statistics(module);
  bind_formulas(module);
  bind_creation(module);
  bind_views(module);
  bind_insight(module);
  bind_sharing(module);
  bind_compounds(module);
  bind_tracer(module);
  bind_kernels(module);
  bind_loops(module);
  bind_accelerate(module);
  bind_random(module);
  bind_linalg(module);
  bind_fft(module);
}
