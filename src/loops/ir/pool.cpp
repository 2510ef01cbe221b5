// Makes nodes, and shares equal ones.

#include <algorithm>
#include <bit>
#include <iterator>
#include <unordered_set>

#include "fusion/nest.h"
#include "loops/ir/expr.h"

namespace striate::loops {

Expr Pool::add(Node node) {
  node.id = next_id();
  node.pool = this;
  for (const Expr operand : node.operands) {
    Exprs joint;
    std::ranges::set_union(node.symbols, operand->symbols, std::back_inserter(joint));
    node.symbols = std::move(joint);
    node.newest = std::max(node.newest, operand->newest);
  }
  Node& kept = nodes_.emplace_back(std::move(node));
  if (kept.kind == Kind::Symbol) kept.newest = kept.id;
  if (kept.kind == Kind::Symbol || kept.kind == Kind::Parameter) kept.symbols = {Expr(&kept)};
  return Expr(&kept);
}

Expr Pool::intern(Node node) {
  Hasher hasher;
  hasher.add_each(node.kind, node.dtype, node.op, node.number, node.bits, node.operands.size());
  for (const Expr operand : node.operands) hasher.add_each(operand->id);
  if (!node.factors.empty()) hasher.add(node.factors.data(), node.factors.size());
  const Digest key = hasher.digest();
  if (const auto found = known_.find(key); found != known_.end()) return found->second;

  node.range = infer_range(node);
  const bool is_fixed = node.range.low == node.range.high && node.range.is_bounded();
  const Expr made = is_fixed && node.kind != Kind::Constant ? integer(node.range.low, node.dtype)
                                                            : add(std::move(node));
  known_.emplace(key, made);
  return made;
}

Expr Pool::integer(std::int64_t value, DType dtype) {
  return intern({.kind = Kind::Constant,
                 .dtype = dtype,
                 .number = value,
                 .bits = {static_cast<std::uint64_t>(value)}});
}

Expr Pool::constant(const Scalar& value, DType dtype) {
  const Constant bits = to_constant(value, dtype);
  if (is_inexact(dtype)) return intern({.kind = Kind::Constant, .dtype = dtype, .bits = bits});
  const int unused = is_signed(dtype) ? 64 - 8 * itemsize(dtype) : 0;
  return integer(static_cast<std::int64_t>(bits.re << unused) >> unused, dtype);
}

Expr Pool::symbol(DType dtype, Interval range, Kind kind) {
  const Interval whole = Interval::of(dtype);
  return add({.kind = kind, .dtype = dtype, .range = whole.contains(range) ? range : whole});
}

std::optional<std::int64_t> known(Expr x) {
  const bool is_whole = x->kind == Kind::Constant && !is_inexact(x->dtype);
  if (!is_whole || (x->dtype == DType::UInt64 && x->number < 0)) return std::nullopt;
  return x->number;
}

std::optional<double> known_real(Expr x) {
  if (const std::optional<std::int64_t> whole = known(x)) return static_cast<double>(*whole);
  if (x->kind != Kind::Constant || !is_inexact(x->dtype) || x->bits.im != 0) return std::nullopt;
  return real_type(x->dtype) == DType::Float64
             ? std::bit_cast<double>(x->bits.re)
             : std::bit_cast<float>(static_cast<std::uint32_t>(x->bits.re));
}

bool mentions(Expr x, Expr symbol) { return std::ranges::binary_search(x->symbols, symbol); }

int cost_of(Op op) { return fusion::cost(fusion::Term::Kind::Apply, op, DType::Float64); }

Expr Rewriter::operator()(Expr x) {
  if (!x) return x;
  if (const auto found = done_.find(x->id); found != done_.end()) return found->second;
  Exprs operands;
  for (const Expr operand : x->operands) operands.push_back((*this)(operand));
  Expr result = x;
  if (operands != x->operands) {
    result = build({x->kind, x->dtype, x->op, x->number, x->bits, std::move(operands), x->factors});
  }
  if (change_) result = change_(result);
  done_[x->id] = result;
  return result;
}

Expr substitute(Expr x, Expr from, Expr to) {
  Rewriter rewriter;
  rewriter.replace(from, to);
  return rewriter(x);
}

void for_each_node(std::span<const Expr> roots, const std::function<void(Expr)>& visit) {
  std::unordered_set<int> seen;
  Exprs pending(roots.begin(), roots.end());
  while (!pending.empty()) {
    const Expr x = pending.back();
    pending.pop_back();
    if (!seen.insert(x->id).second) continue;
    visit(x);
    pending.insert(pending.end(), x->operands.begin(), x->operands.end());
  }
}

Exprs shape_of(Expr array) {
  return {array->operands.begin() + 1, array->operands.begin() + 1 + rank(array)};
}

Expr element_count(Expr array) {
  Expr count = array->pool->integer(1);
  for (const Expr length : shape_of(array)) count = count * length;
  return count;
}

Expr element(Expr array, const Exprs& positions) {
  Exprs operands{array};
  operands.insert(operands.end(), positions.begin(), positions.end());
  return build(Kind::Element, array->dtype, std::move(operands));
}

Expr address(Expr element) {
  const Expr array = element[0];
  Expr offset = array[0];
  for (int axis = 0; axis < rank(array); ++axis)
    offset = offset + element[1 + axis] * stride(array, axis);
  return offset;
}

}  // namespace striate::loops
