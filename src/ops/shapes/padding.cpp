#include "striate/padding.h"

#include <cmath>

#include "core/error.h"
#include "ops/formulas.h"
#include "ops/indexing/indexing.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/statistics.h"
#include "striate/views.h"

namespace striate {
namespace {

bool is_statistic(PadMode mode) {
  switch (mode) {
    case PadMode::Maximum:
    case PadMode::Mean:
    case PadMode::Median:
    case PadMode::Minimum: return true;
    case PadMode::Constant:
    case PadMode::Edge:
    case PadMode::LinearRamp:
    case PadMode::Wrap:
    case PadMode::Reflect:
    case PadMode::Symmetric:
    case PadMode::OddReflect:
    case PadMode::OddSymmetric: break;
  }
  return false;
}

bool is_odd(PadMode mode) {
  switch (mode) {
    case PadMode::OddReflect:
    case PadMode::OddSymmetric: return true;
    case PadMode::Constant:
    case PadMode::Edge:
    case PadMode::LinearRamp:
    case PadMode::Maximum:
    case PadMode::Mean:
    case PadMode::Median:
    case PadMode::Minimum:
    case PadMode::Wrap:
    case PadMode::Reflect:
    case PadMode::Symmetric: break;
  }
  return false;
}

void check(const Margin& margin, PadMode mode) {
  if (margin.width < 0) fail<ValueError>("pad: the width {} is negative", margin.width);
  const int least = mode == PadMode::Maximum || mode == PadMode::Minimum ? 1 : 0;
  if (is_statistic(mode) && margin.value && !(margin.value->real() >= least)) {
    fail<ValueError>("pad: this mode needs a stat_length of {} or more, not {}", least,
                     margin.value->real());
  }
}

Array reflection(const Array& x, std::int64_t width, PadMode mode) {
  const int repeats_edge = mode == PadMode::Symmetric || mode == PadMode::OddSymmetric ? 1 : 0;
  const std::int64_t length = x.shape()[0];
  const std::int64_t period = 2 * (length - 1 + repeats_edge);
  const Array distance = ops::positions(ops::device_state_of(x), width) + length;
  const Array place = distance % period;
  const Array mirrored = place >= length;
  Array values = gather(x, {where(mirrored, period - repeats_edge - place, place)});
  if (!is_odd(mode)) return values;

  const Shape column = ops::along(0, width, x.ndim());
  const Array turns = reshape(floor_divide(distance, period), column);
  values = where(reshape(mirrored, column), 2 * x(-1) - values, values);
  // Each period of an odd reflection lies higher than the last by twice the rise of x.
  const Array risen = values + astype(turns, values.dtype()) * (2 * x(-1) - 2 * x(0));
  return astype(where(turns > 0, risen, values), x.dtype());
}

Array statistic(const Array& x, const Margin& margin, PadMode mode) {
  const auto length = static_cast<double>(x.shape()[0]);
  const double taken = margin.value ? std::nearbyint(margin.value->real()) : length;
  const Array tail = x(slice(static_cast<std::int64_t>(std::max(length - taken, 0.0)), {}));
  const Array value = mode == PadMode::Median    ? median(tail, {.axis = 0})
                      : mode == PadMode::Mean    ? mean(tail, {.axis = 0})
                      : mode == PadMode::Maximum ? max(tail, {.axis = 0})
                                                 : min(tail, {.axis = 0});
  return astype(is_integer(x.dtype()) ? round(value) : value, x.dtype());
}

/// The padding that follows the end of the first axis, or a value that broadcasts to that padding.
Array extension(const Array& x, const Margin& margin, PadMode mode) {
  const std::int64_t length = x.shape()[0];
  if (mode == PadMode::LinearRamp) {
    return flip(linspace(margin.value.value_or(0), x(-1), margin.width,
                         {.endpoint = false, .dtype = x.dtype()}),
                Dims{0});
  }
  if (is_statistic(mode)) return statistic(x, margin, mode);
  if (mode == PadMode::Edge || length == 1) return x(-1);
  if (mode == PadMode::Wrap)
    return gather(x, {ops::positions(ops::device_state_of(x), margin.width) % length});
  return reflection(x, margin.width, mode);
}

}  // namespace

Array pad(const Array& x, const std::vector<Margins>& margins, PadMode mode,
          const QueueOptions& options) {
  return ordered(options, [&] {
    if (std::ssize(margins) != x.ndim())
      fail<ValueError>("pad: got margins for {} axes, not {}", margins.size(), x.ndim());
    Shape shape = x.shape();
    std::vector<Index> inside;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      for (const Margin& margin : {margins[axis].before, margins[axis].after}) {
        check(margin, mode);
        if (__builtin_add_overflow(shape[axis], margin.width, &shape[axis]))
          fail<ValueError>("pad: the width {} makes axis {} too long", margin.width, axis);
      }
      const std::int64_t start = margins[axis].before.width;
      inside.push_back(slice(start, start + x.shape()[axis]));
    }
    Array result =
        empty(shape, {.dtype = x.dtype(), .device = x.device(), .order = ops::plain_order(x)});
    result.index(inside).assign(x);

    for (int axis = 0; axis < x.ndim(); ++axis) {
      const auto& [before, after] = margins[axis];
      const Index middle = std::exchange(inside[axis], all);
      // The earlier axes are padded already, and the later ones not yet.
      const Array frame = moveaxis(result.index(inside), {axis}, {0});
      const Array front = frame(slice(0, middle.start));
      const Array back = frame(slice(middle.stop, {}));
      if (mode == PadMode::Constant) {
        front.assign(before.value.value_or(0));
        back.assign(after.value.value_or(0));
        continue;
      }
      if (x.shape()[axis] == 0 && shape[axis] > 0)
        fail<ValueError>("pad: axis {} is empty, so only constants can extend it", axis);
      const Index reversed = slice({}, {}, -1);
      if (before.width > 0) front(reversed) = extension(frame(middle)(reversed), before, mode);
      if (after.width > 0) back.assign(extension(frame(middle), after, mode));
    }
    return result;
  });
}

}  // namespace striate
