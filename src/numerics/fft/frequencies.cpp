// The frequencies of a transform's terms, and their order.

#include "core/error.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/fft.h"
#include "striate/joining.h"

namespace striate::fft {
namespace {

Array frequencies(std::string_view function, std::int64_t n, bool halved, const Operand& spacing,
                  const FrequencyOptions& options) {
  const Array* spacings = spacing.array();
  if (options.dtype && !is_float(*options.dtype))
    fail<TypeError>("{}: needs a real floating dtype, not {}", function, name(*options.dtype));
  if (is_complex(spacing.dtype())) fail<TypeError>("{}: the spacing must be real", function);
  if (n < 0) fail<ValueError>("{}: the number of points, {}, is negative", function, n);
  if (n == 0 || (spacings == nullptr && spacing.scalar().real() == 0))
    fail<ZeroDivisionError>("{}: the number of points and the spacing must not be 0", function);

  const std::optional<Device> device =
      options.device || spacings == nullptr ? options.device : spacings->device();
  Array cycles = arange(halved ? n / 2 + 1 : n, {.device = device});
  if (!halved) cycles = where(cycles > (n - 1) / 2, cycles - n, cycles);
  const bool narrow = options.dtype && !ops::device_state_of(cycles).has_float64();
  cycles = astype(cycles, narrow ? DType::Float32 : DType::Float64);
  // Multiplying by the reciprocal gives NumPy's bits.
  const Array result = spacings != nullptr
                           ? cycles * (1.0 / (n * spacings->to_device(cycles.device())))
                           : cycles * (1 / (static_cast<double>(n) * spacing.scalar().real()));
  return asarray(result, {.dtype = options.dtype});
}

Array shifted(std::string_view function, const Array& x, const std::optional<Dims>& given, int sign,
              const QueueOptions& options) {
  const Dims axes = given.value_or(iota(x.ndim()));
  Dims shifts;
  for (const std::int64_t axis : axes)
    shifts.push_back(sign * (x.shape()[normalize_axis(function, axis, x.ndim())] / 2));
  return roll(x, shifts, axes, options);
}

}  // namespace

Array fftfreq(std::int64_t n, const Operand& spacing, const FrequencyOptions& options) {
  return ordered(options, [&] { return frequencies("fftfreq", n, false, spacing, options); });
}

Array rfftfreq(std::int64_t n, const Operand& spacing, const FrequencyOptions& options) {
  return ordered(options, [&] { return frequencies("rfftfreq", n, true, spacing, options); });
}

Array fftshift(const Array& x, const std::optional<Dims>& axes, const QueueOptions& options) {
  return shifted("fftshift", x, axes, 1, options);
}

Array ifftshift(const Array& x, const std::optional<Dims>& axes, const QueueOptions& options) {
  return shifted("ifftshift", x, axes, -1, options);
}

}  // namespace striate::fft
