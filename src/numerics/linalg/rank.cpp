// The functions that need a matrix's numerical rank.

#include "core/error.h"
#include "numerics/linalg/stack.h"
#include "striate/products.h"

namespace striate::linalg {
namespace {

/// Which of the matrices' singular values are above the tolerance.
Array significant(std::string_view operation, const Array& a, const Array& s,
                  const RankOptions& options) {
  if (options.absolute && options.relative)
    fail<ValueError>("{}: give an absolute tolerance or a relative one, not both", operation);
  if (options.absolute) return s > (*options.absolute)(ellipsis, newaxis);
  const Array largest = s(ellipsis, slice(0, 1));
  if (options.relative) return s > largest * (*options.relative)(ellipsis, newaxis);
  return s >
         largest * (epsilon(s.dtype()) * static_cast<double>(std::max(rows_of(a), columns_of(a))));
}

}  // namespace

Array matrix_rank(const Array& a, const RankOptions& options) {
  return ordered(options, [&] {
    if (a.ndim() < 2) return astype(any(a), DType::Int64);
    return sum(significant("matrix_rank", a, svdvals(a, {.hermitian = options.hermitian}), options),
               {.axis = -1});
  });
}

Array pinv(const Array& a, const RankOptions& options) {
  return ordered(options, [&] {
    require_matrices("pinv", a);
    const auto [u, s, vh] = svd(a, {.full_matrices = false, .hermitian = options.hermitian});
    const Array inverses = where(significant("pinv", a, s, options), 1 / s, 0);
    return matmul(adjoint(vh), inverses(ellipsis, newaxis) * adjoint(u));
  });
}

LeastSquares lstsq(const Array& a, const Array& b, std::optional<double> cutoff,
                   const QueueOptions& options) {
  const CallScope call(options.queue, options.depends);
  if (a.ndim() != 2 || b.ndim() < 1 || b.ndim() > 2 || b.shape()[0] != a.shape()[0]) {
    fail<LinAlgError>(
        "lstsq: needs one matrix, and a vector or a matrix with as many rows, but the shapes are "
        "{} and {}",
        to_string(a.shape()), to_string(b.shape()));
  }
  const Array targets = b.ndim() == 1 ? b(all, newaxis) : b;
  const Problem problem("lstsq", a, targets);
  const Array matrix = problem.stack(a);
  const Array y = problem.stack(targets);
  // The singular values and the sums may overflow where the solution does not.
  const Array a_unit = unit_of(matrix, {1, 2});
  const Array y_unit = unit_of(y, 1);
  const auto [u, s, vh] = svd(matrix / a_unit, {.full_matrices = false});
  RankOptions tolerance;
  // LAPACK takes a cutoff that is not between 0 and 1 to mean the unit roundoff.
  if (cutoff)
    tolerance.relative = full({}, *cutoff > 0 && *cutoff < 1 ? *cutoff : epsilon(s.dtype()) / 2,
                              {s.dtype(), s.device()});
  const Array kept = significant("lstsq", a, s, tolerance)(ellipsis, newaxis);
  const Array weights = where(kept, matmul(adjoint(u), y / y_unit) / s(ellipsis, newaxis), 0);
  const Array x = matmul(adjoint(vh), weights) * (y_unit / a_unit);
  const auto rank = sum(kept).item<std::int32_t>();
  const bool determined = rank == columns_of(a) && rows_of(a) > rank;
  const Array residuals =
      determined ? sum(square(abs(y - matmul(matrix, x))), {.axis = 1}) : s(all, slice(0, 0));
  return {problem.result(b.ndim() == 1 ? x(ellipsis, 0) : x), problem.result(residuals), rank,
          problem.result(s * a_unit(all, 0))};
}

}  // namespace striate::linalg
