#include "bindings/interop/owner.h"

#include <cxxabi.h>
#include <unistd.h>

#include "core/blocking.h"
#include "core/interrupt.h"
#include "device/process/fork.h"
#include "runtime/devices/device_state.h"

namespace striate::python {
namespace {

/// When Python is exiting, it ends any other thread that asks for the GIL. Unwinding would drop
/// references without the GIL and abort in noexcept frames, so the thread sleeps, as it does in
/// Python 3.14.
template <class Acquire>
void acquire_or_sleep(Acquire acquire) {
  try {
    acquire();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

void* release_gil() {
  PyThreadState* mine = PyGILState_GetThisThreadState();
  return mine != nullptr && mine == _PyThreadState_UncheckedGet() ? PyEval_SaveThread() : nullptr;
}

void restore_gil(void* state) {
  acquire_or_sleep([state] { PyEval_RestoreThread(static_cast<PyThreadState*>(state)); });
}

void drop(PyObject* object) {
  if (const GilScope gil; gil) Py_DECREF(object);
}

void run_signal_handlers() {
  const GilScope gil;
  if (!gil || PyErr_CheckSignals() == 0) return;
  const std::shared_ptr<void> raised = keep_alive(nb::python_error().value());
  for (runtime::DeviceState* device : runtime::known_devices()) {
    if (device->backend().is_host()) device->bypass_busy_queue();
  }
  throw Interrupted(raised);
}

}  // namespace

GilScope::GilScope() : held_(Py_IsInitialized() != 0) {
  if (held_) acquire_or_sleep([this] { state_ = PyGILState_Ensure(); });
}

GilScope::~GilScope() {
  if (held_) PyGILState_Release(state_);
}

std::shared_ptr<void> keep_alive(nb::handle object) { return {Py_NewRef(object.ptr()), drop}; }

void release_gil_while_blocked() {
  BlockingRegion::set_hooks({.enter = release_gil, .leave = restore_gil});
#ifdef Py_GIL_DISABLED
  // Python stops all other threads before it forks, even one that runs an allocator under a lock.
  nb::module_::import_("os").attr("register_at_fork")(nb::arg("before") =
                                                          nb::cpp_function(device::prepare_fork));
#endif
}

void handle_signals_while_blocked() {
  const nb::object main_thread = nb::module_::import_("threading").attr("main_thread")();
  watch_for_interrupts(nb::cast<pthread_t>(main_thread.attr("ident")), run_signal_handlers);
}

}  // namespace striate::python
