// Bindings of `Event` and `Timer`, and of the gates and injected faults that tests use.

#include <fmt/core.h>

#include "bindings/casters.h"
#include "device/faults.h"
#include "runtime/queue/gate.h"

namespace striate::python {
namespace {

using namespace nb::literals;

const char* status_of(const Event& event) {
  switch (event.status()) {
    case Event::Status::Pending: return "pending";
    case Event::Status::Complete: return "complete";
    case Event::Status::Failed: return "failed";
  }
  __builtin_unreachable();
}

void bind_event_type(nb::module_& module) {
  public_class<Event>(module, "Event", "The end of some work, on any device. It can be awaited.")
      .def(nb::init<>(), "One that is complete.")
      .def_prop_ro("status", status_of, "'pending', 'complete' or 'failed'. Does not block.")
      .def_prop_ro(
          "done", [](const Event& self) { return self.status() != Event::Status::Pending; },
          "Whether the work has completed or failed. Does not block.")
      .def("wait", &Event::wait, "Blocks until the work is done, and raises what made it fail.")
      .def("seconds_since", &Event::seconds_since, "earlier"_a,
           "Seconds on the device from an earlier event of the same device. Waits for both.")
      .def_prop_ro(
          "duration", &Event::duration,
          "Seconds that the device took for the work, once it could start. Waits for it.\n\n"
          "None if the work was submitted before the event was asked for, or if there was "
          "none.")
      .def("__repr__",
           [](const Event& self) { return fmt::format("<Event {}>", status_of(self)); });
}

}  // namespace

void bind_events(nb::module_& module) {
  bind_event_type(module);

  nb::class_<Timer>(module, "RunningTimer")
      .def(nb::init<Queue>())
      .def("stop", &Timer::stop, nb::lock_self())
      .def("host_seconds", &Timer::host_seconds, nb::lock_self())
      .def("device_seconds", &Timer::device_seconds, nb::lock_self());

  // For the tests.
  nb::class_<runtime::Gate>(module, "Gate")
      .def_prop_ro("event", [](const runtime::Gate& self) { return self.event; })
      .def("open", [](const runtime::Gate& self) { self.open(); });
  module.def("gate", runtime::gate);
  nb::enum_<device::FaultPoint>(module, "FaultPoint")
      .value("NONE", device::FaultPoint::None)
      .value("ALLOCATION", device::FaultPoint::Allocation)
      .value("COMPILE", device::FaultPoint::Compile)
      .value("LAUNCH", device::FaultPoint::Launch);
  module.def("inject_faults", device::inject_faults);
}

}  // namespace striate::python
