#include <algorithm>
#include <map>

#include "loops/passes/passes.h"

namespace striate::loops {
namespace {

constexpr std::int64_t kMostVariables = 32;

bool is_access_to(const Stmt& stmt, Expr offset) {
  return stmt.is_access() && stmt.operands[0][0][0] == offset;
}

bool names(const Stmt& stmt, const Stmt& allocation) {
  const Symbols own(allocation.results.begin(), allocation.results.end());
  return std::ranges::any_of(stmt.operands, [&](Expr x) { return mentions(x, own); });
}

/// How the statements after an allocation use it.
struct Uses {
  Uses(const Body& rest, const Stmt& allocation) {
    walk(rest, [&](const Stmt& each) {
      if (is_access_to(each, allocation.result())) {
        elements.insert(each.operands[0]);
        ++accesses;
        is_loaded |= each.is == Is::Load;
      } else if (names(each, allocation)) {
        (each.is == Is::Return ? reaches_python : escapes) = true;
      }
    });
    const auto has_other_array = [&](Expr x) { return x[0] != (*elements.begin())[0]; };
    escapes |= std::ranges::any_of(elements, has_other_array);
  }

  Symbols elements;
  int accesses = 0;
  bool is_loaded = false;
  bool reaches_python = false;
  bool escapes = false;
};

class Contraction {
 public:
  Contraction(Program& program, const Stmt& allocation, const Uses& uses)
      : program_(program), allocation_(allocation) {
    for (const Expr x : uses.elements) variables_[x] = program.new_variable(x->dtype);
  }

  Body declarations() const {
    Body body;
    for (const auto& entry : variables_) body.push_back({Is::Declare, entry.second});
    return body;
  }

  void replace_uses(Body& body) const {
    for (Stmt& each : body) {
      replace_uses(each.body);
      replace_uses(each.orelse);
      if (!is_access_to(each, allocation_.result())) continue;
      each.target = variables_.at(each.operands[0]);
      each.is = each.is == Is::Load ? Is::Read : Is::Assign;
      each.operands.erase(each.operands.begin());
    }
    if (body.empty() || body.back().is != Is::Return || !names(body.back(), allocation_)) return;
    // The array is made after all, for Python.
    Stmt exit = std::move(body.back());
    body.back() = allocation_;
    const Writer writer(program_, body, 0);
    for (const auto& [x, variable] : variables_) writer.store(x, writer.read(variable));
    body.push_back(std::move(exit));
  }

 private:
  Program& program_;
  const Stmt& allocation_;
  std::map<Expr, int> variables_;
};

/// The body whose turn stores the element, and then makes all the other accesses.
Body* home_of(Body& body, Expr offset, int accesses) {
  const auto count_in = [&](const Body& inner) {
    int count = 0;
    walk(inner, [&](const Stmt& each) { count += is_access_to(each, offset) ? 1 : 0; });
    return count;
  };
  for (Stmt& each : body) {
    if (is_access_to(each, offset)) return each.is == Is::Store ? &body : nullptr;
    for (Body* inner : {&each.body, &each.orelse}) {
      if (const int count = count_in(*inner); count > 0)
        return count == accesses ? home_of(*inner, offset, accesses) : nullptr;
    }
  }
  return nullptr;
}

/// Returns whether the allocation is gone from the statements that followed it.
bool contract(Program& program, const Stmt& allocation, Body& rest) {
  const Uses uses(rest, allocation);
  if (uses.escapes || !uses.is_loaded) return false;
  const auto is_fixed = [](Expr x) {
    return std::ranges::all_of(std::span(x->operands).subspan(1),
                               [](Expr at) { return known(at).has_value(); });
  };
  Body* home = &rest;
  if (std::ssize(uses.elements) > kMostVariables || !std::ranges::all_of(uses.elements, is_fixed)) {
    if (uses.elements.size() > 1 || uses.reaches_python) return false;
    home = home_of(rest, allocation.result(), uses.accesses);
    if (home == nullptr) return false;
  }
  const Contraction contraction(program, allocation, uses);
  contraction.replace_uses(rest);
  const Body declarations = contraction.declarations();
  home->insert(home->begin(), declarations.begin(), declarations.end());
  return true;
}

}  // namespace

void contract_temporaries(Program& program, Body& body) {
  for (Stmt& each : body) {
    if (each.is_exit()) continue;
    contract_temporaries(program, each.body);
    contract_temporaries(program, each.orelse);
  }
  for (auto place = std::ssize(body) - 1; place >= 0; --place) {
    if (body[place].is != Is::Allocate) continue;
    Body rest(std::make_move_iterator(body.begin() + place + 1),
              std::make_move_iterator(body.end()));
    body.erase(body.begin() + place + 1, body.end());
    if (contract(program, body.back(), rest)) body.pop_back();
    append(body, std::move(rest));
  }
}

}  // namespace striate::loops
