// Linear systems, inverses and determinants, by LU.

#include "numerics/linalg/solving.h"
#include "core/error.h"
#include "numerics/linalg/portable.h"
#include "ops/indexing/indexing.h"
#include "striate/matrices.h"
#include "striate/sorting.h"

namespace striate::linalg {
namespace {

/// Whether each matrix has a zero among its pivots.
Array is_singular(const Array& factors) { return any(main_diagonal(factors) == 0, {.axis = 1}); }

/// Solves for right-hand sides of any shape. `solver` gets the problem and the right-hand sides as
/// a stack, which it overwrites with the solutions.
Array for_right_sides(std::string_view operation, const Array& a, const Array& b,
                      const std::function<void(const Problem&, const Array&)>& solver) {
  require_square(operation, a);
  if (b.ndim() == 0 || b.shape()[std::max(b.ndim() - 2, 0)] != rows_of(a)) {
    fail<ValueError>("{}: the right-hand side of shape {} does not fit matrices of shape {}",
                     operation, to_string(b.shape()), to_string(a.shape()));
  }
  if (b.ndim() == 1) return for_right_sides(operation, a, b(all, newaxis), solver)(ellipsis, 0);
  // Where one matrix serves several right-hand sides, they are joined as the columns of one.
  Dims shared;
  for (int axis = -b.ndim(); axis < -2 && b.size() > 0; ++axis) {
    if (b.shape()[b.ndim() + axis] > 1 && (axis < -a.ndim() || a.shape()[a.ndim() + axis] == 1))
      shared.push_back(axis);
  }
  if (!shared.empty()) {
    Dims beside = iota(shared.size());
    for (std::int64_t& axis : beside) axis -= shared.size() + 1;
    const Array moved = moveaxis(b, shared, beside);
    const auto* const split = moved.shape().end() - shared.size() - 1;
    Shape joined(std::span(moved.shape().begin(), split));
    joined.push_back(element_count(Shape(std::span(split, moved.shape().end()))));
    const Array x = squeeze(
        for_right_sides(operation, a, expand_dims(reshape(moved, joined), shared), solver), shared);
    Shape shape = batch_of(x, {rows_of(x)});
    for (const std::int64_t extent : std::span(split, moved.shape().end())) shape.push_back(extent);
    return copy(moveaxis(reshape(x, shape), beside, shared), Order::C);
  }
  const Problem problem(operation, a, b);
  const Array x = problem.stack(b);
  solver(problem, x);
  return problem.result(x);
}

SignedLogarithm signed_logarithm(const Problem& problem, const Array& a) {
  const Array factors = problem.stack(a);
  const Array pivots = routines::lu(factors);
  // The sum is taken in double if possible, since `det` takes its exponential, which magnifies
  // rounding.
  const DType wide =
      a.device().info().has("float64") ? promote(factors.dtype(), DType::Float64) : factors.dtype();
  const Array corners = astype(main_diagonal(factors), wide);
  const Array swapped = pivots - 1 != ops::positions(ops::device_state_of(a), rows_of(a));
  const Array signs = is_complex(wide) ? sign(corners) : where(corners < 0, -1, ones_like(corners));
  const Array singular = is_singular(factors);
  return {where(singular, 0, prod(where(swapped, -signs, signs), {.axis = 1})),
          where(singular, -INFINITY, sum(log(abs(corners)), {.axis = 1}))};
}

}  // namespace

Inverse try_inverse(std::string_view operation, const Array& a) {
  require_square(operation, a);
  const Problem problem(operation, a);
  const Array factors = problem.stack(a);
  const Array x = identity_stack(factors, rows_of(a), rows_of(a));
  routines::lu_solve(factors, routines::lu(factors), x, false);
  return {problem.result(x), problem.result(is_singular(factors))};
}

Array inv(const Array& a, const QueueOptions& options) {
  return ordered(options, [&] {
    const Inverse inverse = try_inverse("inv", a);
    fail_if(inverse.singular, "inv", "Singular matrix");
    return inverse.matrices;
  });
}

Array solve(const Array& a, const Array& b, const QueueOptions& options) {
  return ordered(options, [&] {
    return for_right_sides("solve", a, b, [&](const Problem& problem, const Array& x) {
      const Array factors = problem.stack(a);
      routines::lu_solve(factors, routines::lu(factors), x, false);
      fail_if(is_singular(factors), "solve", "Singular matrix");
    });
  });
}

Array tensorsolve(const Array& given, const Array& b, const Dims& axes,
                  const QueueOptions& options) {
  return ordered(options, [&] {
    Dims last = iota(axes.size());
    for (std::int64_t& axis : last) axis -= axes.size();
    const Array a = moveaxis(given, axes, last);
    const Shape shape(std::span(a.shape().begin() + std::min(b.ndim(), a.ndim()), a.shape().end()));
    const std::int64_t n = element_count(shape);
    if (n == 0 ? a.size() != 0 : a.size() / n != n) {
      fail<LinAlgError>(
          "tensorsolve: the first {} axes of shape {} must hold as many elements as the others",
          b.ndim(), to_string(a.shape()));
    }
    return reshape(solve(reshape(a, {n, n}), ravel(b)), shape);
  });
}

Array tensorinv(const Array& a, std::int64_t count, const QueueOptions& options) {
  return ordered(options, [&] {
    if (count <= 0)
      fail<ValueError>("tensorinv: the number of axes must be positive, not {}", count);
    const auto* cut = a.shape().begin() + std::min<std::int64_t>(count, a.ndim());
    const Shape first(std::span(a.shape().begin(), cut));
    Shape shape(std::span(cut, a.shape().end()));
    const Array matrix = reshape(a, {element_count(first), element_count(shape)});
    for (const std::int64_t extent : first) shape.push_back(extent);
    return reshape(inv(matrix), shape);
  });
}

SignedLogarithm slogdet(const Array& a, const QueueOptions& options) {
  const CallScope call(options.queue, options.depends);
  require_square("slogdet", a);
  const Problem problem("slogdet", a);
  const auto [sign, logarithm] = signed_logarithm(problem, a);
  return {problem.result(sign), problem.result(logarithm)};
}

Array det(const Array& a, const QueueOptions& options) {
  return ordered(options, [&] {
    require_square("det", a);
    const Problem problem("det", a);
    const auto [sign, logarithm] = signed_logarithm(problem, a);
    return problem.result(sign * exp(logarithm));
  });
}

LuFactors lu_factor(const Array& a, const QueueOptions& options) {
  const CallScope call(options.queue, options.depends);
  const Problem problem("lu_factor", a);
  const Array factors = problem.stack(a);
  const Array pivots = routines::lu(factors);
  return {problem.result(factors), problem.result(pivots - 1)};
}

Array lu_solve(const LuFactors& lu, const Array& b, Form form, const QueueOptions& options) {
  return ordered(options, [&] {
    const Array& a = lu.factors;
    require_square("lu_solve", a);
    ops::require_same_device("lu_solve", a, lu.pivots);
    if (!is_integer(lu.pivots.dtype()) || lu.pivots.shape() != batch_of(a, {rows_of(a)})) {
      fail<ValueError>("lu_solve: the pivots must be integers of shape {}, not {} of shape {}",
                       to_string(batch_of(a, {rows_of(a)})), name(lu.pivots.dtype()),
                       to_string(lu.pivots.shape()));
    }
    if (any((lu.pivots < 0) | (lu.pivots >= rows_of(a))).item<bool>())
      fail<IndexError>("lu_solve: a pivot is out of bounds for {} rows", rows_of(a));
    return for_right_sides("lu_solve", a, b, [&](const Problem& problem, const Array& x) {
      const Array pivots = new_rows(x, rows_of(a), DType::Int32);
      problem.result(pivots) = astype(lu.pivots, DType::Int32) + 1;
      routines::lu_solve(problem.stack(form == Form::Adjoint ? conj(a) : a), pivots, x,
                         form != Form::Plain);
    });
  });
}

Lu lu(const Array& a, const QueueOptions& options) {
  const CallScope call(options.queue, options.depends);
  const Problem problem("lu", a);
  const Array factors = problem.stack(a);
  const Array pivots = routines::lu(factors);
  const Array rows = new_rows(factors, rows_of(a), DType::Int32);
  rows.assign(ops::positions(ops::device_state_of(a), rows_of(a)));
  if (pivots.size() > 0) portable::swap_rows(rows(ellipsis, newaxis), pivots, true);
  const Index shared = slice(0, shorter_side(a));
  const Array l = tril(factors(all, all, shared), -1);
  main_diagonal(l) = 1;
  return {problem.result(rows), problem.result(l), problem.result(triu(factors(all, shared)))};
}

}  // namespace striate::linalg
