#pragma once

#include "bindings/module.h"
#include "striate/tracer.h"

// Python's access to `trace::Tracer`, which the package's `_language` drives.
namespace striate::python {

void bind_tracer(nb::module_& module);

/// The tracer in a `_core.Tracer`. Throws if its trace has ended.
trace::Tracer& borrowed_tracer(nb::handle object);

/// Lends a tracer to Python as a `_core.Tracer`. A traceback can keep that object alive for longer
/// than the trace, so it stops working when the loan ends. Needs the GIL.
class TracerLoan {
 public:
  explicit TracerLoan(trace::Tracer& tracer);
  TracerLoan(const TracerLoan&) = delete;
  TracerLoan& operator=(const TracerLoan&) = delete;
  ~TracerLoan();

  nb::handle object() const { return object_; }

 private:
  nb::object object_;
};

}  // namespace striate::python
