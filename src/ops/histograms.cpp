// Counting into bins, and the other use of finding a value among edges: interpolation.

#include <cmath>
#include <functional>

#include "core/error.h"
#include "ops/indexing.h"
#include "ops/primitives/primitives.h"
#include "ops/record.h"
#include "striate/elementwise.h"
#include "striate/joining.h"
#include "striate/sorting.h"
#include "striate/statistics.h"
#include "striate/views.h"

namespace striate {
namespace {

/// Beyond this, rounding could put an estimate more than one bin out.
constexpr std::int64_t kMostEstimatedBins = 1 << 16;

/// The narrowest type for the numbers from -1 to `bins`, since they are stored.
DType bin_type(std::int64_t bins) {
  return bins < INT16_MAX ? DType::Int16 : bins < INT32_MAX ? DType::Int32 : DType::Int64;
}

/// The last edge that is not above each element, for those that lie among the edges.
Array estimate_bins(const Array& x, const Array& edges) {
  const std::int64_t bins = edges.size() - 1;
  const Array guess =
      clip(astype((x - edges(0)) / (edges(-1) - edges(0)) * bins, DType::Int32), 0, bins - 1);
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

Array widths(const Array& edges) { return edges(slice(1, {})) - edges(slice(0, -1)); }

/// One period of the points, with the nearest of the next on either side, covers every place.
Array interp_periodic(const Array& x, const Array& places, const Array& values, double period) {
  if (period == 0) fail<ValueError>("interp: the period must not be zero");
  const Array turned = astype(places, DType::Float64) % period;
  const Array order = argsort(turned);
  const auto extended = [&](const Array& points, const auto& before, const auto& after) {
    const Array sorted = ops::take_trusted(points, order, 0);
    return concat(std::array{before(sorted(slice(-1, {}))), sorted, after(sorted(slice(0, 1)))});
  };
  return interp(astype(x, DType::Float64) % period,
                extended(
                    turned, [&](const Array& last) { return last - period; },
                    [&](const Array& first) { return first + period; }),
                extended(values, std::identity(), std::identity()));
}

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
    // One more bin takes those that are left out.
    const Array totals = zeros({bins + 1}, like);
    Array places = astype(ravel(x), DType::Int64);
    places = where((places >= 0) & (places < bins), places, bins);
    primitives::scatter({.slice = totals(0),
                         .offsets = std::move(places),
                         .lowest = 0,
                         .highest = bins,
                         .values = ravel(*weights),
                         .op = Op::Add,
                         .types = {totals.dtype(), totals.dtype()}});
    return totals(slice(0, bins));
  });
}

Array histogram(const Array& x, const Array& edges, const HistogramOptions& options) {
  return ordered(options, [&] {
    const std::int64_t bins = bins_between("histogram", edges);
    const bool estimates = options.uniform && bins > 0 && bins <= kMostEstimatedBins &&
                           is_float(edges.dtype()) && edges.dtype() != DType::Float16;
    // The steps go out of scope here, so that they are never stored.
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
    Array counts = reshape(astype(bincount(places, bins, options), DType::Float64), shape);
    if (!options.density) return counts;
    const Array total = sum(counts);
    for (int axis = 0; axis < shape.size(); ++axis)
      counts = counts / reshape(widths(edges[axis]), ops::along(axis, shape[axis], shape.size()));
    return counts / total;
  });
}

Array interp(const Array& given, const Array& given_places, const Array& given_values,
             const InterpolateOptions& options) {
  return ordered(options, [&] {
    if (given_places.ndim() != 1 || given_places.shape() != given_values.shape() ||
        given_places.size() == 0) {
      fail<ValueError>(
          "interp: the points need one axis of one length, not empty, but have shapes {} and {}",
          to_string(given_places.shape()), to_string(given_values.shape()));
    }
    if (options.period)
      return interp_periodic(given, given_places, given_values, std::abs(*options.period));
    if (is_complex(given.dtype()) || is_complex(given_places.dtype()))
      fail<TypeError>("interp: only the values can be complex");
    const DType dtype = promote(given_values.dtype(), DType::Float64);
    const Array x = asarray(ravel(given), {.dtype = DType::Float64});
    const Array places = asarray(given_places, {.dtype = DType::Float64});
    const Array values = asarray(given_values, {.dtype = dtype});
    const Array below = maximum(searchsorted(places, x, Side::Right) - 1, 0);
    const Array above = minimum(below + 1, places.size() - 1);
    const auto at = [](const Array& table, const Array& index) {
      return ops::take_trusted(table, index, 0);
    };
    const Array x0 = at(places, below);
    const Array x1 = at(places, above);
    const Array y0 = at(values, below);
    const Array y1 = at(values, above);
    const auto line = [&](const Array& from, const Array& to) {
      const Array slope = (to - from) / (x1 - x0);
      // Beside an infinite value, the line may be defined from the other end alone.
      Array value = slope * (x - x0) + from;
      value = where(isnan(value), slope * (x - x1) + to, value);
      return where((x == x0) | (isnan(value) & (from == to)), from, value);
    };
    Array y = is_complex(dtype)
                  ? ops::from_parts(line(real(y0), real(y1)), line(imag(y0), imag(y1)))
                  : line(y0, y1);
    y = where(x < places(0), options.left.value_or(values(0)), y);
    y = where(x > places(-1), options.right.value_or(values(-1)), y);
    return reshape(astype(places.size() > 1 ? where(isnan(x), x, y) : y, dtype), given.shape());
  });
}

}  // namespace striate
