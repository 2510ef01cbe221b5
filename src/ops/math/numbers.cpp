#include "striate/numbers.h"

#include <cfloat>
#include <cmath>
#include <numbers>

#include "core/error.h"
#include "ops/formulas.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/views.h"

namespace striate {
namespace {

constexpr double kPi = std::numbers::pi;

double largest(DType type) {
  return type == DType::Float16 ? 65504.0 : type == DType::Float32 ? FLT_MAX : DBL_MAX;
}

}  // namespace

Array angle(const Array& z, bool degrees, const QueueOptions& options) {
  return ordered(options, [&] {
    const Array radians = is_complex(z.dtype()) ? atan2(imag(z), real(z)) : atan2(0, z);
    return degrees ? radians * (180 / kPi) : radians;
  });
}

Array sinc(const Array& x, const QueueOptions& options) {
  return ordered(options, [&] {
    const Array turn = kPi * x;
    return where(turn == 0, 1, sin(turn) / turn);
  });
}

Array proj(const Array& x, const QueueOptions& options) {
  return ordered(options, [&] {
    const Array z = astype(x, promote(x.dtype(), DType::Complex64));
    return ops::from_parts(where(isinf(z), HUGE_VAL, real(z)),
                           where(isinf(z), copysign(0, imag(z)), imag(z)));
  });
}

void replace_non_finite(const Array& x, const Operand& nan, const std::optional<Operand>& positive,
                        const std::optional<Operand>& negative, const QueueOptions& options) {
  ordered(options, [&] {
    const auto replace = [&](const Array& values) {
      const double limit = largest(values.dtype());
      const Array high = where(values == HUGE_VAL, positive.value_or(limit), values);
      const Array low = where(values == -HUGE_VAL, negative.value_or(-limit), high);
      values.assign(where(isnan(values), nan, low));
    };
    if (is_inexact(x.dtype())) replace(real(x));
    if (is_complex(x.dtype())) replace(imag(x));
    return x;
  });
}

Array isclose(const Operand& a, const Operand& b, const Operand& relative, const Operand& absolute,
              bool equal_nan, const QueueOptions& options) {
  return ordered(options, [&] {
    const Array* either = b.array() != nullptr ? b.array() : a.array();
    if (either == nullptr) fail<TypeError>("isclose: needs an array");
    const auto as_array = [&](const Operand& x) {
      return x.array() != nullptr ? *x.array() : full({}, x, {.device = either->device()});
    };
    const Array first = as_array(a);
    const Array second = ops::inexact(as_array(b));
    const Scalar number = is_inexact(b.dtype()) ? b.scalar() : Scalar(b.scalar().real());
    const Operand y = b.weak() ? Operand(number) : Operand(second);
    const Array distance = abs(subtract(a, y));
    Array bound = add(absolute, multiply(relative, abs(second)));
    // A bound that is made of weak numbers alone is weak too.
    if (b.weak() && relative.weak() && absolute.weak()) bound = astype(bound, distance.dtype());
    const Array close = ((distance <= bound) & isfinite(second)) | equal(a, y);
    return equal_nan ? close | (isnan(first) & isnan(second)) : close;
  });
}

bool allclose(const Operand& a, const Operand& b, const Operand& relative, const Operand& absolute,
              bool equal_nan, const QueueOptions& options) {
  const runtime::LibraryCall library_call;
  const CallScope call(options.queue, options.depends);
  // The comparisons must be gone before the read, or they would be stored.
  const Array everywhere = all(isclose(a, b, relative, absolute, equal_nan));
  return ops::holds(everywhere);
}

Array geomspace(const Array& start, const Array& stop, std::int64_t count, bool endpoint,
                const QueueOptions& options) {
  return ordered(options, [&] {
    if (!ops::holds(all(start) & all(stop)))
      fail<ValueError>("geomspace: a geometric sequence cannot include zero");
    const DType dtype = promote(start.dtype(), stop.dtype());
    // The sequence is rotated to start on the positive real axis, and then rotated back.
    const Array turn = sign(ops::inexact(astype(start, dtype)));
    const Array first = start / turn;
    const Array last = stop / turn;
    const Array samples =
        pow(10.0, linspace(log10(first), log10(last), count, {.endpoint = endpoint}));
    samples(slice(0, 1)) = first;
    if (endpoint && count > 1) samples(-1) = last;
    return samples * turn;
  });
}

}  // namespace striate
