#include "backends/cuda/driver.h"

#include "device/process/threads.h"

namespace striate::cuda {
namespace {

constexpr int kOldestVersion = 12000;

const char* remedy_for_init(CUresult result) {
  switch (result) {
    case kNotInitialized:
      return "If this process was forked from one that used CUDA, use the \"spawn\" start method";
    case kNoDevice: return "Check that nvidia-smi lists a GPU, and CUDA_VISIBLE_DEVICES";
    default: return "Check that nvidia-smi works, and reinstall the driver if it does not";
  }
}

}  // namespace

Driver Driver::load() {
  const device::HoldExit hold;
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    fail<DeviceError>(
        "NVIDIA's driver is missing ({}). If this machine has an NVIDIA GPU, install driver 525 or "
        "newer",
        dlerror());
  }
  const Driver driver{library};
  if (const CUresult result = driver.cuInit(0); result != kSuccess) {
    fail<DeviceError>("NVIDIA's driver did not start: {}. {}", driver.describe(result),
                      remedy_for_init(result));
  }
  if (const int version = driver.version(); version < kOldestVersion) {
    fail<DeviceError>(
        "NVIDIA's driver supports CUDA {}.{}, and striate needs 12.0: install driver 525 or newer",
        version / 1000, version % 1000 / 10);
  }
  return driver;
}

std::string Driver::describe(CUresult result) const {
  const char* name = nullptr;
  const char* text = nullptr;
  if (cuGetErrorName(result, &name) != kSuccess || cuGetErrorString(result, &text) != kSuccess) {
    return fmt::format("error {}", result);
  }
  return fmt::format("{} ({})", text, name);
}

void Driver::check_usable() const {
  if (!inherited()) return;
  fail<DeviceError>(
      "CUDA cannot be used in a process that was forked after its parent initialised CUDA. Use "
      "the CPU device here, or multiprocessing's \"spawn\" start method");
}

int Driver::attribute(CUdevice device, Attribute which) const {
  int value = 0;
  check(cuDeviceGetAttribute(&value, which, device), "cuDeviceGetAttribute");
  return value;
}

int Driver::version() const {
  int version = 0;
  check(cuDriverGetVersion(&version), "cuDriverGetVersion");
  return version;
}

}  // namespace striate::cuda
