#include "striate/calculus.h"

#include <cmath>

#include "core/error.h"
#include "ops/formulas.h"
#include "ops/recording/record.h"
#include "striate/accumulate.h"
#include "striate/elementwise.h"
#include "striate/views.h"

namespace striate {
namespace {

using ops::part;

/// The steps between samples, or a 0-d step if they are all equal.
Array steps_of(const Operand& spacing, const Array& x, int axis) {
  if (spacing.array() == nullptr) return ops::inexact(full({}, spacing, {.device = x.device()}));
  Array places = ops::inexact(*spacing.array());
  if (places.ndim() == 0) return places;
  if (places.shape() != Shape{x.shape()[axis]}) {
    fail<ValueError>("gradient: axis {} of {} got places of shape {}", axis, to_string(x.shape()),
                     to_string(places.shape()));
  }
  const Array steps = diff(places);
  return ops::holds(all(steps == steps(0))) ? steps(0) : steps;
}

void store_slopes(const Array& y, const Array& steps, bool weak, bool second_order,
                  const Array& slopes) {
  // Factors that come from a weak spacing are computed in double, and then take the samples' dtype.
  const auto factor = [&](const Array& value) { return weak ? astype(value, y.dtype()) : value; };
  const Array before = y(ellipsis, slice({}, -2));
  const Array after = y(ellipsis, slice(2, {}));
  const bool even = steps.ndim() == 0;
  if (even) {
    slopes(ellipsis, slice(1, -1)) = (after - before) / factor(2.0 * steps);
  } else {
    const Array h = steps(slice({}, -1));
    const Array k = steps(slice(1, {}));
    slopes(ellipsis, slice(1, -1)) = -k / (h * (h + k)) * before +
                                     (k - h) / (h * k) * y(ellipsis, slice(1, -1)) +
                                     h / (k * (h + k)) * after;
  }
  for (const int sign : {1, -1}) {
    const Index inwards = slice({}, {}, sign);
    const auto sample = [&](int i) { return y(ellipsis, inwards)(ellipsis, i); };
    const auto step = [&](int i) { return even ? steps : steps(inwards)(i); };
    const Array slope = [&] {
      const Array h = step(0);
      if (!second_order) return (sample(1) - sample(0)) / factor(h);
      const Array k = step(1);
      return factor(-(2 * h + k) / (h * (h + k))) * sample(0) +
             factor((h + k) / (h * k)) * sample(1) - factor(h / (k * (h + k))) * sample(2);
    }();
    slopes(ellipsis, std::min(sign, 0)) = sign > 0 ? slope : 0 - slope;
  }
}

}  // namespace

Array diff(const Array& x, std::int64_t count, std::int64_t axis, const QueueOptions& options) {
  return ordered(options, [&] {
    if (count < 0 || x.ndim() == 0) {
      fail<ValueError>("diff: needs an axis and an order of 0 or more, not shape {} and {}",
                       to_string(x.shape()), count);
    }
    const int along = normalize_axis("diff", axis, x.ndim());
    Array result = x;
    for (std::int64_t i = 0; i < std::min(count, x.shape()[along]); ++i) {
      const Array later = part(result, along, 1, {});
      const Array earlier = part(result, along, 0, -1);
      result = x.dtype() == DType::Bool ? later != earlier : later - earlier;
    }
    return result;
  });
}

Array gradient(const Array& x, const Operand& spacing, const GradientOptions& options) {
  return ordered(options, [&] {
    const int axis = normalize_axis("gradient", options.axis, x.ndim());
    const std::int64_t order = options.edge_order;
    if (order != 1 && order != 2)
      fail<ValueError>("gradient: edge_order must be 1 or 2, not {}", order);
    if (x.shape()[axis] <= order) {
      fail<ValueError>("gradient: axis {} of {} needs at least {} samples", axis,
                       to_string(x.shape()), order + 1);
    }
    const Array y = ops::inexact(x);
    Array result = empty_like(y);
    store_slopes(moveaxis(y, {axis}, {-1}), steps_of(spacing, x, axis),
                 spacing.weak() && !is_complex(spacing.dtype()), order == 2,
                 moveaxis(result, {axis}, {-1}));
    return result;
  });
}

Array trapezoid(const Array& y, const Operand& widths, std::int64_t axis,
                const QueueOptions& options) {
  return ordered(options, [&] {
    const int along = normalize_axis("trapezoid", axis, y.ndim());
    const Array areas = multiply(widths, part(y, along, 1, {}) + part(y, along, 0, -1)) / 2.0;
    // Counted from the end, the axis stays the same after broadcasting.
    return sum(areas, {.axis = along - y.ndim()});
  });
}

Array unwrap(const Array& x, const UnwrapOptions& options) {
  return ordered(options, [&] {
    const Array steps = diff(x, 1, options.axis);
    const int axis = normalize_axis("unwrap", options.axis, x.ndim());
    const Scalar& period = options.period;
    const DType dtype = result_type(std::array<Operand, 2>{steps, period});
    const double middle = period.real() / 2;
    const auto signed_half = [&](int sign) {
      if (is_integer(dtype)) return Scalar(sign * static_cast<std::int64_t>(std::floor(middle)));
      return period.weak() ? Scalar(sign * middle) : Scalar(sign * middle).with_dtype(dtype);
    };
    const Scalar half = signed_half(1);
    Array wrapped = (steps + half) % period - half;
    if (half.real() == middle)
      wrapped = where((wrapped == signed_half(-1)) & (steps > 0), half, wrapped);
    const Array jumps =
        where(abs(steps) < options.discontinuity.value_or(middle), 0, wrapped - steps);
    Array result = astype(x, dtype);
    part(result, axis, 1, {}) = part(x, axis, 1, {}) + cumulative_sum(jumps, {.axis = axis});
    return result;
  });
}

}  // namespace striate
