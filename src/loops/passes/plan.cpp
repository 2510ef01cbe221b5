#include "loops/passes/plan.h"

#include <algorithm>

#include "core/error.h"
#include "loops/ir/services.h"
#include "loops/passes/passes.h"

namespace striate::loops {
namespace {

std::string obstacle_in(const Stmt& loop) {
  if (loop.order == Order::Fixed) return "its turns depend on each other";
  if (!outer_labels(loop.body).empty()) return "a turn may end the loop";
  const auto hands_over = [](const Stmt& each) {
    return each.is == Is::Return && !each.rare && each.target != kFailed;
  };
  if (has(loop.body, hands_over)) return "a turn may return, or go to Python";
  if (has(loop.body, [](const Stmt& each) { return is_service(each, Service::Object); }))
    return "it draws random numbers, or uses Python's objects";
  return has(loop.body, Is::Service) ? "it calls a library that has threads of its own" : "";
}

/// Whether each path to the end of the body assigns the variable.
bool assigns_always(const Body& body, int variable) {
  for (const Stmt& each : body) {
    if ((each.is == Is::Assign && each.target == variable) || each.is == Is::Return) return true;
    if (each.is == Is::Block && assigns_always(each.body, variable)) return true;
    const bool in_body = each.is == Is::If && assigns_always(each.body, variable);
    if (in_body && assigns_always(each.orelse, variable)) return true;
    if (each.is == Is::Leave || (!in_body && !outer_labels(each.body).empty()) ||
        !outer_labels(each.orelse).empty())
      return false;
  }
  return false;
}

int count_uses(const Body& body, Expr symbol) {
  int count = 0;
  walk(body, [&](const Stmt& each) {
    for (const Expr operand : each.operands) count += mentions(operand, symbol) ? 1 : 0;
  });
  return count;
}

/// Puts a report before each access to one of these elements.
void report_accesses(Body& body, const Symbols& elements, const Stmt& loop) {
  Body result;
  for (Stmt& each : body) {
    if (!each.is_exit()) report_accesses(each.body, elements, loop);
    report_accesses(each.orelse, elements, loop);
    if (each.is_access() && elements.contains(each.operands[0])) {
      const Expr element = each.operands[0];
      Pool& pool = *element->pool;
      const Touch touch = each.is == Is::Store ? Touch::Write : Touch::Read;
      result.push_back({Is::Service,
                        static_cast<int>(Service::Touch),
                        {pool.integer(static_cast<int>(touch)), pool.integer(loop.source),
                         loop.result(), address(element) * itemsize(real_type(element->dtype))}});
    }
    result.push_back(std::move(each));
  }
  body = std::move(result);
}

}  // namespace

void replace_exits(Body& body) {
  Body result;
  for (Stmt& each : body) {
    if (each.is == Is::If && each.rare) {
      result.push_back(make_failure_unless(negation(each.operands[0])));
      replace_exits(each.orelse);
      append(result, std::move(each.orelse));
      continue;
    }
    if (each.is_exit()) each.body = {{Is::Return, each.is == Is::Poll ? kAborted : kFailed}};
    if (each.is == Is::Return) each = {Is::Return, kFailed};
    if (!each.is_exit()) replace_exits(each.body);
    replace_exits(each.orelse);
    result.push_back(std::move(each));
  }
  body = std::move(result);
}

Plan::Plan(const Program& program, const Scope& scope, const Stmt& original)
    : obstacle(obstacle_in(original)),
      loop{Is::For},
      condition(original.result()->pool->truth(true)) {
  if (!is_possible()) return;
  loop = original;
  replace_exits(loop.body);
  remove_dead_code(program, loop.body);
  find_reductions(program, original);
  if (!is_possible() || loop.order == Order::Any) return;

  const Dependences dependences(program, scope, loop);
  if (loop.order == Order::Promised) {
    find_sums(program, dependences);
    return;
  }
  condition = dependences.independent_if();
  if (is(condition, 0)) obstacle = "a turn may touch an element that another writes";
}

void Plan::find_reductions(const Program& program, const Stmt& original) {
  for (const int variable : outer_variables(loop.body, false)) {
    const auto reads_it = [&](const Stmt& each) {
      return each.is == Is::Read && each.target == variable;
    };
    const bool is_read = has(loop.body, reads_it);
    const std::optional<Reduction> reduction = find_reduction(loop.body, variable);
    if (reduction && (loop.order != Order::Given || !reduction->rounds(program))) {
      reductions.push_back(*reduction);
    } else if (reduction) {
      obstacle = "it folds floats, whose bits depend on their order";
    } else if (is_read) {
      obstacle = "a turn reads a variable that an earlier one assigns";
      carries_variable = true;
    } else if (program.variables[variable].owns || !assigns_always(loop.body, variable) ||
               has(original.body, reads_it)) {
      obstacle = "it leaves a value from one of its turns";
    } else {
      peels = true;
    }
  }
  remove_dead_code(program, loop.body);
}

void Plan::find_sums(const Program& program, const Dependences& dependences) {
  using Access = Dependences::Access;
  const std::vector<Access>& all = dependences.accesses();
  // The load that a store updates.
  const auto load_of = [&](const Access& store) {
    return std::ranges::find_if(all, [&](const Access& each) {
      return !each.stores && each.element == store.element && mentions(store.value, each.value);
    });
  };
  const auto updates = [&](const Access& each) {
    return each.stores && load_of(each) != all.end();
  };
  for (const Access& store : all) {
    if (store.stores && !dependences.is_invariant(store.array()) && may_fail())
      obstacle = "it writes to arrays that differ between its turns";
    if (!updates(store) || std::ranges::count(sums, store.array()) > 0) continue;
    // The promise does not cover updates, which may be a reduction.
    Expr apart = store.element->pool->truth(mentions(store.element, loop.result()));
    for (const Access& other : all) {
      if (updates(other) &&
          (other.array() == store.array() || dependences.is_invariant(other.array())))
        apart = both(apart, dependences.apart_if(store, other));
    }
    if (is(apart, 0)) {
      sums.push_back(store.array());
    } else {
      condition = both(condition, apart);
    }
  }
  for (const Expr array : sums) {
    int balance = 0;
    bool only_adds = dependences.is_invariant(array);
    for (const Access& each : all) {
      if (!program.may_alias(each.array(), array)) continue;
      balance += each.stores ? 1 : -1;
      if (!each.stores) continue;
      const auto load = load_of(each);
      only_adds &= each.array() == array && load != all.end() && adds_to(each.value, load->value) &&
                   count_uses(loop.body, load->value) == 1;
    }
    if (only_adds && balance == 0) continue;
    obstacle = "its turns may update the same element, and not by adding";
    sums.clear();
    return;
  }
}

bool Plan::may_fail() const {
  return has(loop.body,
             [](const Stmt& each) { return each.is == Is::Check || each.is == Is::Return; });
}

bool may_be_endless(const Stmt& stmt) {
  if (stmt.is != Is::For) return stmt.is == Is::Loop;
  return std::ranges::count(stmt.body, Is::Poll, &Stmt::is) > 0 &&
         !Interval{-(std::int64_t{1} << 33), std::int64_t{1} << 33}.contains(stmt.result()->range);
}

Body with_race_check(Program& program, const Scope& scope, Stmt loop) {
  const Plan plan(program, scope, loop);
  if (plan.carries_variable) {
    fail<CheckError>("{}: a turn of this prange reads a variable that another turn assigns",
                     program.loops[loop.source].place);
  }
  Symbols elements;
  const Dependences dependences(program, scope, loop);
  for (const Dependences::Access& each : dependences.accesses()) {
    if (std::ranges::count(plan.sums, each.array()) == 0) elements.insert(each.element);
  }
  report_accesses(loop.body, elements, loop);
  loop.order = Order::Fixed;
  Pool& pool = program.pool;
  return {{Is::Service,
           static_cast<int>(Service::Touch),
           {pool.integer(static_cast<int>(Touch::Begin)), pool.integer(loop.source)}},
          std::move(loop)};
}

}  // namespace striate::loops
