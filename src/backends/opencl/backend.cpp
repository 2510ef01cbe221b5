// The `device::Backend` of an OpenCL device, and the discovery of those devices.

#include <algorithm>
#include <mutex>

#include "backends/opencl/clblast.h"
#include "backends/opencl/kernel.h"
#include "backends/opencl/opencl.h"
#include "backends/opencl/source_kernel.h"
#include "backends/opencl/stream.h"
#include "core/blocking.h"
#include "core/error.h"
#include "device/faults.h"
#include "device/process/parallel.h"

namespace striate::opencl {
namespace {

using enum device::Caller;

constexpr std::string_view kRemedy =
    "Install a driver: on Debian or Ubuntu, pocl-opencl-icd for the CPU, intel-opencl-icd for "
    "Intel's GPUs, or ROCm's OpenCL runtime for AMD's. NVIDIA's comes with its GPU driver";

class OpenclBackend final : public device::Backend {
 public:
  explicit OpenclBackend(Properties properties) : properties_(std::move(properties)) {}

  const DeviceInfo& info() const override { return properties_.info; }
  device::Target target() const override { return properties_.target; }
  bool has_addresses() const override { return properties_.memory_model != MemoryModel::Buffers; }
  std::optional<std::int64_t> free_memory() const override { return std::nullopt; }

  std::unique_ptr<device::Stream> make_stream(StreamKind kind, std::uintptr_t /*handle*/) override {
    if (kind == StreamKind::Foreign) {
      fail<ValueError>(
          "Queue: only CUDA streams can be wrapped, and opencl:{} is not a CUDA device",
          info().index);
    }
    // A channel makes its default stream in its first task.
    return device::retry_after_trim(*this, kind == StreamKind::Own ? Submitter : Task,
                                    [&] { return opencl::make_stream(context()); });
  }

  void* allocate(MemoryKind kind, std::int64_t bytes) override {
    if (bytes > info().max_allocation_bytes) return nullptr;
    return context().allocate(kind, std::max<std::int64_t>(bytes, 1));
  }

  void release(MemoryKind /*kind*/, void* block, std::int64_t /*bytes*/) noexcept override {
    context_.load()->release(block);
  }

  std::string source(const ir::Kernel& kernel) const override {
    return codegen::print_opencl(kernel, properties_.dialect);
  }

  std::vector<std::unique_ptr<device::Executable>> build(std::vector<ir::Kernel> kernels) override {
    device::may_fail(device::FaultPoint::Compile);
    const Context& shared = context();
    std::vector<std::unique_ptr<device::Executable>> built(kernels.size());
    const BlockingRegion region;
    device::retry_after_trim(*this, Submitter, [&] {
      device::in_parallel(kernels.size(), [&](std::size_t i) {
        if (!built[i]) built[i] = std::make_unique<Kernel>(shared, kernels[i]);
      });
    });
    return built;
  }

  std::unique_ptr<device::Executable> build_source(
      const std::string& source, const std::string& name,
      const std::vector<std::string>& options) override {
    return device::retry_after_trim(*this, Submitter, [&] {
      return std::make_unique<SourceKernel>(context(), source, name, options);
    });
  }

  std::optional<device::Routine> prepare_gemm(const device::Gemm& job) override {
    return device::retry_after_trim(*this, Submitter,
                                    [&] { return clblast_.prepare(context(), job); });
  }

  std::vector<Backend*> partition(std::span<const int> counts) override {
    std::vector<cl_device_partition_property> request{CL_DEVICE_PARTITION_BY_COUNTS};
    request.insert(request.end(), counts.begin(), counts.end());
    request.insert(request.end(), {CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0});
    std::vector<cl_device_id> devices(counts.size());
    api().clCreateSubDevices.checked(properties_.device, request.data(), devices.size(),
                                     devices.data(), nullptr);
    std::vector<Backend*> parts;
    parts.reserve(devices.size());
    for (cl_device_id part : devices) {
      parts.push_back(new OpenclBackend(Properties::of(properties_.platform, part, info().index)));
    }
    return parts;
  }

 private:
  const Context& context() {
    if (const Context* made = context_) return *made;
    const BlockingRegion region;
    const std::lock_guard lock(context_mutex_);
    if (context_ == nullptr) context_ = new Context(*this, properties_);
    return *context_;
  }

  const Properties properties_;
  std::mutex context_mutex_;
  std::atomic<const Context*> context_ = nullptr;
  Clblast clblast_;
};

/// The handles that clGetPlatformIDs or clGetDeviceIDs lists. `none` is its result for no handles.
template <class Handle, class List, class... Keys>
std::vector<Handle> enumerate(const List& function, cl_int none, Keys... keys) {
  cl_uint count = 0;
  const cl_int result = function(keys..., 0, nullptr, &count);
  if (result == none) return {};
  check(result, function.name);
  std::vector<Handle> handles(count);
  if (count > 0) function.checked(keys..., count, handles.data(), nullptr);
  return handles;
}

device::Discovery find_devices() {
  device::Discovery found;
  std::string trouble = "no OpenCL driver offers a device";
  // A platform or a device that cannot be used must not hide the others.
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (const DeviceError& error) {
      trouble = error.what();
    }
  };
  const auto add_devices = [&](cl_platform_id platform) {
    for (cl_device_id device : enumerate<cl_device_id>(api().clGetDeviceIDs, CL_DEVICE_NOT_FOUND,
                                                       platform, CL_DEVICE_TYPE_ALL)) {
      attempt([&] {
        const int index = static_cast<int>(found.devices.size());
        found.devices.push_back(new OpenclBackend(Properties::of(platform, device, index)));
      });
    }
  };
  attempt([&] {
    const device::HoldExit hold;
    for (cl_platform_id platform :
         enumerate<cl_platform_id>(api().clGetPlatformIDs, CL_PLATFORM_NOT_FOUND_KHR)) {
      attempt([&] { add_devices(platform); });
    }
  });
  if (found.devices.empty()) found.why_none = fmt::format("{}. {}", trouble, kRemedy);
  return found;
}

}  // namespace

const device::Discovery& discover() {
  const BlockingRegion region;
  static const auto* const found = new device::Discovery(find_devices());
  return *found;
}

}  // namespace striate::opencl
