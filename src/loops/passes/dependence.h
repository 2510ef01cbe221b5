#pragma once

#include "loops/ir/program.h"
#include "loops/ir/scope.h"

/// Whether the turns of a loop touch the same memory.
///
/// The answer is a condition to test before the loop, since strides, bounds and even which array a
/// name means are often known only then. That, and the products of symbols in a flattened index,
/// are why this is not done by a polyhedral library.
namespace striate::loops {

class Dependences {
 public:
  /// The scope is that before the loop, which is a For. Its rare branches are not looked at.
  Dependences(const Program& program, const Scope& scope, const Stmt& loop);

  /// The first and last position on an axis. Either is null if it is not known.
  struct Span {
    Expr low;
    Expr high;
  };
  struct Access {
    Expr element;
    /// What a load gives, or a store is given.
    Expr value;
    bool stores;
    /// For each axis: in one turn, and in the whole loop.
    std::vector<Span> in_turn;
    std::vector<Span> in_loop;

    Expr array() const { return element[0]; }
  };
  /// Those to arrays that outlive a turn.
  const std::vector<Access>& accesses() const { return accesses_; }
  bool is_invariant(Expr x) const { return !mentions(x, varying_); }

  /// A condition under which no two turns meet at an element through these two.
  Expr apart_if(const Access& a, const Access& b) const;
  /// The same for all pairs with a store, or with a store and the element `only`.
  Expr independent_if(Expr only = {}) const;

 private:
  void collect(Body& body, const Symbols& inner, const Roots& own);
  Expr apart_on_axis_if(const Access& a, const Access& b, int axis) const;
  Expr below(Expr a, Expr b) const;

  const Program& program_;
  /// It assumes that the loop has enough turns to be worth reordering.
  Scope hopes_;
  Scope scope_;
  Expr counter_;
  bool is_array_statement_;
  Symbols varying_;
  std::vector<Access> accesses_;
};

/// A condition under which the loops of an array statement need no temporary.
Expr nest_independent_if(const Program& program, const Scope& scope, const Body& nest,
                         Expr only = {});

/// Whether two Elements may have a byte in common.
bool may_coincide(const Program& program, Expr a, Expr b);

}  // namespace striate::loops
