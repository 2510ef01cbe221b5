#pragma once

#include <span>
#include <vector>

#include "fusion/schedules/context.h"
#include "fusion/schedules/scaled.h"

namespace striate::fusion {

/// What a reduction knows of the elements that it has seen:
/// - a sum of floats: for each part, the sum and what rounding has lost from it;
/// - a product of floats: the parts of its mantissa, then its exponent;
/// - an extreme's position: the extreme, then the position;
/// - a deviation: the count, a pivot, the mean's distance from the pivot, the sum of squares, and
///   what rounding has lost from that. The pivot keeps a large mean from costing precision. The
///   count is NaN if an element is not finite, which tells a true NaN from an overflow;
/// - otherwise the value.
using State = std::vector<Value>;

std::vector<DType> state_types(const Spec& spec, int term);

/// Knuth's error-free addition: the rounded sum, and exactly what it lost.
std::pair<Value, Value> two_sum(Value a, Value b);

/// One element that a reduction takes in.
struct Sample {
  Number value;
  Value position;
  /// False for padding.
  Value mask;
};

/// Emits the arithmetic of one Reduce term: making, merging and finishing its states.
class Reducer {
 public:
  Reducer(Context& context, int term);
  /// For a reduction that has no folds.
  Reducer(ir::Builder& builder, Reduction reduction, DType input, DType result, DType index_type);

  State identity() const;
  /// The state of some samples, combined as a tree. Their positions must rise, with padding last.
  State of(std::span<const Sample> samples) const;
  /// The state of `count` elements from `index`, by a CPU's fold. There is a buffer for each of the
  /// real and imaginary parts. `position` is the first element's position in the reduction.
  State fold(std::array<int, 2> buffers, Value index, Value count, Value position) const;
  /// `ordered` promises that all the elements of `a` come before those of `b`.
  State merge(const State& a, const State& b, bool ordered) const;
  /// Whether an unordered merge gives the same bits either way round.
  bool commutes() const;
  Number finish(const State& state) const;

 private:
  bool compensated() const { return reduction_ == Reduction::Sum && is_inexact(dtype_); }
  bool is_scaled() const { return reduction_ == Reduction::Product && is_inexact(dtype_); }
  Number number(const State& state) const;
  Scaled scaled(const State& state) const { return {number(state), state.back()}; }
  State state(const Number& value) const;
  State state_of(const Scaled& product) const;
  Number combine(const Number& a, const Number& b) const;
  State product_of(std::span<const Sample> samples) const;
  State fold_product(int buffer, Value index, Value count) const;
  State deviation_of(std::span<const Sample> samples) const;
  State fold_deviation(int buffer, Value index, Value count) const;
  State merge_deviations(const State& a, const State& b) const;
  State merge_positions(const State& a, const State& b, bool ordered) const;

  ir::Builder* builder_;
  DType index_type_;
  Reduction reduction_;
  DType result_;
  /// The dtype of the arithmetic.
  DType dtype_;
};

/// A reduction's state in mutable variables, into which a loop merges further states in order.
class Accumulator {
 public:
  explicit Accumulator(const Reducer& reducer);
  Accumulator(Context& context, int term) : Accumulator(Reducer(context, term)) {}

  const Reducer& reducer() const { return reducer_; }
  void add(const State& next) const;
  void set(const State& state) const;
  State read() const;

 private:
  Reducer reducer_;
  std::vector<Value> variables_;
};

}  // namespace striate::fusion
