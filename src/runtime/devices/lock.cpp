#include "runtime/devices/lock.h"

#include "core/error.h"
#include "device/process/fork.h"
#include "device/process/threads.h"
#include "runtime/devices/device_state.h"

namespace striate::runtime {
namespace {

std::atomic<void (*)()> wait_observer;
thread_local bool locked = false;
thread_local std::vector<std::unique_lock<std::mutex>> held_over_fork;
thread_local std::vector<std::mutex*> left_over_fork;

device::Retired& foreign_things() {
  return device::on_first_use([] { return new device::Retired; });
}

void before_fork() {
  // A driver that compiles under a lock may fork to run its linker.
  if (locked) return;
  for (DeviceState* device : known_devices()) {
    if (!device->backend().is_host()) {
      left_over_fork.push_back(&device->mutex());
      continue;
    }
    auto& lock = held_over_fork.emplace_back(device->mutex(), std::try_to_lock);
    if (lock) continue;
    const BlockingRegion blocking;
    lock.lock();
  }
  const BlockingRegion blocking;
  device::stop_host_work();
}

void resume_parent() {
  if (!locked) device::resume_host_work();
  held_over_fork.clear();
  left_over_fork.clear();
}

void begin_child() {
  held_over_fork.clear();
  // A thread of the parent may have held a GPU's lock. The child must get past that lock to raise
  // its error about using the GPU.
  for (std::mutex* mutex : std::exchange(left_over_fork, {})) std::construct_at(mutex);
}

}  // namespace

DeviceLock::DeviceLock(DeviceState& device, DeviceState* other)
    : first_(device.mutex(), std::defer_lock) {
  if (locked) fail<Error>("an allocator, or the deleter of its memory, must not call striate");
  if (other == nullptr || other == &device) {
    first_.lock();
  } else {
    second_ = std::unique_lock(other->mutex(), std::defer_lock);
    std::lock(first_, second_);
  }
  locked = true;
}

DeviceLock::~DeviceLock() {
  first_ = {};
  second_ = {};
  locked = false;
  foreign_things().collect_cheaply();
}

void hold_devices_across_fork() {
  device::set_fork_handlers({before_fork, resume_parent, begin_child});
}

void retire(std::shared_ptr<void> thing, device::Uses uses) {
  if (locked || !uses.reached()) foreign_things().add(std::move(thing), std::move(uses));
}

void set_wait_observer(void (*observer)()) { wait_observer = observer; }

void after_wait() {
  if (void (*observer)() = wait_observer.load()) observer();
}

void collect_retired() {
  if (!locked) foreign_things().collect();
}

}  // namespace striate::runtime
