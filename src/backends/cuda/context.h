#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "backends/cuda/driver.h"
#include "device/process/task_threads.h"
#include "device/shortage.h"

namespace striate::cuda {

/// A device's primary context, which other libraries share. It is retained at first use, and never
/// released. Thread-safe.
class Context {
 public:
  /// Makes the context current on this thread for the scope's life. It then restores the previous
  /// one, since that is how other libraries know their current device. Throws DeviceError in a
  /// forked child.
  class Scope {
   public:
    explicit Scope(Context& context);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    const Driver& driver_;
    bool pushed_ = false;
  };

  /// The first use retains the context, which takes long. `meanwhile` runs on another thread
  /// during that time, and its exceptions are dropped.
  Context(const device::Backend& backend, const Driver& driver, CUdevice device,
          std::function<void()> meanwhile);

  const device::Backend& backend() const { return backend_; }
  const Driver& driver() const { return driver_; }
  CUdevice device() const { return device_; }
  CUcontext handle();

  /// Calls `work` within a `Scope` on the one thread that loads device code, and waits for it.
  void load(const std::function<void()>& work);

  /// Calls `attempt`, which may need the device's memory, through `device::retry_after_trim`.
  template <class Attempt>
  auto retry(device::Caller caller, const Attempt& attempt) const {
    return device::retry_after_trim(backend_, caller, attempt);
  }

  /// Calls `free(driver())` within a `Scope`, for destructors. There is nothing to free in a forked
  /// child, where the resource is the parent's, or at exit, once the driver has shut down.
  template <class Free>
  void dispose(const Free& free) noexcept {
    try {
      const Scope scope(*this);
      free(driver_);
    } catch (const DeviceError&) {
      return;
    }
  }

 private:
  const device::Backend& backend_;
  const Driver& driver_;
  const CUdevice device_;
  const std::function<void()> meanwhile_;

  std::mutex retain_mutex_;
  std::atomic<CUcontext> handle_ = nullptr;
  device::TaskThreads loader_{"striate-load", 1};
};

}  // namespace striate::cuda
