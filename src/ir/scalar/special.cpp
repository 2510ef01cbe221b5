#include "ir/scalar/special.h"

#include <cmath>
#include <numbers>

namespace striate::ir {
namespace {

constexpr double kRootPi = 1 / std::numbers::inv_sqrtpi;

bool is_double(Value x) { return x.type() == DType::Float64; }

/// `exp(x^2)`, corrected for the rounding error of the square, which `exp` would magnify.
Value exp_of_square(Value x) {
  const Value square = x * x;
  const Value error = select(isfinite(square), fma(x, x, -square), x.like(0));
  return math(Op::Exp, square) * (1 + max(error, -0.5));
}

}  // namespace

Value scale_by_power_of_two(Value x, Value exponent) {
  const int digits = is_double(x) ? 52 : 23;
  const int most = is_double(x) ? 1023 : 127;
  const int least = 1 - most;
  const DType integer = signed_type(itemsize(x.type()));
  const auto power = [&](Value n) { return bitcast((n + most) << digits, x.type()); };
  Value rest = convert(max(min(exponent, 4 * most), 4 * least), integer);
  // A step downwards stops short of the subnormals, so that only the last product rounds.
  for (int turn = 0; turn < 2; ++turn) {
    const Value step = select(rest > most, rest.like(most),
                              select(rest < least, rest.like(least + digits + 1), rest.like(0)));
    x = x * power(step);
    rest = rest - step;
  }
  return x * power(max(min(rest, most), least));
}

Decomposed decompose(Value x) {
  const int digits = is_double(x) ? 52 : 23;
  // The exponent field of the numbers from 0.5 up to 1.
  const int half = is_double(x) ? 1022 : 126;
  // Scaling small numbers up leaves none subnormal.
  constexpr int kLift = 64;
  const Value small = abs(x) < 1;
  const Value bits =
      bitcast(select(small, x * std::ldexp(1.0, kLift), x), signed_type(itemsize(x.type())));
  const Value excess = ((bits >> digits) & (2 * half + 3)) - half;
  const Value exponent = convert(excess, DType::Int32);
  const Value ordinary = isfinite(x) & (x != 0);
  return {select(ordinary, bitcast(bits - (excess << digits), x.type()), x),
          select(ordinary, select(small, exponent - kLift, exponent), exponent.like(0))};
}

Value bessel_i0(Value x) {
  constexpr double kAsymptoticFrom = 25;
  const Value size = abs(x);
  const Value quarter_square = size * size * 0.25;
  Value series = x.like(1);
  for (int k = is_double(x) ? 40 : 28; k > 0; --k) series = 1 + series * quarter_square / (k * k);
  const Value inverse = 0.125 / size;
  Value expansion = x.like(1);
  for (int k = is_double(x) ? 20 : 6; k > 0; --k)
    expansion = 1 + expansion * inverse * ((2.0 * k - 1) * (2.0 * k - 1) / k);
  return select(size < kAsymptoticFrom, series,
                math(Op::Exp, size) * (expansion / sqrt(size * (2 * std::numbers::pi))));
}

Value scaled_erfc(Value x) {
  const Value size = abs(x);
  const Value inverse = 0.5 / (size * size);
  Value expansion = x.like(1);
  for (int odd = 15; odd > 0; odd -= 2) expansion = 1 - expansion * inverse * odd;
  // The expansion takes over before erfc underflows.
  const Value growth = exp_of_square(size);
  const Value positive = select(size < (is_double(x) ? 25 : 9), growth * math(Op::Erfc, size),
                                expansion * std::numbers::inv_sqrtpi / size);
  return select(x < 0, 2 * growth - positive, positive);
}

Value inverse_erf(Value y, Value q) {
  const int steps = is_double(y) ? 3 : 2;
  // Two terms of the series, then Halley's method.
  Value near = y * (kRootPi / 2) * (1 + y * y * (std::numbers::pi / 12));
  for (int step = 0; step < steps; ++step) {
    const Value ratio = (math(Op::Erf, near) - y) * (kRootPi / 2) * math(Op::Exp, near * near);
    near = near - ratio / (1 + near * ratio);
  }
  // Winitzki's approximation, then Newton's method on log(erfc), which cannot underflow.
  constexpr double kShape = 0.147;
  const Value log_q = math(Op::Log, q);
  const Value spread = log_q + math(Op::Log, 2 - q);
  const Value middle = 2 / (std::numbers::pi * kShape) + spread * 0.5;
  Value far = sqrt(sqrt(middle * middle - spread / kShape) - middle);
  for (int step = 0; step < steps; ++step) {
    const Value scaled = scaled_erfc(far);
    far = far + (math(Op::Log, scaled) - fma(far, far, log_q)) * scaled * (kRootPi / 2);
  }
  return select(y < 0.5, near, select(q == 0, y.like(HUGE_VAL), far));
}

}  // namespace striate::ir
