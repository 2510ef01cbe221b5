#pragma once

#include "loops/ir/scope.h"

/// Guesses at a processor's cycles. They choose between schedules that round differently, so they
/// know nothing about the processor at hand.
namespace striate::loops {

/// For a whole loop, with each of the loops inside it run as its `lanes` says. A loop whose turns
/// are not independent is taken to wait for each result.
double serial_cost(const Stmt& loop, bool is_independent);
/// Infinite if its body cannot run in lanes.
double lanes_cost(const Stmt& loop, bool reduces);

/// For one turn of a For loop, as a Float64 that can be computed before the loop.
Expr turn_work(const Scope& scope, const Stmt& loop);

}  // namespace striate::loops
