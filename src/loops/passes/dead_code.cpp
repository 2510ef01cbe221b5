#include <algorithm>

#include "loops/passes/passes.h"

namespace striate::loops {
namespace {

/// Drops a Leave where the body's end would lead to the same place.
void drop_last_leave(Body& body, int label) {
  if (body.empty()) return;
  Stmt& last = body.back();
  if (last.is == Is::Leave && last.target == label) return body.pop_back();
  if (last.is != Is::If && last.is != Is::Block) return;
  drop_last_leave(last.body, label);
  drop_last_leave(last.orelse, label);
}

void settle(Body& body) {
  Body kept;
  for (Stmt& each : body) {
    if (jumps(kept)) break;
    settle(each.body);
    settle(each.orelse);
    if (each.is == Is::Block) drop_last_leave(each.body, each.target);
    const bool is_test = each.is == Is::If || each.is == Is::Check;
    if (is_test && known(each.operands[0])) {
      const bool enters = is(each.operands[0], each.is == Is::If ? 1 : 0);
      if (enters && each.is == Is::Check) each.body.back().rare = true;
      append(kept, std::move(enters ? each.body : each.orelse));
    } else if (each.is == Is::Block && !outer_labels(each.body).contains(each.target)) {
      append(kept, std::move(each.body));
    } else if (each.is != Is::For || !is(at_most(each.operands[1], each.operands[0]), 1)) {
      kept.push_back(std::move(each));
    }
  }
  body = std::move(kept);
}

class Sweeper {
 public:
  Sweeper(const Program& program, const Body& body) : variables_(outer_variables(body, false)) {
    walk(body, [&](const Stmt& each) {
      if (each.is == Is::Allocate) temporaries_.insert(each.result());
      if (each.is == Is::Declare && program.variables[each.target].owns)
        variables_.insert(each.target);
    });
    for (std::size_t before = SIZE_MAX; before != count();) {
      before = count();
      mark(body);
    }
  }

  void sweep(Body& body) const {
    for (Stmt& each : body) {
      sweep(each.body);
      sweep(each.orelse);
    }
    std::erase_if(body, [&](const Stmt& each) {
      return each.body.empty() && each.orelse.empty() && !is_needed(each);
    });
  }

 private:
  std::size_t count() const { return symbols_.size() + variables_.size(); }

  bool is_needed(const Stmt& stmt) const {
    const auto is_used = [&](Expr symbol) { return symbols_.contains(symbol); };
    switch (stmt.is) {
      case Is::Declare:
      case Is::Assign: return variables_.contains(stmt.target);
      case Is::Read:
      case Is::Load:
      case Is::Allocate: return std::ranges::any_of(stmt.results, is_used);
      case Is::Service: return !is_service(stmt, Service::Fetch) || is_used(stmt.result());
      case Is::Store:
        return std::ranges::none_of(stmt.operands[0][0][0]->symbols, [&](Expr symbol) {
          return temporaries_.contains(symbol) && !is_used(symbol);
        });
      case Is::If:
      case Is::For:
      case Is::Block: return false;
      default: return true;
    }
  }

  bool mark(const Body& body) {
    bool any = false;
    for (auto place = body.rbegin(); place != body.rend(); ++place) {
      const Stmt& each = *place;
      const bool in_body = mark(each.body);
      if (!mark(each.orelse) && !in_body && !is_needed(each)) continue;
      any = true;
      for (const Expr operand : each.operands)
        symbols_.insert(operand->symbols.begin(), operand->symbols.end());
      if (each.is == Is::Read) variables_.insert(each.target);
    }
    return any;
  }

  Symbols symbols_;
  std::set<int> variables_;
  /// The offsets of allocations. A store into one that nothing reads is dead.
  Symbols temporaries_;
};

}  // namespace

void remove_dead_code(const Program& program, Body& body) {
  settle(body);
  Sweeper(program, body).sweep(body);
}

}  // namespace striate::loops
