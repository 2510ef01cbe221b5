#pragma once

#include <memory>

#include "bindings/module.h"

// Lets the library hold and call Python objects, although its threads know nothing of the GIL.
namespace striate::python {

/// Holds the GIL, on any thread. Once Python is finalising it holds nothing, and is false.
class GilScope {
 public:
  GilScope();
  ~GilScope();
  GilScope(const GilScope&) = delete;
  GilScope& operator=(const GilScope&) = delete;

  explicit operator bool() const { return held_; }

 private:
  bool held_;
  PyGILState_STATE state_ = PyGILState_UNLOCKED;
};

/// Returns a pointer that keeps the object alive. Any thread may drop the pointer, with or without
/// the GIL. After finalisation the object leaks.
std::shared_ptr<void> keep_alive(nb::handle object);

/// Makes the library let go of the GIL whenever it blocks.
void release_gil_while_blocked();
/// Makes the main thread run the handlers of signals while it waits. A handler that raises ends the
/// wait.
void handle_signals_while_blocked();

}  // namespace striate::python
