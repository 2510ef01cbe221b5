#include "backends/cpu/routines/lapack.h"

#include <complex>
#include <cstring>

#include "core/error.h"
#include "core/layout.h"

namespace striate::cpu {
namespace {

using device::Factorisation;
using Kind = Factorisation::Kind;

constexpr std::int64_t kCacheLine = 64;
/// QR takes up to this many elements of work for each column, but makes do with one.
constexpr std::int64_t kQrBlock = 64;
constexpr std::int64_t kAmpleWork = 1 << 24;

/// OpenBLAS's order of additions may follow the alignment, so all threads' workspaces are aligned
/// alike.
std::int64_t aligned(std::int64_t bytes) { return ceil_div(bytes, kCacheLine) * kCacheLine; }

/// The lengths of a routine's work arrays: in the matrix's dtype, of reals, and of integers.
struct Lengths {
  std::int64_t work = 0;
  std::int64_t reals = 0;
  std::int64_t integers = 0;
};

struct Work {
  double* work;
  double* reals;
  int* integers;
  /// The eigenvectors, for a routine that cannot write them over their matrix.
  std::byte* vectors;
};

/// The LAPACK routine for one job. The frugal routines are slower, and need less workspace.
class Routine {
 public:
  Routine(const Factorisation& job, double most_work)
      : job_(job), frugal_(quickest_work() > most_work) {
    const std::int64_t n = job.columns;
    if (job.kind == Kind::Qr || job.kind == Kind::FormQ)
      lengths_.work = std::max(n, std::min(kQrBlock * (n + 2 * kQrBlock), kAmpleWork));
    if (!job.is_spectral()) return;

    // Given lengths of -1, LAPACK only reports the lengths that it wants.
    std::array<double, 2> work{};
    double reals = 0;
    int integers = 0;
    std::complex<double> unread;
    lengths_ = {-1, -1, -1};
    call({nullptr, &unread, &unread, &unread, &unread}, {work.data(), &reals, &integers, nullptr});
    lengths_ = {static_cast<std::int64_t>(work[0]), static_cast<std::int64_t>(reals), integers};
    if (lengths_.work < 1 || lengths_.work > INT_MAX) {
      fail<ValueError>("a matrix of {} by {} is too large for LAPACK to decompose on the CPU",
                       job.rows, job.columns);
    }
    if (job.kind == Kind::Eig) lengths_.reals = 2 * n;
    if (job.kind != Kind::Svd) return;
    lengths_.integers = 8 * n;
    if (complex_) lengths_.reals = job.vectors && !frugal_ ? svd_reals() : 7 * n;
  }

  /// Where each of the work arrays ends.
  std::array<std::int64_t, 4> ends() const {
    const std::int64_t work = aligned(lengths_.work * itemsize(job_.dtype));
    const std::int64_t reals = work + aligned(lengths_.reals * 8);
    // The frugal routine for eigenvectors lists their supports after its integers.
    const bool apart = frugal_ && job_.kind == Kind::Eigh;
    const std::int64_t integers =
        reals + aligned((lengths_.integers + (apart ? std::int64_t{2} * job_.rows : 0)) * 4);
    return {work, reals, integers, integers + (apart ? matrix_bytes() : 0)};
  }

  int run(const Method::Operands& operands, std::byte* workspace) const {
    const auto [work, reals, integers, all] = ends();
    const Work arrays{reinterpret_cast<double*>(workspace),
                      reinterpret_cast<double*>(workspace + work),
                      reinterpret_cast<int*>(workspace + reals), workspace + integers};
    const int status = call(operands, arrays);
    if (all > integers) std::memcpy(operands[1], arrays.vectors, matrix_bytes());
    for (int i = 0; job_.kind == Kind::Eig && !complex_ && i < job_.rows; ++i) {
      static_cast<std::complex<double>*>(operands[2])[i] = {arrays.reals[i],
                                                            arrays.reals[job_.rows + i]};
    }
    return status;
  }

 private:
  std::int64_t matrix_bytes() const {
    return std::int64_t{job_.rows} * job_.columns * itemsize(job_.dtype);
  }
  std::int64_t svd_reals() const {
    const std::int64_t n = job_.columns;
    return n * (2 * std::int64_t{job_.rows} + 5 * n + 5);
  }
  /// The longest work array of the routines that divide and conquer.
  double quickest_work() const {
    const double n = job_.columns;
    if (!job_.vectors || job_.kind == Kind::Eig) return 0;
    if (job_.kind == Kind::Eigh) return 2 * n * (n + 4);
    return complex_ ? static_cast<double>(svd_reals()) : 5 * n * (n + 64);
  }

  const char* name() const {
    switch (job_.kind) {
      case Kind::Lu: return "getrf";
      case Kind::LuSolve: return "getrs";
      case Kind::Cholesky: return "potrf";
      case Kind::Qr: return "geqrf";
      case Kind::FormQ: return complex_ ? "ungqr" : "orgqr";
      case Kind::Eigh:
        return frugal_ ? (complex_ ? "heevr" : "syevr") : (complex_ ? "heevd" : "syevd");
      case Kind::Svd: return frugal_ ? "gesvd" : "gesdd";
      default: return "geev";
    }
  }

  int call(const Method::Operands& operands, const Work& arrays) const {
    const auto [status, a, second, third, fourth] = operands;
    const auto [work, reals, integers, apart] = arrays;
    const int m = job_.rows;
    const int n = job_.columns;
    const char vectors = job_.vectors ? 'V' : 'N';
    const char extent = !job_.vectors ? 'N' : job_.full ? 'A' : 'S';
    const auto length = static_cast<int>(lengths_.work);
    const auto lapack = [&](const auto&... arguments) {
      return call_lapack(routine_, arguments...);
    };
    switch (job_.kind) {
      case Kind::Lu: return lapack(m, n, a, m, second);
      case Kind::LuSolve: return lapack(job_.transposed ? 'T' : 'N', m, n, a, m, second, third, m);
      case Kind::Cholesky: return lapack('L', m, a, m);
      case Kind::Qr: return lapack(m, n, a, m, second, work, length);
      case Kind::FormQ: return lapack(m, n, job_.reflectors, a, m, second, work, length);
      case Kind::Eigh: return call_eigh(a, second, arrays);
      case Kind::Svd:
        if (frugal_ && complex_)
          return lapack(extent, extent, m, n, a, m, second, third, m, fourth, n, work, length,
                        reals);
        if (frugal_)
          return lapack(extent, extent, m, n, a, m, second, third, m, fourth, n, work, length);
        return complex_ ? lapack(extent, m, n, a, m, second, third, m, fourth, n, work, length,
                                 reals, integers)
                        : lapack(extent, m, n, a, m, second, third, m, fourth, n, work, length,
                                 integers);
      default:
        if (complex_)
          return lapack('N', vectors, m, a, m, second, third, 1, third, m, work, length, reals);
        return lapack('N', vectors, m, a, m, reals, reals + (length < 0 ? 0 : m), third, 1, third,
                      m, work, length);
    }
  }

  int call_eigh(void* a, void* values, const Work& arrays) const {
    const int n = job_.rows;
    const auto finish = [&](const auto&... first) {
      const auto work = static_cast<int>(lengths_.work);
      const auto integers = static_cast<int>(lengths_.integers);
      return complex_
                 ? call_lapack(routine_, first..., arrays.work, work, arrays.reals,
                               static_cast<int>(lengths_.reals), arrays.integers, integers)
                 : call_lapack(routine_, first..., arrays.work, work, arrays.integers, integers);
    };
    if (!frugal_) return finish(job_.vectors ? 'V' : 'N', 'L', n, a, n, values);
    int found = 0;
    int* const supports = arrays.integers + std::max<std::int64_t>(lengths_.integers, 0);
    // 'A' asks for all eigenvalues, so the bounds are not read. A tolerance of 0 means the default.
    return finish('V', 'A', 'L', n, a, n, 0.0, 0.0, 0, 0, 0.0, &found, values, arrays.vectors, n,
                  supports);
  }

  const Factorisation job_;
  const bool complex_ = is_complex(job_.dtype);
  const bool frugal_;
  void* const routine_ = openblas_function(job_.dtype, name());
  Lengths lengths_;
};

}  // namespace

Method by_one_call(const Factorisation& job, double most_work) {
  const Routine routine(job, most_work);
  const auto run = [routine](const Method::Operands& operands, std::byte* workspace, BlasTurn&,
                             int) { return routine.run(operands, workspace); };
  return {.run = run, .bytes = routine.ends().back()};
}

device::Routine prepare(const Host& host, const Factorisation& job) {
  const std::optional<Method> panels = by_panels(job);
  const Method method = panels ? *panels : by_one_call(job);
  // A call costs about as much as this many multiplications before it does any.
  constexpr double kOverhead = 512;
  const double depth = job.kind == Kind::LuSolve ? job.rows : std::min(job.rows, job.columns);
  const double terms =
      static_cast<double>(job.batch) * (depth * job.rows * job.columns + kOverhead);

  // The threads share either each matrix or the batch. Both ways give the same bits.
  const int threads = host.threads_for(terms);
  const bool within = panels && job.batch % threads != 0 && job.batch < 4 * std::int64_t{threads};
  const int inner = within ? threads : 1;
  const int outer = within ? 1 : static_cast<int>(std::min<std::int64_t>(threads, job.batch));
  const std::int64_t each = aligned(method.bytes + inner * method.bytes_per_thread);

  const auto run = [=](std::uintptr_t, std::span<const device::Pointer> buffers) {
    BlasTurn turn(host, inner * outer);
    turn.share(outer, job.batch, [&](int seat, std::int64_t number) {
      const Method::Operands operands = job.operands(buffers, number);
      *static_cast<int*>(operands[0]) =
          method.run(operands, buffers.back().address() + seat * each, turn, inner);
    });
  };
  // The slowest kind, Eig, takes about a quarter of a second for this many terms.
  constexpr double kBrief = 1 << 26;
  return {.run = run,
          .workspace_bytes = outer * each,
          .lengthy = terms > kBrief || BlasTurn::is_taken()};
}

}  // namespace striate::cpu
