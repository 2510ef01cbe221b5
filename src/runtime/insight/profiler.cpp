#include "runtime/insight/profiler.h"

#include <algorithm>
#include <map>

#include "backends/cuda/nvtx.h"
#include "core/error.h"
#include "device/process/threads.h"
#include "runtime/devices/device_state.h"

namespace striate {
namespace runtime {
namespace {

/// Guards all profilers. It is never held over a call to a back end.
std::mutex mutex;
[[maybe_unused]] const int kForkHandlers = device::hold_across_fork<mutex>();

std::weak_ptr<Profiler>& latest() {
  return device::on_first_use([] { return new std::weak_ptr<Profiler>; });
}

/// Under an NVTX tool, this profiler runs whenever no other does, so that tasks carry their names.
/// It times nothing. With no tool it is null, and so ranges cost nothing.
const std::shared_ptr<Profiler>& annotator() {
  return device::on_first_use([] {
    return new std::shared_ptr(cuda::nvtx_tool_attached() ? std::make_shared<Profiler>(nullptr)
                                                          : nullptr);
  });
}

bool start_annotator() noexcept {
  if (annotator()) Profiler::start(annotator());
  return annotator() != nullptr;
}
[[maybe_unused]] const bool kAnnotates = start_annotator();

}  // namespace

std::shared_ptr<Profiler> Profiler::find_current() {
  const std::lock_guard lock(mutex);
  return latest().lock();
}

void Profiler::start(const std::shared_ptr<Profiler>& profiler) {
  const std::lock_guard lock(mutex);
  if (running_ && latest().lock() != annotator())
    fail<ValueError>("profile: another is running, and they cannot nest");
  latest() = profiler;
  running_ = true;
}

void Profiler::stop() {
  const std::lock_guard lock(mutex);
  if (latest().lock().get() != this) return;
  latest() = annotator();
  running_ = annotator() != nullptr;
}

void Profiler::time(const QueueState& queue, device::Stream& stream, Activity activity,
                    std::uint64_t kernel, const std::function<void()>& work) {
  const cuda::NvtxRange range(activity.name);
  if (this == annotator().get()) return work();
  Entry entry{std::move(activity), &queue, Clock::now(), stream.signal(true), nullptr};
  work();
  entry.end = stream.signal(true);
  const std::lock_guard lock(mutex);
  entry.activity.compiled = kernel > older_kernels_ && seen_kernels_.insert(kernel).second;
  entries_.push_back(std::move(entry));
}

std::vector<Activity> Profiler::activities() const {
  const std::vector<Entry> entries = [this] {
    const std::lock_guard lock(mutex);
    return entries_;
  }();
  std::map<const QueueState*, int> queues;
  // A device was idle when its first task was issued, which ties its clock to the host's.
  std::map<const DeviceState*, const Entry*> firsts;
  std::map<const QueueState*, double> ends;
  std::vector<Activity> activities;
  for (const Entry& entry : entries) {
    if (!entry.end->done()) continue;
    const DeviceState& device = entry.queue->device();
    const Entry& first = *firsts.try_emplace(&device, &entry).first->second;
    Activity& activity = activities.emplace_back(entry.activity);
    activity.device = device.filter();
    activity.queue = queues.try_emplace(entry.queue, queues.size()).first->second;
    const double start = std::chrono::duration<double>(first.issued - began_).count() +
                         entry.start->seconds_since(*first.start);
    // CUDA gives times as floats, whose rounding would make late neighbours overlap.
    activity.start = std::max(start, ends[entry.queue]);
    activity.seconds = entry.end->seconds_since(*entry.start);
    ends[entry.queue] = activity.start + activity.seconds;
  }
  return activities;
}

}  // namespace runtime

Profile::Profile(std::function<int()> locate) {
  wait();
  profiler_ = std::make_shared<runtime::Profiler>(std::move(locate));
  runtime::Profiler::start(profiler_);
}

Profile::~Profile() { profiler_->stop(); }

std::vector<Activity> Profile::stop() {
  try {
    if (runtime::Profiler::current() == profiler_) wait();
  } catch (const std::exception&) {
    profiler_->stop();
    throw;
  }
  profiler_->stop();
  return profiler_->activities();
}

}  // namespace striate
