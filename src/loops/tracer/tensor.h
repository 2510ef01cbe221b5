#pragma once

#include <variant>

#include "loops/tracer/numbers.h"

namespace striate::loops {

/// An array while it is traced: either a view of memory, or a formula for its elements. A formula
/// reads memory when it is used, so it must be made `stored` before anything else is written.
struct Tensor {
  DType dtype;
  Exprs shape;
  /// Made-up strides that have the order of the real ones, and 0 where it is broadcast.
  std::vector<std::int64_t> weights = {};

  Expr array = {};
  /// The bit of its block if it is a temporary, and else the root of its input.
  Expr owner = {};
  bool writeable = true;
  /// The position on one axis of `array` is `start`, plus `step` times that on axis `source`.
  struct Axis {
    Expr start;
    int source = -1;
    Expr step = {};
  };
  std::vector<Axis> axes = {};
  /// 0 for an input or an allocation itself. Each view of it has another number, as it is another
  /// object in Python.
  Expr identity = {};

  std::function<Expr(const Exprs& positions)> formula = {};
  /// Of computing one element.
  int cost = 0;
  /// If present, the value is the vector of just those elements where this holds.
  std::shared_ptr<const Tensor> mask = {};
  /// For a formula that has a name in a kernel: called if it is copied to memory, since the name
  /// must then mean that memory.
  std::function<void()> on_storing = {};

  int ndim() const { return static_cast<int>(shape.size()); }
};

using Value = std::variant<Number, Tensor>;

// views.cpp

/// The whole of an Array.
Tensor whole(Expr array, Expr owner, std::vector<std::int64_t> weights, bool writeable = true);
/// The axes from the outermost, as a result in "K" order would have them.
std::vector<int> order_of(std::span<const Tensor* const> tensors, int ndim);
std::vector<int> order_of(const Tensor& x);
std::vector<std::int64_t> weights_for(const std::vector<int>& order);
std::vector<int> c_order(int ndim);
Expr size_of(Pool& pool, const Exprs& shape);

/// These take views. Positions are broadcast: there may be more of them than axes.
Expr element_of(const Tensor& view, const Exprs& positions);
Expr offset_of(const Tensor& view);
Exprs strides_of(const Tensor& view);
/// Its owner, identity, offset, extents and strides.
Exprs parts_of(const Tensor& view);

struct Slice {
  std::optional<Number> start, stop, step;
};
enum class Marker : std::uint8_t { NewAxis, Ellipsis };
using Subscript = std::variant<Number, Slice, Marker, Tensor>;
using Subscripts = std::vector<Subscript>;

/// The position that an index means. It exits if there is none.
Expr locate(Trace& trace, Expr index, Expr extent);
/// Basic indexing, which always gives a view. The ellipsis has been replaced by slices.
Tensor view_of(Trace& trace, const Tensor& view, const Subscripts& subscripts);
/// Row `position`, which must exist.
Tensor row_of(const Tensor& view, Expr position);
Tensor transposed(Trace& trace, const Tensor& x, const std::vector<int>& axes);
/// Of a matrix. It is read-only.
Tensor diagonal(Trace& trace, const Tensor& x);
/// In C order. One extent may be -1.
Tensor reshaped(Trace& trace, const Tensor& x, Exprs shape);
/// The array if it is known to be in C order, and else a copy. It exits if no copy was needed.
Tensor packed(Trace& trace, const Tensor& x);
Tensor part_of(Trace& trace, const Tensor& x, bool imaginary);
/// Wraps a negative axis.
int normal_axis(std::int64_t axis, int ndim);

// elementwise.cpp

Expr evaluate(Trace& trace, const Tensor& x, const Exprs& positions);
Tensor formula(DType dtype, Exprs shape, const std::vector<int>& order, int cost,
               std::function<Expr(const Exprs&)> compute);
/// Loops over a shape. `order` lists the axes to loop over, outermost first.
void nest(Trace& trace, const Exprs& shape, const std::vector<int>& order, Order turns,
          const std::function<void(const Exprs&)>& inside, Exprs positions = {});
Tensor allocate(Trace& trace, DType dtype, const Exprs& shape, const std::vector<int>& order);
/// Adds these loops, and a rare branch that calls the library in their place.
void add_by_size(Trace& trace, Expr is_large, const std::function<void()>& in_library, Body loops);
/// A view with the same elements.
Tensor stored(Trace& trace, const Tensor& x);
/// The same array, with no mask.
Tensor dense(Trace& trace, const Tensor& x);
/// The shape that these broadcast to. It exits if they do not.
Exprs broadcast(Trace& trace, std::span<const Tensor* const> tensors);
bool same_mask(Trace& trace, const Tensor& a, const Tensor& b);

/// A ufunc, or with `as_operator` Python's operator.
Value elementwise(Trace& trace, Op op, std::vector<Value> operands, bool as_operator);
/// A copy.
Tensor astype(Trace& trace, const Tensor& x, DType dtype, bool in_c_order);
/// Stores a value, which is broadcast, in a view, or in just the elements of `mask`.
void assign(Trace& trace, const Tensor& view, const Value& value, const Tensor* mask = nullptr);
/// Stores the result of a ufunc in a view, as `out=` and the in-place operators do.
void assign_result(Trace& trace, const Tensor& view, const Value& result);

// masks.cpp

/// The vector of the elements that the mask of `x` picks.
Tensor compress(Trace& trace, const Tensor& x);

// indexing.cpp

Value get_item(Trace& trace, const Tensor& x, const Subscripts& subscripts);
void set_item(Trace& trace, const Tensor& x, const Subscripts& subscripts, const Value& value);
/// The element or the row at a position that is known to exist.
Value item_at(Trace& trace, const Tensor& x, Expr position);

// creation.cpp

/// The extents of a new array. It exits for one that is negative, or very large.
Exprs new_shape(Trace& trace, std::span<const Number> extents);
Tensor filled(Trace& trace, const Exprs& shape, const std::vector<int>& order, DType dtype,
              const Number& value);
/// `start + step * i` for each `i` below `count`.
Tensor ramp(Trace& trace, Expr start, Expr step, Expr count);
/// The vector of these numbers, or these arrays stacked.
Tensor from_items(Trace& trace, const std::vector<Value>& items, std::optional<DType> dtype);
Tensor concatenate(Trace& trace, const std::vector<Tensor>& parts, std::int64_t axis);
/// What is below diagonal `k` becomes 0, or with `lower` what is above it.
Tensor triangle(Trace& trace, const Tensor& x, Expr k, bool lower);

// ordering.cpp

/// The running sums or products.
Tensor scan(Trace& trace, Op op, const Tensor& x, std::int64_t axis);
/// What a sort gives. The order of equal elements is NumPy's only in a stable sort, so
/// `DistinctPositions` exits if there are any. In a kernel it is stable.
enum class Sorting : std::uint8_t { Values, StablePositions, DistinctPositions };
/// Its time is quadratic, so a region exits unless the array is small.
Tensor sorted(Trace& trace, const Tensor& x, std::int64_t axis, Sorting sorting);
/// As `searchsorted`.
Tensor search(Trace& trace, const Tensor& x, const Tensor& keys, bool after_equals);

// reductions.cpp

enum class Fold : std::uint8_t { Sum, Prod, Min, Max, Mean, Any, All, ArgMin, ArgMax };
/// With no `axes`, over all of them.
Value reduce(Trace& trace, Fold fold, const Tensor& x,
             const std::optional<std::vector<std::int64_t>>& axes, bool keepdims);
/// `a @ b`, for vectors and matrices.
Value matmul(Trace& trace, const Tensor& a, const Tensor& b);

}  // namespace striate::loops
