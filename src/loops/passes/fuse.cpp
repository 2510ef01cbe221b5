// Fusion and interchange of the loops of array statements.

#include <algorithm>
#include <utility>

#include "loops/passes/dependence.h"
#include "loops/passes/passes.h"

namespace striate::loops {
namespace {

/// A longer body would not keep its values in registers.
constexpr int kMostFusedAccesses = 96;

bool is_array_loop(const Stmt& stmt) { return stmt.is == Is::For && stmt.order == Order::Any; }

bool is_independent(const Program& program, const Scope& scope, const Stmt& loop) {
  return is(Dependences(program, scope, loop).independent_if(), 1);
}

/// Whether a statement that follows the loop could stand before it.
bool can_precede(const Program& program, const Stmt& stmt, const Stmt& loop) {
  switch (stmt.is) {
    case Is::Allocate:
    case Is::Declare: return true;
    case Is::Read:
    case Is::Assign:
      return !program.variables[stmt.target].owns &&
             !outer_variables(loop.body, true).contains(stmt.target);
    case Is::Load:
      return !has(loop.body, [&](const Stmt& each) {
        return each.is == Is::Store && program.may_alias(each.operands[0][0], stmt.operands[0][0]);
      });
    default: return false;
  }
}

std::optional<Stmt> fused(const Program& program, const Scope& scope, const Stmt& first,
                          const Stmt& second) {
  if (first.operands != second.operands || has_loop(first.body) != has_loop(second.body))
    return std::nullopt;
  Stmt loop = first;
  Body rest = second.body;
  Rewriter rewriter;
  rewriter.replace(second.result(), first.result());
  rewrite(rest, rewriter);
  append(loop.body, std::move(rest));
  int accesses = 0;
  walk(loop.body, [&](const Stmt& each) { accesses += each.is_access() ? 1 : 0; });
  if (accesses > kMostFusedAccesses || !is_independent(program, scope, loop)) return std::nullopt;
  return loop;
}

void fuse(const Program& program, Body& body, Scope& scope) {
  for (auto first = body.begin(); first != body.end();) {
    auto second = first + 1;
    while (is_array_loop(*first) && second != body.end() && can_precede(program, *second, *first))
      ++second;
    std::optional<Stmt> both;
    if (is_array_loop(*first) && second != body.end() && is_array_loop(*second))
      both = fused(program, scope, *first, *second);
    if (!both) {
      ++first;
      continue;
    }
    *second = std::move(*both);
    const std::ptrdiff_t place = second - body.begin() - 1;
    body.erase(first);
    first = body.begin() + place;
  }
  for_each_in_scope(body, scope, [&](Stmt& each) {
    for_each_body(each, scope, [&](Body& inner) { fuse(program, inner, scope); });
  });
}

/// Whether each store steps along its row with `outer`, and hops between rows with `inner`.
bool stores_columns(const Body& body, Expr outer, Expr inner) {
  const auto moves = [&](const Stmt& each) {
    return each.is == Is::Store && mentions(each.operands[0], outer);
  };
  const auto is_otherwise = [&](const Stmt& each) {
    if (!moves(each)) return false;
    const Expr place = address(each.operands[0]);
    return known(split(place, inner).factor) || !known(split(place, outer).factor);
  };
  return has(body, moves) && !has(body, is_otherwise);
}

/// The loop's one array statement, with the loop inside it.
std::optional<Stmt> interchanged(const Program& program, Scope scope, const Stmt& loop) {
  if (loop.is != Is::For || loop.order != Order::Given || loop.body.empty() ||
      !is_array_loop(loop.body.back()) || !outer_variables(loop.body, false).empty())
    return std::nullopt;
  Stmt inner =
      make_for(loop.result(), loop.operands[0], loop.operands[1], {}, Order::Fixed, loop.source);
  for (const Stmt& each : std::span(loop.body).first(loop.body.size() - 1)) {
    if (each.is != Is::Poll && each.is != Is::Load && each.is != Is::Read) return std::nullopt;
    if (each.is != Is::Poll) inner.body.push_back(each);
  }
  const Symbols own = defined_in({loop});
  Stmt nest = loop.body.back();
  Stmt* last = &nest;
  while (last->body.size() == 1 && is_array_loop(last->body[0])) last = last->body.data();
  if (has_loop(last->body) || !stores_columns(last->body, loop.result(), last->result()))
    return std::nullopt;
  append(inner.body, std::exchange(last->body, {}));
  last->body.push_back(std::move(inner));

  for (Stmt* each = &nest; each->order == Order::Any; each = each->body.data()) {
    // A store must now also be apart from itself in the other turns of the moved loop.
    each->order = Order::Given;
    if (mentions(each->operands[1], own) || !is_independent(program, scope, *each))
      return std::nullopt;
    each->order = Order::Any;
    scope.enter_loop(each->result(), each->operands[0], each->operands[1]);
  }
  return nest;
}

void interchange(const Program& program, Body& body, Scope& scope) {
  for_each_in_scope(body, scope, [&](Stmt& each) {
    if (each.is == Is::For && each.order == Order::Given) {
      if (std::optional<Stmt> nest = interchanged(program, scope, each))
        return void(each = std::move(*nest));
    }
    for_each_body(each, scope, [&](Body& inner) { interchange(program, inner, scope); });
  });
}

}  // namespace

void fuse(const Program& program, Body& body) {
  Scope scope;
  fuse(program, body, scope);
}

void interchange(const Program& program, Body& body) {
  Scope scope;
  interchange(program, body, scope);
}

}  // namespace striate::loops
