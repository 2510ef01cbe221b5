#pragma once

#include <mutex>

#include "backends/opencl/context.h"
#include "device/jobs/linear_algebra.h"

namespace striate::opencl {

/// CLBlast for one device, loaded at first use. Thread-safe.
class Clblast {
 public:
  std::optional<device::Routine> prepare(const Context& context, const device::Gemm& job);

 private:
  class Product;

  /// Copies between an operand and a buffer that CLBlast can take. It is built at first use.
  Owned<cl_kernel> copier_;
  std::mutex copier_mutex_;
};

}  // namespace striate::opencl
