#include "backends/cuda/algebra.h"

#include <algorithm>
#include <bit>

#include "device/process/threads.h"

namespace striate::cuda {

void* AlgebraLibrary::find(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (library_ == nullptr) library_ = open_toolkit_library(names_.library, major_);
  return Symbol{library_, name.c_str()}.address();
}

void AlgebraLibrary::check(const std::string& name, int status) const {
  if (status == 0) return;
  if (status == names_.out_of_memory) fail<MemoryError>("CUDA: {} ran out of memory", name);
  fail<DeviceError>("CUDA: {} failed with status {}", name, status);
}

AlgebraLibrary::Handle AlgebraLibrary::take(std::optional<std::uintptr_t> stream) {
  std::unique_lock lock(mutex_);
  auto found = std::ranges::find_if(
      idle_, [&](const Handle& handle) { return !stream || handle.stream == *stream; });
  if (found == idle_.end()) {
    found = std::ranges::find_if(
        idle_, [](const Handle& handle) { return !handle.end || handle.end->done(); });
  }
  Handle handle;
  if (found != idle_.end()) {
    handle = std::move(*found);
    idle_.erase(found);
    return handle;
  }
  lock.unlock();
  const auto create = [&] { call(names_.create, &handle.native); };
  // Only a channel's task has a stream. Any other caller has a retry of its own, which can also
  // wait for the pools' blocks.
  stream ? context_.retry(device::Caller::Task, create) : create();
  return handle;
}

void AlgebraLibrary::with_handle(std::optional<std::uintptr_t> stream,
                                 const std::function<void(void*)>& use) {
  const device::HoldExit hold;
  Handle handle = take(stream);
  const std::shared_ptr<Handle> lease(&handle, [this](Handle* lent) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(*lent));
  });
  if (!stream) return use(handle.native);

  const auto native = std::bit_cast<CUstream>(*stream);
  // The same stream handle may name another stream by now, or on this thread.
  if (const Driver& driver = context_.driver(); handle.end)
    driver.check(driver.cuStreamWaitEvent(native, handle.end->event(), 0), "cuStreamWaitEvent");
  call(names_.set_stream, handle.native, native);
  handle.stream = *stream;
  const auto mark_end = [&] {
    if (events_ != nullptr) handle.end = std::make_shared<Signal>(*events_, native, false);
  };
  try {
    use(handle.native);
  } catch (...) {
    // The calls before the one that failed may still be using the handle's workspace.
    mark_end();
    throw;
  }
  mark_end();
}

}  // namespace striate::cuda
