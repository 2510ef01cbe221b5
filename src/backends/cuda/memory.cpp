#include "backends/cuda/memory.h"

#include <algorithm>
#include <array>
#include <bit>

namespace striate::cuda {
namespace {

/// With these flags every device reaches pinned memory, from kernels too.
constexpr unsigned kPinnedFlags = kHostPortable | kHostDeviceMap;

MemoryAdvice translate(Advice advice) {
  switch (advice) {
    case Advice::ReadMostly: return MemoryAdvice::SetReadMostly;
    case Advice::UnsetReadMostly: return MemoryAdvice::UnsetReadMostly;
    case Advice::PreferDevice:
    case Advice::PreferHost: return MemoryAdvice::SetPreferredLocation;
    case Advice::UnsetPreference: return MemoryAdvice::UnsetPreferredLocation;
    case Advice::AccessedByDevice: return MemoryAdvice::SetAccessedBy;
    case Advice::UnsetAccessedByDevice: return MemoryAdvice::UnsetAccessedBy;
  }
  fail<ValueError>("mem_advise: {} is not an Advice", static_cast<int>(advice));
}

}  // namespace

std::int64_t free_memory(Context& context) {
  const Driver& driver = context.driver();
  const Context::Scope scope(context);
  std::size_t free = 0;
  std::size_t total = 0;
  driver.check(driver.cuMemGetInfo(&free, &total), "cuMemGetInfo");
  return static_cast<std::int64_t>(free);
}

void* allocate(Context& context, MemoryKind kind, std::int64_t bytes) {
  const Driver& driver = context.driver();
  const Context::Scope scope(context);
  const auto succeeded = [&](CUresult result, const char* call) {
    if (result != kOutOfMemory) driver.check(result, call);
    return result == kSuccess;
  };
  // The driver refuses a size of zero.
  const std::size_t size = std::max<std::int64_t>(bytes, 1);

  if (kind == MemoryKind::Host) {
    void* block = nullptr;
    return succeeded(driver.cuMemHostAlloc(&block, size, kPinnedFlags), "cuMemHostAlloc") ? block
                                                                                          : nullptr;
  }
  CUdeviceptr block = 0;
  const bool allocated =
      kind == MemoryKind::Shared
          ? succeeded(driver.cuMemAllocManaged(&block, size, kAttachGlobal), "cuMemAllocManaged")
          : succeeded(driver.cuMemAlloc(&block, size), "cuMemAlloc");
  return allocated ? std::bit_cast<void*>(block) : nullptr;
}

void release(Context& context, MemoryKind kind, void* block) noexcept {
  context.dispose([&](const Driver& driver) {
    kind == MemoryKind::Host ? driver.cuMemFreeHost(block) : driver.cuMemFree(unified(block));
  });
}

bool takes_hints(const Context& context) {
  return context.driver().attribute(context.device(), Attribute::ConcurrentManagedAccess) != 0;
}

void advise(Context& context, device::Pointer start, std::int64_t bytes, Advice advice) {
  const Driver& driver = context.driver();
  const Context::Scope scope(context);
  if (bytes == 0 || !takes_hints(context)) return;
  const CUdevice place = advice == Advice::PreferHost ? kHostDevice : context.device();
  driver.check(driver.cuMemAdvise(unified(start.address()), bytes, translate(advice), place),
               "cuMemAdvise");
}

void pin(Context& context, void* address, std::int64_t bytes) {
  const Driver& driver = context.driver();
  const Context::Scope scope(context);
  const CUresult result = driver.cuMemHostRegister(address, bytes, kPinnedFlags);
  if (result == kSuccess) return;
  // For memory that the driver allocated itself, the result is only "invalid value".
  if (result == kHostMemoryAlreadyRegistered || find_allocation(driver, address)) {
    fail<ValueError>(
        "cannot pin {} bytes at {}: some are pinned already, or are CUDA's own. Copy them as they "
        "are, or end the earlier pin first",
        bytes, address);
  }
  switch (result) {
    case kOutOfMemory:
      fail<MemoryError>("cannot pin {} bytes: the system allows no more. Pin less at a time",
                        bytes);
    case kInvalidValue:
    case kOperatingSystem:
    case kNotPermitted:
    case kNotSupported:
      fail<ValueError>(
          "cannot pin {} bytes at {}: {}. Read-only memory and mapped files may not be pinnable: "
          "copy them as they are, or into memory of kind host",
          bytes, address, driver.describe(result));
    default: driver.check(result, "cuMemHostRegister");
  }
}

void unpin(Context& context, void* address) noexcept {
  context.dispose([&](const Driver& driver) { driver.cuMemHostUnregister(address); });
}

bool is_pinned(Context& context, const void* address, std::int64_t bytes) {
  const Context::Scope scope(context);
  const std::optional<Allocation> found = find_allocation(context.driver(), address);
  return found && found->kind == MemoryKind::Host && found->start <= unified(address) &&
         unified(address) + bytes <= found->start + found->bytes;
}

std::optional<Allocation> find_allocation(const Driver& driver, const void* address) {
  driver.check_usable();
  Allocation found{};
  MemoryType type = MemoryType::Unknown;
  unsigned managed = 0;
  std::array attributes = {PointerAttribute::MemoryType, PointerAttribute::IsManaged,
                           PointerAttribute::DeviceOrdinal, PointerAttribute::RangeStart,
                           PointerAttribute::RangeSize};
  std::array<void*, attributes.size()> values = {&type, &managed, &found.ordinal, &found.start,
                                                 &found.bytes};
  // An unknown address gives either null values or this one error.
  const CUresult result = driver.cuPointerGetAttributes(attributes.size(), attributes.data(),
                                                        values.data(), unified(address));
  if (result == kInvalidContext) return std::nullopt;
  driver.check(result, "cuPointerGetAttributes");
  if (type == MemoryType::Unknown) return std::nullopt;
  found.kind = type == MemoryType::Host ? MemoryKind::Host : MemoryKind::Device;
  if (managed != 0) found.kind = MemoryKind::Shared;
  return found;
}

}  // namespace striate::cuda
