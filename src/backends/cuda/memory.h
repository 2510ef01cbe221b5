#pragma once

#include <cstdint>
#include <optional>

#include "backends/cuda/context.h"
#include "device/backend.h"

/// Device, shared (managed) and pinned host memory. A function with the name of a method of
/// `device::Backend` has that method's contract.
namespace striate::cuda {

std::int64_t free_memory(Context& context);
void* allocate(Context& context, MemoryKind kind, std::int64_t bytes);
void release(Context& context, MemoryKind kind, void* block) noexcept;

/// Whether the device accepts advice and prefetches for managed memory.
bool takes_hints(const Context& context);
void advise(Context& context, device::Pointer start, std::int64_t bytes, Advice advice);

/// Throws ValueError if any of the memory is pinned already, or cannot be.
void pin(Context& context, void* address, std::int64_t bytes);
void unpin(Context& context, void* address) noexcept;
bool is_pinned(Context& context, const void* address, std::int64_t bytes);

/// Memory that anyone in this process has allocated from the driver or pinned.
struct Allocation {
  MemoryKind kind;
  int ordinal;
  CUdeviceptr start;
  std::size_t bytes;
};
/// The allocation that holds the address, if any. This makes no context.
std::optional<Allocation> find_allocation(const Driver& driver, const void* address);

}  // namespace striate::cuda
