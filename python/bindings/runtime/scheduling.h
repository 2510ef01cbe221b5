#pragma once

#include <optional>
#include <vector>

#include "bindings/module.h"
#include "runtime/errors/library_call.h"
#include "striate/queue.h"

// The keywords `queue` and `depends`, which the package's functions all take.
namespace striate::python {

/// The `queue` and `depends` of one call. Every function applies them through a `Scheduling`.
class Scheduling {
 public:
  /// Takes the argument, and returns true, if the keyword is `queue` or `depends`.
  bool accept(nb::handle keyword, nb::handle value);

  /// Runs `body`, which gives the result of the call, on the queue and after the events that were
  /// accepted.
  template <class Body>
  nb::object run(Body body) const {
    const runtime::LibraryCall call;
    if (!queue_ && depends_.empty()) return body();
    const CallScope scope(queue_, depends_);
    nb::object result = body();
    cover(scope, result);
    return result;
  }

 private:
  static void cover(const CallScope& scope, nb::handle result);

  std::optional<Queue> queue_;
  std::vector<Event> depends_;
};

/// Calls a function as CPython's vectorcall does, but applies the keywords `queue` and `depends`
/// instead of passing them on.
PyObject* call_scheduled(PyObject* function, PyObject* const* arguments,
                         std::size_t count_and_flags, PyObject* keywords) noexcept;

}  // namespace striate::python
