// What is known of integers: intervals, bounds in terms of the launch, and what conditions add.

#include "core/promotion.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

using ir::Code;
__extension__ using Wide = __int128;

/// The limits of an interval, or no limits at all if the result could wrap.
Limits between(Wide low, Wide high) {
  if (low < kLeast || high > kMost) return {};
  return {static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)};
}

bool is_anything(const Limits& limits) { return limits.low == kLeast && limits.high == kMost; }

std::optional<Bound> shifted(const std::optional<Bound>& bound, Wide by) {
  if (!bound || by + bound->offset < -kNarrow || by + bound->offset > kNarrow) return std::nullopt;
  return Bound{bound->word, static_cast<std::int64_t>(by + bound->offset)};
}

Limits sum(const Limits& a, const Limits& b) {
  Limits result = between(Wide{a.low} + b.low, Wide{a.high} + b.high);
  if (is_anything(result)) return result;
  const bool first = a.upper && (a.upper->word >= 0 || !b.upper);
  const Limits& bounded = first ? a : b;
  const Limits& other = first ? b : a;
  result.upper = shifted(bounded.upper, other.high);
  result.exact = result.upper && bounded.exact && other.low == other.high;
  return result;
}

Limits product(const Limits& a, const Limits& b) {
  const auto [low, high] = std::minmax(
      {Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
  return between(low, high);
}

/// Adds the relations that `a <= b + slack` implies for each side.
void order(std::vector<Relation>& relations, ir::Id a_id, const Limits& a, ir::Id b_id,
           const Limits& b, int slack) {
  relations.push_back(
      {a_id, {kLeast, b.high > kLeast ? b.high + slack : kLeast, shifted(b.upper, slack)}});
  relations.push_back({b_id, {a.low < kMost ? a.low - slack : kMost, kMost}});
}

bool is_constant(Value value, std::uint64_t bits) {
  const ir::Instruction& instruction = (*value.builder)[value];
  return instruction.code == Code::Constant && instruction.attribute == bits;
}

/// The factor of each value in a sum. The constant's key is `kNone`.
using Terms = std::map<ir::Id, std::uint64_t>;

/// Deeper sums are not looked into, since their parts may be shared many times.
constexpr int kDeepestSum = 10;

std::optional<std::int64_t> constant_in(const Terms& terms) {
  for (const auto& [id, factor] : terms) {
    if (id != ir::kNone && factor != 0) return std::nullopt;
  }
  return terms.contains(ir::kNone) ? static_cast<std::int64_t>(terms.at(ir::kNone)) : 0;
}

void add_terms(Terms& terms, Value x, std::uint64_t factor, int depth = kDeepestSum) {
  const ir::Instruction& instruction = (*x.builder)[x];
  const auto operand = [&](int i) {
    return Value{x.builder, static_cast<ir::Id>(instruction.operands[i])};
  };
  const auto is_wide = [](DType type) { return type == DType::Int32 || type == DType::Int64; };
  if (instruction.code == Code::Constant && is_wide(x.type())) {
    const std::uint64_t bits = instruction.attribute;
    terms[ir::kNone] +=
        factor * (x.type() == DType::Int32 ? static_cast<std::int32_t>(bits) : bits);
    return;
  }
  const Code code = depth > 0 && is_wide(x.type()) ? instruction.code : Code::Constant;
  if (code == Code::Convert && is_wide(operand(0).type()))
    return add_terms(terms, operand(0), factor, depth - 1);
  if (code == Code::Add || code == Code::Sub) {
    add_terms(terms, operand(0), factor, depth - 1);
    return add_terms(terms, operand(1), code == Code::Add ? factor : 0 - factor, depth - 1);
  }
  for (int side = 0; code == Code::Mul && side < 2; ++side) {
    Terms own;
    add_terms(own, operand(side), 1, depth - 1);
    if (const std::optional<std::int64_t> scale = constant_in(own))
      return add_terms(terms, operand(1 - side), factor * *scale, depth - 1);
  }
  terms[x.id] += factor;
}

}  // namespace

Value narrowed(Value wide) {
  ir::Builder& builder = *wide.builder;
  const ir::Instruction& instruction = builder[wide];
  if (instruction.code == Code::Constant)
    return builder.constant_bits(DType::Int32, instruction.attribute);
  if (instruction.code == Code::Convert) {
    const Value source{&builder, static_cast<ir::Id>(instruction.operands[0])};
    if (is_integer(source.type()) && itemsize(source.type()) <= 4)
      return convert(source, DType::Int32);
  }
  return builder.pure(Code::Convert, DType::Int32, {wide}, ir::kNoWrap);
}

Value exactly(Code code, Value a, Value b) {
  const std::uint64_t neutral = code == Code::Mul ? 1 : 0;
  if (is_constant(b, neutral) || (code == Code::Mul && is_constant(a, 0))) return a;
  if ((code != Code::Sub && is_constant(a, neutral)) || (code == Code::Mul && is_constant(b, 0)))
    return b;
  return a.builder->pure(code, a.type(), {a, b}, ir::kNoWrap);
}

Limits State::limits(Number x) const {
  const NumberInfo& info = (*this)[x];
  const DType dtype = info.value.dtype;
  if (info.literal) return info.limits;
  if (info.wide) return limits(*info.wide);
  if (dtype != DType::Int64) {
    if (is_inexact(dtype) || dtype == DType::UInt64) return {};
    const std::int64_t values = dtype == DType::Bool ? 2 : std::int64_t{1} << 8 * itemsize(dtype);
    return is_signed(dtype) ? Limits{-values / 2, values / 2 - 1} : Limits{0, values - 1};
  }
  Limits result = info.limits;
  for (const Scope& scope : scopes) {
    for (const Relation& relation : scope.relations) {
      if (relation.subject != info.value.re.id) continue;
      result.low = std::max(result.low, relation.limits.low);
      result.high = std::min(result.high, relation.limits.high);
      if (relation.limits.upper && !result.exact) result.upper = relation.limits.upper;
    }
  }
  // Conditions that contradict each other guard code that never runs.
  return result.low <= result.high ? result : info.limits;
}

Limits State::limits_after(Op op, std::span<const Number> operands) const {
  const Limits a = limits(operands[0]);
  const Limits b = limits(operands.back());
  switch (op) {
    case Op::Positive: return a;
    case Op::Add: return sum(a, b);
    case Op::Subtract: return b.low > kLeast ? sum(a, {-b.high, -b.low}) : Limits();
    case Op::Multiply: return product(a, b);
    case Op::Negative: return between(-Wide{a.high}, -Wide{a.low});
    case Op::Abs: return between(0, std::max(-Wide{a.low}, Wide{a.high}));
    case Op::Minimum:
      return {std::min(a.low, b.low), std::min(a.high, b.high), b.upper ? b.upper : a.upper};
    case Op::Maximum: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    // Dividing by zero gives zero.
    case Op::FloorDivide:
      if (a.low < 0 || b.low < 0) return {};
      return {b.low > 0 ? a.low / b.high : 0, a.high / std::max<std::int64_t>(b.low, 1), a.upper};
    case Op::Remainder:
      if (b.low < 0) return {};
      return {0, std::max<std::int64_t>(b.high - 1, 0),
              b.low > 0 ? shifted(b.upper, -1) : std::nullopt};
    case Op::BitwiseAnd:
      if (a.low < 0 && b.low < 0) return {};
      return {0, std::min(a.low < 0 ? kMost : a.high, b.low < 0 ? kMost : b.high)};
    case Op::BitwiseRightShift:
      return a.low >= 0 && b.low >= 0
                 ? Limits{0, a.high >> std::min<std::int64_t>(b.low, 63), a.upper}
                 : Limits();
    case Op::BitwiseLeftShift:
      return b.low >= 0 && b.high < 62
                 ? product(a, {std::int64_t{1} << b.low, std::int64_t{1} << b.high})
                 : Limits();
    default: return {};
  }
}

std::optional<ir::Number> State::apply_within_limits(Op op, std::span<const Number> operands,
                                                     const Limits& result) {
  if (operands.size() != 2) return std::nullopt;
  const Limits first = limits(operands[0]);
  const Limits second = limits(operands[1]);
  const bool compares = rule(op) == Rule::Compare;
  const bool small =
      first.fits_32_bits() && second.fits_32_bits() && (compares || result.fits_32_bits());
  const bool plain_division =
      (op == Op::FloorDivide || op == Op::Remainder) && first.low >= 0 && second.low > 0;
  if (!small && !plain_division) return std::nullopt;

  const auto operand = [&](int i) {
    const Value wide = converted(operands[i], DType::Int64).re;
    return ir::Number{small ? DType::Int32 : DType::Int64, small ? narrowed(wide) : wide};
  };
  const ir::Number x[] = {operand(0), operand(1)};
  Value value;
  if (plain_division) {
    const DType type = unsigned_type(itemsize(x[0].dtype));
    const Value a = convert(x[0].re, type);
    // The limits hold only here, but masked lanes and hoisted code divide too.
    const Value given = convert(x[1].re, type);
    const Value b = (*this)[operands[1]].literal ? given : max(given, 1);
    value = convert(op == Op::FloorDivide ? a / b : a % b, x[0].dtype);
  } else if (op == Op::Add || op == Op::Subtract || op == Op::Multiply) {
    value = exactly(op == Op::Add        ? Code::Add
                    : op == Op::Subtract ? Code::Sub
                                         : Code::Mul,
                    x[0].re, x[1].re);
  } else {
    value = ir::apply(op, x).re;
  }
  return compares ? ir::Number{DType::Bool, value}
                  : ir::Number{DType::Int64, convert(value, DType::Int64)};
}

void State::relate(NumberInfo& condition, Op op, std::span<const Number> operands) const {
  if (condition.value.dtype != DType::Bool) return;
  const NumberInfo& x = (*this)[operands[0]];
  const NumberInfo& y = (*this)[operands.back()];
  const auto join = [](std::vector<Relation> a, const std::vector<Relation>& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
  };
  switch (op) {
    case Op::LogicalAnd:
    case Op::BitwiseAnd: condition.if_true = join(x.if_true, y.if_true); return;
    case Op::LogicalOr:
    case Op::BitwiseOr: condition.if_false = join(x.if_false, y.if_false); return;
    case Op::LogicalNot:
    case Op::BitwiseInvert:
      condition.if_true = x.if_false;
      condition.if_false = x.if_true;
      return;
    case Op::Less:
    case Op::LessEqual:
    case Op::Greater:
    case Op::GreaterEqual: break;
    default: return;
  }
  const bool swapped = op == Op::Greater || op == Op::GreaterEqual;
  const bool strict = op == Op::Less || op == Op::Greater;
  const Number low = operands[swapped ? 1 : 0];
  const Number high = operands[swapped ? 0 : 1];
  const ir::Id low_id = (*this)[low].value.re.id;
  const ir::Id high_id = (*this)[high].value.re.id;
  order(condition.if_true, low_id, limits(low), high_id, limits(high), strict ? -1 : 0);
  order(condition.if_false, high_id, limits(high), low_id, limits(low), strict ? 0 : -1);
}

bool State::is_below(const Limits& x, const Limits& extent) {
  if (x.high < extent.low) return true;
  if (!extent.exact) return false;
  for (const std::optional<Bound>& bound : {x.upper, std::optional(Bound{-1, x.high})}) {
    const std::optional<Bound> next = shifted(bound, 1);
    if (!next) continue;
    const Condition condition{*next, *extent.upper};
    if (!condition.holds(setting.words)) continue;
    if (next->word != extent.upper->word) rely_on(condition);
    return true;
  }
  return false;
}

void State::rely_on(const Condition& condition) {
  if (std::ranges::count(conditions, condition) == 0) conditions.push_back(condition);
}

std::optional<std::int64_t> constant_difference(Value a, Value b) {
  Terms terms;
  add_terms(terms, a, 1);
  add_terms(terms, b, -1);
  return constant_in(terms);
}

std::optional<std::int64_t> constant_of(Value x) {
  Terms terms;
  add_terms(terms, x, 1);
  return constant_in(terms);
}

}  // namespace striate::trace
