#pragma once

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "backends/opencl/context.h"

namespace striate::opencl {

/// A kernel from a user's source text, built for one device. Its `__local` pointers take no
/// argument: each gets the launch's `local_bytes`. Thread-safe.
class SourceKernel final : public device::Executable {
 public:
  /// Builds the kernel, through the disk cache. Throws KernelError with the compiler's log.
  SourceKernel(const Context& context, const std::string& source, std::string name,
               const std::vector<std::string>& options);

  Usage usage() const override { return usage_; }
  void check(std::span<const device::Parameter> parameters) const override;
  void launch(cl_command_queue queue, const device::Grid& grid,
              std::span<const device::Parameter> parameters);

 private:
  bool load_entry(const std::string& entry, const std::string& options);
  void create_kernel(cl_program program);
  void check_one(cl_uint index, std::size_t position, const device::Parameter& given) const;

  const Context& context_;
  const std::string name_;
  Owned<cl_kernel> handle_;
  /// A letter for the kind of each parameter.
  std::string signature_;
  Usage usage_;
  /// Held from setting the arguments to enqueuing, since the driver keeps them in the kernel
  /// object.
  mutable std::mutex mutex_;
};

}  // namespace striate::opencl
