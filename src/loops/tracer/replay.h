#pragma once

#include "kernels/tracer/state.h"
#include "loops/tracer/tensor.h"

namespace striate::loops {

/// Makes the statements of array operations part of a kernel, by calling the kernel's tracer.
class Replay {
 public:
  Replay(trace::State& state, Program& program) : state_(state), program_(program) {}

  /// `words` are the launch words that must be compiled in to give the symbol a bound.
  void bind(Expr symbol, trace::Number x, std::set<int> words = {});
  /// The Array for a whole array of the kernel.
  Expr new_array(trace::View root, const Exprs& shape);
  /// Null if there is none yet.
  Expr array_of(trace::View root) const;
  /// For an argument, the first one that has the very same elements.
  trace::View first_with_elements_of(trace::View root) const;

  /// `result` is an Array that is used afterwards, if any. Where `valid` is false, no access is
  /// made.
  void run(const Body& body, Expr result, ir::Value valid);

  // These are for after a run.
  trace::Number number(Expr x);
  /// As a weak number.
  trace::Number integer(Expr x);
  trace::View view_of(Expr array);
  /// False where a check has failed; absent if there was none.
  ir::Value passed() const { return passed_; }
  ir::Value valid() const { return ir::both(given_valid_, passed_); }
  std::set<int> fresh_memories() const { return fresh_; }
  bool is_fresh(trace::View view) const;

 private:
  /// A symbol that stands for the offset of a whole array, or with `axis` for a stride.
  struct Field {
    trace::View root;
    int axis = -1;
    bool is_allocation = false;
  };

  void run(const Body& body);
  void run(const Stmt& stmt);
  /// For a body whose checks and numbers end with it.
  void run_block(const Body& body);
  void branch(const Stmt& stmt);
  void check(Expr condition, Failure failure, std::string_view text = {});
  void access(const Stmt& stmt);
  void allocate(Expr offset);
  /// The most elements that an Array can have. It may compile in launch words to find out.
  std::int64_t most_elements(Expr array);
  bool has_room_for(const Body& body);

  trace::Number compute(Expr x);
  trace::Number constant(Expr x);
  trace::Number polynomial(Expr x);
  trace::Number value_of(const Field& field);
  /// An offset or a stride in one of the places of its array.
  ir::Value address(Expr x, const trace::Place& place);
  const trace::ArgumentType* type_of(int memory) const;
  int first_with_elements_of(int memory) const;
  bool overlaps(const Field& field) const;
  Roots roots_of(int memory);

  trace::State& state_;
  Program& program_;
  std::map<Expr, trace::Number> symbols_;
  std::map<Expr, std::set<int>> words_;
  std::map<Expr, Field> fields_;
  std::map<Expr, trace::View> views_;
  std::map<int, Expr> arrays_;
  std::map<int, Roots> roots_;
  std::map<int, trace::Variable> variables_;

  // Of one run.
  /// What has been computed in the statement at hand.
  std::map<Expr, trace::Number> computed_;
  /// The Array of each allocation, by its offset.
  std::map<Expr, Expr> allocations_;
  std::set<int> fresh_;
  ir::Value given_valid_;
  ir::Value passed_;
  bool has_stored_ = false;
};

}  // namespace striate::loops
