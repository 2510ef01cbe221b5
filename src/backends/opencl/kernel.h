#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "backends/opencl/context.h"

namespace striate::opencl {

/// A kernel that is built for one device. Thread-safe.
class Kernel final : public device::Executable {
 public:
  /// Takes its binary from the disk cache, or else compiles it and leaves the binary there. Throws
  /// TypeError if the device lacks the float64, 64-bit atomics or fences that it needs.
  Kernel(const Context& context, const ir::Kernel& kernel);

  Usage usage() const override;
  void launch(cl_command_queue queue, std::int64_t groups, std::span<const device::Pointer> buffers,
              std::span<const std::uint64_t> words);

 private:
  void require_atomics(std::span<const device::Pointer> buffers) const;
  void enqueue(cl_command_queue queue, std::int64_t first_group, std::int64_t groups,
               std::span<const device::Pointer> buffers, std::span<const std::uint64_t> words);

  const Context& context_;
  std::string name_;
  std::size_t group_size_;
  std::vector<DType> word_types_;
  /// The passed buffers that it uses atomics in, on a device where some memory takes none.
  std::vector<std::size_t> atomic_buffers_;
  Owned<cl_kernel> handle_;
  /// The driver keeps the arguments in the kernel until they are enqueued.
  std::mutex mutex_;
  std::int64_t first_group_ = -1;
};

}  // namespace striate::opencl
