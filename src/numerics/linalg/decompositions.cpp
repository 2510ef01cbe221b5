// Cholesky, QR, eigenvalues and singular values.

#include <cmath>

#include "numerics/linalg/routines.h"
#include "ops/indexing/indexing.h"
#include "ops/recording/capacity.h"
#include "striate/matrices.h"
#include "striate/sorting.h"

namespace striate::linalg {
namespace {

/// The triangle to read, as a lower one.
Array lower_triangle(std::string_view operation, const Array& a, bool upper) {
  require_square(operation, a);
  floating_type(operation, a);
  Array lower = tril(upper ? adjoint(a) : a);
  if (is_complex(a.dtype())) imag(main_diagonal(lower)) = 0;
  return lower;
}

/// Runs an iterative routine, which could go on for ever with NaN: a matrix that is not finite goes
/// in as zeros, and gives NaN.
template <class Iterate>
std::vector<Array> finite_spectrum(std::string_view operation, const Array& a, bool vectors,
                                   const Iterate& iterate) {
  const Problem problem(operation, a);
  const Array stack = problem.stack(a);
  const Array invalid = anywhere(~isfinite(stack));
  where(invalid, 0, stack, {.out = stack});
  const routines::Spectrum found = iterate(stack);
  std::vector<Array> results{problem.result(where(invalid(all, 0), NAN, found.values))};
  for (const Array& each : vectors ? found.vectors : std::vector<Array>())
    results.push_back(problem.result(where(invalid, NAN, each, {.order = Order::C})));
  fail_if(found.status, operation, "the iteration did not converge");
  return results;
}

std::vector<Array> hermitian_spectrum(std::string_view operation, const Array& a, bool upper,
                                      bool vectors) {
  return finite_spectrum(operation, lower_triangle(operation, a, upper), vectors,
                         [&](const Array& stack) { return routines::eigh(stack, vectors); });
}

std::vector<Array> general_spectrum(std::string_view operation, const Array& a, bool vectors) {
  require_square(operation, a);
  ops::require_capacity(a.device(), a.shape(), a.dtype());
  fail_if(~isfinite(a), operation, "Array must not contain infs or NaNs");
  return finite_spectrum(operation, a, vectors,
                         [&](const Array& stack) { return routines::eig(stack, vectors); });
}

/// The values, and then u and vh if they are asked for.
std::vector<Array> singular_spectrum(std::string_view operation, const Array& a,
                                     const SvdOptions& options, bool vectors) {
  require_matrices(operation, a);
  ops::require_capacity(a.device(), a.shape(), a.dtype());
  fail_if(isnan(options.hermitian ? tril(a) : a), operation,
          "SVD did not converge: the matrix has NaN");
  if (options.hermitian) {
    const std::vector<Array> eigen = hermitian_spectrum(operation, a, false, vectors);
    const Array order = argsort(abs(eigen[0]), {.descending = true});
    const Array values = ops::take_trusted(eigen[0], order, order.ndim() - 1);
    if (!vectors) return {abs(values)};
    const Array u = ops::take_trusted(eigen[1], expand_dims(order, {-2}), order.ndim());
    return {abs(values), u, adjoint(u * expand_dims(copysign(1, values), {-2}))};
  }
  const bool wide = columns_of(a) > rows_of(a);
  return finite_spectrum(
      operation, wide ? matrix_transpose(a) : a, vectors, [&](const Array& stack) {
        routines::Spectrum found = routines::svd(stack, vectors, options.full_matrices);
        if (wide && vectors)
          found.vectors = {matrix_transpose(found.vectors[1]), matrix_transpose(found.vectors[0])};
        return found;
      });
}

}  // namespace

Array cholesky(const Array& a, const TriangleOptions& options) {
  return ordered(options, [&] {
    const Problem problem("cholesky", a);
    const Array stack = problem.stack(lower_triangle("cholesky", a, options.upper));
    // Libraries differ on whether NaN is a failure. As in NumPy, it is not.
    const Array has_nan = anywhere(isnan(stack));
    const Array failed = routines::cholesky(stack)(all, newaxis, newaxis) != 0;
    const Array factor = tril(where(has_nan, NAN, stack));
    Array result = problem.result(options.upper ? adjoint(factor) : factor);
    fail_if(failed & ~has_nan, "cholesky", "Matrix is not positive definite");
    return result;
  });
}

Qr qr(const Array& a, bool complete, const QueueOptions& options) {
  const CallScope call(options.queue, options.depends);
  const Problem problem("qr", a);
  const Array stack = problem.stack(a);
  const std::int64_t inner = complete ? rows_of(a) : shorter_side(a);
  const Array q = routines::form_q(stack, routines::qr(stack), inner);
  return {problem.result(q), problem.result(triu(stack(all, slice(0, inner))))};
}

Reflectors householder(const Array& a, const QueueOptions& options) {
  const CallScope call(options.queue, options.depends);
  const Problem problem("qr", a);
  const Array stack = problem.stack(a);
  const Array scales = routines::qr(stack);
  return {problem.result(stack), problem.result(scales)};
}

Eigen eigh(const Array& a, const TriangleOptions& options) {
  const CallScope call(options.queue, options.depends);
  const std::vector<Array> parts = hermitian_spectrum("eigh", a, options.upper, true);
  return {parts[0], parts[1]};
}

Array eigvalsh(const Array& a, const TriangleOptions& options) {
  return ordered(options,
                 [&] { return hermitian_spectrum("eigvalsh", a, options.upper, false)[0]; });
}

Eigen eig(const Array& a, const QueueOptions& options) {
  const CallScope call(options.queue, options.depends);
  const std::vector<Array> parts = general_spectrum("eig", a, true);
  return {parts[0], parts[1]};
}

Array eigvals(const Array& a, const QueueOptions& options) {
  return ordered(options, [&] { return general_spectrum("eigvals", a, false)[0]; });
}

Svd svd(const Array& a, const SvdOptions& options) {
  const CallScope call(options.queue, options.depends);
  const std::vector<Array> parts = singular_spectrum("svd", a, options, true);
  return {parts[1], parts[0], parts[2]};
}

Array svdvals(const Array& a, const SvdOptions& options) {
  return ordered(options, [&] { return singular_spectrum("svdvals", a, options, false)[0]; });
}

}  // namespace striate::linalg
