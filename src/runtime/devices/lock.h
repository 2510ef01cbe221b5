#pragma once

#include <memory>
#include <mutex>

#include "core/blocking.h"
#include "core/interrupt.h"
#include "device/uses.h"

/// The devices' locks, and a way to keep foreign deleters from running under them.
///
/// A lock's holder may wait for channels, and may take the GIL to call an allocator. So no task
/// takes a device's lock, and no thread waits for one while it has the GIL.
namespace striate::runtime {

class DeviceState;

/// Holds one or two devices' locks, with the GIL released. Throws Error if this thread already
/// holds a `DeviceLock`, as it does inside a user's allocator.
class DeviceLock {
 public:
  explicit DeviceLock(DeviceState& device, DeviceState* other = nullptr);
  ~DeviceLock();
  DeviceLock(const DeviceLock&) = delete;
  DeviceLock& operator=(const DeviceLock&) = delete;

 private:
  BlockingRegion blocking_;
  Uninterruptible uninterruptible_;
  std::unique_lock<std::mutex> first_;
  std::unique_lock<std::mutex> second_;
};

/// Makes `fork` wait for the locks of the CPU's devices, which a child can go on using. Call it
/// after static initialization, so that `fork` takes these locks before the inner ones that their
/// holders need.
void hold_devices_across_fork();

/// Drops an object whose deleter is not ours, once `uses` are done and outside all locks.
void retire(std::shared_ptr<void> thing, device::Uses uses = {});
/// Drops the retired objects whose uses are done. Does nothing under a `DeviceLock`.
void collect_retired();

/// Called whenever a user's wait or read has ended, with no lock held. The observer passes on
/// what users' kernels have printed.
void after_wait();
void set_wait_observer(void (*observer)());

}  // namespace striate::runtime
