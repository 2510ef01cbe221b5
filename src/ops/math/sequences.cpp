#include "striate/sequences.h"

#include <numbers>

#include "core/error.h"
#include "ops/recording/record.h"
#include "striate/joining.h"
#include "striate/products.h"
#include "striate/views.h"

namespace striate {
namespace {

constexpr double kPi = std::numbers::pi;

void require_sequences(std::string_view operation, const Array& a, const Array& v) {
  if (a.ndim() == 1 && v.ndim() == 1 && a.size() > 0 && v.size() > 0) return;
  fail<ValueError>("{}: needs one axis that is not empty, but got shapes {} and {}", operation,
                   to_string(a.shape()), to_string(v.shape()));
}

Array windows(const Array& x, std::int64_t width) {
  const std::int64_t stride = x.strides()[0];
  return as_strided(x, {x.size() - width + 1, width}, {stride, stride}, false);
}

/// The `count` results for which the taps start before the signal. Taps that lie outside the signal
/// add nothing, not even NaN.
Array edge(const Array& signal, const Array& taps, std::int64_t count) {
  const std::int64_t width = taps.size();
  const Array padded =
      concat(std::array{zeros({count}, {.dtype = signal.dtype(), .device = signal.device()}),
                        signal(slice(0, width - 1))});
  const Array inside = ops::positions(ops::device_state_of(signal), padded.size()) >= count;
  return sum_of_products(windows(padded, width), where(windows(inside, width), copy(taps), false),
                         {1});
}

Array slide(const Array& signal, const Array& taps, Overlap overlap) {
  const std::int64_t width = taps.size();
  Array middle = sum_of_products(windows(signal, width), taps, {1});
  if (overlap == Overlap::Valid || width == 1) return middle;
  const bool full = overlap == Overlap::Full;
  const Array end = edge(flip(signal), flip(taps), full ? width - 1 : (width - 1) / 2);
  return concat(std::array{edge(signal, taps, full ? width - 1 : width / 2), middle, flip(end)});
}

/// A window function. `height` is given twice each sample's distance from the middle.
template <class Height>
Array taper(double count, const TaperOptions& options, const Height& height) {
  return ordered(options, [&] {
    if (count <= 1) return ones({count == 1 ? 1 : 0}, {.device = options.device});
    return height(arange(1 - count, count, 2, {.device = options.device}));
  });
}

}  // namespace

Array convolve(const Array& a, const Array& v, Overlap overlap, const QueueOptions& options) {
  return ordered(options, [&] {
    require_sequences("convolve", a, v);
    return a.size() >= v.size() ? slide(a, flip(v), overlap) : slide(v, flip(a), overlap);
  });
}

Array correlate(const Array& a, const Array& v, Overlap overlap, const QueueOptions& options) {
  return ordered(options, [&] {
    require_sequences("correlate", a, v);
    const Array taps = is_complex(v.dtype()) ? conj(v) : v;
    return a.size() >= v.size() ? slide(a, taps, overlap) : copy(flip(slide(taps, a, overlap)));
  });
}

Array bartlett(double count, const TaperOptions& options) {
  return taper(count, options, [&](const Array& n) { return 1 - abs(n) / (count - 1); });
}

Array blackman(double count, const TaperOptions& options) {
  return taper(count, options, [&](const Array& n) {
    return 0.42 + 0.5 * cos(kPi * n / (count - 1)) + 0.08 * cos(2 * kPi * n / (count - 1));
  });
}

Array hamming(double count, const TaperOptions& options) {
  return taper(count, options,
               [&](const Array& n) { return 0.54 + 0.46 * cos(kPi * n / (count - 1)); });
}

Array hanning(double count, const TaperOptions& options) {
  return taper(count, options,
               [&](const Array& n) { return 0.5 + 0.5 * cos(kPi * n / (count - 1)); });
}

Array kaiser(double count, double beta, const TaperOptions& options) {
  return taper(count, options, [&](const Array& n) {
    return i0(beta * sqrt(1 - square(n / (count - 1)))) /
           i0(full({}, beta, {.device = n.device()}));
  });
}

}  // namespace striate
