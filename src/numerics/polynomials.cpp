#include "striate/polynomials.h"

#include "core/error.h"
#include "ops/formulas.h"
#include "ops/recording/record.h"
#include "striate/accumulate.h"
#include "striate/products.h"
#include "striate/views.h"

namespace striate {
namespace {

Fit fit_points(const Array& x, const Array& y, std::int64_t order, const FitOptions& options) {
  const std::int64_t count = x.size();
  const Array weights =
      options.weights.value_or(full({}, 1.0, {.device = x.device()}))(ellipsis, newaxis);
  Array matrix = vander(x, order) * weights;
  const Array scale = linalg::vector_norm(matrix, 2, {.axis = 0});
  matrix = matrix / scale;
  Fit fit{linalg::lstsq(matrix, reshape(y, {count, -1}) * weights, options.cutoff)};
  fit.solution = fit.solution / scale(all, newaxis);
  if (y.ndim() == 1) fit.solution = reshape(fit.solution, {order});
  if (options.covariance == FitCovariance::None) return fit;

  const bool scaled = options.covariance == FitCovariance::Scaled;
  if (scaled && count <= order)
    fail<ValueError>("polyfit: scaling the covariance needs more than {} points", order);
  Array base = linalg::inv(matmul(transpose(matrix), matrix)) / (scale(all, newaxis) * scale);
  if (y.ndim() > 1) base = base(ellipsis, newaxis);
  fit.covariance = scaled ? base * (fit.residuals / (count - order)) : base;
  return fit;
}

}  // namespace

Array vander(const Array& x, std::int64_t count, bool increasing, const QueueOptions& options) {
  return ordered(options, [&] {
    if (x.ndim() != 1)
      fail<ValueError>("vander: needs one axis, but the shape is {}", to_string(x.shape()));
    const Array factors =
        ones({x.size(), count}, {.dtype = promote(x.dtype(), DType::Int64), .device = x.device()});
    factors(all, slice(1, {})) = x(all, newaxis);
    const Array powers = cumulative_prod(factors, {.axis = 1});
    return increasing ? powers : copy(flip(powers, Dims{1}), Order::C);
  });
}

Array polyval(const Array& coefficients, const Array& x, const QueueOptions& options) {
  return ordered(options, [&] {
    if (coefficients.ndim() == 0) fail<TypeError>("polyval: the coefficients need an axis");
    Array value = zeros_like(x);
    for (std::int64_t i = 0; i < coefficients.shape()[0]; ++i) value = value * x + coefficients(i);
    return value;
  });
}

Fit polyfit(const Array& x, const Array& y, std::int64_t degree, const FitOptions& options) {
  if (degree < 0 || degree == INT64_MAX)
    fail<ValueError>("polyfit: the degree must be from 0 to 2^63 - 2, not {}", degree);
  if (x.ndim() != 1 || x.size() == 0 || y.ndim() == 0 || y.ndim() > 2 || y.shape()[0] != x.size() ||
      (options.weights && options.weights->shape() != x.shape())) {
    fail<TypeError>("polyfit: x of shape {} needs one axis that is not empty, which y and w share",
                    to_string(x.shape()));
  }
  std::optional<Fit> fit;
  ordered(options, [&] {
    return fit.emplace(fit_points(ops::inexact(x), ops::inexact(y), degree + 1, options)).solution;
  });
  return *fit;
}

}  // namespace striate
