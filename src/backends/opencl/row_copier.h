#pragma once

#include <array>
#include <memory>

#include "backends/opencl/kernel.h"

namespace striate::opencl {

/// Enqueues the copies of one command queue. Drivers have pitched copies only for buffer objects,
/// and a command for each row costs microseconds, so elsewhere a kernel moves the rows if there are
/// many. Not thread-safe.
class RowCopier {
 public:
  RowCopier(const Context& context, cl_command_queue queue) : context_(context), queue_(queue) {}

  /// As `device::Stream::copy`.
  void copy(device::Pointer to, device::Pointer from, const device::Rows& rows);

 private:
  void launch(device::Pointer to, device::Pointer from, const device::Rows& rows);

  const Context& context_;
  cl_command_queue queue_;
  /// The kernels that move 1, 2, 4 and 8 bytes an item, each built when it is first needed.
  std::array<std::unique_ptr<Kernel>, 4> kernels_;
};

}  // namespace striate::opencl
