// Matrix products by cuBLAS, whose default math mode does not use TF32. Names, types and constants
// are those of NVIDIA's cublas_api.h.

#include <algorithm>

#include "backends/cuda/algebra.h"

namespace striate::cuda {
namespace {

/// cuBLAS gives each product whole tiles, so generated kernels are quicker up to this many terms.
constexpr double kTinyProduct = 512;

/// The workspace holds partial products when the depth is split. NVIDIA advises 32 MiB for Hopper.
constexpr double kPartialProducts = 256;
constexpr double kLeastWorkspace = 1 << 20;
constexpr double kMostWorkspace = 32 << 20;
constexpr std::uintptr_t kAlignment = 256;

std::int64_t workspace_for(const device::Gemm& job) {
  const double product = static_cast<double>(job.rows) * job.columns * job.batch;
  return static_cast<std::int64_t>(std::clamp(kPartialProducts * product * itemsize(job.dtype),
                                              kLeastWorkspace, kMostWorkspace));
}

}  // namespace

Cublas::Cublas(Context& context, int toolkit_major)
    : context_(context),
      library_(context, {{"cublas", "cublas"}, "cublasCreate_v2", "cublasSetStream_v2", 3},
               toolkit_major) {}

std::optional<device::Routine> Cublas::prepare(const device::Gemm& job) {
  if (job.terms() <= kTinyProduct) return {};
  const std::string name = fmt::format("cublas{}gemm{}", device::blas_letter(job.dtype),
                                       job.batch > 1 ? "StridedBatched" : "_v2");
  library_.find(name);
  // The first handle takes much memory, so it is made here, where a failure harms nothing.
  if (!started_) library_.with_handle({}, [&](void*) { started_ = true; });
  const std::int64_t workspace = workspace_for(job);

  const auto run = [=, this](std::uintptr_t stream, std::span<const device::Pointer> buffers) {
    library_.with_handle(stream, [&](void* handle) {
      // A user's allocator may align less. Setting the stream has dropped the last workspace.
      std::byte* const start = buffers[3].address();
      library_.call("cublasSetWorkspace_v2", handle, start + -unified(start) % kAlignment,
                    workspace - kAlignment);
      const auto& [a, b, c] = job.operands;
      const device::Factors factors(job.dtype);
      const auto gemm = [&, &a = a, &b = b](auto... rest) {
        context_.retry(device::Caller::Task, [&] {
          library_.call(name, handle, int{a.transposed}, int{b.transposed}, job.rows, job.columns,
                        job.depth, factors.one(), buffers[0].address(), a.pitch, rest...);
        });
      };
      if (job.batch == 1)
        return gemm(buffers[1].address(), b.pitch, factors.zero(), buffers[2].address(), c.pitch);
      gemm(a.stride, buffers[1].address(), b.pitch, b.stride, factors.zero(), buffers[2].address(),
           c.pitch, c.stride, job.batch);
    });
  };
  return device::Routine{run, workspace};
}

}  // namespace striate::cuda
