// The SVD and Hermitian eigenproblems by one-sided Jacobi: pairs of columns are rotated until all
// are orthogonal. A launch takes disjoint pairs, as one round of a tournament does.

#include <cmath>

#include "numerics/linalg/job_group.h"
#include "ops/indexing/indexing.h"
#include "striate/matrices.h"
#include "striate/products.h"
#include "striate/sorting.h"

namespace striate::linalg::portable {
namespace {

/// Convergence is quadratic, and takes about 10 sweeps; widely graded matrices take up to 40.
constexpr int kMostSweeps = 100;

/// Rotates one pair of columns. The first `length` rows decide the angle, and any other rows are
/// rotated with them.
void rotate_pair(Item item, View stack, View moved, Val length, Val round, Val tolerance) {
  const JobGroup group(item);
  const Val n = stack.shape(2);
  const Val matrix = floor_divide(group.job(), n >> 1);
  // A round robin: an odd number of columns stand in a ring, and pair off across it. The one left
  // without a partner meets the last column if n is even, and otherwise sits out.
  const Val ring = (n - 1) | 1;
  const Val k = group.job() - matrix * (n >> 1) + (n & 1);
  const View p = stack(matrix, all, (round + k) % ring);
  const View q = stack(matrix, all, where(k == 0, ring, (round - k) % ring));

  const DType type = real_type(stack.dtype());
  Var p_part = zero_of(type);
  Var q_part = zero_of(type);
  Var both_part = zero_of(stack.dtype());
  group.each(0, length, [&](Val i) {
    p_part += squared(p(i));
    q_part += squared(q(i));
    both_part += conj(p(i)) * q(i);
  });
  const Val pp = group.reduce(p_part);
  const Val qq = group.reduce(q_part);
  const Val pq = group.reduce(both_part);
  // A column this short is rounding error, which no rotation would make orthogonal.
  const double negligible = std::pow(epsilon(type), 3);
  if_(abs(pq) > tolerance * sqrt(pp) * sqrt(qq) && minimum(pp, qq) > negligible, [&] {
    const Val ratio = (qq - pp) / (2 * abs(pq));
    const Val tangent = copysign(1, ratio) / (abs(ratio) + hypot(1, ratio));
    const Val secant = sqrt(1 + square(tangent));
    const Val sine = divided(pq, abs(pq)) * (tangent / secant);
    // 1 - cos, which would be lost in a cosine near 1, and let the columns grow.
    const Val versine = square(tangent) / (secant * (1 + secant));
    group.each(0, p.shape(0), [&](Val i) {
      const Val x = p(i);
      const Val y = q(i);
      p(i) = x - (conj(sine) * y + versine * x);
      q(i) = y + (sine * x - versine * y);
    });
    group.once([&] { atomic::store(moved(matrix), 1); });
  });
}

/// Rotates until the columns are orthogonal, and returns the status. The matrices' largest elements
/// must be near 1.
Array orthogonalise(const Array& work, std::int64_t length) {
  const std::int64_t n = columns_of(work);
  const double tolerance =
      epsilon(work.dtype()) * std::max(2.0, std::sqrt(static_cast<double>(length)));
  for (int sweep = 1;; ++sweep) {
    Array moved = zeros({work.shape()[0]}, {DType::Int32, work.device()});
    for (std::int64_t round = 0; round < ((n - 1) | 1); ++round) {
      JobGroup::launch(kernel_of<rotate_pair>("jacobi"), work.shape()[0] * (n / 2), length, work,
                       moved, length, round, tolerance);
    }
    if (sweep == kMostSweeps || !any(moved).item<bool>()) return moved;
  }
}

Array column_lengths(const Array& a) {
  const Array unit = unit_of(a, 1);
  return vector_norm(a / unit, 2, {.axis = 1, .keepdims = true}) * unit;
}

}  // namespace

routines::Spectrum eigh(const Array& lower, bool vectors) {
  const std::int64_t n = rows_of(lower);
  Array a = tril(lower, -1);
  a = a + adjoint(a);
  main_diagonal(a) = real(main_diagonal(lower));
  const Array unit = unit_of(a, {1, 2});
  a = a / unit;
  // With every eigenvalue shifted well above zero, the singular vectors are the eigenvectors.
  const Array bound = minimum(matrix_norm(a), matrix_norm(a, MatrixNorm::LargestColumn));
  const Array work = new_stack(a, n, n);
  work.assign(a);
  main_diagonal(work) += where(bound > 0, 2 * bound, 1)(all, newaxis);
  const Array status = orthogonalise(work, n);

  const Array v = work / column_lengths(work);
  const Array values = real(vecdot(v, matmul(a, v), 1)) * unit(all, 0);
  const Array order = argsort(values);
  routines::Spectrum result{status, ops::take_trusted(values, order, 1)};
  if (vectors) result.vectors = {ops::take_trusted(v, order(all, newaxis), 2)};
  return result;
}

routines::Spectrum svd(const Array& a, bool vectors, bool full) {
  const std::int64_t m = rows_of(a);
  const std::int64_t n = columns_of(a);
  const Array unit = unit_of(a, {1, 2});
  const Array work = new_stack(a, vectors ? m + n : m, n);
  const Array turned = work(all, slice(0, m));
  turned.assign(a / unit);
  if (vectors) work(all, slice(m, {})) = identity_stack(a, n, n);
  const Array status = orthogonalise(work, m);

  const Array values = (column_lengths(turned) * unit)(all, 0);
  const Array order = argsort(values, {.descending = true});
  routines::Spectrum result{status, ops::take_trusted(values, order, 1)};
  if (!vectors) return result;
  // Unlike dividing by their lengths, QR gives orthonormal vectors even for columns of zeros.
  const Array sorted = new_stack(a, m, n);
  sorted.assign(ops::take_trusted(turned, order(all, newaxis), 2));
  const Array u = routines::form_q(sorted, routines::qr(sorted), full ? m : n);
  u(all, all, slice(0, n)) *= copysign(1, real(main_diagonal(sorted)))(all, newaxis);
  result.vectors = {u, adjoint(ops::take_trusted(work(all, slice(m, {})), order(all, newaxis), 2))};
  return result;
}

}  // namespace striate::linalg::portable
