#include "backends/cuda/context.h"

#include <future>
#include <utility>

#include "core/blocking.h"
#include "device/process/threads.h"

namespace striate::cuda {

Context::Scope::Scope(Context& context) : driver_(context.driver_) {
  driver_.check_usable();
  CUcontext wanted = context.handle();
  CUcontext current = nullptr;
  driver_.check(driver_.cuCtxGetCurrent(&current), "cuCtxGetCurrent");
  if (current == wanted) return;
  // Every library takes a thread with no context to be on device 0, so that device's context can
  // simply stay current.
  if (current == nullptr && context.device_ == 0) {
    driver_.check(driver_.cuCtxSetCurrent(wanted), "cuCtxSetCurrent");
    return;
  }
  driver_.check(driver_.cuCtxPushCurrent(wanted), "cuCtxPushCurrent");
  pushed_ = true;
}

Context::Scope::~Scope() {
  CUcontext popped = nullptr;
  if (pushed_) driver_.cuCtxPopCurrent(&popped);
}

Context::Context(const device::Backend& backend, const Driver& driver, CUdevice device,
                 std::function<void()> meanwhile)
    : backend_(backend), driver_(driver), device_(device), meanwhile_(std::move(meanwhile)) {}

CUcontext Context::handle() {
  if (CUcontext retained = handle_) return retained;
  const BlockingRegion region;
  const std::lock_guard lock(retain_mutex_);
  if (handle_ == nullptr) {
    // The future's destructor joins its thread, so none outlives this call.
    const std::future<void> overlapped = std::async(meanwhile_);
    const device::HoldExit hold;
    CUcontext retained = nullptr;
    driver_.check(driver_.cuDevicePrimaryCtxRetain(&retained, device_), "cuDevicePrimaryCtxRetain");
    handle_ = retained;
  }
  return handle_;
}

void Context::load(const std::function<void()>& work) {
  // A forked child has no loader, and must be refused before it waits for one.
  const Scope usable(*this);
  loader_.call([&] {
    const Scope scope(*this);
    work();
  });
}

}  // namespace striate::cuda
