// LU, Cholesky and QR of a large matrix. LAPACK factorises a panel of columns, and BLAS applies it
// to the later ones, in strips that threads share.

#include <complex>
#include <cstring>

#include "backends/cpu/routines/lapack.h"
#include "core/layout.h"

namespace striate::cpu {
namespace {

using device::Factorisation;
using Kind = Factorisation::Kind;

/// With fewer multiplications than this, one call of LAPACK is as quick.
constexpr double kLeastTerms = 1 << 23;
constexpr int kNarrowestPanel = 32;
constexpr int kWidestPanel = 192;
constexpr int kWidestStrip = 2048;

constexpr std::complex<double> kOne = 1;
constexpr std::complex<double> kMinusOne = -1;

struct Columns {
  int first;
  int count;

  int end() const { return first + count; }
};

int panel_width(const Factorisation& job) {
  const int shorter = std::min(job.rows, job.columns);
  return std::clamp(shorter / 12 / 16 * 16, kNarrowestPanel, kWidestPanel);
}

/// The factorisation of one matrix.
class Sweep {
 public:
  Sweep(const Factorisation& job, const Method::Operands& operands, std::byte* workspace,
        BlasTurn& turn, int threads)
      : job_(job), operands_(operands), workspace_(workspace), turn_(turn), threads_(threads) {}

  /// The workspace holds the triangular factors of two blocks of reflectors, a copy of one block,
  /// and then a strip's worth for each thread.
  static std::int64_t triangle_elements(const Factorisation& job) {
    return std::int64_t{panel_width(job)} * panel_width(job);
  }
  static std::int64_t shared_elements(const Factorisation& job) {
    const std::int64_t copied =
        job.kind == Kind::FormQ ? std::min(panel_width(job), job.columns) : 0;
    return 2 * triangle_elements(job) + ceil_div(job.rows * copied, 8) * 8;
  }
  static std::int64_t strip_elements(const Factorisation& job) {
    return std::int64_t{panel_width(job)} * std::min(job.columns, kWidestStrip);
  }

  int run() {
    switch (job_.kind) {
      case Kind::Lu: lu(); break;
      case Kind::LuSolve: lu_solve(); break;
      case Kind::Cholesky: cholesky(); break;
      case Kind::Qr: qr(); break;
      default: form_q();
    }
    return status_;
  }

 private:
  using Update = std::function<void(Columns panel, Columns strip, int seat)>;

  void* find(const char* name) const { return openblas_function(job_.dtype, name); }
  std::byte* element(int operand, std::int64_t index) const {
    return static_cast<std::byte*>(operands_[operand]) + index * size_;
  }
  std::byte* at(std::int64_t row, std::int64_t column) const {
    return element(1, column * m_ + row);
  }
  std::byte* corner_of(Columns panel) const { return at(panel.first, panel.first); }
  Columns panel_from(int first) const { return {first, std::min(width_, shorter_ - first)}; }

  /// Shares out the columns from `first` on among the threads, in strips. `ahead` is started first,
  /// and runs beside the strips.
  void for_strips(int first, const std::function<void(Columns strip, int seat)>& body,
                  const std::function<void(int seat)>& ahead = {}) {
    const int left = n_ - first;
    const int width = std::clamp(left / (2 * processor_count()) / 16 * 16, width_, kWidestStrip);
    turn_.share(threads_, 1 + ceil_div(left, width), [&](int seat, std::int64_t number) {
      if (number == 0) return ahead ? ahead(seat) : void();
      const auto start = static_cast<int>(first + (number - 1) * width);
      body({start, std::min(width, n_ - start)}, seat);
    });
  }

  /// One thread updates and factorises the next panel while the others update the rest.
  void sweep(const std::function<void(Columns panel)>& factorise, const Update& update) {
    factorise(panel_from(0));
    for (Columns panel = panel_from(0); panel.count > 0; panel = panel_from(panel.end())) {
      if (job_.kind == Kind::Cholesky && status_ != 0) return;
      const Columns next = panel_from(panel.end());
      for_strips(
          next.end(), [&](Columns strip, int seat) { update(panel, strip, seat); },
          [&](int seat) {
            if (next.count == 0) return;
            update(panel, next, seat);
            factorise(next);
          });
    }
  }

  void note(int info, Columns panel) {
    if (status_ == 0 && info > 0) status_ = panel.first + info;
  }

  void lu() {
    void* const getrf = find("getrf");
    void* const laswp = find("laswp");
    void* const trsm = find("trsm");
    void* const gemm = find("gemm");
    int* const pivots = static_cast<int*>(operands_[2]);
    sweep(
        [&](Columns panel) {
          note(call_lapack(getrf, m_ - panel.first, panel.count, corner_of(panel), m_,
                           pivots + panel.first),
               panel);
          for (int i = panel.first; i < panel.end(); ++i) pivots[i] += panel.first;
        },
        [&](Columns panel, Columns strip, int) {
          std::byte* const top = at(panel.first, strip.first);
          call_fortran(laswp, strip.count, at(0, strip.first), m_, panel.first + 1, panel.end(),
                       pivots, 1);
          call_fortran(trsm, 'L', 'L', 'N', 'U', panel.count, strip.count, &kOne, corner_of(panel),
                       m_, top, m_);
          call_fortran(gemm, 'N', 'N', m_ - panel.end(), strip.count, panel.count, &kMinusOne,
                       at(panel.end(), panel.first), m_, top, m_, &kOne,
                       at(panel.end(), strip.first), m_);
        });
    // Each panel but the last still lacks the row swaps of the panels after it.
    turn_.share(threads_, ceil_div(shorter_, width_) - 1, [&](int, std::int64_t number) {
      const Columns panel = panel_from(static_cast<int>(number * width_));
      call_fortran(laswp, panel.count, at(0, panel.first), m_, panel.end() + 1, shorter_, pivots,
                   1);
    });
  }

  void lu_solve() {
    void* const getrs = find("getrs");
    for_strips(0, [&](Columns strip, int) {
      call_lapack(getrs, job_.transposed ? 'T' : 'N', m_, strip.count, operands_[1], m_,
                  operands_[2], element(3, std::int64_t{strip.first} * m_), m_);
    });
  }

  void cholesky() {
    void* const potrf = find("potrf");
    void* const trsm = find("trsm");
    void* const herk = find(is_complex(job_.dtype) ? "herk" : "syrk");
    void* const gemm = find("gemm");
    sweep(
        [&](Columns panel) {
          note(call_lapack(potrf, 'L', panel.count, corner_of(panel), m_), panel);
          call_fortran(trsm, 'R', 'L', adjoint_, 'N', m_ - panel.end(), panel.count, &kOne,
                       corner_of(panel), m_, at(panel.end(), panel.first), m_);
        },
        [&](Columns panel, Columns strip, int) {
          std::byte* const beside = at(strip.first, panel.first);
          call_fortran(herk, 'L', 'N', strip.count, panel.count, &kMinusOne, beside, m_, &kOne,
                       corner_of(strip), m_);
          call_fortran(gemm, 'N', adjoint_, m_ - strip.end(), strip.count, panel.count, &kMinusOne,
                       at(strip.end(), panel.first), m_, beside, m_, &kOne,
                       at(strip.end(), strip.first), m_);
        });
  }

  /// A panel's triangular factor. Panels alternate between two places, since the next panel is
  /// factorised while this one is applied.
  std::byte* triangle_of(Columns panel) const {
    return workspace_ + panel.first / width_ % 2 * triangle_elements(job_) * size_;
  }

  /// Multiplies a strip by a panel's block of reflectors, or by its adjoint.
  void reflect(void* larfb, char form, Columns panel, const void* reflectors, int pitch,
               Columns strip, int seat) const {
    std::byte* const work =
        workspace_ + (shared_elements(job_) + seat * strip_elements(job_)) * size_;
    call_fortran(larfb, 'L', form, 'F', 'C', m_ - panel.first, strip.count, panel.count, reflectors,
                 pitch, triangle_of(panel), width_, at(panel.first, strip.first), m_, work,
                 strip.count);
  }

  void qr() {
    void* const geqrt3 = find("geqrt3");
    void* const larfb = find("larfb");
    sweep(
        [&](Columns panel) {
          std::byte* const triangle = triangle_of(panel);
          call_lapack(geqrt3, m_ - panel.first, panel.count, corner_of(panel), m_, triangle,
                      width_);
          for (std::int64_t i = 0; i < panel.count; ++i)
            std::memcpy(element(2, panel.first + i), triangle + i * (width_ + 1) * size_, size_);
        },
        [&](Columns panel, Columns strip, int seat) {
          reflect(larfb, adjoint_, panel, corner_of(panel), m_, strip, seat);
        });
  }

  /// Forms Q, from the last panel to the first. A panel's reflectors are copied out and replaced by
  /// the identity's columns, and then applied to those columns and all later ones.
  void form_q() {
    void* const larft = find("larft");
    void* const larfb = find("larfb");
    std::byte* const copy = workspace_ + 2 * triangle_elements(job_) * size_;
    const auto clear = [&](int column) {
      std::memset(at(0, column), 0, m_ * size_);
      std::memcpy(at(column, column), &kOne, size_);
    };
    for (int column = job_.reflectors; column < n_; ++column) clear(column);
    for (int first = (job_.reflectors - 1) / width_ * width_; first >= 0; first -= width_) {
      const Columns panel{first, std::min(width_, job_.reflectors - first)};
      const int height = m_ - first;
      for (int i = 0; i < panel.count; ++i) {
        std::memcpy(copy + i * size_ * height, at(first, first + i), height * size_);
        clear(first + i);
      }
      call_fortran(larft, 'F', 'C', height, panel.count, copy, height, element(2, first),
                   triangle_of(panel), width_);
      for_strips(first, [&](Columns strip, int seat) {
        reflect(larfb, 'N', panel, copy, height, strip, seat);
      });
    }
  }

  const Factorisation& job_;
  const Method::Operands& operands_;
  std::byte* const workspace_;
  BlasTurn& turn_;
  const int threads_;
  const int m_ = job_.rows;
  const int n_ = job_.columns;
  const int shorter_ = std::min(m_, n_);
  const int width_ = panel_width(job_);
  const std::int64_t size_ = itemsize(job_.dtype);
  const char adjoint_ = is_complex(job_.dtype) ? 'C' : 'T';
  int status_ = 0;
};

}  // namespace

std::optional<Method> by_panels(const Factorisation& job) {
  const double depth = job.kind == Kind::LuSolve ? job.rows : std::min(job.rows, job.columns);
  if (job.is_spectral() || depth * job.rows * job.columns < kLeastTerms) return {};
  const auto run = [job](const Method::Operands& operands, std::byte* workspace, BlasTurn& turn,
                         int threads) {
    return Sweep(job, operands, workspace, turn, threads).run();
  };
  // Only reflections need a workspace.
  if (job.kind != Kind::Qr && job.kind != Kind::FormQ) return Method{run};
  return Method{run, Sweep::shared_elements(job) * itemsize(job.dtype),
                Sweep::strip_elements(job) * itemsize(job.dtype)};
}

}  // namespace striate::cpu
