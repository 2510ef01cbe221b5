// Small arguments are reduced to a Taylor series by gamma(y + 1) = y gamma(y), large ones take
// Stirling's series, and negative ones are reflected.

#include "ir/scalar/gamma.h"

#include <cmath>
#include <numbers>
#include <span>

namespace striate::ir {
namespace {

using std::numbers::pi;
constexpr double kRootTwoPi = 2.5066282746310007;
constexpr double kLogRootTwoPi = 0.9189385332046728;

/// The Taylor series of `(1 / gamma(1 + t) - 1) / t`, from the constant term up.
constexpr double kTaylor[] = {
    0.5772156649015329,    -0.6558780715202539,    -0.04200263503409524,
    0.16653861138229148,   -0.04219773455554433,   -0.009621971527876973,
    0.0072189432466631,    -0.0011651675918590652, -0.00021524167411495098,
    0.0001280502823881162, -2.013485478078824e-05, -1.2504934821426706e-06,
    1.133027231981696e-06, -2.056338416977607e-07, 6.116095104481416e-09,
    5.002007644469223e-09, -1.18127457048702e-09,  1.0434267116911005e-10,
    7.782263439905071e-12, -3.696805618642206e-12};
/// `B(2k) / (2k (2k - 1))` for the Bernoulli numbers B, from k = 1 up.
constexpr double kStirling[] = {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188};

struct Precision {
  int taylor_terms;
  int stirling_terms;
  /// The last whole number whose gamma the type holds exactly. Stirling's series serves beyond it.
  int last_exact;
  /// From here on gamma(y) overflows and gamma(-y) underflows, while `y^(y / 2)` is still finite.
  double saturation;
};

Precision precision_of(Value x) {
  return x.type() == DType::Float64 ? Precision{20, 5, 23, 200} : Precision{11, 2, 14, 45};
}

Value polynomial(std::span<const double> coefficients, int terms, Value x) {
  Value sum = x.like(coefficients[terms - 1]);
  for (int k = terms - 2; k >= 0; --k) sum = sum * x + coefficients[k];
  return sum;
}

/// An argument x, as a number y from -0.5 up that is exactly `whole + fraction`.
struct Argument {
  explicit Argument(Value x)
      : reflected(x < -0.5),
        y(select(reflected, -x, x)),
        whole(rint(y)),
        fraction(y - whole),
        small(whole <= precision_of(x).last_exact),
        pole(reflected & (y == whole)) {}

  /// Whether y is -x.
  Value reflected;
  Value y;
  Value whole;
  /// At most 0.5 in magnitude.
  Value fraction;
  /// Whether the Taylor series serves.
  Value small;
  /// Whether x is a negative whole number or -inf.
  Value pole;
};

/// `gamma(1 + fraction) - 1` if `whole` is 0 or 1, and otherwise `gamma(2 + fraction) - 1`. Leaving
/// the 1 out keeps the logarithm accurate near its zeros, at 1 and 2.
Value reduced_gamma_minus_one(const Argument& a) {
  const Value t = a.fraction;
  const Value series = polynomial(kTaylor, precision_of(t).taylor_terms, t);
  return t * select(a.whole < 2, -series, 1 - series) / (1 + t * series);
}

/// The product of `fraction + k` for k from 2 up to `whole - 1`. Each factor is exact.
Value rising_product(const Argument& a) {
  const Value one = a.y.like(1);
  Value product = one;
  for (int k = 2; k < precision_of(a.y).last_exact; ++k)
    product = product * select(a.whole > k, a.fraction + k, one);
  return product;
}

/// What `log(gamma(y))` has beyond Stirling's formula.
Value stirling_correction(Value y) {
  const Value inverse = 1 / y;
  return inverse * polynomial(kStirling, precision_of(y).stirling_terms, inverse * inverse);
}

/// `gamma(y) * gamma(-y)`, which is `-pi / (y sin(pi y))`.
Value reflection(const Argument& a) {
  const Value sine = math(Op::Sin, a.fraction * pi);
  const Value even = a.whole * 0.5 == floor(a.whole * 0.5);
  return pi / (a.y * select(even, -sine, sine));
}

}  // namespace

Value gamma_function(Value x) {
  const Argument a(x);
  const Value reduced = 1 + reduced_gamma_minus_one(a);
  const Value near = select(a.whole == 0, reduced / a.y, reduced * rising_product(a));

  const Value y = min(a.y, precision_of(x).saturation);
  const Value root = math(Op::Pow, y, y * 0.5 - 0.25);
  const Value far = root * math(Op::Exp, -y) * (kRootTwoPi * math(Op::Exp, stirling_correction(y)));

  // gamma(y) stays in two factors, since it overflows before gamma(-y) underflows.
  const Value first = select(a.small, near, far);
  const Value second = select(a.small, x.like(1), root);
  const Value mirrored = select(a.pole, x.like(NAN), reflection(a) / first / second);
  return select(a.reflected, mirrored, first * second);
}

Value log_gamma(Value x) {
  const Argument a(x);
  const Value log = math(Op::Log, select(a.small & (a.whole > 0), rising_product(a), abs(a.y)));
  const Value near = select(a.whole == 0, -log, log) + math(Op::Log1p, reduced_gamma_minus_one(a));
  const Value far = (a.y - 0.5) * (log - 1) + (stirling_correction(a.y) + (kLogRootTwoPi - 0.5));
  const Value direct = select(a.small, near, far);
  const Value mirrored =
      select(a.pole, x.like(HUGE_VAL), math(Op::Log, abs(reflection(a))) - direct);
  return select(a.reflected, mirrored, direct);
}

}  // namespace striate::ir
