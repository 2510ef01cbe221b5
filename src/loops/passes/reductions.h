#pragma once

#include "loops/ir/program.h"

/// Variables that a loop only folds its turns into, so that parts of the loop can each keep their
/// own.
namespace striate::loops {

struct Reduction {
  enum class By : std::uint8_t {
    Copy,       // it never changes
    Op,         // `op`
    Exact,      // a sum of Python's integers
    Keep,       // as Python's `min` or `max`, by `op`: a term wins only if it compares so
    Overwrite,  // each assignment gives it `value`
  };
  int variable;
  By by = By::Copy;
  Op op = Op::Add;
  Expr value = {};

  /// Whether the order of its terms can change its bits.
  bool rounds(const Program& program) const;
  /// What a part of the loop starts with, if the variable has `current` before the loop.
  Expr start(Expr current) const;
  Expr merge(Expr earlier, Expr later) const;
};

Expr identity_of(Pool& pool, Op op, DType dtype);

/// The reduction of a variable that the body assigns, if it is one. The tests for overflow of an
/// exact sum are then replaced by ones that suit partial sums.
std::optional<Reduction> find_reduction(Body& body, int variable);
/// An exact sum may be reordered only if it starts below this in size.
inline constexpr std::int64_t kLargestStart = std::int64_t{1} << 61;
/// The most parts into which threads cut a reduction.
inline constexpr std::int64_t kMostParts = 256;

/// Whether `x` is the symbol plus terms that do not have it.
bool adds_to(Expr x, Expr symbol);

/// Gives a body a variable of its own in place of an outer one.
void rename_variable(Body& body, int from, int to);

/// A loop as SIMD lanes. Each of 16 lanes keeps its own part of a reduction, on any processor.
Body in_lanes(Program& program, Stmt loop, const std::vector<Reduction>& reductions);

}  // namespace striate::loops
