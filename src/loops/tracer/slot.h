#pragma once

#include "loops/tracer/tensor.h"

namespace striate::loops {

/// Where paths meet: the top of a loop, or the end of a branch.
struct Join {
  /// Made before the paths part.
  explicit Join(Trace& trace)
      : declarations(trace.placeholder()), first_symbol(trace.pool().next_id()) {}

  /// Whether the expression is in scope where the paths meet.
  bool sees(Expr x) const { return x->newest < first_symbol; }

  int declarations;
  int first_symbol;
};

/// Carries a number, or an array of one dtype and order of axes, through a join. What differs
/// between the paths goes through variables, and the rest stays known.
///
/// At the top of a loop it outlives a trace of that loop, and only ever widens.
class Slot {
 public:
  /// Starts a new trace of its join.
  void restart();
  /// Makes it able to carry this value, and returns whether it could not before. With `again`, the
  /// value comes from the end of a loop, so that ranges widen for good.
  bool widen(Trace& trace, const Join& join, const Value& value, bool again);

  void declare(Trace& trace, const Join& join);
  void assign(Trace& trace, int placeholder, const Value& value) const;
  Value read(Trace& trace) const;

 private:
  struct Field {
    DType dtype;
    Interval range;
    bool varies = false;
    int widenings = 0;
    /// What it has been on every path so far.
    Expr value = {};
    int variable = -1;
  };
  /// Fields have these keys: a number's tag and dtypes, or the parts of an array in order.
  using Fields = std::map<int, Expr>;
  Fields fields_of(const Value& value) const;
  bool widen_type(Trace& trace, const Value& value);

  std::map<int, Field> fields_;
  Number number_;
  /// For an array: one with its dtype, order and flags.
  std::optional<Tensor> tensor_;
  Roots roots_;
};

/// Whether a value is in scope at a join.
bool sees(const Join& join, const Value& value);

}  // namespace striate::loops
