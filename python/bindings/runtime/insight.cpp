// Bindings of `flush`, `wait`, `stats`, `explain` and the profiler.

#include "striate/insight.h"

#include <vector>

#include "bindings/casters.h"
#include "bindings/interop/buffers.h"
#include "bindings/interop/owner.h"
#include "core/error.h"
#include "runtime/devices/device_state.h"
#include "striate/profile.h"

namespace striate::python {
namespace {

using namespace nb::literals;

std::vector<Array> arrays_in(const nb::args& objects) {
  std::vector<Array> arrays;
  for (const nb::handle object : objects) {
    if (!holds_array(object)) {
      fail<TypeError>("explain: each argument must be a striate array, not {}", class_name(object));
    }
    arrays.push_back(array_of(object));
  }
  return arrays;
}

void wait_for(const nb::args& objects) {
  if (objects.empty()) return wait();
  std::vector<Array> arrays;
  std::vector<Event> events;
  for (const nb::handle object : objects) {
    if (holds_array(object)) {
      arrays.push_back(array_of(object));
    } else if (is_memory(object)) {
      arrays.push_back(nb::cast<const Memory&>(object).elements());
    } else if (nb::isinstance<Event>(object)) {
      events.push_back(nb::cast<Event>(object));
    } else {
      fail<TypeError>("wait: each argument must be a striate array, a Memory or an Event, not {}",
                      class_name(object));
    }
  }
  if (!arrays.empty()) wait(arrays);
  for (const Event& event : events) event.wait();
}

/// Calls `record`, a class of the package, with the fields by name.
nb::object stats_as(nb::handle record) {
  const Stats now = stats();
  return record("launches"_a = now.launches, "compiles"_a = now.compiles,
                "compiler_runs"_a = now.compiler_runs, "disk_hits"_a = now.disk_hits,
                "plans"_a = now.plans, "bytes_in_use"_a = now.bytes_in_use,
                "peak_bytes"_a = now.peak_bytes, "bytes_cached"_a = now.bytes_cached);
}

/// Returns the whole report as text, and a `record` for each kernel.
nb::tuple explain_as(nb::handle record, const nb::args& objects) {
  const std::vector<KernelReport> kernels = explain(arrays_in(objects));
  nb::list records;
  for (const KernelReport& kernel : kernels) {
    records.append(record("device"_a = kernel.device, "schedule"_a = kernel.schedule,
                          "shape"_a = kernel.shape, "operations"_a = kernel.operations,
                          "reason"_a = kernel.reason, "source"_a = kernel.source));
  }
  return nb::make_tuple(to_string(kernels), records);
}

void start_profile(Profile* self, nb::handle locate) {
  new (self) Profile([kept = keep_alive(locate)] {
    const GilScope gil;
    return gil ? nb::cast<int>(nb::handle(static_cast<PyObject*>(kept.get()))()) : 0;
  });
}

/// Stops the profile, and returns a tuple for each activity, with the fields in the order of the
/// package's `Activity`.
nb::list stop_profile(Profile& profile) {
  nb::list rows;
  for (const Activity& each : profile.stop()) {
    rows.append(nb::make_tuple(each.name, each.origin, each.device, each.reason, each.transfer,
                               each.compiled, each.queue, each.start, each.seconds, each.bytes));
  }
  return rows;
}

}  // namespace

void bind_insight(nb::module_& module) {
  nb::class_<Profile>(module, "Profile")
      .def("__init__", start_profile)
      .def("stop", stop_profile, nb::lock_self());
  module.def("flush", flush);
  module.def("wait", wait_for);
  module.def("stats", stats_as);
  module.def("reset_peak", reset_peak);
  module.def("explain", explain_as);
  module.def("primitive_sources", [](Device device) {
    std::vector<std::string> sources;
    const runtime::DeviceLock lock(device.state());
    for (const auto& entry : device.state().plans().primitives())
      sources.push_back(entry.second.source);
    return sources;
  });
}

}  // namespace striate::python
