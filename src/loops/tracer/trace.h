#pragma once

#include <memory>

#include "loops/ir/program.h"
#include "loops/ir/scope.h"
#include "striate/error.h"

/// Builds the loop IR for a front end that walks a Python function. This folder has what Python's
/// numbers and NumPy's arrays do; the front end has names, calls and tuples.
namespace striate::loops {

/// A store was traced under `Trace::forbid_effects`.
struct UnexpectedEffect : Error {
  UnexpectedEffect() : Error("a call that was taken to be pure has an effect") {}
};

/// What a failed check means, as its `target`. Only a kernel needs to know: in a region, Python
/// raises by itself.
enum class Failure : std::uint8_t { Value, Shapes, Index, Empty };

/// The control flow, checks and memory accesses of a region that is being traced.
///
/// A check that fails ends the region at the latest checkpoint, where Python goes on. So nothing
/// that Python could see may have changed since then, and this class sees to that.
class Trace {
 public:
  Trace();

  Program& program() { return *program_; }
  Pool& pool() { return program_->pool; }
  const Scope& scope() const { return scope_; }
  /// Appends to the innermost open body, until another is opened or closed.
  Writer writer();
  void add(Body body) { append(current(), std::move(body)); }
  Expr parameter(DType dtype, Interval range = {});
  int new_root() { return next_root_++; }
  std::unique_ptr<Program> finish() &&;

  /// Whether the region's arrays and scalars are striate's, rather than NumPy's.
  bool makes_striate_arrays() const { return makes_striate_arrays_; }
  void make_striate_arrays() { makes_striate_arrays_ = true; }

  /// What the array operations may use where they are traced.
  struct Means {
    bool has_library = true;
    /// Whether the arrays are on a GPU, where a serial loop is far slower than the library.
    bool on_device = false;
    bool has_python = true;
    /// A longer sum of single precision is taken in double.
    std::int64_t longest_narrow_sum = -1;
  };
  Means means;

  /// From here on, an exit has this number and hands these values to Python.
  void checkpoint(int exit, Exprs values);
  /// Exits unless the condition holds.
  void require(Expr condition, Failure failure = Failure::Value);
  void exit(bool raises);
  /// Marks a place that no path reaches.
  void unreachable() { current().push_back({.is = Is::Return, .target = kAborted, .rare = true}); }
  void poll();
  /// While it is set, the checkpoint stays, and so only arrays made since then may be written.
  void forbid_effects(bool forbid) { forbids_effects_ = forbid; }

  /// Whether an Array has been made since the checkpoint.
  bool is_fresh(Expr array) const;
  Expr load(Expr element);
  /// A store of one element, which a later exit of the same statement undoes.
  void store(Expr element, Expr value);
  /// Announces statements that store into an array. Later checks are moved in front of them.
  void before_stores(Expr array);

  void begin_if(Expr condition);
  void begin_else();
  /// Whether the innermost open statement has done nothing so far.
  bool is_idle() const;
  /// Drops the innermost open statement, which is idle.
  void cancel();
  Expr begin_for(Expr begin, Expr end, Order order, Guarding guarding);
  void begin_loop();
  /// Returns its label.
  int begin_block();
  void leave(int label);
  /// Closes the innermost open statement. If only one arm of an If goes on, its symbols and facts
  /// stay in scope.
  void end();
  /// The statements that `inside` traces, instead of adding them.
  Body capture(const std::function<void()>& inside);

  /// Removes the statements so far, and forgets what they have shown. Nothing may be open.
  Body take();

  /// Statements can be added here later.
  int placeholder();
  Writer writer_at(int placeholder);

  /// Makes the loops that follow part of this one of the user's, and returns the one before.
  int set_source(int source);

  struct Mark {
    std::size_t depth;
    std::size_t length;
    Scope::Mark scope;
    std::size_t loads;
    int root;
  };
  Mark mark() const;
  /// Forgets what has been traced since.
  void rollback(const Mark& mark);

 private:
  struct Open {
    Stmt stmt;
    Mark before;
    bool in_else = false;
  };
  Body& current();
  void open(Stmt stmt);
  void forget_since(const Mark& mark);
  void forget_loads() { first_valid_load_ = loads_.size(); }
  Body exit_body() const;
  void fill_placeholders(Body& body);

  std::unique_ptr<Program> program_;
  std::deque<Open> open_;
  std::deque<Body> placeholders_;
  Scope scope_;
  int source_ = 0;
  int next_root_ = 0;
  bool makes_striate_arrays_ = false;

  /// Elements and their values.
  std::vector<std::pair<Expr, Expr>> loads_;
  std::size_t first_valid_load_ = 0;

  struct Checkpoint {
    int exit = 0;
    Exprs values = {};
    /// Arrays from this root and symbol on have been made since.
    int first_root = 0;
    int first_symbol = 0;
    Body undo = {};
    /// Where the first store of a whole array stands, and the first symbol after it.
    std::optional<Mark> sealed = {};
    int sealed_symbol = 0;
  };
  Checkpoint checkpoint_;
  bool forbids_effects_ = false;
};

}  // namespace striate::loops
