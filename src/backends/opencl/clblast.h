#pragma once

#include <mutex>

#include "backends/opencl/context.h"
#include "device/jobs/linear_algebra.h"

namespace striate::opencl {

/// Matrix products on one device by CLBlast, which is loaded at first use. Thread-safe.
class Clblast {
 public:
  /// A routine for the job, or null for a small product. Throws DeviceError, saying what to
  /// install, if CLBlast is needed and missing.
  std::optional<device::Routine> prepare(const Context& context, const device::Gemm& job);

 private:
  class Product;

  /// The kernel that copies between an operand and a buffer that CLBlast can take, built at first
  /// use.
  Owned<cl_kernel> copier_;
  std::mutex copier_mutex_;
};

}  // namespace striate::opencl
