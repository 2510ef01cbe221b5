#pragma once

#include <span>
#include <utility>
#include <variant>

#include "striate/reduction.h"

/// Quantiles, weighted averages, covariances, histograms and interpolation.
namespace striate {

/// NumPy's methods of estimating a quantile. The first nine are Hyndman and Fan's.
enum class QuantileMethod : std::uint8_t {
  InvertedCdf,
  AveragedInvertedCdf,
  ClosestObservation,
  InterpolatedInvertedCdf,
  Hazen,
  Weibull,
  Linear,
  MedianUnbiased,
  NormalUnbiased,
  Lower,
  Higher,
  Midpoint,
  Nearest,
};

struct QuantileOptions {
  Axes axis = {};
  bool keepdims = false;
  /// Leaves NaN out. Otherwise a NaN makes the result NaN.
  bool skip_nan = false;
  // These are for `quantile` alone.
  QuantileMethod method = QuantileMethod::Linear;
  /// The dtype of an interpolated result. By default floats keep theirs, and integers give float64.
  std::optional<DType> dtype = {};
  /// Weights with the shape of x. They need the method `InvertedCdf`.
  std::optional<Array> weights = {};
  STRIATE_QUEUE_OPTIONS
};
/// The quantiles at `fractions`, which lie from 0 to 1, along a new first axis.
Array quantile(const Array& x, std::span<const double> fractions,
               const QuantileOptions& options = {});
Array median(const Array& x, const QuantileOptions& options = {});

struct AverageOptions {
  Axes axis = {};
  bool keepdims = false;
  STRIATE_QUEUE_OPTIONS
};

struct Average {
  Array mean;
  /// The sum of the weights, which broadcasts against the mean.
  Array total;
};
/// The weighted mean. The weights have as many axes as x, and its extents along the reduced ones.
Average average(const Array& x, const Array& weights, const AverageOptions& options = {});

/// The logarithm of the sum of `exp(x)`, without overflow.
Array logsumexp(const Array& x, const ReduceOptions& options = {});

struct CovarianceOptions {
  std::int64_t ddof = 1;
  /// How often each observation was made, and how much it matters.
  std::optional<Array> frequencies = {};
  std::optional<Array> reliabilities = {};
  STRIATE_QUEUE_OPTIONS
};

/// The covariance and the correlation between each pair of rows of a matrix, whose columns are the
/// observations.
Array cov(const Array& rows, const CovarianceOptions& options = {});
Array corrcoef(const Array& rows, const QueueOptions& options = {});

struct HistogramOptions {
  /// Weights with the shape of x. They are added in a fixed order, and give the result its dtype.
  std::optional<Array> weights = {};
  /// Whether the edges are evenly spaced, which spares a search.
  bool uniform = false;
  /// For the histograms: divides by the total and by the size of each bin.
  bool density = false;
  STRIATE_QUEUE_OPTIONS
};
/// NumPy's rules for the width of a bin.
enum class BinRule : std::uint8_t {
  Auto,
  Doane,
  FreedmanDiaconis,
  Rice,
  Scott,
  SquareRoot,
  Stone,
  Sturges
};

struct EdgeOptions {
  /// The range that the bins cover, by default from the least element to the greatest.
  std::optional<std::pair<Scalar, Scalar>> range = {};
  /// Follows the rules of `histogramdd`: the dtype is that of the range alone, and edges may
  /// coincide.
  bool joint = false;
  STRIATE_QUEUE_OPTIONS
};

/// The edges of equal bins for real samples: this many, or as many as a rule gives. The call waits
/// for what it must know of the samples.
Array histogram_bin_edges(const Array& x, std::variant<std::int64_t, BinRule> bins = 10,
                          const EdgeOptions& options = {});

/// How many elements lie in each bin between rising edges. The last bin includes its end.
Array histogram(const Array& x, const Array& edges, const HistogramOptions& options = {});
/// A histogram in float64 of points with several coordinates, each of which has its edges.
Array histogramdd(std::span<const Array> coordinates, std::span<const Array> edges,
                  const HistogramOptions& options = {});
/// How often each integer from 0 up to `bins` occurs. Other integers are left out.
Array bincount(const Array& x, std::int64_t bins, const HistogramOptions& options = {});

struct InterpolateOptions {
  /// The results before the first point and after the last. By default, their values.
  std::optional<Array> left = {};
  std::optional<Array> right = {};
  /// Makes the points repeat with this period. Their places need then not rise.
  std::optional<double> period = {};
  STRIATE_QUEUE_OPTIONS
};
/// Linear interpolation between points whose `places` rise, in double precision.
Array interp(const Array& x, const Array& places, const Array& values,
             const InterpolateOptions& options = {});

}  // namespace striate
