#include <cmath>

#include "ir/scalar/number.h"

namespace striate::ir {
namespace {

/// Narrows to Float32 by rounding to odd, so that rounding again to float16 rounds only once.
Value narrow_to_odd(Value x) {
  const Value nearest = convert(x, DType::Float32);
  const Value back = convert(nearest, DType::Float64);
  const Value bits = bitcast(nearest, DType::UInt32);
  const Value towards_zero = select(abs(back) > abs(x), bits - 1, bits);
  return bitcast(select(back == x, bits, towards_zero | 1), DType::Float32);
}

Value round_to_half(Value x) {
  const Value single = x.type() == DType::Float64 ? narrow_to_odd(x) : convert(x, DType::Float32);
  return convert(convert(single, DType::Float16), DType::Float32);
}

Value saturate(Value x, DType type) {
  Builder& builder = *x.builder;
  const double above = std::ldexp(1.0, 8 * itemsize(type) - (is_signed(type) ? 1 : 0));
  const double least = is_signed(type) ? -above : 0.0;
  const Value inside = select((x > least) & (x < above), x, x.like(0));
  return select(x >= above, highest(builder, type),
                select(x <= least, lowest(builder, type), convert(inside, type)));
}

Value cast_part(Value x, DType dtype) {
  if (dtype == DType::Float16) return round_to_half(x);
  return is_float(x.type()) && is_integer(dtype) ? saturate(x, dtype) : convert(x, dtype);
}

}  // namespace

Value from_memory(Value element, DType dtype) { return convert(element, register_type(dtype)); }

Value to_memory(Value part, DType dtype) {
  // If the value was just widened from a float16, store that float16 rather than round again.
  const Instruction& source = (*part.builder)[part];
  if (dtype == DType::Float16 && source.code == Code::Convert) {
    const Value narrow{part.builder, static_cast<Id>(source.operands[0])};
    if (narrow.type() == dtype) return narrow;
  }
  return convert(part, memory_type(dtype));
}

Value lowest(Builder& builder, DType type) {
  if (is_float(type)) return builder.constant(type, -HUGE_VAL);
  const std::uint64_t sign_bit = std::uint64_t{1} << (8 * itemsize(type) - 1);
  return builder.constant_bits(type, is_signed(type) ? sign_bit : 0);
}

Value highest(Builder& builder, DType type) {
  if (is_float(type)) return builder.constant(type, HUGE_VAL);
  if (type == DType::Bool) return builder.constant(type, 1);
  return builder.constant_bits(type, ~builder[lowest(builder, type)].attribute);
}

Number cast(const Number& x, DType dtype) {
  if (x.dtype == dtype) return x;
  Number result{dtype, cast_part(x.re, real_type(dtype))};
  if (is_complex(dtype)) {
    result.im = x.im.present() ? convert(x.im, real_type(dtype)) : result.re.like(0);
  } else if (dtype == DType::Bool && x.im.present()) {
    result.re = result.re | (x.im != 0);
  }
  return result;
}

}  // namespace striate::ir
