// Weighted means, covariance and correlation.

#include <bit>
#include <cmath>

#include "core/error.h"
#include "ops/formulas.h"
#include "ops/recording/record.h"
#include "ops/statistics/centre.h"
#include "striate/matrices.h"
#include "striate/products.h"
#include "striate/statistics.h"
#include "striate/views.h"

namespace striate {
namespace {

std::optional<Array> observation_weights(const std::optional<Array>& given, const Array& x) {
  if (!given) return {};
  if (given->shape() != Shape{x.shape()[1]}) {
    fail<Error>("cov: got weights of shape {} for {} observations", to_string(given->shape()),
                x.shape()[1]);
  }
  Array weights = asarray(*given, {.dtype = DType::Float64});
  if (ops::holds(any(weights < 0))) fail<ValueError>("cov: weights must not be negative");
  return weights;
}

Array adjoint(const Array& x) { return transpose(is_complex(x.dtype()) ? conj(x) : x); }

}  // namespace

Array ops::centre(const Array& x, const Axes& axes, DType dtype,
                  const std::optional<Array>& where) {
  const double scale = std::ldexp(1, static_cast<int>(std::bit_width<std::uint64_t>(x.size())));
  const Array scaled = multiply(x, 1 / scale, {.dtype = promote(dtype, DType::Float32)});
  return mean(scaled, {.axis = axes, .keepdims = true, .where = where}) * scale;
}

Average average(const Array& x, const Array& weights, const AverageOptions& options) {
  std::optional<Array> total;
  Array mean = ordered(options, [&] {
    const DType dtype = promote(inexact_type(x.dtype()), weights.dtype());
    const ReduceOptions over{.axis = options.axis, .keepdims = options.keepdims, .dtype = dtype};
    total = sum(weights, over);
    if (ops::holds(any(*total == 0))) fail<ZeroDivisionError>("average: the weights sum to zero");
    return sum(multiply(x, weights, {.dtype = dtype}), over) / *total;
  });
  return {std::move(mean), *total};
}

Array logsumexp(const Array& x, const ReduceOptions& options) {
  return ordered(options, [&] {
    const Array floats = copysign(x, x, {.dtype = options.dtype});
    const Array values =
        options.where
            ? where(ops::mask_for("logsumexp", *options.where, x.shape()), floats, -HUGE_VAL)
            : floats;
    const Array peak = max(values, {.axis = options.axis, .keepdims = true, .initial = -HUGE_VAL});
    const Array shift = where(isfinite(peak), peak, 0);
    // The peaks, whose terms are 1, are counted apart, so that they do not swamp a small remainder.
    const ReduceOptions over{.axis = options.axis,
                             .keepdims = options.keepdims,
                             .dtype = promote(values.dtype(), DType::Float32)};
    const Array rest = [&] {
      const Array below = subtract(values, shift, {.dtype = over.dtype});
      const Array others = sum(where(below == 0, 0, exp(below)), over);
      return others + (sum(below == 0, over) - 1);
    }();
    const Array result = log1p(rest) + reshape(shift, rest.shape());
    if (options.out) ops::require_cast("logsumexp", values.dtype(), options.out->dtype());
    return ops::deliver("logsumexp", asarray(result, {.dtype = values.dtype()}), options.out);
  });
}

Array cov(const Array& rows, const CovarianceOptions& options) {
  return ordered(options, [&] {
    if (rows.ndim() != 2)
      fail<ValueError>("cov: needs a matrix, but the shape is {}", to_string(rows.shape()));
    const std::optional<Array> counts = observation_weights(options.frequencies, rows);
    const std::optional<Array> trust = observation_weights(options.reliabilities, rows);
    if (counts && ops::holds(any(*counts != round(*counts))))
      fail<TypeError>("cov: fweights must be integers");

    const Array given = ops::inexact(rows);

    if (!counts && !trust) {
      const Array x = given - astype(ops::centre(given, 1, given.dtype()), given.dtype());
      const std::int64_t freedom = x.shape()[1] - options.ddof;
      return matmul(x, adjoint(x)) * (freedom > 0 ? 1 / static_cast<double>(freedom) : HUGE_VAL);
    }
    const Array masses = !trust ? *counts : !counts ? *trust : *counts * *trust;
    const Array x = astype(
        given - average(given, masses(newaxis), {.axis = 1, .keepdims = true}).mean, given.dtype());
    const Array total = sum(masses);
    const Array freedom =
        trust ? total - options.ddof * sum(masses * *trust) / total : total - options.ddof;
    return matmul(x, adjoint(x * masses)) * (1 / maximum(freedom, 0));
  });
}

Array corrcoef(const Array& rows, const QueueOptions& options) {
  return ordered(options, [&] {
    const Array covariance = cov(rows);
    if (covariance.size() == 1) return divide(covariance, covariance);
    const Array spread = sqrt(real(diagonal(covariance)));
    Array result = covariance / spread(all, newaxis) / spread;
    clip(real(result), -1, 1, {.out = real(result)});
    if (is_complex(result.dtype())) clip(imag(result), -1, 1, {.out = imag(result)});
    return result;
  });
}

}  // namespace striate
