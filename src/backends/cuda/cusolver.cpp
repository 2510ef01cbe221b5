// Factorisations by cuSOLVER. Names, types and constants are those of NVIDIA's cusolverDn.h.

#include <bit>
#include <climits>

#include "backends/cuda/algebra.h"
#include "backends/cuda/memory.h"
#include "core/promotion.h"

namespace striate::cuda {
namespace {

using device::Factorisation;
using Kind = Factorisation::Kind;
using Operands = std::array<void*, 5>;

/// cuSOLVER takes one matrix at a time, so the portable kernels are quicker for many small ones.
constexpr int kManyMatrices = 8;
constexpr std::int64_t kSmallMatrix = 1 << 16;

/// cuSOLVER loads its kernels as it goes. A routine that fails halfway has overwritten its matrix
/// and cannot be run again, so the pools are trimmed beforehand when less than this is free.
constexpr std::int64_t kBytesForKernels = 256 << 20;

constexpr int kInvalidArgument = 3;
constexpr int kUnsupported = 9;
constexpr int kLower = 0;
constexpr int kNoVectors = 0;

/// The `cudaDataType`.
int data_type(DType dtype) {
  return (is_complex(dtype) ? 4 : 0) + (real_type(dtype) == DType::Float64 ? 1 : 0);
}

std::string routine_name(const Factorisation& job) {
  const auto typed = [&](std::string_view routine) {
    return fmt::format("cusolverDn{}{}", device::blas_letter(job.dtype), routine);
  };
  switch (job.kind) {
    case Kind::Lu: return typed("getrf");
    case Kind::LuSolve: return typed("getrs");
    case Kind::Cholesky: return typed("potrf");
    case Kind::Qr: return typed("geqrf");
    case Kind::FormQ: return typed(is_complex(job.dtype) ? "ungqr" : "orgqr");
    case Kind::Eigh: return "cusolverDnXsyevd";
    case Kind::Svd: return typed("gesvd");
    case Kind::Eig: return "cusolverDnXgeev";
  }
  return {};
}

struct Workspace {
  /// The older routines count elements, and the newer ones bytes.
  int elements = 0;
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  void* on_device = nullptr;
  void* on_host = nullptr;
};

/// A routine for one job, on one handle.
class Solver {
 public:
  Solver(AlgebraLibrary& library, void* handle, const Factorisation& job)
      : library_(library), handle_(handle), job_(job), name_(routine_name(job)) {
    if (job.kind == Kind::Eigh || job.kind == Kind::Eig)
      library_.call("cusolverDnCreateParams", &params_);
  }
  ~Solver() {
    if (params_ != nullptr) destroy_params_(params_);
  }
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;

  /// Asks how much workspace the job needs. Null if cuSOLVER refuses the size, as it does when the
  /// workspace's length overflows.
  std::optional<Workspace> measure() const {
    Workspace space;
    int status = 0;
    const std::string name = name_ + "_bufferSize";
    const auto ask = [&](auto... arguments) {
      status = library_.attempt(name, handle_, arguments..., &space.elements);
      space.device_bytes = static_cast<std::size_t>(space.elements) * itemsize(job_.dtype);
    };
    // The queries take the operands, but read none.
    alignas(256) std::byte stand_in{};
    void* const none = &stand_in;
    switch (job_.kind) {
      case Kind::LuSolve: break;
      case Kind::Lu:
      case Kind::Qr: ask(m_, n_, none, m_); break;
      case Kind::Cholesky: ask(kLower, m_, none, m_); break;
      case Kind::FormQ: ask(m_, n_, job_.reflectors, none, m_, none); break;
      case Kind::Svd: ask(m_, n_); break;
      case Kind::Eigh:
      case Kind::Eig:
        status = eigen(name, {none, none, none, none}, &space.device_bytes, &space.host_bytes);
    }
    if (status == kInvalidArgument || status == kUnsupported || space.elements < 0) return {};
    library_.check(name, status);
    return space;
  }

  void run(const Operands& operands, const Workspace& space) const {
    const auto [status, a, second, third, fourth] = operands;
    const auto call = [&, status = status](auto... arguments) {
      library_.call(name_, handle_, arguments..., status);
    };
    void* const work = space.on_device;
    const int length = space.elements;
    const auto extent = static_cast<signed char>(!job_.vectors ? 'N' : job_.full ? 'A' : 'S');
    switch (job_.kind) {
      case Kind::Lu: return call(m_, n_, a, m_, work, second);
      case Kind::LuSolve: return call(int{job_.transposed}, m_, n_, a, m_, second, third, m_);
      case Kind::Cholesky: return call(kLower, m_, a, m_, work, length);
      case Kind::Qr: return call(m_, n_, a, m_, second, work, length);
      case Kind::FormQ: return call(m_, n_, job_.reflectors, a, m_, second, work, length);
      case Kind::Svd:
        return call(extent, extent, m_, n_, a, m_, second, third, m_, fourth, n_, work, length,
                    static_cast<void*>(nullptr));
      case Kind::Eigh:
      case Kind::Eig:
        library_.check(name_, eigen(name_, operands, work, space.device_bytes, space.on_host,
                                    space.host_bytes, status));
    }
  }

 private:
  template <class... Rest>
  int eigen(const std::string& name, const Operands& operands, Rest... rest) const {
    const std::int64_t n = n_;
    const int type = data_type(job_.dtype);
    const int vectors = job_.vectors ? 1 : kNoVectors;
    if (job_.kind == Kind::Eigh) {
      return library_.attempt(name, handle_, params_, vectors, kLower, n, type, operands[1], n,
                              data_type(real_type(job_.dtype)), operands[2], type, rest...);
    }
    const int complex = data_type(promote(job_.dtype, DType::Complex64));
    return library_.attempt(name, handle_, params_, kNoVectors, vectors, n, type, operands[1], n,
                            complex, operands[2], type, operands[3], n, type, operands[3], n, type,
                            rest...);
  }

  AlgebraLibrary& library_;
  void* handle_;
  const Factorisation& job_;
  const std::string name_;
  const int m_ = job_.rows;
  const int n_ = job_.columns;
  int (*const destroy_params_)(void*) =
      reinterpret_cast<int (*)(void*)>(library_.find("cusolverDnDestroyParams"));
  void* params_ = nullptr;
};

}  // namespace

Cusolver::Cusolver(EventPool& events, int toolkit_major)
    : context_(events.context()),
      library_(context_,
               {{"cusolver", "cusolver", 1}, "cusolverDnCreate", "cusolverDnSetStream", 2},
               toolkit_major, &events) {}

std::optional<device::Routine> Cusolver::prepare(const Factorisation& job) {
  const std::int64_t shorter =
      job.kind == Kind::LuSolve ? job.rows : std::min(job.rows, job.columns);
  if (job.kind != Kind::Eig && job.batch >= kManyMatrices && job.rows * shorter <= kSmallMatrix)
    return {};
  // Only the routines for eigenvalues count elements in 64 bits.
  const std::int64_t longer = job.kind == Kind::LuSolve || job.full ? job.rows : 0;
  if (job.kind != Kind::Eigh && job.kind != Kind::Eig &&
      job.rows * std::max<std::int64_t>(job.columns, longer) > INT_MAX)
    return {};
  if (free_memory(context_) < kBytesForKernels) device::trim_pools(context_.backend(), true);
  std::optional<Workspace> needed;
  library_.with_handle({}, [&](void* handle) { needed = Solver(library_, handle, job).measure(); });
  if (!needed) return {};
  const Workspace measured = *needed;
  const auto run = [=, this](std::uintptr_t stream, std::span<const device::Pointer> buffers) {
    std::vector<std::byte> host(measured.host_bytes);
    Workspace space = measured;
    space.on_device = buffers.back().address();
    space.on_host = host.data();
    library_.with_handle(stream, [&](void* handle) {
      const Solver solver(library_, handle, job);
      for (std::int64_t i = 0; i < job.batch; ++i) {
        solver.run(job.operands(buffers, i), space);
        // The routine's work may still be using the host's workspace.
        if (!host.empty()) {
          const Driver& driver = context_.driver();
          driver.check(driver.cuStreamSynchronize(std::bit_cast<CUstream>(stream)),
                       "cuStreamSynchronize");
        }
      }
    });
  };
  return device::Routine{
      run, std::max<std::int64_t>(static_cast<std::int64_t>(measured.device_bytes), 1)};
}

}  // namespace striate::cuda
