#pragma once

#include <set>
#include <string>

#include "loops/ir/expr.h"
#include "loops/ir/services.h"

/// The statements of the loop IR. A symbol, a variable or a label is in scope from the statement
/// that defines it to the end of that statement's body.
namespace striate::loops {

struct Stmt;
using Body = std::vector<Stmt>;

/// The order that a loop's turns must keep.
enum class Order : std::uint8_t {
  Given,     // a user's loop: any other order must be shown to give the same results
  Any,       // an array statement: turns are independent, and its reductions may round in any order
  Promised,  // a `prange`: likewise, by the user's word
  Fixed,     // it is known to need its order
};

/// How much a loop's guard may still assume. If the guard fails, a copy of the loop runs that has
/// the next level.
enum class Guarding : std::uint8_t {
  Hopeful,  // no check fails, no index is negative, no slice is cut short, no rare branch is taken
  Careful,  // no check fails
  None,
};

struct Stmt {
  /// The parentheses list the operands.
  enum class Is : std::uint8_t {
    // `target` is a variable.
    Declare,  // it starts as 0
    Read,
    Assign,  // (value)

    Load,   // (element)
    Store,  // (element, value)
    /// (count of elements, bits of the blocks in use). Its results are an offset, and the bit of
    /// the block. `target` is the size of an element's real part, and count is in those.
    Allocate,

    If,     // (condition)
    For,    // (begin, end). Its result is the counter.
    Loop,   // repeats until it is left
    Block,  // `target` is a label
    Leave,  // goes to the end of the block whose label is `target`

    // The bodies of these two run seldom, and end with a Return.
    Check,  // (condition): the body runs unless it holds
    Poll,   // the body runs if the program is interrupted. `target` weighs the turn that follows.

    Return,   // (values...): ends the function with the `Status` in `target`
    Call,     // (arguments...) of function `target`. Its results are the status, and the values.
    Launch,   // (units, work, arguments...): threads share function `target`. It gives a status.
    Service,  // (arguments...) of the `Service` in `target`. If that fails, so does the function.

    // Only in a GPU's kernel, where all items of a group do the rest alike.
    PerItem,  // each item runs the body with values of its own, and a failure ends only that
    Barrier,

    Placeholder,  // while tracing: stands for statements that are not yet known
  };

  Is is;
  int target = 0;
  Exprs operands = {};
  Exprs results = {};
  Body body = {};
  Body orelse = {};

  /// For an If: whether its body is seldom run, and its `orelse` is the usual way. For a Return:
  /// whether Python is about to raise.
  bool rare = false;
  /// For an If: whether its body is the usual way.
  bool likely = false;

  // For a loop.
  Order order = Order::Given;
  Guarding guarding = Guarding::Hopeful;
  /// Its number among the user's loops, or that of the loop around it.
  int source = 0;
  /// Whether its turns run as SIMD lanes.
  bool lanes = false;

  Expr result() const { return results[0]; }
  bool is_loop() const { return is == Is::For || is == Is::Loop; }
  bool is_exit() const { return is == Is::Check || is == Is::Poll; }
  bool is_access() const { return is == Is::Load || is == Is::Store; }
};
using Is = Stmt::Is;

/// What a function ends with. An exit to Python has `kFirstExit` plus its number, and a function
/// that leaves a block of its caller has a negative status.
enum Status : int {
  kDone = 0,
  /// A reordered loop has met a turn that it cannot do.
  kFailed = 1,
  /// An exception is waiting, and the program's state is lost.
  kAborted = 2,
  /// Only as the target of a Return: the status of the last call stands, with its values.
  kPassOn = 3,
  kFirstExit = 4,
};

Stmt make_for(Expr counter, Expr begin, Expr end, Body body, Order order, int source);
inline Stmt make_if(Expr condition, Body body, Body orelse = {}) {
  return {
      .is = Is::If, .operands = {condition}, .body = std::move(body), .orelse = std::move(orelse)};
}
inline Stmt make_failure_unless(Expr condition) {
  return {.is = Is::Check, .operands = {condition}, .body = {{Is::Return, kFailed}}};
}
inline Stmt make_service(Service service, Exprs operands) {
  return {Is::Service, static_cast<int>(service), std::move(operands)};
}
inline bool is_service(const Stmt& stmt, Service service) {
  return stmt.is == Is::Service && stmt.target == static_cast<int>(service);
}
void append(Body& body, Body more);

/// Visits each statement before those inside it.
void walk(const Body& body, const std::function<void(const Stmt&)>& visit);
void walk_mutable(Body& body, const std::function<void(Stmt&)>& visit);
/// Likewise, but it does not enter the bodies of exits and of rare branches.
void walk_hot(const Body& body, const std::function<void(const Stmt&)>& visit);
/// It enters the bodies that `walk_hot` does.
bool has(const Body& body, const std::function<bool(const Stmt&)>& test);
inline bool has(const Body& body, Is is) {
  return has(body, [is](const Stmt& each) { return each.is == is; });
}
inline bool has_loop(const Body& body) { return has(body, &Stmt::is_loop); }
/// Whether no path reaches the end of the body.
bool jumps(const Body& body);

void rewrite(Body& body, Rewriter& rewriter);
/// A copy with symbols of its own, which may therefore share a scope with the original.
Body clone(Body body, Rewriter rewriter);

using Symbols = std::set<Expr>;
Symbols defined_in(const Body& body);
/// Those that the body uses and does not define.
Symbols free_in(const Body& body);
bool mentions(Expr x, const Symbols& symbols);
/// The variables from outside that the body assigns, or also reads.
std::set<int> outer_variables(const Body& body, bool read_too);
/// The labels from outside that the body leaves by.
std::set<int> outer_labels(const Body& body);

std::string to_string(Expr x);
std::string to_string(const Body& body);

}  // namespace striate::loops
