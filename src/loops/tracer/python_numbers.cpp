// What Python's own numbers and its `math` do. Wherever Python would raise, or an integer would
// need more than 64 bits, a case requires that it does not.

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "loops/tracer/numbers.h"

namespace striate::loops {
namespace {

constexpr std::int64_t kExactInFloat = std::int64_t{1} << 53;
/// CPython multiplies out a complex number's whole powers up to this one.
constexpr double kMostComplexPower = 100;

[[noreturn]] void refuse(Op op, std::string_view type) {
  fail<Unsupported>("{} of Python's {} is not compiled", name(op), type);
}

Expr nonzero(Expr x) { return negation(equal(x, like(x, 0))); }

Expr exact(Case& each, Op op, Expr a, Expr b) {
  each.require(negation(
      build({.kind = Kind::Overflows, .dtype = DType::Bool, .op = op, .operands = {a, b}})));
  return build({.kind = Kind::Exact, .dtype = DType::Int64, .op = op, .operands = {a, b}});
}

/// Python compares and divides integers exactly, which floats repeat only for these.
void require_exact_floats(Case& each) {
  for (int i = 0; i < 2; ++i) {
    if (each.dtype(i) != DType::Int64) continue;
    const Expr x = each.own(i);
    each.require(both(at_most(each.pool().integer(-kExactInFloat), x),
                      at_most(x, each.pool().integer(kExactInFloat))));
  }
}

Expr float_power(Case& each, Expr x, Expr y) {
  // The root of -0 is -0, but its power is 0.
  const Expr simple = simple_power(known_real(y) == 0.5 ? x + like(x, 0) : x, y);
  const Expr power = simple ? simple : call_libm("pow", {x, y});
  each.require(is_finite(power));
  return power;
}

Expr shift_left(Case& each, Expr a, Expr count) {
  Pool& pool = each.pool();
  each.require(in_range(count, pool.integer(63)));
  const std::optional<std::int64_t> fixed = known(count);
  if (fixed && *fixed >= 0 && *fixed < 63)
    return exact(each, Op::Multiply, a, pool.integer(std::int64_t{1} << *fixed));
  const Expr factor = apply(Op::BitwiseLeftShift, {pool.integer(1), count});
  return is(a, 1) ? factor : exact(each, Op::Multiply, a, factor);
}

Expr integer_power(Case& each, Expr a, Expr b) {
  const auto real = [](Expr x) { return cast(x, DType::Float64); };
  if (b->range.high < 0) return float_power(each, real(a), real(b));
  if (const std::optional<std::int64_t> count = known(b); count && *count <= 8) {
    Expr power = each.pool().integer(1);
    for (int i = 0; i < *count; ++i) power = exact(each, Op::Multiply, power, a);
    return power;
  }
  if (is(a, 2)) return shift_left(each, each.pool().integer(1), b);
  if (known(a) && known(b) && std::pow(std::abs(known_real(a).value_or(0)), b->number) < 0x1p62) {
    std::int64_t power = 1;
    for (std::int64_t i = 0; i < std::min<std::int64_t>(b->number, 64 + b->number % 2); ++i)
      power *= a->number;
    return each.pool().integer(power);
  }
  each.require(at_most(each.pool().integer(0), b));
  const Expr estimate = apply(Op::Abs, {call_libm("pow", {real(a), real(b)})});
  each.require(less(estimate, like(estimate, 0x1p62)));
  return apply(Op::Pow, {a, b});
}

Expr integer_operator(Op op, Case& each) {
  Pool& pool = each.pool();
  const int last = arity(op) - 1;
  const bool all_bool = each.dtype(0) == DType::Bool && each.dtype(last) == DType::Bool;
  const Expr a = each.as(0, DType::Int64);
  const Expr b = each.as(last, DType::Int64);
  switch (op) {
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply: return exact(each, op, a, b);
    case Op::Negative: return exact(each, Op::Subtract, pool.integer(0), a);
    case Op::Positive:
    case Op::Conj: return a;
    case Op::Abs: return max(a, exact(each, Op::Subtract, pool.integer(0), a));
    case Op::Divide:
      each.require(nonzero(b));
      require_exact_floats(each);
      return apply(op, {cast(a, DType::Float64), cast(b, DType::Float64)});
    case Op::FloorDivide:
      each.require(either(less(pool.integer(INT64_MIN), a), negation(equal(b, pool.integer(-1)))));
      [[fallthrough]];
    case Op::Remainder: each.require(nonzero(b)); return apply(op, {a, b});
    case Op::Pow: return integer_power(each, a, b);
    case Op::BitwiseLeftShift: return shift_left(each, a, b);
    case Op::BitwiseRightShift: each.require(at_most(pool.integer(0), b)); return apply(op, {a, b});
    case Op::BitwiseInvert:
      if (all_bool) refuse(op, "bool");
      return apply(op, {a});
    case Op::BitwiseAnd:
    case Op::BitwiseOr:
    case Op::BitwiseXor:
      return all_bool ? apply(op, {each.own(0), each.own(1)}) : apply(op, {a, b});
    default:
      if (rule(op) != Rule::Compare) refuse(op, "int");
      return apply(op, {a, b});
  }
}

Expr float_operator(Op op, Case& each) {
  const Expr x = each.as(0, DType::Float64);
  const Expr y = each.as(arity(op) - 1, DType::Float64);
  switch (op) {
    case Op::Conj: return x;
    case Op::Negative:
    case Op::Positive:
    case Op::Abs: return apply(op, {x});
    case Op::Divide:
    case Op::FloorDivide:
    case Op::Remainder:
      if (known_real(y).value_or(0) == 0)
        each.require(nonzero(is_inexact(each.dtype(1)) ? y : each.as(1, DType::Int64)));
      [[fallthrough]];
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply: return apply(op, {x, y});
    case Op::Pow: return float_power(each, x, y);
    default:
      if (rule(op) != Rule::Compare) refuse(op, "float");
      require_exact_floats(each);
      return apply(op, {x, y});
  }
}

struct Parts {
  explicit Parts(Expr z)
      : re(build(Kind::Part, DType::Float64, {z}, 0)),
        im(build(Kind::Part, DType::Float64, {z}, 1)) {}
  Expr re;
  Expr im;
};

Expr complex_of(Expr re, Expr im) { return build(Kind::Complex, DType::Complex128, {re, im}); }

Expr complex_product(Expr left, Expr right) {
  const Parts a(left);
  const Parts b(right);
  return complex_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/// Smith's method, with CPython's roundings, which are not NumPy's.
Expr complex_quotient(Expr left, Expr right) {
  const Parts a(left);
  const Parts b(right);
  const auto over = [](Expr x, Expr y) { return apply(Op::Divide, {x, y}); };
  const Expr wide = at_most(apply(Op::Abs, {b.im}), apply(Op::Abs, {b.re}));
  const Expr large = select(wide, b.re, b.im);
  const Expr small = select(wide, b.im, b.re);
  const Expr ratio = over(small, large);
  const Expr scale = large + small * ratio;
  return complex_of(over(select(wide, a.re + a.im * ratio, a.re * ratio + a.im), scale),
                    over(select(wide, a.im - a.re * ratio, a.im * ratio - a.re), scale));
}

Expr complex_power(Case& each, Expr z) {
  const double exponent = known_real(each.own(1)).value_or(NAN);
  if (exponent != std::floor(exponent) || exponent < 0 || exponent > kMostComplexPower)
    refuse(Op::Pow, "complex");
  Expr power = like(z, 1);
  for (auto bits = static_cast<int>(exponent); bits != 0; bits /= 2) {
    if (bits % 2 == 1) power = complex_product(power, z);
    z = complex_product(z, z);
  }
  return power;
}

Expr complex_operator(Op op, Case& each) {
  const Expr a = each.as(0, DType::Complex128);
  const Expr b = each.as(arity(op) - 1, DType::Complex128);
  const auto finite = [&](Expr result) {
    each.require(is_finite(result));
    return result;
  };
  switch (op) {
    case Op::Negative:
    case Op::Positive:
    case Op::Conj: return apply(op, {a});
    case Op::Abs: return finite(call_libm("hypot", {Parts(a).re, Parts(a).im}));
    case Op::Equal:
    case Op::NotEqual: require_exact_floats(each); [[fallthrough]];
    case Op::Add:
    case Op::Subtract: return apply(op, {a, b});
    case Op::Multiply: return complex_product(a, b);
    case Op::Divide: return finite(complex_quotient(a, b));
    case Op::Pow: return finite(complex_power(each, a));
    default: refuse(op, "complex");
  }
}

Expr real_argument(Case& each, int i) {
  if (is_complex(each.dtype(i))) throw Unsupported("it takes a complex number for a real one");
  return each.as(i, DType::Float64);
}

Expr checked_libm(Case& each, std::string_view name, const Exprs& arguments) {
  const Expr x = arguments[0];
  const Expr result = call_libm(name, arguments);
  constexpr std::string_view kTotal[] = {"atan", "tanh", "asinh", "erf", "erfc", "cbrt", "atan2"};
  if (std::ranges::count(kTotal, name) == 0)
    each.require(either(is_finite(result), apply(Op::Isnan, {x})));
  return result;
}

/// `math.floor` and the like, which give integers.
Expr round_to_integer(Case& each, Op op) {
  if (is_integer(each.dtype(0)) && each.types()[0].weak) return each.own(0);
  const Expr x = real_argument(each, 0);
  const bool is_whole = !is_inexact(each.dtype(0));
  if (each.dtype(0) == DType::Bool ||
      (op == Op::Trunc && !each.types()[0].weak && each.dtype(0) != DType::Float64))
    throw Unsupported("that type of number cannot be rounded");
  each.require(less(apply(Op::Abs, {x}), like(x, is_whole ? 0x1p53 : 0x1p63)));
  return build(Kind::Truncate, DType::Int64, {apply(op, {x})});
}

Expr math_function(std::string_view name, Case& each) {
  const std::map<std::string_view, Op> roundings = {
      {"floor", Op::Floor}, {"ceil", Op::Ceil}, {"trunc", Op::Trunc}, {"round", Op::Rint}};
  const std::map<std::string_view, Op> exact = {
      {"fabs", Op::Abs},          {"isnan", Op::Isnan},       {"isinf", Op::Isinf},
      {"isfinite", Op::Isfinite}, {"copysign", Op::Copysign}, {"radians", Op::Deg2rad},
      {"degrees", Op::Rad2deg}};
  const int count = static_cast<int>(each.types().size());
  if (roundings.contains(name) && count == 1) return round_to_integer(each, roundings.at(name));
  if (name == "gcd" && count == 2 && is_signed(each.dtype(0)) && is_signed(each.dtype(1))) {
    const Expr divisor = apply(Op::Gcd, {each.as(0, DType::Int64), each.as(1, DType::Int64)});
    each.require(at_most(each.pool().integer(0), divisor));
    return divisor;
  }

  Exprs x;
  for (int i = 0; i < count; ++i) x.push_back(real_argument(each, i));
  if (exact.contains(name) && arity(exact.at(name)) == count) return apply(exact.at(name), x);
  if (name == "complex" && count == 2) return complex_of(x[0], x[1]);
  if (name == "pow" && count == 2) return float_power(each, x[0], x[1]);
  if (name == "hypot" && count == 2) {
    // Python has its own, which like the library's, and unlike C's, is correctly rounded.
    const Expr length = apply(Op::Hypot, x);
    each.require(is_finite(length));
    return length;
  }
  if (name == "sqrt" && count == 1) {
    each.require(negation(less(x[0], like(x[0], 0))));
    return apply(Op::Sqrt, x);
  }
  if (name == "log" && count == 2) {
    const Expr divisor = checked_libm(each, name, {x[1]});
    each.require(nonzero(divisor));
    return apply(Op::Divide, {checked_libm(each, name, {x[0]}), divisor});
  }
  return checked_libm(each, name, x);
}

}  // namespace

Number python_operator(Op op, Case& each) {
  const DType dtype = promote(each.dtype(0), each.dtype(arity(op) - 1));
  return {is_complex(dtype) ? complex_operator(op, each)
          : is_float(dtype) ? float_operator(op, each)
                            : integer_operator(op, each),
          true};
}

Number call_math(Trace& trace, std::string_view name, std::span<const Number> numbers) {
  if (numbers.empty()) fail<Unsupported>("{} needs an argument", name);
  return by_cases(trace, numbers,
                  [&](Case& each) { return Number(math_function(name, each), true); });
}

}  // namespace striate::loops
