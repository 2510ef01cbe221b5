// The complex exponential, and the hyperbolic functions.

#include <cmath>

#include "ir/scalar/complex_float64.h"

namespace striate::ir::float64 {
namespace {

/// e^x overflows long before e^x sin(y) must. This takes up to two steps off a large x, and
/// `product` puts them back. It serves sinh and cosh too, which are e^x / 2 for such an x.
class Growth {
 public:
  explicit Growth(Value x) : first_(x > 700), second_(x > 700 + kStep) {
    reduced_ = x - select(second_, x.like(2 * kStep), select(first_, x.like(kStep), x.like(0)));
  }

  /// `op(x) * factor`.
  Value product(Op op, Value factor) const {
    return math(op, reduced_) * (factor * step(first_)) * step(second_);
  }

 private:
  // Chosen because its exponential is almost exactly a double.
  static constexpr double kStep = 430;
  static constexpr double kExpOfStep = 0x1.484c9abab9169p620;

  Value step(Value taken) const {
    return select(taken, reduced_.like(kExpOfStep), reduced_.like(1));
  }

  Value first_;
  Value second_;
  Value reduced_;
};

Value sin(Value x) { return math(Op::Sin, x); }
Value cos(Value x) { return math(Op::Cos, x); }

/// `value`, negated if the sign bit of `x` is set. The sign of a NaN is ignored.
Value times_sign(Value value, Value x) { return select(signbit(x) & ~isnan(x), -value, value); }

}  // namespace

Complex exp(const Complex& z) {
  const auto [x, y] = z;
  const Growth growth(x);
  const Value no_angle = isinf(x) & ~isfinite(y);
  const Value vanishes = no_angle & (x < 0);
  return {select(no_angle, max(x, 0), growth.product(Op::Exp, cos(y))),
          select((y == 0) | vanishes, copysign(y.like(0), y), growth.product(Op::Exp, sin(y)))};
}

Complex expm1(const Complex& z) {
  const auto [x, y] = z;
  const Complex whole = exp(z);
  // Subtracting 1 cancels only where e^z is near 1. There cos(y) - 1 comes from the sine.
  const Value near_one = math(Op::Expm1, x) * cos(y) - sin(y) * sin(y) / (1 + cos(y));
  return {select((abs(x) < 1) & (cos(y) > 0.5), near_one, whole.re - 1), whole.im};
}

Complex sinh(const Complex& z) {
  const auto [x, y] = z;
  const Growth growth(abs(x));
  const Value no_angle = ((x == 0) | isinf(x)) & ~isfinite(y);
  const Value re = times_sign(growth.product(Op::Sinh, cos(y)), x);
  return {select(no_angle, select(x == 0, x, abs(x)), re),
          select(y == 0, y, growth.product(Op::Cosh, sin(y)))};
}

Complex cosh(const Complex& z) {
  const auto [x, y] = z;
  const Growth growth(abs(x));
  const Value im = times_sign(select(y == 0, y, growth.product(Op::Sinh, sin(y))), x);
  return {select(isinf(x) & ~isfinite(y), abs(x), growth.product(Op::Cosh, cos(y))),
          select((x == 0) & ~isfinite(y), y.like(0), im)};
}

// The addition formula (a + ib) / (1 + iab), with a = tanh(x) and b = tan(y), cannot overflow and
// does not magnify the errors of a and b.
Complex tanh(const Complex& z) {
  const auto [x, y] = z;
  const Value a = math(Op::Tanh, x);
  const Value b = math(Op::Tan, y);
  const Value product = a * b;
  const Value sech = 1 / math(Op::Cosh, x);
  // This is (1 - a^2) / (1 + (ab)^2). Its numerator would cancel as x grows.
  const Value weight = select(abs(x) < 1, 1 - a * a, sech * sech) / (1 + product * product);
  const Value im = b * weight;
  // Each form is a leading term and a correction, which keeps most rounding errors small.
  const Value re = select(abs(product) > 1, (1 - weight) / a, a + product * im);

  const Value no_angle = ((x == 0) | isinf(x)) & ~isfinite(y);
  const Value vanishes = no_angle & isinf(x);
  return {select(no_angle, a, copysign(re, x)),
          select((y == 0) | vanishes, copysign(y.like(0), y), im)};
}

}  // namespace striate::ir::float64
