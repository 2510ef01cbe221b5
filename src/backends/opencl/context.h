#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>

#include "backends/opencl/properties.h"
#include "device/shortage.h"

namespace striate::opencl {

/// A device's context, and its memory in whichever model it has. Thread-safe, and never destroyed.
class Context {
 public:
  Context(const device::Backend& backend, const Properties& properties);

  const Properties& properties() const { return properties_; }
  cl_context handle() const { return handle_; }

  /// Returns a block, which is an address or a `cl_mem`, or null when memory has run out.
  void* allocate(MemoryKind kind, std::size_t bytes) const;
  void release(void* block) const noexcept;

  /// The kind of a block that `allocate` has given as an address, and null for any other.
  std::optional<MemoryKind> kind_of(void* block) const;
  /// A buffer object for the whole block, which lives as long as the block. Null for USM, and for
  /// SVM that did not come from `allocate`.
  cl_mem buffer_over(void* block) const;

  /// Calls `enqueue` through `device::retry_after_trim`, for a channel's task. Drivers may allocate
  /// a command's memory only when it is enqueued.
  template <class Enqueue>
  void retry(const Enqueue& enqueue) const {
    device::retry_after_trim(backend_, device::Caller::Task, enqueue);
  }

  /// Sets a kernel's parameter to a buffer. With `MemoryModel::Buffers`, the offset is not passed.
  void pass(cl_kernel kernel, cl_uint index, device::Pointer buffer) const;

  // These two enqueue their work, and do not wait for it.
  void copy(cl_command_queue queue, device::Pointer to, device::Pointer from,
            std::size_t bytes) const;
  void prefetch(cl_command_queue queue, device::Pointer start, std::size_t bytes,
                bool to_host) const;

 private:
  struct Allocation {
    MemoryKind kind;
    std::size_t bytes;
    /// The result of `buffer_over`. A block has one at most, since commands on buffer objects that
    /// overlap have undefined results.
    Owned<cl_mem> buffer = {};
  };

  const device::Backend& backend_;
  const Properties& properties_;
  const MemoryModel model_;
  std::optional<UsmApi> usm_;
  cl_context handle_;
  mutable std::mutex allocations_mutex_;
  mutable std::unordered_map<void*, Allocation> allocations_;
};

}  // namespace striate::opencl
