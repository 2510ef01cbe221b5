// What NumPy's scalars do, and the conversions between types of number.

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "loops/ir/services.h"
#include "loops/tracer/numbers.h"

namespace striate::loops {
namespace {

/// Up to this exponent, multiplying is quicker than `pow`.
constexpr double kMostMultiplied = 16;

/// A number as the sum of two floats, of which the second is the rounding error of the first.
struct Twofold {
  Expr high;
  Expr low;
};

Twofold times(const Twofold& a, const Twofold& b) {
  const auto fma = [](Expr x, Expr y, Expr z) { return build(Kind::Fma, x->dtype, {x, y, z}); };
  const Expr high = a.high * b.high;
  Expr low = fma(a.high, b.high, apply(Op::Negative, {high}));
  if (b.low) low = fma(a.high, b.low, low);
  if (a.low) low = fma(a.low, b.high, low);
  return {high, low};
}

template <class T, class Multiply>
T by_squaring(T x, int exponent, const Multiply& multiply) {
  if (exponent == 1) return x;
  const T half = by_squaring(x, exponent / 2, multiply);
  const T square = multiply(half, half);
  return exponent % 2 == 1 ? multiply(square, x) : square;
}

/// It carries the rounding errors along, and so is as accurate as `pow`.
Expr whole_power_of_float(Expr x, int exponent) {
  const auto [high, low] = by_squaring(Twofold{x, {}}, exponent, times);
  const Expr is_ordinary = both(is_finite(high), negation(equal(high, like(x, 0))));
  return select(is_ordinary, high + low, high);
}

/// Unlike a ufunc, the operator `**` of NumPy's scalars never takes a power for a root.
Expr numpy_result(Op op, Case& each, bool as_operator) {
  const Signature signature = resolve_ufunc(op, each.types());
  Exprs operands;
  for (int i = 0; i < std::ssize(each.types()); ++i)
    operands.push_back(ufunc_operand(each, i, signature.operands[i]));
  if (op != Op::Pow) return apply(op, operands);
  if (is_signed(signature.result)) each.require(at_most(like(operands[1], 0), operands[1]));
  if (as_operator && is_float(signature.result) && known_real(operands[1]) == 0.5) {
    const Expr x = operands[0];
    return apply(Op::Sqrt,
                 {select(equal(x, like(x, -HUGE_VAL)), like(x, HUGE_VAL), x + like(x, 0))});
  }
  if (const Expr power = simple_power(operands[0], operands[1])) return power;
  // One number at a time, the C library is several times as quick as the vector form.
  return signature.result == DType::Float64 ? call_libm("pow", operands) : apply(op, operands);
}

Expr float_to_integer(Case& each, Expr x) {
  each.require(less(apply(Op::Abs, {x}), like(x, 0x1p63)));
  return build(Kind::Truncate, DType::Int64, {x});
}

Expr convert(Case& each, DType dtype) {
  const DType from = each.dtype(0);
  if (is_complex(from) && !is_complex(dtype) && dtype != DType::Bool)
    throw Unsupported("it takes a complex number for a real one");
  if (!is_integer(dtype))
    return dtype == DType::Bool ? cast(each.own(0), dtype) : each.as(0, dtype);
  const Expr whole = is_float(from) ? float_to_integer(each, each.own(0)) : each.own(0);
  each.require(fits(whole, dtype));
  return is_float(from) ? cast(whole, dtype) : each.as(0, dtype);
}

DType python_dtype(DType dtype) {
  if (is_inexact(dtype)) return promote(dtype, DType::Float64);
  return dtype == DType::Bool ? dtype : DType::Int64;
}

}  // namespace

Expr call_libm(std::string_view name, Exprs operands) {
  const std::optional<int> function = find_libm(name, operands.size());
  if (!function) fail<Unsupported>("math.{} is not compiled", name);
  return build(Kind::Libm, DType::Float64, std::move(operands), *function);
}

Expr simple_power(Expr x, Expr exponent) {
  const double value = known_real(exponent).value_or(NAN);
  const bool is_real = is_float(x->dtype);
  if (value == 0.5 && is_real) return apply(Op::Sqrt, {x});
  if (value == -1 && is_real) return apply(Op::Divide, {like(x, 1), x});
  if (value != std::floor(value) || value < 0 || value > kMostMultiplied) return {};
  if (value == 0) return like(x, 1);
  if (is_real && value > 2) return whole_power_of_float(x, static_cast<int>(value));
  return by_squaring(x, static_cast<int>(value), [](Expr a, Expr b) {
    return apply(Op::Multiply, {a, b});
  });
}

Signature resolve_ufunc(Op op, std::span<const OperandType> types) {
  std::vector<OperandType> operands(types.begin(), types.end());
  const bool all_weak = std::ranges::all_of(operands, &OperandType::weak);
  const bool all_whole =
      std::ranges::none_of(operands, [](OperandType type) { return is_inexact(type.dtype); });
  for (OperandType& operand : operands) {
    const bool may_not_fit =
        rule(op) == Rule::Compare && all_whole && operand.dtype == DType::Int64;
    if (all_weak || may_not_fit) operand.weak = false;
  }
  try {
    const Signature signature = resolve(op, operands, {});
    if (signature.result != DType::Float16 && signature.operands[0] != DType::Float16)
      return signature;
  } catch (const TypeError& error) {
    throw Unsupported(error.what());
  }
  throw Unsupported("float16 is not compiled");
}

Expr ufunc_operand(Case& each, int i, DType dtype) {
  if (each.types()[i].weak && is_integer(dtype)) each.require(fits(each.own(i), dtype));
  return dtype == DType::Bool ? cast(each.own(i), dtype) : each.as(i, dtype);
}

Number call_ufunc(Trace& trace, Op op, std::span<const Number> numbers) {
  return by_cases(trace, numbers,
                  [&](Case& each) { return Number(numpy_result(op, each, false), false); });
}

Number operate(Trace& trace, Op op, std::span<const Number> numbers) {
  return by_cases(trace, numbers, [&](Case& each) {
    const std::vector<OperandType>& types = each.types();
    // A float64 is also a Python float, which a Python complex on its left accepts.
    const bool complex_first = types.size() == 2 && types[0].weak && is_complex(types[0].dtype) &&
                               types[1].dtype == DType::Float64 && !trace.makes_striate_arrays();
    if (complex_first || std::ranges::all_of(types, &OperandType::weak))
      return python_operator(op, each);
    return Number(numpy_result(op, each, !trace.makes_striate_arrays()), false);
  });
}

Expr to_index(Trace& trace, const Number& x) {
  const auto compute = [](Case& each) {
    if (!is_integer(each.dtype(0)))
      fail<Unsupported>("it needs an integer, and has a {}", name(each.dtype(0)));
    return python_int(convert(each, DType::Int64));
  };
  return by_cases(trace, {&x, 1}, compute).as(DType::Int64);
}

Expr to_element(Trace& trace, const Number& x, DType dtype) {
  return by_cases(trace, {&x, 1}, [&](Case& each) { return Number(convert(each, dtype), false); })
      .as(dtype);
}

Number to_python(Trace& trace, const Number& x, DType dtype) {
  return {to_element(trace, x, dtype), true};
}

Number item(Trace& trace, const Number& x) {
  return by_cases(trace, {&x, 1}, [](Case& each) {
    if (each.types()[0].weak) throw Unsupported("Python's numbers lack NumPy's methods");
    return Number(convert(each, python_dtype(each.dtype(0))), true);
  });
}

Number part_of(Trace& trace, const Number& x, bool imaginary) {
  return by_cases(trace, {&x, 1}, [&](Case& each) {
    const auto [dtype, weak] = each.types()[0];
    if (is_complex(dtype))
      return Number(build(Kind::Part, real_type(dtype), {each.own(0)}, imaginary ? 1 : 0), weak);
    const Expr real = each.as(0, weak && dtype == DType::Bool ? DType::Int64 : dtype);
    return Number(imaginary ? like(real, 0) : real, weak);
  });
}

Number extreme(Trace& trace, bool greatest, const Number& a, const Number& b) {
  const bool alike = a.types == b.types && a.is_striates == b.is_striates &&
                     a.registers.size() == 1 && known(a.tag);
  if (alike && is_integer(a.type().dtype)) {
    const DType dtype = a.type().dtype;
    Number result = a;
    result.registers[dtype] =
        apply(greatest ? Op::Maximum : Op::Minimum, {a.as(dtype), b.as(dtype)});
    return result;
  }
  const Number pair[] = {b, a};
  return choose(truth(operate(trace, greatest ? Op::Greater : Op::Less, pair)), b, a);
}

}  // namespace striate::loops
