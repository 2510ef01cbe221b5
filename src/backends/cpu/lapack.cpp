// LAPACK's factorisations, in double precision.

#include <climits>
#include <complex>

#include "backends/cpu/openblas.h"
#include "core/error.h"

namespace striate::cpu {
namespace {

using device::Factorisation;
using Kind = Factorisation::Kind;

/// For each kind, the real routine and the complex one.
constexpr std::array<const char*, 2> kNames[] = {
    {"dgetrf_", "zgetrf_"}, {"dgetrs_", "zgetrs_"}, {"dpotrf_", "zpotrf_"}, {"dgeqrf_", "zgeqrf_"},
    {"dorgqr_", "zungqr_"}, {"dsyevd_", "zheevd_"}, {"dgesdd_", "zgesdd_"}, {"dgeev_", "zgeev_"},
};

/// A work array. With the length -1, LAPACK only writes the length that it wants.
template <class T>
struct Work {
  void resize(std::int64_t count, int parts = 1) {
    data = std::make_unique_for_overwrite<T[]>(std::max<std::int64_t>(count, 1) * parts);
    length = static_cast<int>(count);
  }
  void resize_as_asked(int parts = 1) { resize(static_cast<std::int64_t>(data[0]), parts); }

  std::unique_ptr<T[]> data = std::make_unique<T[]>(2);
  int length = -1;
};

/// One thread's calls of a routine.
class Caller {
 public:
  Caller(const Factorisation& job, void* routine, const std::array<void*, 5>& first)
      : job_(job), routine_(routine), complex_(is_complex(job.dtype)) {
    if (job.kind < Kind::Qr) return;
    const std::int64_t n = job.columns;
    if (job.kind == Kind::Eig) reals_.resize(2 * n);
    if (job.kind == Kind::Svd) {
      integers_.resize(8 * n);
      if (complex_)
        reals_.resize(job.vectors ? n * (2 * std::int64_t{job.rows} + 5 * n + 5) : 7 * n);
    }
    call(first);
    work_.resize_as_asked(complex_ ? 2 : 1);
    if (job.kind != Kind::Eigh) return;
    integers_.resize_as_asked();
    reals_.resize_as_asked();
  }

  void call(const std::array<void*, 5>& operands) const {
    const auto [status, a, second, third, fourth] = operands;
    const int m = job_.rows;
    const int n = job_.columns;
    const char vectors = job_.vectors ? 'V' : 'N';
    const char extent = !job_.vectors ? 'N' : job_.full ? 'A' : 'S';
    double* const work = work_.data.get();
    double* const reals = reals_.data.get();
    int* const integers = integers_.data.get();
    const int length = work_.length;
    const auto lapack = [&, status = status](const auto&... arguments) {
      call_fortran(routine_, arguments..., status);
    };
    switch (job_.kind) {
      case Kind::Lu: return lapack(m, n, a, m, second);
      case Kind::LuSolve: return lapack(job_.transposed ? 'T' : 'N', m, n, a, m, second, third, m);
      case Kind::Cholesky: return lapack('L', m, a, m);
      case Kind::Qr: return lapack(m, n, a, m, second, work, length);
      case Kind::FormQ: return lapack(m, n, job_.reflectors, a, m, second, work, length);
      case Kind::Eigh:
        return complex_ ? lapack(vectors, 'L', m, a, m, second, work, length, reals, reals_.length,
                                 integers, integers_.length)
                        : lapack(vectors, 'L', m, a, m, second, work, length, integers,
                                 integers_.length);
      case Kind::Svd:
        return complex_ ? lapack(extent, m, n, a, m, second, third, m, fourth, n, work, length,
                                 reals, integers)
                        : lapack(extent, m, n, a, m, second, third, m, fourth, n, work, length,
                                 integers);
      case Kind::Eig:
        if (complex_)
          return lapack('N', vectors, m, a, m, second, third, 1, third, m, work, length, reals);
        lapack('N', vectors, m, a, m, reals, reals + m, third, 1, third, m, work, length);
        for (int i = 0; i < m && length >= 0; ++i)
          static_cast<std::complex<double>*>(second)[i] = {reals[i], reals[m + i]};
    }
  }

 private:
  const Factorisation& job_;
  void* routine_;
  bool complex_;
  Work<double> work_;
  Work<double> reals_;
  Work<int> integers_;
};

}  // namespace

device::Routine prepare(ThreadPool& pool, const Factorisation& job) {
  const double shorter = std::min(job.rows, job.columns);
  const double size = static_cast<double>(job.rows) * job.columns;
  // Their work arrays are indexed in 32 bits.
  const double work = job.kind == Kind::Eigh  ? 2 * size + 8 * shorter
                      : job.kind == Kind::Svd ? 5 * shorter * (shorter + 64)
                                              : 0;
  if (job.vectors && work > INT_MAX) {
    fail<ValueError>("a matrix of {} by {} is too large for LAPACK to decompose on the CPU",
                     job.rows, job.columns);
  }
  void* routine = openblas_function(kNames[static_cast<int>(job.kind)][is_complex(job.dtype)]);
  // A call costs about as much as this many multiplications before it does any.
  constexpr double kOverhead = 512;
  const double each = size * shorter + kOverhead;
  const auto run = [=, &pool](std::uintptr_t, std::span<const device::Pointer> buffers) {
    for_batch(pool, job.batch, each, [&](std::int64_t begin, std::int64_t end) {
      const Caller caller(job, routine, job.operands(buffers, begin));
      for (std::int64_t i = begin; i < end; ++i) caller.call(job.operands(buffers, i));
    });
  };
  // The slowest, Eig, takes about a quarter of a second for this many.
  constexpr double kBrief = 1 << 26;
  const bool lengthy = static_cast<double>(job.batch) * each > kBrief;
  return {.run = run, .lengthy = lengthy || batch_is_running()};
}

}  // namespace striate::cpu
