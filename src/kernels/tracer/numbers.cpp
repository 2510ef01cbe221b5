// Numbers: literals, promotion, casts and the operations of ops.def.

#include <cmath>

#include "core/constant.h"
#include "core/error.h"
#include "core/promotion.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

using ir::Code;

bool is_int64_literal(const NumberInfo& x) {
  return x.literal && !is_inexact(x.value.dtype) && x.literal->fits(DType::Int64);
}

/// Arithmetic on literals, where it gives what the device would.
std::optional<Scalar> fold(Op op, const Scalar& x, const Scalar& y, DType type) {
  if (type == DType::Float64) {
    switch (op) {
      case Op::Add: return x.real() + y.real();
      case Op::Subtract: return x.real() - y.real();
      case Op::Multiply: return x.real() * y.real();
      case Op::Divide: return x.real() / y.real();
      case Op::Negative: return -x.real();
      case Op::Sqrt: return std::sqrt(x.real());
      default: return std::nullopt;
    }
  }
  // A logical operation has the type Bool, whatever its operands are.
  const auto whole = [](const Scalar& z) { return !is_inexact(z.dtype()) && z.fits(DType::Int64); };
  if (is_inexact(type) || !whole(x) || !whole(y)) return std::nullopt;
  const auto a = static_cast<std::int64_t>(x.bits());
  const auto b = static_cast<std::int64_t>(y.bits());
  const auto typed = [&](std::uint64_t bits) {
    return type == DType::Bool ? Scalar((bits & 1) != 0) : Scalar(static_cast<std::int64_t>(bits));
  };
  const std::int64_t remainder = b > 0 ? (a % b < 0 ? a % b + b : a % b) : 0;
  switch (op) {
    case Op::Add: return typed(x.bits() + y.bits());
    case Op::Subtract: return typed(x.bits() - y.bits());
    case Op::Multiply: return typed(x.bits() * y.bits());
    case Op::Square: return typed(x.bits() * x.bits());
    case Op::Negative: return typed(0 - x.bits());
    case Op::FloorDivide:
      return b > 0 ? std::optional(typed(a / b - (a % b < 0 ? 1 : 0))) : std::nullopt;
    case Op::Remainder: return b > 0 ? std::optional(typed(remainder)) : std::nullopt;
    case Op::Minimum: return typed(std::min(a, b));
    case Op::Maximum: return typed(std::max(a, b));
    case Op::BitwiseAnd: return typed(a & b);
    case Op::BitwiseOr: return typed(a | b);
    case Op::BitwiseXor: return typed(a ^ b);
    case Op::BitwiseInvert: return typed(~a);
    case Op::BitwiseLeftShift: return typed(y.bits() < 64 ? x.bits() << b : 0);
    case Op::BitwiseRightShift: return typed(a >> std::min<std::uint64_t>(y.bits(), 63));
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Greater: return a > b;
    case Op::GreaterEqual: return a >= b;
    case Op::LogicalAnd: return a != 0 && b != 0;
    case Op::LogicalOr: return a != 0 || b != 0;
    case Op::LogicalNot: return a == 0;
    default: return std::nullopt;
  }
}

/// A sum or difference that has a product among its operands, as one operation.
std::optional<ir::Number> contract(Op op, std::span<const ir::Number> x) {
  if ((op != Op::Add && op != Op::Subtract) ||
      (x[0].dtype != DType::Float32 && x[0].dtype != DType::Float64)) {
    return std::nullopt;
  }
  ir::Builder& builder = *x[0].re.builder;
  for (const int side : {1, 0}) {
    if (builder[x[side].re].code != Code::Mul) continue;
    const Dims factors = builder[x[side].re].operands;
    const Value a{&builder, static_cast<ir::Id>(factors[0])};
    const Value b{&builder, static_cast<ir::Id>(factors[1])};
    const Value other = x[1 - side].re;
    if (op == Op::Add) return ir::Number{x[0].dtype, fma(a, b, other)};
    return ir::Number{x[0].dtype, side == 1 ? fma(-a, b, other) : fma(a, b, -other)};
  }
  return std::nullopt;
}

striate::Signature signature_of(const State& state, Op op, std::span<const Number> operands) {
  const Rule kind = rule(op);
  const bool all_weak =
      std::all_of(operands.begin(), operands.end(), [&](Number x) { return state[x].weak; });
  std::vector<OperandType> types;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const NumberInfo& x = state[operands[i]];
    OperandType& type = types.emplace_back(OperandType{x.value.dtype, x.weak});
    // Python's booleans are integers in arithmetic.
    const bool counts = kind != Rule::Bits && kind != Rule::Logical && kind != Rule::Choice;
    if (all_weak && counts && type.dtype == DType::Bool) type.dtype = DType::Int64;
    // A weak integer that may not fit the other side is compared by its value.
    if (kind != Rule::Compare || !x.weak || type.dtype != DType::Int64) continue;
    const DType other = state[operands[1 - i]].value.dtype;
    if (!is_integer(other) || (x.literal && x.literal->fits(other))) continue;
    type = {x.literal && !x.literal->fits(DType::Int64) ? DType::UInt64 : DType::Int64, false};
  }
  try {
    return resolve(op, types, std::nullopt);
  } catch (const TypeError& error) {
    state.fail(error.what());
  }
}

/// The powers that NumPy gives by other functions, and the rules for negative integer exponents.
std::optional<Number> special_power(State& state, Number base, Number exponent, DType dtype) {
  Tracer& tracer = state.tracer;
  const bool weak = state[base].weak && state[exponent].weak;
  const std::optional<Scalar> literal = state[exponent].literal;
  if (is_signed(dtype) && state.limits(exponent).low < 0) {
    if (literal && weak)
      return state.apply(Op::Pow, tracer.cast(base, DType::Float64, true), exponent);
    const std::string message = "integers to negative integer powers are not allowed";
    if (literal) state.fail(message);
    if (!state.setting.is_function) {
      state.report(state.converted(exponent, DType::Int64).re < 0,
                   {Sender::Kind::Value, state.place(), message});
    }
  }
  if (!literal || is_complex(literal->dtype())) return std::nullopt;
  const double power = literal->real();
  const Number x = tracer.cast(base, dtype, weak);
  const auto unary = [&](Op op) { return tracer.apply(op, std::span(&x, 1)); };
  if (power == 1) return x;
  if (power == 2) return state.apply(Op::Multiply, x, x);
  if (is_integer(dtype) && power > 2 && power < 64) {
    const Number half = state.apply(Op::Pow, x, tracer.constant(static_cast<int>(power) / 2));
    const Number square = state.apply(Op::Multiply, half, half);
    return static_cast<int>(power) % 2 != 0 ? state.apply(Op::Multiply, square, x) : square;
  }
  if (is_inexact(dtype) && power == 0.5) return unary(Op::Sqrt);
  if (is_inexact(dtype) && power == -1) return unary(Op::Reciprocal);
  return std::nullopt;
}

/// Popcount or Clz, in the width of the number's own dtype.
Number count_bits(State& state, Code code, Number x) {
  const NumberInfo info = state[x];
  const DType dtype = info.value.dtype;
  if (!is_integer(dtype))
    state.fail(fmt::format("only the bits of integers can be counted, not of {}", name(dtype)));
  const int size = std::max(itemsize(dtype), 4);
  const Value bits = convert(convert(state.converted(x, dtype).re, unsigned_type(itemsize(dtype))),
                             unsigned_type(size));
  const Value count = convert(state.builder.pure(code, bits.type(), {bits}), DType::Int32);
  return state.integer(code == Code::Clz ? count - 8 * (size - itemsize(dtype)) : count,
                       {0, 8 * itemsize(dtype)});
}

}  // namespace

Number State::add(NumberInfo info) {
  info.block = scopes.empty() || info.literal ? 0 : scopes.back().block;
  numbers.push_back(std::move(info));
  return {static_cast<int>(numbers.size()) - 1};
}

Number State::integer(Value value, Limits limits) {
  if (limits.low == limits.high) return tracer.constant(limits.low);
  return add(
      {.value = {DType::Int64, convert(value, DType::Int64)}, .weak = true, .limits = limits});
}

const NumberInfo& State::operator[](Number x) const {
  if (x.id < 0 || x.id >= std::ssize(numbers) || !open_blocks[numbers[x.id].block]) {
    fail(
        "this value was made inside a branch or a loop that has ended; assign it to a variable "
        "there");
  }
  return numbers[x.id];
}

ir::Number State::converted(Number x, DType dtype) {
  const NumberInfo& info = (*this)[x];
  if (info.wide && dtype == DType::Int64) return (*this)[*info.wide].value;
  if (!info.literal) {
    // Conversions from 32 bits are the quick ones.
    const bool small =
        info.value.dtype == DType::Int64 && dtype != DType::Int64 && limits(x).fits_32_bits();
    return cast(small ? ir::Number{DType::Int32, narrowed(info.value.re)} : info.value, dtype);
  }
  try {
    const Constant bits = to_constant(*info.literal, dtype);
    const DType type = ir::register_type(dtype);
    return {dtype, builder.constant_bits(type, bits.re),
            is_complex(dtype) ? builder.constant_bits(type, bits.im) : Value{}};
  } catch (const Error& error) {
    if (!info.weak) return cast(info.value, dtype);
    fail(error.what());
  }
}

Number Tracer::constant(const Scalar& value) {
  const DType dtype = value.dtype();
  // A weak integer past int64 can still become a uint64 or a float.
  const bool beyond = is_integer(dtype) && !value.fits(dtype);
  const Constant bits = beyond ? Constant{value.bits()} : to_constant(value, dtype);
  const DType type = ir::register_type(dtype);
  NumberInfo info{{dtype, state_->builder.constant_bits(type, bits.re)}, value.weak(), value};
  if (is_complex(dtype)) info.value.im = state_->builder.constant_bits(type, bits.im);
  if (is_int64_literal(info)) {
    const auto number = static_cast<std::int64_t>(value.bits());
    info.limits = {number, number, Bound{-1, number}, true};
    info.words.emplace();
  }
  return state_->add(std::move(info));
}

DType Tracer::dtype(Number x) const { return (*state_)[x].value.dtype; }
bool Tracer::weak(Number x) const { return (*state_)[x].weak; }
std::optional<Scalar> Tracer::known(Number x) const { return (*state_)[x].literal; }

std::int64_t Tracer::require_constant(Number x) {
  const NumberInfo& info = (*state_)[x];
  if (info.wide) return require_constant(*info.wide);
  if (is_int64_literal(info)) return static_cast<std::int64_t>(info.literal->bits());
  bool learned = false;
  for (const int word : info.words.value_or(std::vector<int>()))
    learned |= state_->facts.frozen.insert(word).second;
  state_->facts.changed |= learned;
  if (!state_->facts.changed)
    fail("this must be an integer that follows from constants, integer arguments and shapes alone");
  return 1;
}

Number Tracer::apply(Op op, std::span<const Number> operands) {
  State& state = *state_;
  if (std::ssize(operands) != arity(op)) {
    fail(fmt::format("{} takes {} arguments, but got {}", striate::name(op), arity(op),
                     operands.size()));
  }
  const striate::Signature signature = signature_of(state, op, operands);
  const auto all = [&](auto test) {
    return std::all_of(operands.begin(), operands.end(), [&](Number x) { return test(state[x]); });
  };
  const auto promoted = operands.subspan(op == Op::Where ? 1 : 0);
  const bool weak =
      std::all_of(promoted.begin(), promoted.end(), [&](Number x) { return state[x].weak; });
  if (all([](const NumberInfo& x) {
        return x.literal && (x.weak || x.value.dtype == DType::Int64);
      })) {
    if (const auto folded = fold(op, *state[operands[0]].literal, *state[operands.back()].literal,
                                 signature.operands[0])) {
      return constant(weak ? *folded : folded->with_dtype(signature.result));
    }
  }
  if (op == Op::Pow) {
    if (const auto power = special_power(state, operands[0], operands[1], signature.result))
      return *power;
  }

  const bool of_int64 = signature.operands[0] == DType::Int64 &&
                        signature.operands[operands.size() - 1] == DType::Int64;
  NumberInfo result{.value = {}, .weak = weak};
  std::optional<ir::Number> value;
  if (of_int64) {
    result.limits = state.limits_after(op, operands);
    value = state.apply_within_limits(op, operands, result.limits);
  }
  if (!value) {
    std::vector<ir::Number> inputs;
    for (std::size_t i = 0; i < operands.size(); ++i)
      inputs.push_back(state.converted(operands[i], signature.operands[i]));
    if (state.setting.options.fastmath) value = contract(op, inputs);
    if (!value) value = ir::apply(op, inputs);
  }
  result.value = *value;
  if (of_int64 || signature.operands[0] == DType::Bool) state.relate(result, op, operands);
  if (all([](const NumberInfo& x) { return x.words.has_value(); })) {
    std::vector<int>& words = result.words.emplace();
    for (const Number x : operands)
      words.insert(words.end(), state[x].words->begin(), state[x].words->end());
    std::sort(words.begin(), words.end());
    words.erase(std::unique(words.begin(), words.end()), words.end());
  }
  return state.add(std::move(result));
}

Number Tracer::cast(Number x, DType dtype, bool weak) {
  State& state = *state_;
  NumberInfo info = state[x];
  if (info.value.dtype == dtype && info.weak == weak) return x;
  if (info.wide && dtype == DType::Int64) return cast(*info.wide, dtype, weak);
  if (is_int64_literal(info) && is_integer(dtype) && info.literal->fits(dtype)) {
    const Scalar value = static_cast<std::int64_t>(info.literal->bits());
    return constant(weak && dtype == DType::Int64 ? value : value.with_dtype(dtype));
  }
  if (info.value.dtype != dtype || (info.literal && is_integer(dtype))) {
    const Limits limits = dtype == DType::Int64 ? state.limits(x) : Limits();
    const bool is_exact = info.value.dtype == DType::Int64 && dtype == DType::Int32 &&
                          !info.literal && state.limits(x).fits_32_bits();
    info = {.value = state.converted(x, dtype), .limits = limits};
    if (is_exact) info.wide = x;
  }
  if (info.literal)
    info.literal = weak ? std::nullopt : std::optional(info.literal->with_dtype(dtype));
  info.weak = weak;
  return state.add(std::move(info));
}

Number Tracer::bitcast(Number x, DType to) {
  const DType from = dtype(x);
  if (itemsize(from) != itemsize(to) || is_complex(from) || is_complex(to)) {
    fail(fmt::format("cannot take the bits of {} as {}", striate::name(from), striate::name(to)));
  }
  const Value bits = ir::to_memory(state_->converted(x, from).re, from);
  return state_->add(ir::Number{to, ir::from_memory(ir::bitcast(bits, ir::memory_type(to)), to)});
}

Number Tracer::part(Number x, bool imaginary) {
  const NumberInfo info = (*state_)[x];
  if (is_complex(info.value.dtype)) {
    return state_->add(
        ir::Number{real_type(info.value.dtype), imaginary ? info.value.im : info.value.re},
        info.weak);
  }
  return imaginary ? cast(constant(0), info.value.dtype, info.weak) : x;
}

Number Tracer::complex(Number real, Number imaginary) {
  const OperandType types[] = {
      {dtype(real), weak(real)}, {dtype(imaginary), weak(imaginary)}, {DType::Complex128, true}};
  if (is_complex(types[0].dtype) || is_complex(types[1].dtype))
    fail("the parts of a complex number must be real");
  const DType type = common_type(types);
  const Value re = state_->converted(real, real_type(type)).re;
  return state_->add(ir::Number{type, re, state_->converted(imaginary, real_type(type)).re},
                     types[0].weak && types[1].weak);
}

Number Tracer::fma(Number a, Number b, Number c) {
  const OperandType types[] = {{dtype(a), weak(a)}, {dtype(b), weak(b)}, {dtype(c), weak(c)}};
  const DType type = common_type(types);
  if (!is_float(type)) return state_->apply(Op::Add, state_->apply(Op::Multiply, a, b), c);
  std::vector<Value> x;
  for (const Number operand : {a, b, c}) x.push_back(state_->converted(operand, type).re);
  const ir::Number result{ir::register_type(type), ir::fma(x[0], x[1], x[2])};
  return state_->add(ir::cast(result, type), weak(a) && weak(b) && weak(c));
}

Number Tracer::popcount(Number x) { return count_bits(*state_, Code::Popcount, x); }
Number Tracer::clz(Number x) { return count_bits(*state_, Code::Clz, x); }

}  // namespace striate::trace
