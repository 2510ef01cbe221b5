#include "fusion/schedules/scaled.h"

#include <cmath>
#include <vector>

namespace striate::fusion {
namespace {

using ir::Number;
using ir::Value;

int bias_of(DType dtype) { return real_type(dtype) == DType::Float64 ? 1023 : 127; }

/// Scales `x` by the power of two that brings it near 1, and returns the biased exponent that
/// undoes the scaling. A subnormal stays below 1, by fewer binary places than a mantissa has.
Value take_exponent(Number& x) {
  const DType type = x.re.type();
  const int digits = type == DType::Float64 ? 52 : 23;
  const int bias = bias_of(type);
  const auto field_of = [&](Value part) {
    return bitcast(part, signed_type(itemsize(type))) & std::ldexp(2 * bias + 1, digits);
  };
  Value field = field_of(x.re);
  if (is_complex(x.dtype)) field = max(field, field_of(x.im));
  // The factor must be a normal number, for the largest floats and the infinities too.
  field = min(field, std::ldexp(2 * bias - 1, digits));
  const Value factor = bitcast(std::ldexp(2 * bias, digits) - field, type);
  for (int i = 0; i < ir::part_count(x.dtype); ++i) part(x, i) = part(x, i) * factor;
  return field >> digits;
}

Number times(const Number& a, const Number& b) { return ir::apply(Op::Multiply, std::array{a, b}); }

}  // namespace

Scaled scaled_product(std::span<const Number> factors) {
  std::vector<Number> level(factors.begin(), factors.end());
  Value exponent;
  int bias = 0;
  while (true) {
    for (Number& number : level) {
      const Value taken = take_exponent(number);
      exponent = exponent.present() ? exponent + taken : taken;
      bias += bias_of(number.dtype);
    }
    if (level.size() == 1) return {level[0], convert(exponent - bias, DType::Int64)};
    std::vector<Number> next;
    for (std::size_t i = 0; i < level.size(); ++i) {
      if (i % kSafeFactors == 0) {
        next.push_back(level[i]);
      } else {
        next.back() = times(next.back(), level[i]);
      }
    }
    level = std::move(next);
  }
}

Scaled operator*(const Scaled& a, const Scaled& b) {
  const Scaled product = scaled_product(std::array{times(a.mantissa, b.mantissa)});
  return {product.mantissa, a.exponent + b.exponent + product.exponent};
}

Number unscaled(const Scaled& x) {
  Number result = x.mantissa;
  for (int i = 0; i < ir::part_count(result.dtype); ++i) {
    const std::array<Number, 2> operands{
        {{real_type(result.dtype), part(result, i)}, {DType::Int64, x.exponent}}};
    part(result, i) = ir::apply(Op::Ldexp, operands).re;
  }
  return result;
}

}  // namespace striate::fusion
