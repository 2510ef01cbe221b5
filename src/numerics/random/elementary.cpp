// The coefficients are Chebyshev fits, each good to under a rounding of its dtype.

#include "numerics/random/elementary.h"

#include <cmath>
#include <numbers>

namespace striate::random {
namespace {

int bits_of(Value x) { return 8 * itemsize(x.type()); }
DType real_for(Value word) { return bits_of(word) == 32 ? DType::Float32 : DType::Float64; }
DType signed_for(Value word) { return signed_type(itemsize(word.type())); }
Value pattern(Value like, std::uint64_t bits) {
  return like.builder->constant_bits(like.type(), bits);
}

// A GPU's division and square root branch for extreme operands, which would cut a kernel into
// pieces that each load their constants again. The next two functions have no branches, only
// multiply-adds.

/// (1 - m) / (1 + m) in Float64, given 1 - m for m between sqrt(1/2) and sqrt(2).
Value gap_over_sum(Value gap) {
  const Value sum = 2 - gap;
  const Value guess = polynomial(gap, {0.11686, 0.25499, 0.50032});
  const Value error = fma(-sum, guess, gap.like(1));
  const Value reciprocal = fma(guess, fma(error, error, error), guess);
  const Value quotient = gap * reciprocal;
  return fma(fma(-sum, quotient, gap), reciprocal, quotient);
}

/// Goldschmidt's square root, for 0 or a normal number.
Value root(Value x) {
  const bool single = x.type() == DType::Float32;
  const Value bits = bitcast(x, unsigned_type(itemsize(x.type())));
  // Halving and negating the exponent gives the reciprocal of the root to within 3.5%.
  const Value magic = pattern(bits, single ? 0x5f3759df : 0x5fe6eb50'00000000);
  const Value guess = bitcast(magic - (bits >> 1), x.type());
  Value estimate = x * guess;
  Value half_reciprocal = 0.5 * guess;
  for (int left = single ? 2 : 3; left > 0; --left) {
    const Value error = fma(-estimate, half_reciprocal, x.like(0.5));
    estimate = fma(estimate, error, estimate);
    if (left > 1) half_reciprocal = fma(half_reciprocal, error, half_reciprocal);
  }
  return fma(fma(-estimate, estimate, x), half_reciprocal, estimate);
}

/// A point of the unit circle, between -45 and 135 degrees. It ignores bit 0. The angle is drawn
/// within one octant of an axis, so that it needs no reduction.
std::array<Value, 2> half_turn(Value word) {
  const Value steps = bitcast(word | 3, signed_for(word));
  const Value t = convert(steps, real_for(word)) * std::ldexp(std::numbers::pi, -1 - bits_of(word));
  const Value z = t * t;
  const bool single = bits_of(word) == 32;
  const Value odd =
      single
          ? polynomial(z, {-0.000195878909, 0.00833274827, -0.166666647})
          : polynomial(z, {1.5918129294866608e-10, -2.5051131845003624e-08, 2.755731610255244e-06,
                           -0.00019841269836758574, 0.008333333333330948, -0.16666666666666666});
  const Value sine = fma(t * z, odd, t);
  const Value cosine = single
                           ? polynomial(z, {2.44637883e-05, -0.00138875892, 0.0416666506, -0.5, 1})
                           : polynomial(z, {-1.1367998654022494e-11, 2.0875886738047052e-09,
                                            -2.7557315566341895e-07, 2.480158729369346e-05,
                                            -0.0013888888888880775, 0.04166666666666664, -0.5, 1});
  const Value swapped = (word & 2) != 0;
  return {select(swapped, sine, cosine), select(swapped, cosine, sine)};
}

}  // namespace

Value polynomial(Value x, std::initializer_list<double> coefficients, double scale) {
  Value sum;
  for (const double coefficient : coefficients) {
    const Value term = x.like(scale * coefficient);
    sum = sum.present() ? fma(sum, x, term) : term;
  }
  return sum;
}

Value signed_by(Value x, Value word) {
  return bitcast(bitcast(x, word.type()) ^ (word << (bits_of(word) - 1)), x.type());
}

Value unit_uniform(Value word) {
  const int digits = bits_of(word) == 32 ? 24 : 53;
  const Value top = bitcast(word >> (bits_of(word) - digits), signed_for(word));
  return convert(top, real_for(word)) * std::ldexp(1.0, -digits);
}

Value unit_exponential(Value word, double scale) {
  const DType real = real_for(word);
  const bool single = real == DType::Float32;
  const int point = single ? 23 : 52;
  // u is m * 2^exponent, with m between sqrt(1/2) and sqrt(2). A small u keeps all its bits.
  const std::uint64_t root_of_half = single ? 0x3f3504f3 : 0x3fe6a09e'00000000;
  const Value whole = bitcast(convert(word | 1, real), signed_for(word));
  const Value shifted =
      whole - pattern(whole, root_of_half + (static_cast<std::uint64_t>(bits_of(word)) << point));
  const Value field = shifted & pattern(whole, UINT64_MAX << point);
  const Value m = bitcast(shifted - field + pattern(whole, root_of_half), real);
  // The exponent stays in its place within the top 32 bits, and the constant below makes up for it.
  const Value exponent = convert(convert(single ? field : field >> 32, DType::Int32), real);

  const Value gap = 1 - m;
  Value rest;
  if (single) {
    rest = gap * polynomial(gap,
                            {0.0853331308, 0.142692582, 0.149774013, 0.165779929, 0.199559334,
                             0.250013522, 0.333341933, 0.499999964, 0.999999974},
                            scale);
  } else {
    const Value s = gap_over_sum(gap);
    rest = s * polynomial(s * s,
                          {0.14616449685043406, 0.15331721600556042, 0.18182889125261723,
                           0.2222221113479508, 0.28571428625975487, 0.39999999999899505,
                           0.666666666666667, 2},
                          scale);
  }
  return fma(exponent, m.like(std::ldexp(-scale * std::numbers::ln2, -(point % 32))), rest);
}

Value unit_cauchy(Value word) {
  const auto [x, y] = half_turn(word);
  return y / x;
}

std::array<Value, 2> unit_normals(Value radius, Value angle) {
  const Value length = signed_by(root(unit_exponential(radius, 2)), angle);
  const auto [x, y] = half_turn(angle);
  return {length * x, length * y};
}

}  // namespace striate::random
