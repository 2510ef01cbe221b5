#include "backends/cuda/ipc.h"

#include <bit>
#include <cstring>

namespace striate::cuda {
namespace {

/// The driver's handle stands for a whole allocation, so striate's adds the offset into it.
struct Handle {
  CUipcMemHandle allocation;
  std::size_t allocation_bytes;
  std::size_t offset;
};

Handle parse(const std::string& text) {
  Handle handle{};
  if (text.size() == sizeof handle) std::memcpy(&handle, text.data(), sizeof handle);
  if (handle.allocation_bytes == 0 || handle.offset > handle.allocation_bytes) {
    fail<ValueError>("open_ipc: the handle is malformed. Pass what ipc_handle gave, unchanged");
  }
  return handle;
}

}  // namespace

std::string export_memory(Context& context, device::Pointer start) {
  const Driver& driver = context.driver();
  const Context::Scope scope(context);
  Handle handle{};
  CUdeviceptr base = 0;
  driver.check(driver.cuMemGetAddressRange(&base, &handle.allocation_bytes, unified(start.block)),
               "cuMemGetAddressRange");
  handle.offset = unified(start.address()) - base;
  const CUresult result = driver.cuIpcGetMemHandle(&handle.allocation, base);
  if (result == kInvalidValue) {
    fail<ValueError>(
        "ipc_handle: CUDA exports only what cuMemAlloc gave this process, and this memory came "
        "from elsewhere. Copy it into a new Memory first");
  }
  driver.check(result, "cuIpcGetMemHandle");
  return {reinterpret_cast<const char*>(&handle), sizeof handle};
}

std::shared_ptr<void> import_memory(Context& context, const std::string& handle,
                                    std::int64_t bytes) {
  const Handle parsed = parse(handle);
  if (const std::size_t held = parsed.allocation_bytes - parsed.offset;
      static_cast<std::size_t>(bytes) > held) {
    fail<ValueError>("open_ipc: the handle's allocation holds {} bytes, not {}", held, bytes);
  }

  const Driver& driver = context.driver();
  const Context::Scope scope(context);
  CUdeviceptr base = 0;
  const CUresult result =
      driver.cuIpcOpenMemHandle(&base, parsed.allocation, kIpcLazyEnablePeerAccess);
  if (result == kInvalidValue || result == kInvalidHandle || result == kInvalidContext ||
      result == kMapFailed) {
    fail<ValueError>(
        "open_ipc: CUDA refused the handle: {}. It must come from another process on this machine, "
        "which still holds the memory",
        driver.describe(result));
  }
  driver.check(result, "cuIpcOpenMemHandle");
  const auto close = [&context, base](void*) {
    context.dispose([&](const Driver& closer) { closer.cuIpcCloseMemHandle(base); });
  };
  return {std::bit_cast<void*>(base + parsed.offset), close};
}

}  // namespace striate::cuda
