#include <cmath>

#include "core/error.h"
#include "ops/indexing/indexing.h"
#include "ops/primitives/primitives.h"
#include "ops/recording/record.h"
#include "striate/accumulate.h"
#include "striate/elementwise.h"
#include "striate/joining.h"
#include "striate/sorting.h"
#include "striate/statistics.h"
#include "striate/views.h"

namespace striate {
namespace {

using enum QuantileMethod;

/// With rows this long and this few ranks, a GPU selects faster than it sorts.
constexpr std::int64_t kLongRow = 1 << 16;
constexpr std::int64_t kFewRanks = 6;

/// The samples of each result, as the rows of a matrix.
class Samples {
 public:
  Samples(std::string_view operation, const Array& x, const QuantileOptions& options)
      : axes_(options.axis.list ? normalize_axes(operation, *options.axis.list, x.ndim())
                                : iota(x.ndim())),
        rows_(as_rows(x)),
        skips_(options.skip_nan && is_inexact(x.dtype())) {
    for (int axis = 0; axis < x.ndim(); ++axis) {
      const bool reduced = contains(to_mask(axes_), axis);
      if (!reduced || options.keepdims) shape_.push_back(reduced ? 1 : x.shape()[axis]);
    }
  }

  Array as_rows(const Array& x) const {
    Dims last = iota(axes_.size());
    for (std::int64_t& axis : last) axis -= axes_.size();
    const Array moved = moveaxis(x, axes_, last);
    const std::int64_t results =
        element_count(Shape(std::span(moved.shape().begin(), x.ndim() - axes_.size())));
    return reshape(moved, {results, element_count(take(x.shape(), axes_))});
  }

  const Array& rows() const { return rows_; }
  std::int64_t length() const { return rows_.shape()[1]; }
  const Shape& result_shape() const { return shape_; }

  /// The number of samples in each row, without the NaNs if those are skipped.
  Array counts() const {
    return skips_ ? sum(~isnan(rows_), {.axis = 1, .keepdims = true})
                  : full({1, 1}, length(), {.device = rows_.device()});
  }

  /// The elements of these ranks in each row. The ranks lie between the quantiles `low` and `high`.
  Array at(const Array& ranks, double low, double high) const {
    const bool selects = ops::device_state_of(rows_).backend().target().simt &&
                         length() >= kLongRow && ranks.shape()[1] <= kFewRanks &&
                         !is_complex(rows_.dtype());
    if (selects) return primitives::order_statistics(asarray(rows_, {.order = Order::C}), ranks);
    const auto rank = [&](double fraction, int margin) {
      const auto near = static_cast<std::int64_t>(fraction * static_cast<double>(length()));
      return std::clamp<std::int64_t>(near + margin, 0, length() - 1);
    };
    return ops::take_trusted(
        skips_ ? sort(rows_) : partition(rows_, {rank(low, -3), rank(high, 3)}), ranks, 1);
  }

  /// The same for two sets of ranks.
  std::pair<Array, Array> at(const Array& first, const Array& second, double low,
                             double high) const {
    const Array both = at(concat(std::array{first, second}, {.axis = 1}), low, high);
    return {both(all, slice({}, first.shape()[1])), both(all, slice(first.shape()[1], {}))};
  }

  /// Sets the result of each row that has a NaN to NaN. If NaNs are skipped there is nothing to do,
  /// since a row of only NaNs gives NaN anyway.
  Array with_nan(const Array& result) const {
    if (skips_ || !is_inexact(rows_.dtype())) return result;
    return where(any(isnan(rows_), {.axis = 1, .keepdims = true}), NAN, result);
  }

 private:
  Dims axes_;
  Array rows_;
  bool skips_;
  Shape shape_;
};

bool interpolates(QuantileMethod method) {
  return method != InvertedCdf && method != ClosestObservation && method != Lower &&
         method != Higher && method != Nearest;
}

/// Where a fraction falls among `n` sorted samples, from 0. The formulas round as NumPy's do.
Array position(QuantileMethod method, const Array& n, const Array& q) {
  const auto plotted = [&](double alpha) { return n * q + (alpha + q * (1 - alpha - alpha)) - 1; };
  switch (method) {
    case InvertedCdf: return ceil(n * q - 1);
    case AveragedInvertedCdf:
    case InterpolatedInvertedCdf: return n * q - 1;
    case ClosestObservation: {
      const Array place = n * q - 1 - 0.5;
      return floor(place) + ~((place == floor(place)) & (floor(place) % 2 == 1));
    }
    case Hazen: return plotted(0.5);
    case Weibull: return plotted(0);
    case MedianUnbiased: return plotted(1.0 / 3);
    case NormalUnbiased: return plotted(3.0 / 8);
    case Lower: return floor((n - 1) * q);
    case Higher: return ceil((n - 1) * q);
    case Midpoint: return 0.5 * (floor((n - 1) * q) + ceil((n - 1) * q));
    case Nearest: return rint((n - 1) * q);
    default: return (n - 1) * q;
  }
}

Array unweighted(const Samples& samples, const Array& q, std::span<const double> fractions,
                 QuantileMethod method, DType dtype) {
  const auto [low, high] = std::ranges::minmax(fractions);
  const Array counts = samples.counts();
  const Array place = position(method, astype(counts, DType::Float64), q);
  const auto rank = [&](const Array& whole) {
    return maximum(minimum(astype(whole, DType::Int64), counts - 1), 0);
  };
  if (!interpolates(method)) return samples.at(rank(place), low, high);
  const auto [below, above] = samples.at(rank(floor(place)), rank(floor(place) + 1), low, high);
  const Array a = astype(below, dtype);
  const Array b = astype(above, dtype);
  Array t = place - floor(place);
  if (method == AveragedInvertedCdf) t = where(t == 0, 0.5, ones_like(t));
  return where(t >= 0.5, b - (b - a) * astype(1 - t, dtype), a + (b - a) * astype(t, dtype));
}

Array weighted(const Samples& samples, const Array& q, const Array& weights, bool skip_nan) {
  const Array order = argsort(samples.rows());
  const Array sorted = ops::take_trusted(samples.rows(), order, 1);
  Array masses = ops::take_trusted(samples.as_rows(weights), order, 1);
  if (skip_nan) masses = where(isnan(sorted), false, masses);
  const Array totals = cumulative_sum(masses, {.axis = 1, .dtype = DType::Float64});
  // A sample of no weight is never the result, not even for the fraction 0.
  const Array shares = where(totals == 0, -1, totals / totals(all, slice(-1, {})));
  const Array ranks = sum(shares(all, newaxis) < q(all, all, newaxis), {.axis = 2});
  return ops::take_trusted(sorted, minimum(ranks, samples.length() - 1), 1);
}

}  // namespace

Array quantile(const Array& x, std::span<const double> fractions, const QuantileOptions& options) {
  return ordered(options, [&] {
    if (is_complex(x.dtype()) || (x.dtype() == DType::Bool && interpolates(options.method)))
      fail<TypeError>("quantile: needs real numbers, not {}", name(x.dtype()));
    for (const double fraction : fractions) {
      if (!(fraction >= 0 && fraction <= 1))
        fail<ValueError>("quantile: {} is not in the range [0, 1]", fraction);
    }
    if (options.weights && (options.method != InvertedCdf || options.weights->shape() != x.shape()))
      fail<ValueError>("quantile: weights need the method 'inverted_cdf', and the shape {}",
                       to_string(x.shape()));
    const Samples samples("quantile", x, options);
    const DType dtype =
        interpolates(options.method) ? options.dtype.value_or(inexact_type(x.dtype())) : x.dtype();
    Shape shape{std::ssize(fractions)};
    for (const std::int64_t extent : samples.result_shape()) shape.push_back(extent);
    if (element_count(shape) == 0) return empty(shape, {.dtype = dtype, .device = x.device()});
    if (samples.length() == 0) {
      if (!options.skip_nan)
        fail<IndexError>("quantile: shape {} has no elements along the axes", to_string(x.shape()));
      return full(shape, NAN, {.dtype = inexact_type(dtype), .device = x.device()});
    }
    const Array q = asarray(fractions, {.device = x.device()})(newaxis);
    const Array result = options.weights ? weighted(samples, q, *options.weights, options.skip_nan)
                                         : unweighted(samples, q, fractions, options.method, dtype);
    return reshape(copy(transpose(samples.with_nan(result)), Order::C), shape);
  });
}

Array median(const Array& x, const QuantileOptions& options) {
  return ordered(options, [&] {
    const Samples samples("median", x, options);
    const DType dtype = inexact_type(x.dtype());
    if (x.size() == 0)
      return full(samples.result_shape(), NAN, {.dtype = dtype, .device = x.device()});
    const Array counts = samples.counts();
    const auto [below, above] = samples.at(maximum(counts - 1, 0) >> 1, counts >> 1, 0.5, 0.5);
    const Array upper = astype(above, promote(dtype, DType::Float32));
    // NumPy takes a mean, whose sum starts from +0.
    const Array middle = where((counts & 1) == 1, upper + 0, (below + upper + 0) / 2);
    return reshape(samples.with_nan(astype(middle, dtype)), samples.result_shape());
  });
}

}  // namespace striate
