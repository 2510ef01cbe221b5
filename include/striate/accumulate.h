#pragma once

#include "striate/op.h"
#include "striate/reduction.h"

/// The methods of NumPy's ufuncs, for any operation of two operands.
namespace striate {

/// The result of reducing nothing, if the operation has one.
std::optional<Scalar> identity(Op op);

Array reduce(Op op, const Array& x, const ReduceOptions& options = {});
/// NumPy's `initial=None`: each result starts from its first element, and not from the identity. So
/// the reduced axes must not be empty, and `where` is not allowed.
Array reduce_from_first(Op op, const Array& x, const ReduceOptions& options = {});

struct AccumulateOptions {
  std::int64_t axis = 0;
  /// The dtype to compute in. Sums and products of small integers take 64 bits by default.
  std::optional<DType> dtype = {};
  std::optional<Array> out = {};
  STRIATE_QUEUE_OPTIONS
};

/// The running results along the axis.
Array accumulate(Op op, const Array& x, const AccumulateOptions& options = {});
inline Array cumulative_sum(const Array& x, const AccumulateOptions& options = {}) {
  return accumulate(Op::Add, x, options);
}
inline Array cumulative_prod(const Array& x, const AccumulateOptions& options = {}) {
  return accumulate(Op::Multiply, x, options);
}

/// Reduces from each of `starts` up to the next, or to the end. Where the next start is not
/// greater, the result is the one slice at the start.
Array reduceat(Op op, const Array& x, const Array& starts, const AccumulateOptions& options = {});

}  // namespace striate
