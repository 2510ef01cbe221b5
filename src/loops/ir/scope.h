#pragma once

#include <map>

#include "loops/ir/stmt.h"

namespace striate::loops {

/// What is known at a place in a program: the ranges of the counters around it, and the conditions
/// under which it is reached. It bounds Int64 expressions, and proves inequalities.
class Scope {
 public:
  struct Mark {
    std::size_t counters = 0;
    std::size_t facts = 0;
  };
  Mark mark() const { return {counters_.size(), facts_.size()}; }
  void restore(const Mark& mark);

  void enter_loop(Expr counter, Expr begin, Expr end);
  void assume(Expr condition);

  /// These may fail to prove what is true.
  bool proves_natural(Expr x) const;
  bool proves(Expr condition) const;

  /// A bound on `x` that has none of the `varying` symbols, or null if none is found.
  Expr lower_bound(Expr x, const Symbols& varying) const;
  Expr upper_bound(Expr x, const Symbols& varying) const;
  /// A condition with none of the `varying` symbols, under which `x` is not negative here.
  Expr natural_if(Expr x, const Symbols& varying) const;
  /// Likewise, under which the condition holds here.
  Expr holds_if(Expr condition, const Symbols& varying) const;

 private:
  class Bounder;

  void assume(Expr condition, bool holds);
  /// `x`, and `x` less each related fact. If one of them is not negative, neither is `x`.
  Exprs witnesses(Expr x) const;

  struct Counter {
    Expr symbol;
    Expr first;
    Expr last;
  };
  std::vector<Counter> counters_;
  /// Conditions that hold, and Int64s that are not negative.
  Exprs facts_;
};

/// Calls `visit` for each statement of a body, with the scope as it is there. `visit` may change
/// the statement. The scope is left as it was.
void for_each_in_scope(Body& body, Scope& scope, const std::function<void(Stmt&)>& visit);
/// Calls `visit` for each body of a statement that is not rare, with the scope as it is there.
void for_each_body(Stmt& stmt, Scope& scope, const std::function<void(Body&)>& visit);

}  // namespace striate::loops
