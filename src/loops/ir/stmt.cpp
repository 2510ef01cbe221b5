#include "loops/ir/stmt.h"

#include <algorithm>

namespace striate::loops {

Stmt make_for(Expr counter, Expr begin, Expr end, Body body, Order order, int source) {
  return {.is = Is::For,
          .operands = {begin, end},
          .results = {counter},
          .body = std::move(body),
          .order = order,
          .source = source};
}

void append(Body& body, Body more) { std::ranges::move(more, std::back_inserter(body)); }

void walk(const Body& body, const std::function<void(const Stmt&)>& visit) {
  for (const Stmt& each : body) {
    visit(each);
    walk(each.body, visit);
    walk(each.orelse, visit);
  }
}

void walk_mutable(Body& body, const std::function<void(Stmt&)>& visit) {
  for (Stmt& each : body) {
    visit(each);
    walk_mutable(each.body, visit);
    walk_mutable(each.orelse, visit);
  }
}

void walk_hot(const Body& body, const std::function<void(const Stmt&)>& visit) {
  for (const Stmt& each : body) {
    visit(each);
    if (!each.is_exit() && !each.rare) walk_hot(each.body, visit);
    walk_hot(each.orelse, visit);
  }
}

bool has(const Body& body, const std::function<bool(const Stmt&)>& test) {
  return std::ranges::any_of(body, [&](const Stmt& each) {
    return test(each) || (!each.is_exit() && !each.rare && has(each.body, test)) ||
           has(each.orelse, test);
  });
}

bool jumps(const Body& body) {
  if (body.empty()) return false;
  const Stmt& last = body.back();
  return last.is == Is::Leave || last.is == Is::Return ||
         (last.is == Is::If && jumps(last.body) && jumps(last.orelse));
}

void rewrite(Body& body, Rewriter& rewriter) {
  walk_mutable(body, [&](Stmt& each) {
    for (Expr& operand : each.operands) operand = rewriter(operand);
  });
}

Body clone(Body body, Rewriter rewriter) {
  walk_mutable(body, [&](Stmt& each) {
    for (Expr& operand : each.operands) operand = rewriter(operand);
    for (Expr& result : each.results) {
      // The exits of one body may define a symbol several times.
      if (rewriter(result) == result)
        rewriter.replace(result, result->pool->symbol(result->dtype, result->range));
      result = rewriter(result);
    }
  });
  return body;
}

Symbols defined_in(const Body& body) {
  Symbols symbols;
  walk(body, [&](const Stmt& each) { symbols.insert(each.results.begin(), each.results.end()); });
  return symbols;
}

Symbols free_in(const Body& body) {
  const Symbols own = defined_in(body);
  Symbols symbols;
  walk(body, [&](const Stmt& each) {
    for (const Expr operand : each.operands) {
      for (const Expr symbol : operand->symbols) {
        if (!own.contains(symbol)) symbols.insert(symbol);
      }
    }
  });
  return symbols;
}

bool mentions(Expr x, const Symbols& symbols) {
  return std::ranges::any_of(x->symbols, [&](Expr symbol) { return symbols.contains(symbol); });
}

namespace {

/// The targets of the statements that `uses` picks, except those that a `defines` has.
std::set<int> outer_targets(const Body& body, Is defines, const std::function<bool(Is)>& uses) {
  std::set<int> used;
  std::set<int> own;
  walk(body, [&](const Stmt& each) {
    if (each.is == defines) own.insert(each.target);
    if (uses(each.is)) used.insert(each.target);
  });
  std::erase_if(used, [&](int target) { return own.contains(target); });
  return used;
}

}  // namespace

std::set<int> outer_variables(const Body& body, bool read_too) {
  return outer_targets(body, Is::Declare,
                       [&](Is is) { return is == Is::Assign || (read_too && is == Is::Read); });
}

std::set<int> outer_labels(const Body& body) {
  return outer_targets(body, Is::Block, [](Is is) { return is == Is::Leave; });
}

}  // namespace striate::loops
