#pragma once

#include "backends/cpu/threads/thread_pool.h"
#include "device/jobs/linear_algebra.h"

namespace striate::cpu {

/// A routine that multiplies a few vectors by a matrix that is larger than the caches, or null for
/// any other product. It reads the matrix once, where BLAS would first copy all of it.
std::optional<device::Routine> prepare_thin_product(ThreadPool& pool, const device::Gemm& job);

}  // namespace striate::cpu
