#include "loops/passes/dependence.h"

#include <algorithm>

#include "ir/scalar/number.h"

namespace striate::loops {
namespace {

constexpr int kFewTurns = 8;

/// The offsets of an array's first byte, and of the byte after its last.
Dependences::Span bytes_of(Expr array) {
  Expr low = array[0];
  Expr high = array[0] + ir::part_count(array->dtype);
  for (int axis = 0; axis < rank(array); ++axis) {
    const Expr reach = (extent(array, axis) - 1) * stride(array, axis);
    const bool rises = stride(array, axis)->range.low >= 0;
    low = rises ? low : low + min(reach, like(reach, 0));
    high = high + (rises ? reach : max(reach, like(reach, 0)));
  }
  const int size = itemsize(real_type(array->dtype));
  return {low * size, high * size};
}

}  // namespace

Dependences::Dependences(const Program& program, const Scope& scope, const Stmt& loop)
    : program_(program),
      hopes_(scope),
      scope_(scope),
      counter_(loop.result()),
      is_array_statement_(loop.order == Order::Any),
      varying_(defined_in(loop.body)) {
  const Symbols inner = varying_;
  varying_.insert(counter_);
  hopes_.assume(at_most(loop.operands[0] + kFewTurns, loop.operands[1]));

  Symbols allocated;
  walk(loop.body, [&](const Stmt& each) {
    if (each.is == Is::Allocate) allocated.insert(each.result());
  });
  Roots own;
  walk(loop.body, [&](const Stmt& each) {
    if (!each.is_access() || !allocated.contains(each.operands[0][0][0])) return;
    const Roots& roots = program.roots(each.operands[0][0]);
    own.insert(roots.begin(), roots.end());
  });

  Body body = loop.body;
  scope_.enter_loop(counter_, loop.operands[0], loop.operands[1]);
  collect(body, inner, own);
  scope_ = scope;
}

void Dependences::collect(Body& body, const Symbols& inner, const Roots& own) {
  for (Stmt& each : body) {
    for_each_body(each, scope_, [&](Body& nested) { collect(nested, inner, own); });
    if (!each.is_access()) continue;
    const Expr element = each.operands[0];
    const Expr array = element[0];
    if (!is_invariant(array[0]) && std::ranges::includes(own, program_.roots(array))) continue;
    const bool stores = each.is == Is::Store;
    const auto is_known = [&](const Access& other) { return other.element == element; };
    const auto same = std::ranges::find_if(accesses_, is_known);
    Access access{element, stores ? each.operands[1] : each.result(), stores, {}, {}};
    if (same != accesses_.end() && !mentions(element, inner)) {
      access.in_turn = same->in_turn;
      access.in_loop = same->in_loop;
    }
    for (int axis = static_cast<int>(access.in_turn.size()); axis < rank(array); ++axis) {
      const Expr position = element[1 + axis];
      access.in_turn.push_back(
          {scope_.lower_bound(position, inner), scope_.upper_bound(position, inner)});
      access.in_loop.push_back(
          {scope_.lower_bound(position, varying_), scope_.upper_bound(position, varying_)});
    }
    accesses_.push_back(std::move(access));
  }
}

/// `a < b`, or false if that is not known before the loop or could hold only for a few turns.
Expr Dependences::below(Expr a, Expr b) const {
  Pool& pool = *counter_->pool;
  if (!a || !b || !is_invariant(b - a)) return pool.truth(false);
  if (scope_.proves_natural(b - a - 1)) return pool.truth(true);
  return hopes_.proves_natural(a - b) ? pool.truth(false) : less(pool.integer(0), b - a);
}

Expr Dependences::apart_on_axis_if(const Access& a, const Access& b, int axis) const {
  const Expr disjoint = either(below(a.in_loop[axis].high, b.in_loop[axis].low),
                               below(b.in_loop[axis].high, a.in_loop[axis].low));
  // Or else both move at one pace, and each turn takes them past all that they touched.
  const auto [a_low, a_high] = a.in_turn[axis];
  const auto [b_low, b_high] = b.in_turn[axis];
  if (!a_low || !a_high || !b_low || !b_high) return disjoint;
  const auto [pace, rest] = split(a_low, counter_);
  if (is(pace, 0) || !is_invariant(pace) || !is_invariant(rest) || !is_invariant(b_low - a_low))
    return disjoint;
  const Expr step = scope_.proves_natural(pace) ? pace : max(pace, pace * -1);
  return either(disjoint, both(below(a_high - b_low, step), below(b_high - a_low, step)));
}

Expr Dependences::apart_if(const Access& a, const Access& b) const {
  Pool& pool = *counter_->pool;
  if (!program_.may_alias(a.array(), b.array())) return pool.truth(true);
  if (!is_invariant(a.array()) || !is_invariant(b.array())) return pool.truth(false);
  if (a.array() != b.array()) {
    const Span first = bytes_of(a.array());
    const Span second = bytes_of(b.array());
    return either(at_most(first.high, second.low), at_most(second.high, first.low));
  }
  Expr apart = pool.truth(false);
  for (int axis = 0; axis < rank(a.array()) && !is(apart, 1); ++axis)
    apart = either(apart, apart_on_axis_if(a, b, axis));
  return apart;
}

Expr Dependences::independent_if(Expr only) const {
  Symbols conditions;
  for (const Access& store : accesses_) {
    if (!store.stores) continue;
    for (const Access& other : accesses_) {
      // A view has each of its elements once.
      if ((is_array_statement_ && &other == &store) || (only && other.element != only)) continue;
      const Expr apart = apart_if(store, other);
      if (is(apart, 0)) return apart;
      conditions.insert(apart);
    }
  }
  Expr all = counter_->pool->truth(true);
  for (const Expr condition : conditions) all = both(all, condition);
  return all;
}

bool may_coincide(const Program& program, Expr a, Expr b) {
  if (a[0] != b[0]) return program.may_alias(a[0], b[0]);
  for (int axis = 1; axis <= rank(a[0]); ++axis) {
    if (known(a[axis] - b[axis]).value_or(0) != 0) return false;
  }
  return true;
}

Expr nest_independent_if(const Program& program, const Scope& outer, const Body& nest, Expr only) {
  const Symbols varying = defined_in(nest);
  Scope scope = outer;
  Expr all;
  walk(nest, [&](const Stmt& each) {
    if (each.is_access() && !all) all = each.operands[0]->pool->truth(true);
  });
  for (const Body* body = &nest; body->size() == 1 && body->front().is == Is::For;) {
    const Stmt& loop = body->front();
    all =
        both(all, scope.holds_if(Dependences(program, scope, loop).independent_if(only), varying));
    scope.enter_loop(loop.result(), loop.operands[0], loop.operands[1]);
    body = &loop.body;
  }
  return all;
}

}  // namespace striate::loops
