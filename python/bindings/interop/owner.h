#pragma once

#include <memory>

#include "bindings/module.h"

// Python objects in the hands of the library, whose threads know nothing of the GIL.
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

/// Points to the object, and keeps it alive. Any thread may drop it, with or without the GIL. After
/// finalisation it leaks.
std::shared_ptr<void> keep_alive(nb::handle object);

/// Makes the library let go of the GIL whenever it blocks.
void release_gil_while_blocked();
/// Makes the main thread run the handlers of signals while it waits. One that raises ends the wait.
void handle_signals_while_blocked();

}  // namespace striate::python
