// The ranges of integer expressions.

#include <algorithm>
#include <bit>

#include "loops/ir/expr.h"

namespace striate::loops {
namespace {

__extension__ using Wide = __int128;

struct WideInterval {
  Wide low;
  Wide high;
};

Interval saturate(const WideInterval& x) {
  const auto clamp = [](Wide end) {
    return static_cast<std::int64_t>(std::clamp<Wide>(end, INT64_MIN, INT64_MAX));
  };
  return {clamp(x.low), clamp(x.high)};
}

WideInterval combine(Op op, const Interval& a, const Interval& b) {
  if (op == Op::Add) return {Wide{a.low} + b.low, Wide{a.high} + b.high};
  if (op == Op::Subtract) return {Wide{a.low} - b.high, Wide{a.high} - b.low};
  const auto [low, high] = std::minmax(
      {Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
  return {low, high};
}

/// A partial sum may lie beyond Int64, so an open end stays open.
Interval add_term(const Interval& total, const Interval& term) {
  const Interval sum = saturate(combine(Op::Add, total, term));
  return {total.low == INT64_MIN || term.low == INT64_MIN ? INT64_MIN : sum.low,
          total.high == INT64_MAX || term.high == INT64_MAX ? INT64_MAX : sum.high};
}

Interval times(const Interval& a, const Interval& b) {
  Interval product = saturate(combine(Op::Multiply, a, b));
  if (a.is_bounded() && b.is_bounded()) return product;
  if (product.low < 0) product.low = INT64_MIN;
  if (product.high > 0) product.high = INT64_MAX;
  return product;
}

Interval decide(bool always, bool never) { return {always ? 1 : 0, never ? 0 : 1}; }

std::int64_t floor_quotient(std::int64_t a, std::int64_t positive) {
  return a / positive - (a % positive < 0 ? 1 : 0);
}

Interval range_of_bits(Op op, const Interval& a, const Interval& b) {
  if (a.low == a.high && b.low == b.high) {
    const std::int64_t bits = op == Op::BitwiseAnd  ? a.low & b.low
                              : op == Op::BitwiseOr ? a.low | b.low
                                                    : a.low ^ b.low;
    return {bits, bits};
  }
  if (op == Op::BitwiseAnd && (a.low >= 0 || b.low >= 0))
    return {0, std::min(a.low >= 0 ? a.high : INT64_MAX, b.low >= 0 ? b.high : INT64_MAX)};
  if (a.low < 0 || b.low < 0) return {};
  const int width = std::bit_width(static_cast<std::uint64_t>(a.high | b.high));
  return {0, static_cast<std::int64_t>((std::uint64_t{1} << width) - 1)};
}

/// As if the operation did not wrap.
Interval range_of_operation(const Node& node) {
  const Op op = node.op;
  if (op == Op::Where) return node.operands[1]->range.hull(node.operands[2]->range);
  const Interval a = node.operands[0]->range;
  const Interval b = node.operands.back()->range;
  for (const Expr operand : node.operands) {
    const bool is_huge = operand->dtype == DType::UInt64 && operand->range.high == INT64_MAX;
    if (is_inexact(operand->dtype) || is_huge) return {};
  }
  switch (op) {
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply: return exact_range(op, a, b).value_or(Interval{});
    case Op::Minimum: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Maximum: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::Abs:
      if (a.low == INT64_MIN) return {};
      return {std::max<std::int64_t>({a.low, -a.high, 0}), std::max(-a.low, a.high)};
    case Op::Less:
      return decide(a.high < b.low && b.low != INT64_MIN, a.low >= b.high && b.high != INT64_MAX);
    case Op::LessEqual: return decide(a.high <= b.low && a.high != INT64_MAX, a.low > b.high);
    case Op::Equal: return decide(a.low == a.high && a == b, a.high < b.low || b.high < a.low);
    case Op::FloorDivide:
      if (b.low < 0) return {};
      if (b.low == 0) return a.hull({0, 0});
      return {std::min(floor_quotient(a.low, b.low), floor_quotient(a.low, b.high)),
              std::max(floor_quotient(a.high, b.low), floor_quotient(a.high, b.high))};
    case Op::Remainder:
      if (b.low < 0) return {};
      if (a.low >= 0 && a.high < b.low) return a;
      return {0, std::max<std::int64_t>(b.high - 1, 0)};
    case Op::BitwiseAnd:
    case Op::BitwiseOr:
    case Op::BitwiseXor: return range_of_bits(op, a, b);
    case Op::BitwiseInvert: return {~a.high, ~a.low};
    case Op::BitwiseRightShift:
      if (b.low != b.high || b.low < 0 || b.low > 63) return a.hull({a.low < 0 ? -1 : 0, 0});
      return {a.low >> b.low, a.high >> b.low};
    default: return {};
  }
}

Interval range_ignoring_dtype(const Node& node) {
  const auto range = [&](int i) { return node.operands[i]->range; };
  switch (node.kind) {
    case Kind::Constant:
      return node.dtype == DType::UInt64 && node.number < 0 ? Interval{}
                                                            : Interval{node.number, node.number};
    case Kind::Sum: {
      Interval total{node.number, node.number};
      for (std::size_t i = 0; i < node.operands.size(); ++i) {
        const Interval term = node.operands[i]->range;
        const std::int64_t factor = node.factors[i];
        total = add_term(total, factor == 1 ? term : times(term, {factor, factor}));
      }
      return total;
    }
    case Kind::Product: {
      Interval product{1, 1};
      for (const Expr operand : node.operands) product = times(product, operand->range);
      return product;
    }
    case Kind::Apply: return range_of_operation(node);
    case Kind::Exact: return saturate(combine(node.op, range(0), range(1)));
    case Kind::Overflows:
      return decide(false, exact_range(node.op, range(0), range(1)).has_value());
    case Kind::Cast: {
      const DType from = node.operands[0]->dtype;
      if (node.dtype == DType::Bool)
        return decide(range(0).low > 0 || range(0).high < 0, range(0) == Interval{0, 0});
      return from == DType::UInt64 && range(0).high == INT64_MAX ? Interval{} : range(0);
    }
    case Kind::Clamp: return {0, range(1).high};
    case Kind::Natural:
      return {std::max<std::int64_t>(range(0).low, 0), std::max<std::int64_t>(range(0).high, 0)};
    case Kind::InRange:
      return decide(range(0).low >= 0 && range(0).high < range(1).low,
                    range(0).high < 0 || (range(0).low >= range(1).high));
    default: return {};
  }
}

}  // namespace

Interval Interval::of(DType dtype) {
  if (dtype == DType::Bool) return {0, 1};
  if (dtype == DType::UInt64) return {0, INT64_MAX};
  if (!is_integer(dtype) || dtype == DType::Int64) return {};
  const std::int64_t count = std::int64_t{1} << (8 * itemsize(dtype));
  return is_signed(dtype) ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1};
}

Interval Interval::hull(const Interval& other) const {
  return {std::min(low, other.low), std::max(high, other.high)};
}

std::optional<Interval> exact_range(Op op, const Interval& a, const Interval& b) {
  const WideInterval result = combine(op, a, b);
  if (result.low < INT64_MIN || result.high > INT64_MAX) return std::nullopt;
  return saturate(result);
}

Interval infer_range(const Node& node) {
  if (is_inexact(node.dtype) || node.kind == Kind::Array || node.kind == Kind::Element) return {};
  const Interval whole = Interval::of(node.dtype);
  const Interval range = range_ignoring_dtype(node);
  return whole.contains(range) ? range : whole;
}

}  // namespace striate::loops
