#include "runtime/queue/kernel_task.h"

#include "device/counters.h"
#include "runtime/devices/device_state.h"
#include "runtime/memory/exposure.h"

namespace striate::runtime {

using device::Channel;

/// Few kernels have more buffers, so most launches allocate each list once.
constexpr std::size_t kUsualBuffers = 8;

KernelTask::KernelTask(QueueState& queue, std::string_view name, const device::Executable* kernel)
    : queue_(queue), label_{name, 0, kernel} {
  buffers_.reserve(kUsualBuffers);
  touches_.reserve(kUsualBuffers);
}

void KernelTask::add(const Touch& touch, std::int64_t offset) {
  touches_.push_back(touch);
  touched_buffers_.push_back(std::ssize(buffers_));
  buffers_.push_back({.offset = offset});
}

void KernelTask::add_array(const Array& array, bool writes, bool guarded) {
  const std::int64_t bytes = array.nbytes();
  label_.bytes += bytes;
  // An empty view may start beyond its storage.
  add({.storage = array.storage().get(), .writes = writes, .guarded = guarded},
      bytes > 0 ? array.offset() : 0);
}

void KernelTask::add_workspace(std::int64_t bytes) {
  if (bytes == 0) return add_unordered({});
  workspace_ = make_array(queue_.device(), Layout::c_order({bytes}), DType::UInt8);
  add({.storage = workspace_->storage().get(), .writes = true}, 0);
}

void KernelTask::add_report(Storage& storage, std::int64_t offset) {
  add({.storage = &storage, .writes = true, .is_array = false}, offset);
}

Event KernelTask::run(const Bind& bind) {
  Event event = submit(bind);
  start(event);
  return event;
}

Event KernelTask::submit(const Bind& bind, const std::shared_ptr<Check>& check) {
  const auto make_work = [&] {
    for (int i = 0; i < touched_buffers_.size(); ++i)
      buffers_[touched_buffers_[i]].block = touches_[i].storage->memory;
    return bind(std::move(buffers_));
  };
  ++device::counters().launches;
  const bool host = queue_.device().backend().is_host();
  // On a GPU, timing a launch would take the host longer than the launch does.
  const bool timed = host || &queue_ != &queue_.device().default_queue();
  return queue_.submit(touches_, host ? Channel::Pace::Slow : Channel::Pace::Quick, make_work,
                       label_, timed, check);
}

void KernelTask::start(const Event& event) {
  bool shared = false;
  for (const Touch& touch : touches_) {
    if (has_unordered_use(*touch.storage)) return event.wait();
    shared |= touch.storage->shared();
  }
  Channel& channel = queue_.channel();
  const std::size_t backlog = queue_.device().backend().is_host() ? channel.backlog() : 0;
  if (shared || backlog > kLongestBacklog) return channel.finish(mark_of(event).tick);
  if (backlog == 0 || &queue_ != &queue_.device().default_queue()) return channel.start();
  const BlockingRegion blocking;
  channel.start(Channel::Pace::Slow);
}

void retire_code(DeviceState& device, std::shared_ptr<device::Executable> code) {
  // The deleter, unlike the caller, is sure to run outside the device's lock.
  retire(std::shared_ptr<void>(nullptr, [&device, code = std::move(code)](void*) {
    const DeviceLock lock(device);
    retire(code, device.all_work());
  }));
}

}  // namespace striate::runtime
