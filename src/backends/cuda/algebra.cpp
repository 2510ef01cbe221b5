#include "backends/cuda/algebra.h"

#include <bit>

#include "device/threads.h"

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

void AlgebraLibrary::with_handle(std::uintptr_t stream, const std::function<void(void*)>& use) {
  const device::HoldExit hold;
  void* handle = nullptr;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    handle = idle_.back();
    idle_.pop_back();
  }
  if (handle == nullptr) call(names_.create, &handle);
  const std::shared_ptr<void> lease(handle, [this](void* lent) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(lent);
  });
  call(names_.set_stream, handle, std::bit_cast<CUstream>(stream));
  use(handle);
}

}  // namespace striate::cuda
