#pragma once

#include "loops/ir/program.h"
#include "loops/ir/scope.h"

/// The passes over the loop IR. optimise.cpp runs them, and shows their order.
namespace striate::loops {

/// Makes a function ready to be lowered. It may add functions to the program.
void optimise(Program& program, int function);

/// Also settles the branches whose conditions are constants. Variables from outside stay assigned.
void remove_dead_code(const Program& program, Body& body);

/// Replaces the checks in each loop by one test before it, where that can be done. If the test
/// fails, a rare branch runs a copy of the loop that assumes less.
void add_guards(Body& body);

/// Joins the loops of neighbouring array statements.
void fuse(const Program& program, Body& body);
/// Moves a loop over columns inside the array statements that it repeats.
void interchange(const Program& program, Body& body);
void unroll(Body& body);
/// The one loop that does the work of an array statement's two outermost, if there is one. Its
/// positions run past their axes, so nothing may test its dependences.
std::optional<Stmt> collapsed(const Stmt& loop);

/// Turns temporary arrays into variables: small ones, and those whose elements each live for a
/// turn.
void contract_temporaries(Program& program, Body& body);

/// Spreads loops over SIMD lanes and threads, and moves rare branches to functions of their own.
void schedule(Program& program, Body& body);

/// In place of `schedule`, for a function that `offloads`: moves all accesses into kernels. Throws
/// Unsupported.
void offload(Program& program, Function& function);

/// Keeps in variables the elements that one turn of a serial loop stores and the next one loads.
Body carry_stores(Program& program, Stmt loop);

/// Tells each allocation and each call which blocks are in use.
void assign_blocks(Program& program, Function& function);

/// Throws Unsupported unless there are, also for a copy of a loop that keeps all its temporaries.
void require_enough_blocks(Program& program, Body body);

/// The statements that call a new function, which does what `body` did.
Body outline(Program& program, Body body);
/// Adds a function that threads share, and launches it. `first` and `last` are the symbols for a
/// thread's units. Returns the status.
Expr launch(Writer& writer, Function function, Expr first, Expr last, Expr units, Expr work);

}  // namespace striate::loops
