#pragma once

#include "loops/ir/scope.h"
#include "loops/passes/reductions.h"

namespace striate::loops {

/// Loops inside each other, all of whose turns are independent, as one range of turns.
struct Nest {
  /// The For loop, with as many of those inside it as can join it. Null if it must keep its order.
  static std::optional<Nest> of(Program& program, const Scope& scope, const Stmt& loop);

  /// Its bounds do not depend on the other counters. Where the loop's do, the turn tests them.
  struct Level {
    Expr counter;
    Expr begin;
    Expr length;
  };
  /// The last one moves fastest.
  std::vector<Level> levels;
  /// It never exits to Python, but may fail. Of the outer variables it assigns only reductions'.
  Body turn;
  /// Inside the turn.
  Scope scope;
  int source = 0;
  /// The counters, and all else that the loop defines.
  Symbols symbols;
  /// To test before it: that its turns are independent, and that they are not too many to count.
  Expr condition;
  Expr is_bounded;
  /// A CPU's cycles for all turns, as a Float64.
  Expr work;

  // These are as in a `Plan`. With `peels`, the nest lacks the loop's last turn.
  std::vector<Reduction> reductions = {};
  Exprs sums = {};
  bool peels = false;

  Expr count() const;
  /// Writes the turns `first`, `first + step` and so on, with this body.
  void spread(Writer& writer, Body body, Expr first, Expr step) const;
};

/// Counts the accesses that step through memory with the counter, and so coalesce if it is the
/// item's number. A store counts twice.
int density(const Body& body, Expr counter);

}  // namespace striate::loops
