#include <cmath>
#include <functional>
#include "core/error.h"
#include "ops/indexing/indexing.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/joining.h"
#include "striate/sorting.h"
#include "striate/statistics.h"
#include "striate/views.h"

namespace striate {
namespace {

/// Interpolates in one period of the points, extended by the nearest point on either side.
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
