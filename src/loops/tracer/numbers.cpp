// Numbers that may have several types, and operations case by case.

#include "loops/tracer/numbers.h"

#include <algorithm>
#include <bit>

#include "core/error.h"

namespace striate::loops {
namespace {

constexpr std::size_t kMostCases = 64;
/// The most operations that are done needlessly to save a branch.
constexpr int kMostSpeculated = 8;

Types bit_of(OperandType type) { return Types{1} << code_of(type); }

/// `value(type)` for whichever of the types the number has. Null if there are none.
Expr by_tag(const Number& x, const std::vector<OperandType>& types,
            const std::function<Expr(OperandType)>& value) {
  Expr result;
  for (const OperandType type : types)
    result = result ? select(x.has(type), value(type), result) : value(type);
  return result;
}

std::vector<std::vector<OperandType>> all_cases(std::span<const Number> numbers) {
  std::vector<std::vector<OperandType>> cases(1);
  for (const Number& number : numbers) {
    std::vector<std::vector<OperandType>> longer;
    for (const OperandType type : each_type(number.types)) {
      for (const std::vector<OperandType>& start : cases)
        longer.emplace_back(start).push_back(type);
    }
    if (longer.size() > kMostCases) throw Unsupported("its numbers can have too many types");
    cases = std::move(longer);
  }
  return cases;
}

}  // namespace

std::vector<OperandType> each_type(Types types) {
  std::vector<OperandType> found;
  for (; types != 0; types &= types - 1) found.push_back(type_of_code(std::countr_zero(types)));
  return found;
}

Number::Number(Expr value, bool weak)
    : types(bit_of({value->dtype, weak})),
      tag(value->pool->integer(code_of({value->dtype, weak}))),
      registers{{value->dtype, value}},
      is_striates(value->pool->truth(false)) {
  if (value->dtype == DType::Float16) throw Unsupported("float16 is not compiled");
}

Number element_number(Trace& trace, Expr x) {
  Number number(x, false);
  number.is_striates = trace.pool().truth(trace.makes_striate_arrays());
  return number;
}

bool Number::holds(OperandType type, DType in) const {
  if (type.dtype == in) return true;
  const OperandType pair[] = {type, {in, (types & bit_of({in, false})) == 0}};
  return registers.contains(in) && common_type(pair) == in && (type.weak || !pair[1].weak);
}

Expr Number::has(OperandType type) const { return equal(tag, tag->pool->integer(code_of(type))); }

Expr Number::as(OperandType type, DType dtype) const {
  return holds(type, dtype) ? registers.at(dtype) : cast(registers.at(type.dtype), dtype);
}

Expr Number::as(DType dtype) const {
  return by_tag(*this, each_type(types), [&](OperandType type) { return as(type, dtype); });
}

OperandType Number::type() const {
  if (!std::has_single_bit(types)) throw Unsupported("a number's type depends on the path to it");
  return type_of_code(std::countr_zero(types));
}

Expr register_for(const Number& x, const Number& wider, DType dtype) {
  std::vector<OperandType> held = each_type(x.types);
  std::erase_if(held, [&](OperandType type) { return !wider.holds(type, dtype); });
  return by_tag(x, held, [&](OperandType type) { return x.as(type, dtype); });
}

Number choose(Expr condition, const Number& a, const Number& b) {
  if (known(condition)) return is(condition, 1) ? a : b;
  Number result = a;
  result.types |= b.types;
  result.tag = select(condition, a.tag, b.tag);
  result.is_striates = select(condition, a.is_striates, b.is_striates);
  result.registers.insert(b.registers.begin(), b.registers.end());
  for (auto& [dtype, value] : result.registers) {
    const Expr yes = register_for(a, result, dtype);
    const Expr no = register_for(b, result, dtype);
    value = yes && no ? select(condition, yes, no) : yes ? yes : no;
  }
  return result;
}

bool is_cheap(const Number& x, int since) {
  int cost = 0;
  for (const auto& entry : x.registers) {
    for_each_node({&entry.second, 1}, [&](Expr node) {
      if (node->id < since || node->operands.empty()) return;
      const bool is_slow =
          node->kind == Kind::Libm || (node->kind == Kind::Apply && cost_of(node->op) > 1);
      cost += is_slow ? kMostSpeculated + 1 : 1;
    });
  }
  return cost <= kMostSpeculated;
}

Number by_cases(Trace& trace, std::span<const Number> numbers,
                const std::function<Number(Case&)>& compute) {
  const std::vector<std::vector<OperandType>> cases = all_cases(numbers);
  std::optional<Number> result;
  std::string refusal;
  // For each requirement, the conditions of the cases that have it.
  std::map<Expr, Exprs> needed;
  for (const std::vector<OperandType>& types : cases) {
    Expr applies = trace.pool().truth(true);
    for (std::size_t i = 0; i < types.size(); ++i)
      applies = both(applies, numbers[i].has(types[i]));
    Case each(numbers, types);
    try {
      Number value = compute(each);
      for (const Number& operand : value.type().weak ? numbers.first(0) : numbers)
        value.is_striates = either(value.is_striates, operand.is_striates);
      result = result ? choose(applies, value, *result) : value;
    } catch (const Unsupported& error) {
      refusal = error.what();
      each.require(trace.pool().truth(false));
    }
    for (const Expr requirement : Symbols(each.requirements().begin(), each.requirements().end()))
      needed[requirement].push_back(applies);
  }
  if (!result) throw Unsupported(refusal);
  for (const auto& [requirement, conditions] : needed) {
    if (conditions.size() == cases.size()) {
      trace.require(requirement);
      continue;
    }
    for (const Expr applies : conditions) trace.require(either(negation(applies), requirement));
  }
  return *result;
}

Expr fits(Expr x, DType dtype) {
  Pool& pool = *x->pool;
  const Interval range = Interval::of(dtype);
  if (x->dtype == dtype) return pool.truth(true);
  if (x->dtype == DType::UInt64) return at_most(x, pool.integer(range.high, DType::UInt64));
  if (range.contains(x->range)) return pool.truth(true);
  const Expr wide = cast(x, DType::Int64);
  const Expr above = at_most(pool.integer(range.low), wide);
  return range.high == INT64_MAX ? above : both(above, at_most(wide, pool.integer(range.high)));
}

Expr is_finite(Expr x) { return apply(Op::Isfinite, {x}); }

Expr truth(const Number& x) {
  return by_tag(x, each_type(x.types),
                [&](OperandType type) { return cast(x.registers.at(type.dtype), DType::Bool); });
}

}  // namespace striate::loops
