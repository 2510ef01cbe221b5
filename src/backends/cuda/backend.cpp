// The `device::Backend` of an NVIDIA GPU, and the discovery of those GPUs.

#include <algorithm>
#include <array>

#include "backends/cuda/algebra.h"
#include "backends/cuda/context.h"
#include "backends/cuda/cuda.h"
#include "backends/cuda/cufft.h"
#include "backends/cuda/driver.h"
#include "backends/cuda/ipc.h"
#include "backends/cuda/memory.h"
#include "backends/cuda/module.h"
#include "backends/cuda/nvrtc.h"
#include "backends/cuda/signal.h"
#include "backends/cuda/stream.h"
#include "codegen/printer.h"
#include "core/blocking.h"
#include "device/faults.h"
#include "device/process/parallel.h"

namespace striate::cuda {
namespace {

using enum device::Caller;

constexpr int kGroupsPerMultiprocessor = 8;

int architecture_of(const Driver& driver, CUdevice device) {
  return driver.attribute(device, Attribute::ComputeCapabilityMajor) * 10 +
         driver.attribute(device, Attribute::ComputeCapabilityMinor);
}

std::vector<std::string> capabilities_of(const Driver& driver, CUdevice device) {
  std::vector<std::string> capabilities = {"float64", "atomic64"};
  const auto offer = [&](const char* capability, Attribute needed) {
    if (driver.attribute(device, needed) != 0) capabilities.emplace_back(capability);
  };
  // Without concurrent access, touching managed memory while any kernel runs crashes the host.
  offer("shared_memory", Attribute::ConcurrentManagedAccess);
  offer("host_memory", Attribute::CanMapHostMemory);
  offer("pinning", Attribute::HostRegisterSupported);
  offer("ipc", Attribute::IpcEventSupported);
  offer("grid_barrier", Attribute::CooperativeLaunch);
  return capabilities;
}

DeviceInfo info_of(const Driver& driver, CUdevice device, int ordinal) {
  std::array<char, 256> name{};
  driver.check(driver.cuDeviceGetName(name.data(), name.size(), device), "cuDeviceGetName");
  std::size_t bytes = 0;
  driver.check(driver.cuDeviceTotalMem(&bytes, device), "cuDeviceTotalMem");
  const int version = driver.version();
  return {
      .backend = "cuda",
      .type = "gpu",
      .index = ordinal,
      .name = name.data(),
      .vendor = "NVIDIA",
      .driver_version = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10),
      .architecture = fmt::format("sm_{}", architecture_of(driver, device)),
      .capabilities = capabilities_of(driver, device),
      .compute_units = driver.attribute(device, Attribute::MultiprocessorCount),
      .clock_mhz = driver.attribute(device, Attribute::ClockRate) / 1000,
      .max_group_size = driver.attribute(device, Attribute::MaxThreadsPerBlock),
      .sub_group_size = driver.attribute(device, Attribute::WarpSize),
      .memory_bytes = static_cast<std::int64_t>(bytes),
      .max_allocation_bytes = static_cast<std::int64_t>(bytes),
      .local_memory_bytes = driver.attribute(device, Attribute::MaxSharedMemoryPerBlock),
      .cache_bytes = driver.attribute(device, Attribute::L2CacheSize),
  };
}

class CudaBackend final : public device::Backend {
 public:
  CudaBackend(const Driver& driver, CUdevice device, int ordinal)
      : driver_(driver),
        info_(info_of(driver, device, ordinal)),
        nvrtc_(architecture_of(driver, device), driver.version() / 1000),
        context_(*this, driver_, device, [this] { nvrtc_.warm_up(); }),
        events_(context_),
        toolkit_major_(toolkit_major(architecture_of(driver, device), driver.version() / 1000)) {}

  const Driver& driver() const { return driver_; }

  const DeviceInfo& info() const override { return info_; }
  device::Target target() const override {
    return {.simt = true,
            .saturating_groups = kGroupsPerMultiprocessor * info_.compute_units,
            // Maxwell has no atomicAdd of doubles.
            .float_atomics = !info_.architecture.starts_with("sm_5"),
            .foreign_streams = true};
  }
  std::optional<std::int64_t> free_memory() const override { return cuda::free_memory(context_); }

  std::unique_ptr<device::Stream> make_stream(StreamKind kind, std::uintptr_t handle) override {
    if (kind == StreamKind::Own)
      return context_.retry(Submitter, [&] { return create_stream(context_, events_); });
    return wrap_stream(context_, events_, kind == StreamKind::Default ? kLegacyStream : handle);
  }
  bool copies_from(const device::Backend& other) const override {
    return other.info().backend == info_.backend;
  }

  void* allocate(MemoryKind kind, std::int64_t bytes) override {
    return cuda::allocate(context_, kind, bytes);
  }
  void release(MemoryKind kind, void* block, std::int64_t /*bytes*/) noexcept override {
    cuda::release(context_, kind, block);
  }
  void advise(device::Pointer start, std::int64_t bytes, Advice advice) override {
    cuda::advise(context_, start, bytes, advice);
  }

  std::string source(const ir::Kernel& kernel) const override {
    return codegen::print_cuda(kernel);
  }

  std::vector<std::unique_ptr<device::Executable>> build(std::vector<ir::Kernel> kernels) override {
    device::may_fail(device::FaultPoint::Compile);
    const Context::Scope scope(context_);
    const std::vector<std::string> images = compile_all(kernels);
    std::vector<std::unique_ptr<device::Executable>> modules;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      modules.push_back(context_.retry(Submitter, [&] {
        return std::make_unique<PrintedModule>(context_, kernels[i], images[i]);
      }));
    }
    return modules;
  }

  std::unique_ptr<device::Executable> build_source(
      const std::string& source, const std::string& name,
      const std::vector<std::string>& options) override {
    const Nvrtc::Output output = nvrtc_.compile_users(source, name, options);
    return context_.retry(Submitter, [&] {
      return std::make_unique<SourceModule>(context_, output.image, output.symbol, name);
    });
  }

  std::optional<device::Routine> prepare_gemm(const device::Gemm& job) override {
    return prepare_in_context(cublas_, job);
  }
  std::optional<device::Routine> prepare_factorisation(const device::Factorisation& job) override {
    return prepare_in_context(cusolver_, job);
  }
  std::optional<device::Routine> prepare_fourier(const device::Fourier& job) override {
    return prepare_in_context(cufft_, job);
  }

  void pin(void* address, std::int64_t bytes) override { cuda::pin(context_, address, bytes); }
  void unpin(void* address) noexcept override { cuda::unpin(context_, address); }
  bool is_pinned(const void* address, std::int64_t bytes) const override {
    return cuda::is_pinned(context_, address, bytes);
  }

  std::string ipc_handle(device::Pointer start) override { return export_memory(context_, start); }
  std::shared_ptr<void> open_ipc(const std::string& handle, std::int64_t bytes) override {
    return import_memory(context_, handle, bytes);
  }

  bool can_access_peer(const device::Backend& peer) const override {
    if (&peer == this || !copies_from(peer)) return false;
    driver_.check_usable();
    const CUdevice other = static_cast<const CudaBackend&>(peer).context_.device();
    int possible = 0;
    driver_.check(driver_.cuDeviceCanAccessPeer(&possible, context_.device(), other),
                  "cuDeviceCanAccessPeer");
    return possible != 0;
  }

  void set_peer_access(device::Backend& peer, bool enabled) override {
    const Context::Scope scope(context_);
    CUcontext other = static_cast<CudaBackend&>(peer).context_.handle();
    const CUresult result =
        enabled ? driver_.cuCtxEnablePeerAccess(other, 0) : driver_.cuCtxDisablePeerAccess(other);
    if (result == kPeerAccessAlreadyEnabled || result == kPeerAccessNotEnabled) return;
    driver_.check(result, enabled ? "cuCtxEnablePeerAccess" : "cuCtxDisablePeerAccess");
  }

 private:
  template <class Library, class Job>
  std::optional<device::Routine> prepare_in_context(Library& library, const Job& job) {
    const BlockingRegion region;
    const Context::Scope scope(context_);
    return context_.retry(Submitter, [&] { return library.prepare(job); });
  }

  std::vector<std::string> compile_all(const std::vector<ir::Kernel>& kernels) const {
    std::vector<std::string> images(kernels.size());
    device::in_parallel(kernels.size(), [&](std::size_t i) {
      images[i] = nvrtc_.compile_cached(source(kernels[i]));
    });
    return images;
  }

  const Driver driver_;
  const DeviceInfo info_;
  const Nvrtc nvrtc_;
  mutable Context context_;
  EventPool events_;
  const int toolkit_major_;
  Cublas cublas_{context_, toolkit_major_};
  Cusolver cusolver_{events_, toolkit_major_};
  Cufft cufft_{context_, toolkit_major_};
};

device::Discovery find_devices() {
  device::Discovery found;
  try {
    const Driver driver = Driver::load();
    int count = 0;
    driver.check(driver.cuDeviceGetCount(&count), "cuDeviceGetCount");
    found.why_none = "NVIDIA's driver lists no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES";
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      // A GPU that cannot be used must not hide the others.
      try {
        CUdevice device = 0;
        driver.check(driver.cuDeviceGet(&device, ordinal), "cuDeviceGet");
        found.devices.push_back(new CudaBackend(driver, device, ordinal));
      } catch (const DeviceError& error) {
        found.why_none = error.what();
      }
    }
  } catch (const DeviceError& error) {
    found.why_none = error.what();
  }
  if (!found.devices.empty()) found.why_none.clear();
  return found;
}

}  // namespace

const device::Discovery& discover() {
  const BlockingRegion region;
  static const auto* const found = new device::Discovery(find_devices());
  return *found;
}

std::optional<PointerFacts> find_pointer(const void* address) {
  const std::vector<device::Backend*>& devices = discover().devices;
  if (devices.empty()) return std::nullopt;
  const std::optional<Allocation> allocation =
      find_allocation(static_cast<CudaBackend*>(devices.front())->driver(), address);
  if (!allocation) return std::nullopt;
  for (device::Backend* device : devices) {
    if (device->info().index == allocation->ordinal) return PointerFacts{device, allocation->kind};
  }
  return std::nullopt;
}

}  // namespace striate::cuda
