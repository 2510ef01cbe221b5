#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "backends/opencl/context.h"

namespace striate::opencl {

/// A kernel that is printed from the IR and built for one device. Thread-safe.
class Kernel final : public device::Executable {
 public:
  /// Takes the kernel's binary from the disk cache, or else compiles it and leaves the binary
  /// there. Throws TypeError if the kernel needs float64, 64-bit atomics or fences that the device
  /// lacks.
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
  /// The passed buffers on which the kernel uses atomics. Empty unless the device lacks atomics in
  /// some kind of memory.
  std::vector<std::size_t> atomic_buffers_;
  Owned<cl_kernel> handle_;
  /// Held from setting the arguments to enqueuing, since the driver keeps them in the kernel
  /// object.
  std::mutex mutex_;
  std::int64_t first_group_ = -1;
};

}  // namespace striate::opencl
