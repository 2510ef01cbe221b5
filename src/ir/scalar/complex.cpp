#include "ir/scalar/complex.h"

#include <cmath>
#include <numbers>

#include "core/error.h"
#include "ir/scalar/complex_float64.h"

namespace striate::ir {
namespace {

Complex constant(const Complex& like, double re, double im) {
  return {like.re.like(re), like.re.like(im)};
}

Complex select(Value condition, const Complex& a, const Complex& b) {
  return {select(condition, a.re, b.re), select(condition, a.im, b.im)};
}

Complex convert(const Complex& z, DType part) { return {convert(z.re, part), convert(z.im, part)}; }
Complex widen(const Complex& z) { return convert(z, DType::Float64); }
Complex scale(const Complex& z, double factor) { return {z.re * factor, z.im * factor}; }
Value is_zero(const Complex& z) { return (z.re == 0) & (z.im == 0); }
Value is_infinite(const Complex& z) { return isinf(z.re) | isinf(z.im); }

/// Exchanging the parts of operand and result turns sinh into sin, and likewise for the other odd
/// functions, in both directions.
Complex exchange(const Complex& z) { return {z.im, z.re}; }

/// Smith's reduction of a divisor to `size * (1 + ratio i)`, or to `size * (ratio + i)` if it is
/// not mostly real.
struct Divisor {
  explicit Divisor(const Complex& z) : mostly_real(abs(z.re) >= abs(z.im)) {
    const auto [larger, smaller] = select(mostly_real, z, exchange(z));
    ratio = smaller / larger;
    denominator = larger + smaller * ratio;
  }

  Value mostly_real;
  Value ratio;
  /// `size * (1 + ratio^2)`.
  Value denominator;
};

/// C's product, in which an infinite factor gives an infinity where the plain formula has only NaN.
Complex multiply_keeping_infinity(const Complex& a, const Complex& b) {
  const auto finite_stand_in = [](const Complex& z) -> Complex {
    const auto part = [&](Value x) {
      const Value size = select(is_infinite(z) | isnan(x), convert(isinf(x), x.type()), x);
      return copysign(size, x);
    };
    return {part(z.re), part(z.im)};
  };
  const Complex product = a * b;
  const Value lost = isnan(product.re) & isnan(product.im) & (is_infinite(a) | is_infinite(b));
  return select(lost, scale(finite_stand_in(a) * finite_stand_in(b), HUGE_VAL), product);
}

/// NumPy multiplies out integer powers below this size.
constexpr int kIntegerPowerLimit = 100;

/// z^n by NumPy's sequence of products, so that the two round and overflow alike.
Complex integer_power(const Complex& z, Value n) {
  const Complex one = constant(z, 1, 0);
  const Value bits = convert(abs(n), DType::Int32);
  Complex power = one;
  Complex square = z;
  for (int bit = 1; bit < kIntegerPowerLimit; bit *= 2) {
    power = select((bits & bit) != 0, power * square, power);
    square = square * square;
  }
  power = select(n < 0, one / power, power);
  // These skip the product with one, which would turn an infinity into NaN.
  return select(n == 1, z, select(n == 2, z * z, select(n == 3, z * (z * z), power)));
}

Complex pow(const Complex& z, const Complex& w) {
  const Complex exponent = multiply_keeping_infinity(widen(w), float64::log(widen(z)));
  const Complex general = convert(float64::exp(exponent), z.re.type());
  const Value integral = (w.im == 0) & (abs(w.re) < kIntegerPowerLimit) & (w.re == trunc(w.re));
  const Complex multiplied = integer_power(z, select(integral, w.re, w.re.like(0)));
  const Complex of_zero = select(w.re > 0, constant(z, 0, 0), constant(z, NAN, NAN));
  return select(is_zero(z) & ~is_zero(w), of_zero, select(integral, multiplied, general));
}

Complex unary(Op op, const Complex& z) {
  switch (op) {
    case Op::Exp: return float64::exp(z);
    case Op::Exp2: return float64::exp(scale(z, std::numbers::ln2));
    case Op::Expm1: return float64::expm1(z);
    case Op::Log: return float64::log(z);
    case Op::Log1p: return float64::log1p(z);
    case Op::Log2: return scale(float64::log(z), std::numbers::log2e);
    case Op::Log10: return scale(float64::log(z), std::numbers::log10e);
    case Op::Sin: return exchange(float64::sinh(exchange(z)));
    case Op::Cos: return float64::cosh({-z.im, z.re});
    case Op::Tan: return exchange(float64::tanh(exchange(z)));
    case Op::Asin: return float64::asin(z);
    case Op::Acos: return float64::acos(z);
    case Op::Atan: return exchange(float64::atanh(exchange(z)));
    case Op::Sinh: return float64::sinh(z);
    case Op::Cosh: return float64::cosh(z);
    case Op::Tanh: return float64::tanh(z);
    case Op::Asinh: return exchange(float64::asin(exchange(z)));
    case Op::Acosh: return float64::acosh(z);
    case Op::Atanh: return float64::atanh(z);
    default: fail<InternalError>("bug in striate: {} has no complex form", name(op));
  }
}

}  // namespace

Complex operator*(const Complex& a, const Complex& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

Complex operator/(const Complex& a, const Complex& b) {
  const auto [mostly_real, ratio, denominator] = Divisor(b);
  const Complex numerator = select(mostly_real, {a.re + a.im * ratio, a.im - a.re * ratio},
                                   {a.re * ratio + a.im, a.im * ratio - a.re});
  const Value factor = 1 / denominator;
  return select(is_zero(b), scale(a, HUGE_VAL), {numerator.re * factor, numerator.im * factor});
}

Complex reciprocal(const Complex& z) {
  const auto [mostly_real, ratio, denominator] = Divisor(z);
  const Complex parts{1 / denominator, ratio / denominator};
  const auto [re, im] = select(mostly_real, parts, exchange(parts));
  return {re, -im};
}

Complex sign(const Complex& z) {
  const auto axis = [](Value x) { return select(isinf(x), copysign(x.like(1), x), x.like(0)); };
  // Zero, and an infinity in just one part, lie on an axis. Two infinite parts give NaN.
  const Value on_axis = is_zero(z) | (isinf(z.re) ^ isinf(z.im));
  return select(on_axis, {axis(z.re), axis(z.im)},
                convert(float64::direction(widen(z)), z.re.type()));
}

Complex sqrt(const Complex& z) { return convert(float64::square_root(widen(z)), z.re.type()); }

Complex math(Op op, const Complex& z, const Complex& w) {
  return op == Op::Pow ? pow(z, w) : convert(unary(op, widen(z)), z.re.type());
}

}  // namespace striate::ir
