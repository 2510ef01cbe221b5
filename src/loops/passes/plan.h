#pragma once

#include "loops/passes/dependence.h"
#include "loops/passes/reductions.h"

namespace striate::loops {

/// Whether, and on what terms, the turns of a For loop may run in another order.
struct Plan {
  Plan(const Program& program, const Scope& scope, const Stmt& loop);

  /// Empty if they may.
  std::string obstacle;
  /// The loop as it is then run. It never exits to Python: it fails, or is interrupted.
  Stmt loop;
  /// To test before the loop.
  Expr condition;
  std::vector<Reduction> reductions;
  /// The arrays that a `prange` adds to.
  Exprs sums;
  /// Whether the last turn must run by itself, since the variables that it assigns are read later.
  bool peels = false;
  /// Whether a turn reads a variable that an earlier one has assigned, and not as a reduction.
  bool carries_variable = false;

  bool is_possible() const { return obstacle.empty(); }
  bool may_fail() const;

 private:
  void find_reductions(const Program& program, const Stmt& original);
  void find_sums(const Program& program, const Dependences& dependences);
};

/// Whatever would go to Python, or take a rare branch, fails instead.
void replace_exits(Body& body);

/// Whether a loop is one that polls, and may have no end in sight.
bool may_be_endless(const Stmt& stmt);

/// How threads are to share a loop.
struct Sharing {
  const Plan& plan;
  /// The loop with its exits to Python.
  const Stmt& original;
  /// The processor's cycles for one turn, as a Float64.
  Expr turn_work;
  /// Threads take multiples of this many turns.
  std::int64_t grain;
  bool may_fail;
  /// Schedules the loop that one thread runs, whose reductions are into variables of its own.
  std::function<Body(Stmt, const std::vector<Reduction>&)> spread;
  /// Schedules the array statements that sharing adds.
  std::function<void(Body&)> schedule;
};
/// Leaves the variable `next` at the first turn that is not done, with no trace of any later one.
void share_turns(Writer& writer, const Scope& scope, const Sharing& sharing, int next);
/// The same for an array statement, which is always done whole.
void share_statement(Writer& writer, const Sharing& sharing);
/// Whether the exact sums have room to be reordered.
Expr has_headroom(const Writer& writer, const std::vector<Reduction>& reductions);

/// A `prange` that runs in order, and reports its accesses to the race check.
Body with_race_check(Program& program, const Scope& scope, Stmt loop);

}  // namespace striate::loops
