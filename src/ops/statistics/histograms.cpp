// Counting into bins.

#include "core/error.h"
#include "ops/indexing/indexing.h"
#include "ops/primitives/primitives.h"
#include "ops/primitives/weighted_count.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/sorting.h"
#include "striate/statistics.h"
#include "striate/views.h"

namespace striate {
namespace {

/// With more bins than this, rounding could put an estimate more than one bin out.
constexpr std::int64_t kMostEstimatedBins = 1 << 16;

/// The narrowest type for the bin numbers from -1 to `bins`, since they are stored in memory.
DType bin_type(std::int64_t bins) {
  return bins < INT16_MAX ? DType::Int16 : bins < INT32_MAX ? DType::Int32 : DType::Int64;
}

/// For each element that lies among the evenly spaced edges, the last edge that is not above it.
Array estimate_bins(const Array& x, const Array& edges) {
  const std::int64_t bins = edges.size() - 1;
  // The edges may span more than their dtype holds, but not twice that.
  const ApplyOptions common{.dtype = promote(x.dtype(), edges.dtype())};
  const auto half_way_to = [&](const Array& place) {
    return multiply(place, 0.5, common) - multiply(edges(0), 0.5, common);
  };
  const Array guess =
      clip(astype(half_way_to(x) / half_way_to(edges(-1)) * bins, DType::Int32), 0, bins - 1);
  return guess - (x < ops::take_trusted(edges, guess, 0)) +
         (x >= ops::take_trusted(edges(slice(1, {})), guess, 0));
}

std::int64_t bins_between(std::string_view operation, const Array& edges) {
  if (edges.ndim() != 1 || edges.size() == 0) {
    fail<ValueError>("{}: the edges need one axis that is not empty, but have shape {}", operation,
                     to_string(edges.shape()));
  }
  return edges.size() - 1;
}

/// Floats are added in the widest type that the device has, as NumPy adds them in float64.
DType sum_type(const Array& weights) {
  if (!is_inexact(weights.dtype())) return weights.dtype();
  const bool wide = ops::device_state_of(weights).has_float64();
  return promote(weights.dtype(), wide ? DType::Float64 : DType::Float32);
}

Array widths(const Array& edges) { return edges(slice(1, {})) - edges(slice(0, -1)); }

}  // namespace

Array bincount(const Array& x, std::int64_t bins, const HistogramOptions& options) {
  return ordered(options, [&] {
    if (is_inexact(x.dtype())) fail<TypeError>("bincount: needs integers, not {}", name(x.dtype()));
    const std::optional<Array>& weights = options.weights;
    if (weights && weights->shape() != x.shape()) {
      fail<ValueError>("the weights have shape {}, but the samples have shape {}",
                       to_string(weights->shape()), to_string(x.shape()));
    }
    const CreateOptions like{.dtype = weights ? weights->dtype() : DType::Int64,
                             .device = x.device()};
    if (x.size() == 0 || bins <= 0) return zeros({bins}, like);
    if (!weights) return primitives::count(ravel(x), bins);
    ops::require_same_device("bincount", x, *weights);
    const Array totals =
        primitives::weighted_count(ravel(x), ravel(*weights), bins, sum_type(*weights));
    return asarray(totals, {.dtype = weights->dtype()});
  });
}

Array histogram(const Array& x, const Array& edges, const HistogramOptions& options) {
  return ordered(options, [&] {
    const std::int64_t bins = bins_between("histogram", edges);
    const bool estimates = options.uniform && bins > 0 && bins <= kMostEstimatedBins &&
                           is_float(edges.dtype()) && edges.dtype() != DType::Float16;
    // The intermediate arrays go out of scope with the lambda, so that they are never stored.
    const Array places = [&] {
      const Array flat = ravel(x);
      const Array found =
          estimates ? estimate_bins(flat, edges) : searchsorted(edges, flat, Side::Right) - 1;
      const Array inside = (flat >= edges(0)) & (flat <= edges(-1));
      return reshape(astype(where(inside, minimum(found, bins - 1), -1), bin_type(bins)),
                     x.shape());
    }();
    const Array counts = bincount(places, bins, options);
    return options.density ? counts / astype(widths(edges), DType::Float64) / sum(counts) : counts;
  });
}

Array histogramdd(std::span<const Array> coordinates, std::span<const Array> edges,
                  const HistogramOptions& options) {
  return ordered(options, [&] {
    if (edges.empty() || edges.size() != coordinates.size()) {
      fail<ValueError>("histogramdd: got edges for {} of {} coordinates", edges.size(),
                       coordinates.size());
    }
    Shape shape;
    for (const Array& each : edges) shape.push_back(bins_between("histogramdd", each));
    const std::int64_t bins = element_count(shape);
    const Array places = [&] {
      Array flat = zeros({}, {.dtype = DType::Int64, .device = edges[0].device()});
      Array inside = flat == 0;
      for (int axis = 0; axis < shape.size(); ++axis) {
        const Array& x = coordinates[axis];
        const Array found = searchsorted(edges[axis], x, Side::Right);
        flat = flat * shape[axis] + minimum(found, shape[axis]) - 1;
        inside = inside & (x >= edges[axis](0)) & (x <= edges[axis](-1));
      }
      return where(inside, flat, -1);
    }();
    HistogramOptions wide;
    if (options.weights) {
      ops::require_cast("histogramdd", options.weights->dtype(), DType::Float64);
      wide.weights = asarray(*options.weights, {.dtype = DType::Float64});
    }
    Array counts = reshape(astype(bincount(places, bins, wide), DType::Float64), shape);
    if (!options.density) return counts;
    const Array total = sum(counts);
    for (int axis = 0; axis < shape.size(); ++axis)
      counts = counts / reshape(widths(edges[axis]), ops::along(axis, shape[axis], shape.size()));
    return counts / total;
  });
}

}  // namespace striate
