// Turns the formulas of ops.def into IR instructions, and holds the ones too long for a row.

#include <numbers>

#include "core/promotion.h"
#include "ir/scalar/complex.h"
#include "ir/scalar/gamma.h"
#include "ir/scalar/number.h"
#include "ir/scalar/special.h"

namespace striate::ir {
namespace {

/// The dtype of a result follows from its values, apart from rounding to float16.
struct Result {
  Result(Value re, Value im = {}) : re(re), im(im) {}
  Result(const Complex& z) : re(z.re), im(z.im) {}
  Result(const Number& x) : re(x.re), im(x.im) {}
  Value re;
  Value im;
};

using X = const Number&;

bool boolean(X x) { return x.dtype == DType::Bool; }
bool exact(X x) { return !is_inexact(x.dtype); }
bool complex(X x) { return is_complex(x.dtype); }
Complex parts(X x) { return {x.re, x.im}; }
Value truth(X x, bool value) { return x.re.builder->constant(DType::Bool, value ? 1 : 0); }
int bit_width(Value x) { return 8 * itemsize(x.type()); }

Result choose(Value condition, X a, X b) {
  return {select(condition, a.re, b.re), complex(a) ? select(condition, a.im, b.im) : Value{}};
}

struct Division {
  Value quotient;
  Value remainder;
};

/// Truncating division that gives NumPy's values where the hardware would trap.
Division divide_integers(Value a, Value b) {
  const Value zero = b == 0;
  const Value special = is_signed(a.type()) ? zero | (b == -1) : zero;
  const Value divisor = select(special, b.like(1), b);
  const Value quotient = a / divisor;
  return {select(special, a * b, quotient), a - quotient * divisor};
}

Division divide_flooring(Value a, Value b) {
  if (is_integer(a.type())) {
    const auto [quotient, remainder] = divide_integers(a, b);
    if (is_unsigned(a.type())) return {quotient, remainder};
    const Value adjust = (remainder != 0) & ((remainder ^ b) < 0);
    return {select(adjust, quotient - 1, quotient), select(adjust, remainder + b, remainder)};
  }
  // The quotient comes from the exact remainder, so that the two always agree.
  const Value remainder = math(Op::Fmod, a, b);
  const Value adjust = (remainder != 0) & ((b < 0) ^ (remainder < 0));
  const Value whole = (a - remainder) / b;
  const Value near = select(adjust, whole - 1, whole);
  const Value below = floor(near);
  const Value snapped = select(near - below > 0.5, below + 1, below);
  return {select(b == 0, a / b, select(near == 0, copysign(a.like(0), a / b), snapped)),
          select(remainder == 0, copysign(a.like(0), b), select(adjust, remainder + b, remainder))};
}

/// The exponent is not negative.
Value integer_power(Value base, Value exponent) {
  Builder& builder = *base.builder;
  const auto count = [&](int value) { return builder.constant(DType::Int32, value); };
  Value steps = count(bit_width(base));
  if (!builder[exponent].varying) {
    steps = select(exponent < 4, count(2), select(exponent < 64, count(6), steps));
  }
  const bool varying = builder[base].varying || builder[exponent].varying;
  const Value product = builder.variable(base.like(1), varying);
  const Value square = builder.variable(base, varying);
  builder.loop(count(0), steps, [&](Value step) {
    const Value factor = builder.read(square);
    const Value set = ((exponent >> convert(step, exponent.type())) & 1) != 0;
    builder.assign(product, builder.read(product) * select(set, factor, factor.like(1)));
    builder.assign(square, factor * factor);
  });
  return builder.read(product);
}

Value magnitude(Value x) {
  return bitcast(is_signed(x.type()) ? max(x, -x) : x, unsigned_type(itemsize(x.type())));
}

/// Euclid's method, on unsigned integers.
Value common_divisor(Value a, Value b) {
  Builder& builder = *a.builder;
  const bool varying = builder[a].varying || builder[b].varying;
  const Value larger = builder.variable(a, varying);
  const Value smaller = builder.variable(b, varying);
  builder.begin_loop();
  const Value dividend = builder.read(larger);
  const Value divisor = builder.read(smaller);
  builder.exit_if(~builder.any(divisor != 0));
  builder.assign(larger, select(divisor != 0, divisor, dividend));
  builder.assign(smaller, dividend % max(divisor, 1));
  builder.end();
  return builder.read(larger);
}

Value shift_in_range(Value count) {
  return bitcast(count, unsigned_type(itemsize(count.type()))) < bit_width(count);
}

/// `a < b`, or `a <= b`. Complex numbers are ordered by their real parts first.
Value precedes(X a, X b, bool or_equal) {
  const auto order = [&](Value p, Value q) { return or_equal ? p <= q : p < q; };
  if (boolean(a)) return or_equal ? ~a.re | b.re : ~a.re & b.re;
  if (complex(a)) {
    return ((a.re < b.re) & ~isnan(a.im) & ~isnan(b.im)) | ((a.re == b.re) & order(a.im, b.im));
  }
  if (a.dtype == b.dtype) return order(a.re, b.re);
  const Value as_unsigned = order(bitcast(a.re, DType::UInt64), bitcast(b.re, DType::UInt64));
  return is_signed(a.dtype) ? (a.re < 0) | as_unsigned : (b.re >= 0) & as_unsigned;
}

Result add(X a, X b) {
  if (boolean(a)) return a.re | b.re;
  return {a.re + b.re, complex(a) ? a.im + b.im : Value{}};
}
Result multiply(X a, X b) {
  if (complex(a)) return parts(a) * parts(b);
  return boolean(a) ? a.re & b.re : a.re * b.re;
}
Result abs(X x) {
  if (complex(x)) return math(Op::Hypot, x.re, x.im);
  if (is_float(x.dtype)) return ir::abs(x.re);
  return is_signed(x.dtype) ? max(x.re, -x.re) : x.re;
}
Result sign(X x) {
  if (complex(x)) return ir::sign(parts(x));
  if (is_unsigned(x.dtype)) return min(x.re, 1);
  if (is_signed(x.dtype)) return max(min(x.re, 1), -1);
  return select(x.re > 0, x.re.like(1), select(x.re < 0, x.re.like(-1), ir::abs(x.re)));
}
Result reciprocal(X x) {
  if (complex(x)) return ir::reciprocal(parts(x));
  return exact(x) ? divide_integers(x.re.like(1), x.re).quotient : 1 / x.re;
}

Result nextafter(X a, X b) {
  const Value bits = bitcast(to_memory(a.re, a.dtype), unsigned_type(itemsize(a.dtype)));
  const auto from_bits = [&](Value v) { return from_memory(bitcast(v, a.dtype), a.dtype); };
  const Value outwards = (a.re < b.re) ^ (a.re < 0);
  const Value next = select(a.re == 0, ir::copysign(from_bits(bits.like(1)), b.re),
                            from_bits(select(outwards, bits + 1, bits - 1)));
  return select(ir::isnan(a.re) | ir::isnan(b.re), a.re + b.re, select(a.re == b.re, b.re, next));
}

Result logaddexp(X a, X b) {
  const Value rest = math(Op::Log1p, math(Op::Exp, -ir::abs(a.re - b.re)));
  // The difference of equal infinities would be NaN.
  return select(a.re == b.re, a.re + std::numbers::ln2, max(a.re, b.re) + rest);
}

Result logaddexp2(X a, X b) {
  const Value rest = math(Op::Log1p, math(Op::Exp2, -ir::abs(a.re - b.re))) * std::numbers::log2e;
  return select(a.re == b.re, a.re + 1, max(a.re, b.re) + rest);
}

Result spacing(X x) {
  // NumPy's float16 form alone always steps upwards.
  const Value up = x.re.like(HUGE_VAL);
  const Value away = x.dtype == DType::Float16 ? up : select(x.re < 0, -up, up);
  return select(ir::isinf(x.re), x.re - x.re, nextafter(x, {x.dtype, away}).re - x.re);
}
Result lcm(X a, X b) {
  const Value divisor = max(common_divisor(magnitude(a.re), magnitude(b.re)), 1);
  return bitcast(magnitude(a.re) / divisor * magnitude(b.re), a.dtype);
}

Result equal(X a, X b) {
  if (boolean(a)) return ~(a.re ^ b.re);
  if (a.dtype != b.dtype) return precedes(a, b, true) & precedes(b, a, true);
  return both(a.re == b.re, complex(a) ? a.im == b.im : Value{});
}

Result isnan(X x) {
  if (exact(x)) return truth(x, false);
  return complex(x) ? ir::isnan(x.re) | ir::isnan(x.im) : ir::isnan(x.re);
}
Result isinf(X x) {
  if (exact(x)) return truth(x, false);
  return complex(x) ? ir::isinf(x.re) | ir::isinf(x.im) : ir::isinf(x.re);
}
Result isfinite(X x) {
  if (exact(x)) return truth(x, true);
  return complex(x) ? ir::isfinite(x.re) & ir::isfinite(x.im) : ir::isfinite(x.re);
}

Result maximum(X a, X b) {
  if (complex(a)) return choose(isnan(a).re | precedes(b, a, true), a, b);
  return boolean(a) ? a.re | b.re : max(a.re, b.re);
}
Result minimum(X a, X b) {
  if (complex(a)) return choose(isnan(a).re | precedes(a, b, true), a, b);
  return boolean(a) ? a.re & b.re : min(a.re, b.re);
}

/// The extreme of two numbers, or the one that is not NaN.
Result unless_nan(X a, X b, const Result& extreme) {
  const Result first = choose(isnan(b).re, a, {a.dtype, extreme.re, extreme.im});
  return choose(isnan(a).re, b, {a.dtype, first.re, first.im});
}

Result bitwise_right_shift(X a, X b) {
  const Value inside = shift_in_range(b.re);
  const Value shifted = a.re >> select(inside, b.re, b.re.like(bit_width(a.re) - 1));
  return is_signed(a.dtype) ? shifted : select(inside, shifted, a.re.like(0));
}

Result bitwise_count(X x) {
  const Value bits =
      convert(magnitude(x.re), promote(unsigned_type(itemsize(x.dtype)), DType::UInt32));
  return convert(popcount(bits), DType::UInt8);
}

Result math_function(Op op, X a, X b) {
  if (complex(a)) return math(op, parts(a), parts(b));
  if (!exact(a)) return math(op, a.re, arity(op) == 2 ? b.re : Value{});
  return op == Op::Pow ? integer_power(a.re, b.re) : divide_integers(a.re, b.re).remainder;
}

Result evaluate(Op op, std::span<const Number> operands) {
  X a = operands[0];
  X b = operands[operands.size() > 1 ? 1 : 0];
  const Value x = a.re;
  const Value y = b.re;
#define STRIATE_OP(Name, name, arity, rule, cost, doc, ...) \
  if (op == Op::Name) return __VA_ARGS__;
#define STRIATE_MATH(...)
#include "striate/ops.def"
  return math_function(op, a, b);
}

}  // namespace

Number apply(Op op, std::span<const Number> operands) {
  const Result result = evaluate(op, operands);
  const DType type = result.re.type();
  if (result.im.present()) return {promote(type, DType::Complex64), result.re, result.im};
  const Number number{type, result.re};
  const bool half = std::ranges::count(operands, DType::Float16, &Number::dtype) > 0;
  return half && is_float(type) ? cast(number, DType::Float16) : number;
}

Number select(Value condition, const Number& if_true, const Number& if_false) {
  const Result chosen = choose(condition, if_true, if_false);
  return {if_true.dtype, chosen.re, chosen.im};
}

Value sorts_before(const Number& a, const Number& b) {
  if (exact(a)) return precedes(a, b, false);
  const auto before = [](Value p, Value q) { return (p < q) | (isnan(q) & ~isnan(p)); };
  if (!complex(a)) return before(a.re, b.re);
  const auto rank = [](X x) {
    return convert(isnan(x.re), DType::Int32) * 2 + convert(isnan(x.im), DType::Int32);
  };
  const Value by_parts = before(a.re, b.re) | (~before(b.re, a.re) & before(a.im, b.im));
  return select(rank(a) == rank(b), by_parts, rank(a) < rank(b));
}

}  // namespace striate::ir
