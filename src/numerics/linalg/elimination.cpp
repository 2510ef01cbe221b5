// LU, Cholesky and triangular solves. Each halves a large matrix until a kernel can take it, which
// leaves most of the work to matrix products.

#include "numerics/linalg/job_group.h"
#include "striate/products.h"

namespace striate::linalg::portable {
namespace {

/// The most columns that one `JobGroup` factorises, and rows that one item substitutes.
constexpr std::int64_t kPanel = 64;
constexpr std::int64_t kSubstituted = 32;

void exchange(const View& line, const Val& i, const Val& j) {
  const Val first = line(i);
  line(i) = line(j);
  line(j) = first;
}

/// The first row from `j` on whose element is the largest, by LAPACK's measure.
Val find_pivot(const JobGroup& group, const View& column, const Val& j) {
  Var best = cast(-1, real_type(column.dtype()));
  Var place = j;
  group.each(j, column.shape(0), [&](Val i) {
    const Val x = column(i);
    const Val size = is_complex(x.dtype()) ? abs(real(x)) + abs(imag(x)) : abs(x);
    if_(size > best, [&] {
      best = size;
      place = i;
    });
  });
  return group.reduce(where(best == group.reduce(best, Op::Maximum), place, column.shape(0)),
                      Op::Minimum);
}

void lu_panel(Item item, View stack, View pivots) {
  const JobGroup group(item);
  const View a = stack(group.job());
  for_(pivots.shape(1), [&](Val j) {
    const Val row = find_pivot(group, a(all, j), j);
    group.meet();
    group.once([&] { pivots(group.job(), j) = row + 1; });
    group.each(0, a.shape(1), [&](Val column) { exchange(a(all, column), j, row); });
    group.meet();
    const Val pivot = a(j, j);
    group.each(j + 1, a.shape(0), [&](Val i) {
      const Val factor = where(pivot == 0, a(i, j), a(i, j) / pivot);
      a(i, j) = factor;
      for_(j + 1, a.shape(1), [&](Val column) { a(i, column) -= factor * a(j, column); });
    });
    group.meet();
  });
}

void swap_in_column(Item item, View b, View pivots, Val reverse) {
  const Val count = pivots.shape(1);
  for_(count, [&](Val step) {
    const Val i = where(reverse, count - 1 - step, step);
    exchange(b(item.global_id(0), all, item.global_id(1)), i, pivots(item.global_id(0), i) - 1);
  });
}

void substitute(Item item, View stack, View b, Val upper, Val unit) {
  const View a = stack(item.global_id(0));
  const View x = b(item.global_id(0), all, item.global_id(1));
  const auto row = [&](const Val& step) { return where(upper, a.shape(0) - 1 - step, step); };
  for_(a.shape(0), [&](Val step) {
    const Val i = row(step);
    Var rest = x(i);
    for_(step, [&](Val earlier) { rest -= a(i, row(earlier)) * x(row(earlier)); });
    x(i) = where(unit, rest, rest / a(i, i));
  });
}

void cholesky_panel(Item item, View stack, View status) {
  const JobGroup group(item);
  const View a = stack(group.job());
  for_(a.shape(0), [&](Val j) {
    group.each(j, a.shape(0), [&](Val i) {
      Var rest = a(i, j);
      for_(j, [&](Val column) { rest -= a(i, column) * conj(a(j, column)); });
      a(i, j) = rest;
    });
    group.meet();
    const Val corner = real(a(j, j));
    group.meet();
    group.once([&] { if_(!(corner > 0), [&] { status(group.job()) = 1; }); });
    group.each(j, a.shape(0), [&](Val i) {
      a(i, j) = where(i == j, sqrt(corner), divided(a(i, j), sqrt(corner)));
    });
    group.meet();
  });
}

bool is_upper(Triangle triangle) {
  switch (triangle) {
    case Triangle::Upper:
    case Triangle::UnitUpper: return true;
    case Triangle::Lower:
    case Triangle::UnitLower: break;
  }
  return false;
}

bool has_unit_diagonal(Triangle triangle) {
  switch (triangle) {
    case Triangle::UnitLower:
    case Triangle::UnitUpper: return true;
    case Triangle::Lower:
    case Triangle::Upper: break;
  }
  return false;
}

}  // namespace

void swap_rows(const Array& b, const Array& pivots, bool reverse) {
  kernel_of<swap_in_column>("swap_rows").launch({b.shape()[0], columns_of(b)}, b, pivots, reverse);
}

void solve_triangular(const Array& a, Triangle triangle, const Array& b) {
  const bool upper = is_upper(triangle);
  const std::int64_t n = rows_of(a);
  if (n <= kSubstituted) {
    const bool unit = has_unit_diagonal(triangle);
    kernel_of<substitute>("substitute").launch({b.shape()[0], columns_of(b)}, a, b, upper, unit);
    return;
  }
  Index first = slice(0, n / 2);
  Index second = slice(n / 2, n);
  if (upper) std::swap(first, second);
  solve_triangular(a(all, first, first), triangle, b(all, first));
  b(all, second) -= matmul(a(all, second, first), b(all, first));
  solve_triangular(a(all, second, second), triangle, b(all, second));
}

void lu(const Array& a, const Array& pivots) {
  if (columns_of(a) <= kPanel)
    return JobGroup::launch(kernel_of<lu_panel>("lu"), a.shape()[0], rows_of(a), a, pivots);
  const std::int64_t half = std::min(rows_of(a), columns_of(a) / 2);
  const Index first = slice(0, half);
  const Index rest = slice(half, {});
  lu(a(all, all, first), pivots(all, first));
  swap_rows(a(all, all, rest), pivots(all, first));
  solve_triangular(a(all, first, first), Triangle::UnitLower, a(all, first, rest));
  if (half == rows_of(a)) return;
  a(all, rest, rest) -= matmul(a(all, rest, first), a(all, first, rest));
  lu(a(all, rest, rest), pivots(all, rest));
  swap_rows(a(all, rest, first), pivots(all, rest));
  pivots(all, rest) += half;
}

void cholesky(const Array& a, const Array& status) {
  if (rows_of(a) <= kPanel)
    return JobGroup::launch(kernel_of<cholesky_panel>("cholesky"), a.shape()[0], rows_of(a), a,
                            status);
  const Index first = slice(0, rows_of(a) / 2);
  const Index rest = slice(rows_of(a) / 2, {});
  const Array below = a(all, rest, first);
  cholesky(a(all, first, first), status);
  solve_triangular(conj(a(all, first, first)), Triangle::Lower, matrix_transpose(below));
  a(all, rest, rest) -= matmul(below, adjoint(below));
  cholesky(a(all, rest, rest), status);
}

}  // namespace striate::linalg::portable
