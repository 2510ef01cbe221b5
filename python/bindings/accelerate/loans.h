#pragma once

#include "bindings/accelerate/numpy_api.h"

// Lazy work on NumPy's own arrays, with no copy. Anyone may write those, so a loan lasts only while
// the rewritten code knows that nothing else runs: until the next `settle` of its thread.
namespace striate::python::accelerate {

/// How many loans all threads have.
extern int open_loans;

/// An array on the CPU over the elements of `host`. Views of one array share a storage.
Array borrow(nb::handle host, const Elements& elements);

void end_loans();
/// Finishes the work on this thread's borrowed arrays.
inline void settle() {
  if (open_loans > 0) end_loans();
}

}  // namespace striate::python::accelerate
