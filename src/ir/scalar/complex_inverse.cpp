// The complex functions with branch cuts: roots, logarithms and the inverse circular and hyperbolic
// functions. Each is built on a modulus.

#include <cmath>
#include <numbers>

#include "ir/scalar/complex_float64.h"

namespace striate::ir::float64 {
namespace {

using std::numbers::ln2;

/// A point, multiplied by a power of two where its squared modulus would leave the range.
struct Scaled {
  static constexpr double kFactor = 0x1p600;
  static constexpr double kRootOfFactor = 0x1p300;
  static constexpr double kLogOfFactor = 600 * ln2;

  Scaled(Value re, Value im)
      : huge(max(abs(re), abs(im)) > 0x1p500),
        tiny(max(abs(re), abs(im)) < 0x1p-480),
        factor(choose(1 / kFactor, kFactor, 1)),
        x(re * factor),
        y(im * factor),
        squared_modulus(x * x + y * y) {}

  Value choose(double if_huge, double if_tiny, double otherwise) const {
    const auto constant = [&](double value) {
      return huge.builder->constant(DType::Float64, value);
    };
    return select(huge, constant(if_huge), select(tiny, constant(if_tiny), constant(otherwise)));
  }

  Value huge;
  Value tiny;
  Value factor;
  Value x;
  Value y;
  Value squared_modulus;
};

Value atan2(Value y, Value x) { return math(Op::Atan2, y, x); }

/// `value`, or infinity if either coordinate is infinite, even if the other is NaN.
Value or_infinity(Value value, Value x, Value y) {
  return select(isinf(x) | isinf(y), value.like(HUGE_VAL), value);
}

/// 1 - x^2 for x >= 0, with no cancellation near 1.
Value one_minus_square(Value x) {
  const Value gap = 1 - x;
  return select(x < 0.5, 1 - x * x, 2 * gap - gap * gap);
}

/// log |x + iy|. `excess` is x - 1, which the caller may know better than it knows x.
Value log_modulus(Value x, Value y, Value excess) {
  const Scaled point(x, y);
  const Value far = 0.5 * math(Op::Log, point.squared_modulus) +
                    point.choose(Scaled::kLogOfFactor, -Scaled::kLogOfFactor, 0);
  const Value near = 0.5 * math(Op::Log1p, 2 * excess + (excess * excess + y * y));
  const Value square = x * x + y * y;
  return or_infinity(select((square > 0.5) & (square < 8), near, far), x, y);
}

/// With asin(|x| + i|y|) = a + ib, sqrt(1 - z^2) is cos(a) cosh(b) - i sin(a) sinh(b). Since |x| is
/// sin(a) cosh(b) and |y| is cos(a) sinh(b), both a and b follow without a subtraction.
struct Arcsine {
  explicit Arcsine(const Complex& z) {
    const Value x = abs(z.re);
    const Value y = abs(z.im);
    const Complex root = square_root({one_minus_square(x) + y * y, 2 * x * y});
    // Far out, the root is that of -z^2. Halving keeps the modulus in range.
    const Value far = (x > 0x1p32) | (y > 0x1p32);
    const Value sinh = math(Op::Hypot, select(far, 0.5 * x, root.im), select(far, 0.5 * y, y));
    height = math(Op::Asinh, sinh) + select(far, x.like(ln2), x.like(0));
    // On the imaginary axis the angle is known even if y is NaN.
    adjacent = select(x == 0, x.like(1), select(far, y, root.re));
  }

  /// tan(a) is |x| over this.
  Value adjacent;
  /// The imaginary part, b.
  Value height;
};

}  // namespace

Complex direction(const Complex& z) {
  const Scaled point(z.re, z.im);
  const Value modulus = sqrt(point.squared_modulus);
  return {point.x / modulus, point.y / modulus};
}

Complex square_root(const Complex& z) {
  const auto [x, y] = z;
  const Scaled point(x, y);
  const Value root = sqrt(0.5 * (abs(point.x) + sqrt(point.squared_modulus))) *
                     point.choose(Scaled::kRootOfFactor, 1 / Scaled::kRootOfFactor, 1);
  const Value larger = or_infinity(root, x, y);
  const Value smaller = select((larger == 0) | isinf(y), abs(y), abs(y) / (2 * larger));
  return {select(x < 0, smaller, larger), copysign(select(x < 0, larger, smaller), y)};
}

Complex log(const Complex& z) {
  const Value x = abs(z.re);
  const Value y = abs(z.im);
  const Value larger = select(x < y, y, x);
  return {log_modulus(larger, select(x < y, x, y), larger - 1), atan2(z.im, z.re)};
}

Complex log1p(const Complex& z) {
  return {log_modulus(1 + z.re, z.im, z.re), atan2(z.im, 1 + z.re)};
}

Complex asin(const Complex& z) {
  const Arcsine arcsine(z);
  return {atan2(z.re, arcsine.adjacent), copysign(arcsine.height, z.im)};
}

Complex acos(const Complex& z) {
  const Arcsine arcsine(z);
  return {atan2(arcsine.adjacent, z.re), -copysign(arcsine.height, z.im)};
}

Complex acosh(const Complex& z) {
  const Arcsine arcsine(z);
  return {arcsine.height, copysign(atan2(arcsine.adjacent, z.re), z.im)};
}

// For x >= 0, the parts are log1p(4x / |1 - z|^2) / 4 and atan2(2y, 1 - |z|^2) / 2.
Complex atanh(const Complex& z) {
  const Value x = abs(z.re);
  const Value y = abs(z.im);
  const Scaled gap(1 - x, y);
  const Value ratio = 4 * (x * gap.factor) / gap.squared_modulus * gap.factor;
  // Right beside the pole the ratio overflows. There x is 1, and the ratio is (2 / y)^2.
  const Value re = select(gap.tiny, 0.5 * (ln2 - math(Op::Log, y)), 0.25 * math(Op::Log1p, ratio));
  const Value im = 0.5 * atan2(y, 0.5 * (one_minus_square(x) - y * y));

  const Value infinite = isinf(x) | isinf(y);
  return {copysign(select(infinite | (x == 0), x.like(0), re), z.re),
          copysign(select(infinite & ~isnan(y), y.like(std::numbers::pi / 2), im), z.im)};
}

}  // namespace striate::ir::float64
