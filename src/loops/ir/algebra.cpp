// Simplifies expressions as they are built, and keeps polynomials in their normal form.

#include <algorithm>
#include <map>

#include "core/promotion.h"
#include "loops/ir/expr.h"

namespace striate::loops {
namespace {

/// A product of sums with more terms than this is not multiplied out.
constexpr std::size_t kMostTerms = 64;

/// The factor of each product of atoms. The constant's product is empty. Factors wrap, as the
/// machine's arithmetic does.
using Terms = std::map<Exprs, std::uint64_t>;

void add_terms(Terms& terms, Expr x, std::uint64_t factor) {
  switch (x->kind) {
    case Kind::Constant: terms[{}] += factor * x->number; return;
    case Kind::Product: terms[x->operands] += factor; return;
    case Kind::Sum:
      terms[{}] += factor * x->number;
      for (std::size_t i = 0; i < x->operands.size(); ++i)
        add_terms(terms, x[i], factor * x->factors[i]);
      return;
    default: terms[{x}] += factor;
  }
}

Terms terms_of(Expr x) {
  Terms terms;
  add_terms(terms, x, 1);
  return terms;
}

Expr from_terms(Pool& pool, const Terms& terms) {
  Node sum{.kind = Kind::Sum, .dtype = DType::Int64};
  for (const auto& [product, factor] : terms) {
    if (factor == 0) continue;
    if (product.empty()) {
      sum.number = static_cast<std::int64_t>(factor);
      continue;
    }
    sum.factors.push_back(static_cast<std::int64_t>(factor));
    sum.operands.push_back(
        product.size() == 1
            ? product[0]
            : pool.intern({.kind = Kind::Product, .dtype = DType::Int64, .operands = product}));
  }
  if (sum.operands.empty()) return pool.integer(sum.number);
  if (sum.number == 0 && sum.factors == std::vector<std::int64_t>{1}) return sum.operands[0];
  return pool.intern(std::move(sum));
}

Expr add_scaled(Expr a, Expr b, std::int64_t factor) {
  Terms terms = terms_of(a);
  add_terms(terms, b, factor);
  return from_terms(*a->pool, terms);
}

bool is_polynomial(Expr x) { return x->kind == Kind::Sum || x->kind == Kind::Product; }

/// The range of `a - b`, if shared terms make it narrower than the operands' ranges show.
Interval range_of_difference(Expr a, Expr b) {
  if (a == b) return {0, 0};
  const bool may_cancel = a->dtype == DType::Int64 && b->dtype == DType::Int64 &&
                          (is_polynomial(a) || is_polynomial(b)) && a->range.is_bounded() &&
                          b->range.is_bounded();
  return may_cancel ? (a - b)->range : Interval{};
}

Expr simplify_logic(const Node& node) {
  const Expr a = node.operands[0];
  const Expr b = node.operands.back();
  switch (node.op) {
    case Op::BitwiseAnd: return is(a, 1) || a == b ? b : is(b, 1) ? a : Expr();
    case Op::BitwiseOr:
      return is(a, 0) || is(b, 1) || a == b ? b : is(b, 0) || is(a, 1) ? a : Expr();
    case Op::BitwiseInvert:
      if (known(a)) return a->pool->truth(is(a, 0));
      return is_apply(a, Op::BitwiseInvert) ? a[0] : Expr();
    default: return {};
  }
}

Expr simplify_integers(const Node& node) {
  const Expr a = node.operands[0];
  const Expr b = node.operands.back();
  Pool& pool = *a->pool;
  const auto decide = [&](bool always, bool never) {
    return always || never ? pool.truth(always) : Expr();
  };
  const auto gap = [&] { return range_of_difference(a, b); };
  switch (node.op) {
    case Op::Less: return decide(gap().high < 0, gap().low >= 0);
    case Op::LessEqual: return decide(gap().high <= 0, gap().low > 0);
    case Op::Equal: return decide(a == b, gap().high < 0 || gap().low > 0);
    case Op::Minimum:
    case Op::Maximum: {
      const bool least = node.op == Op::Minimum;
      if (is(at_most(a, b), 1)) return least ? a : b;
      return is(at_most(b, a), 1) ? (least ? b : a) : Expr();
    }
    case Op::FloorDivide: return is(b, 1) ? a : Expr();
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply:
      if (node.dtype != DType::Int64 || !exact_range(node.op, a->range, b->range)) return {};
      return node.op == Op::Add ? a + b : node.op == Op::Subtract ? a - b : a * b;
    default: return {};
  }
}

/// Whether a float is sure to be 0, positive or NaN.
bool is_never_negative(Expr x, int depth = 8) {
  if (const std::optional<double> value = known_real(x)) return *value >= 0;
  if (x->kind == Kind::Cast) return !is_inexact(x[0]->dtype) && x[0]->range.low >= 0;
  if (x->kind != Kind::Apply || depth == 0) return false;
  const auto all_are = [&](Expr operand) { return is_never_negative(operand, depth - 1); };
  switch (x->op) {
    case Op::Abs:
    case Op::Square:
    case Op::Sqrt:
    case Op::Exp: return true;
    case Op::Multiply: return x[0] == x[1] || std::ranges::all_of(x->operands, all_are);
    case Op::Add: return std::ranges::all_of(x->operands, all_are);
    default: return false;
  }
}

/// Null if there is nothing to simplify.
Expr simplify_apply(const Node& node) {
  const Expr a = node.operands[0];
  const Expr b = node.operands.back();
  switch (node.op) {
    case Op::Greater: return less(b, a);
    case Op::GreaterEqual: return at_most(b, a);
    case Op::NotEqual: return negation(equal(a, b));
    case Op::LogicalAnd: return both(a, b);
    case Op::LogicalOr: return either(a, b);
    case Op::LogicalNot: return negation(a);
    case Op::Positive: return a;
    case Op::Less:
      if (is_float(a->dtype) && known_real(b) == 0 && is_never_negative(a))
        return a->pool->truth(false);
      break;
    case Op::Negative:
      if (const std::optional<double> value = known_real(a); value && is_float(a->dtype))
        return like(a, -*value);
      return {};
    case Op::Add:
    case Op::Multiply:
      if (const auto x = known_real(a), y = known_real(b); x && y && node.dtype == DType::Float64)
        return like(a, node.op == Op::Add ? *x + *y : *x * *y);
      break;
    case Op::Where: {
      const Expr yes = node.operands[1];
      if (known(a) || yes == b) return is(a, 0) ? b : yes;
      if (node.dtype != DType::Bool) return {};
      return either(both(a, yes),
                    both(is(b, 0) || is(yes, 1) ? a->pool->truth(true) : negation(a), b));
    }
    default: break;
  }
  if (a->dtype == DType::Bool) return simplify_logic(node);
  return is_integer(a->dtype) ? simplify_integers(node) : Expr();
}

Expr simplify_cast(Expr x, DType dtype) {
  if (x->dtype == dtype) return x;
  if (const std::optional<std::int64_t> whole = known(x); whole && is_inexact(dtype))
    return x->pool->constant(*whole, dtype);
  if (const std::optional<double> real = known_real(x); real && is_inexact(dtype))
    return x->pool->constant(*real, dtype);
  // A cast that kept the value can be skipped.
  const bool kept = x->kind == Kind::Cast && !is_inexact(x->dtype) && !is_inexact(x[0]->dtype) &&
                    x[0]->range.is_bounded() && Interval::of(x->dtype).contains(x[0]->range);
  return kept ? cast(x[0], dtype) : Expr();
}

Expr simplify(const Node& node) {
  const Expr x = node.operands[0];
  Pool& pool = *x->pool;
  switch (node.kind) {
    case Kind::Sum: {
      Terms terms{{{}, static_cast<std::uint64_t>(node.number)}};
      for (std::size_t i = 0; i < node.operands.size(); ++i)
        add_terms(terms, node.operands[i], node.factors[i]);
      return from_terms(pool, terms);
    }
    case Kind::Product: {
      Expr product = pool.integer(1);
      for (const Expr operand : node.operands) product = product * operand;
      return product;
    }
    case Kind::Apply: return simplify_apply(node);
    case Kind::Exact: return simplify_integers(node);
    case Kind::Cast: return simplify_cast(x, node.dtype);
    case Kind::Part: return x->kind == Kind::Complex ? x[node.number] : Expr();
    case Kind::Wrap:
      return x->range.low >= 0 ? x : x->range.high < 0 ? x + node.operands[1] : Expr();
    case Kind::Clamp:
      if (x->range.high < 0) return build(Kind::Natural, DType::Int64, {x + node.operands[1]});
      if (x->range.low >= 0 && is(at_most(x, node.operands[1]), 1)) return x;
      return is(at_most(node.operands[1], x), 1) ? node.operands[1] : Expr();
    case Kind::Natural: return x->range.low >= 0 ? x : Expr();
    case Kind::InRange:
      return x->range.low >= 0 && is(less(x, node.operands[1]), 1) ? pool.truth(true) : Expr();
    default: return {};
  }
}

}  // namespace

Expr build(Node node) {
  if (const Expr simpler = simplify(node)) return simpler;
  Pool& pool = *node.operands[0]->pool;
  return pool.intern(std::move(node));
}

Expr build(Kind kind, DType dtype, Exprs operands, std::int64_t number) {
  return build({.kind = kind, .dtype = dtype, .number = number, .operands = std::move(operands)});
}

Expr apply(Op op, Exprs operands) {
  std::vector<OperandType> types;
  for (const Expr operand : operands) types.push_back({operand->dtype, false});
  return build({.kind = Kind::Apply,
                .dtype = resolve(op, types, {}).result,
                .op = op,
                .operands = std::move(operands)});
}

Expr cast(Expr x, DType dtype) { return build(Kind::Cast, dtype, {x}); }

Expr operator+(Expr a, Expr b) {
  return a->dtype == DType::Int64 ? add_scaled(a, b, 1) : apply(Op::Add, {a, b});
}
Expr operator-(Expr a, Expr b) {
  return a->dtype == DType::Int64 ? add_scaled(a, b, -1) : apply(Op::Subtract, {a, b});
}
Expr operator+(Expr a, std::int64_t b) { return a + a->pool->integer(b); }
Expr operator*(Expr a, std::int64_t b) { return a * a->pool->integer(b); }

Expr operator*(Expr a, Expr b) {
  if (a->dtype != DType::Int64) return apply(Op::Multiply, {a, b});
  const Terms left = terms_of(a);
  const Terms right = terms_of(b);
  if (left.size() * right.size() > kMostTerms && !known(a) && !known(b)) {
    return a->pool->intern(
        {.kind = Kind::Exact, .dtype = DType::Int64, .op = Op::Multiply, .operands = {a, b}});
  }
  Terms terms;
  for (const auto& [x, x_factor] : left) {
    for (const auto& [y, y_factor] : right) {
      Exprs product(x.size() + y.size());
      std::ranges::merge(x, y, product.begin());
      terms[product] += x_factor * y_factor;
    }
  }
  return from_terms(*a->pool, terms);
}

Exprs atoms(Expr x) {
  Exprs found;
  for (const auto& term : terms_of(x))
    found.insert(found.end(), term.first.begin(), term.first.end());
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

Split split(Expr x, Expr atom) {
  Terms with;
  Terms without;
  for (const auto& [product, factor] : terms_of(x)) {
    Exprs others = product;
    const auto place = std::ranges::find(others, atom);
    const bool has = place != others.end();
    if (has) others.erase(place);
    (has ? with : without)[others] += factor;
  }
  return {from_terms(*x->pool, with), from_terms(*x->pool, without)};
}

}  // namespace striate::loops
