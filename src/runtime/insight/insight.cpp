#include "striate/insight.h"

#include <fmt/format.h>

#include "device/counters.h"
#include "runtime/devices/device_state.h"
#include "runtime/insight/naming.h"

namespace striate {
namespace runtime {
namespace {

std::vector<KernelReport> explain_queue(QueueState& queue, std::span<const Storage* const> wanted) {
  Recording& recording = queue.recording();
  const device::Backend& backend = queue.device().backend();
  recording.update_facts();
  const fusion::Plan plan = make_plan(recording.tape, backend.target());

  std::vector<bool> needed(plan.homes.size(), wanted.empty());
  for (const Storage* storage : wanted) {
    if (const int slot = recording.find(*storage); slot >= 0) needed[slot] = true;
  }
  std::vector<KernelReport> reports;
  for (auto launch = plan.launches.rbegin(); launch != plan.launches.rend(); ++launch) {
    const ir::Kernel kernel = generate_named(launch->spec);
    bool contributes = false;
    for (int i = 0; i < kernel.passed_buffers; ++i) {
      contributes |= kernel.buffers[i].written && needed[launch->buffers[i].storage];
    }
    if (!contributes) continue;
    for (const fusion::Binding& binding : launch->buffers) needed[binding.storage] = true;
    reports.push_back({queue.device().filter(),
                       std::string(launch->spec.describe()) + (launch->in_bands ? " in bands" : ""),
                       launch->shape, launch->spec.operations(), std::string(launch->reason),
                       backend.source(kernel)});
  }
  std::reverse(reports.begin(), reports.end());
  if (!reports.empty()) reports[0].reason.clear();
  return reports;
}

}  // namespace

std::vector<KernelReport> DeviceState::explain(std::span<const Storage* const> wanted) {
  const DeviceLock lock(*this);
  std::vector<KernelReport> reports;
  for (QueueState* queue : queues_) {
    for (KernelReport& report : explain_queue(*queue, wanted)) reports.push_back(std::move(report));
  }
  return reports;
}

}  // namespace runtime

Stats stats() {
  const device::Counters& c = device::counters();
  return {c.launches, c.compiles,     c.compiler_runs, c.disk_hits,
          c.plans,    c.bytes_in_use, c.peak_bytes,    c.bytes_cached};
}

void reset_peak() { device::counters().peak_bytes = device::counters().bytes_in_use.load(); }

std::vector<KernelReport> explain(std::span<const Array> arrays) {
  std::vector<const runtime::Storage*> storages;
  for (const Array& array : arrays) storages.push_back(array.storage().get());
  std::vector<KernelReport> reports;
  for (runtime::DeviceState* device : runtime::known_devices()) {
    std::vector<const runtime::Storage*> own = storages;
    std::erase_if(own, [&](const runtime::Storage* storage) { return storage->device != device; });
    if (own.empty() && !arrays.empty()) continue;
    for (KernelReport& report : device->explain(own)) reports.push_back(std::move(report));
  }
  return reports;
}

std::string to_string(const std::vector<KernelReport>& kernels) {
  if (kernels.empty()) return "No kernels are pending.\n";
  std::string summary;
  std::string sources;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const KernelReport& kernel = kernels[i];
    summary += fmt::format("Kernel {} of {} on {}: {} over {}\n  computes: {}\n", i + 1,
                           kernels.size(), kernel.device, kernel.schedule, to_string(kernel.shape),
                           fmt::join(kernel.operations, ", "));
    if (!kernel.reason.empty()) summary += fmt::format("  cut because {}\n", kernel.reason);
    sources += fmt::format("\n// Kernel {}\n{}", i + 1, kernel.source);
  }
  return summary + sources;
}

}  // namespace striate
