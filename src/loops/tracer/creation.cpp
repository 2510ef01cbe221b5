// New arrays.

#include <algorithm>

#include "core/error.h"
#include "loops/tracer/tensor.h"

namespace striate::loops {
namespace {

/// Python allocates a larger array, so that it raises at the right line if it must.
constexpr double kMostElements = 0x1p32;

/// The dtype that `array` gives these items, whichever of their types they have.
DType dtype_of_items(const std::vector<Value>& items) {
  std::set<DType> possible{DType::Bool};
  for (const Value& item : items) {
    const auto* x = std::get_if<Tensor>(&item);
    const Types types =
        x != nullptr ? Types{1} << code_of({x->dtype, false}) : std::get<Number>(item).types;
    std::set<DType> next;
    for (const DType so_far : possible) {
      for (const OperandType type : each_type(types)) next.insert(promote(so_far, type.dtype));
    }
    possible = std::move(next);
  }
  if (possible.size() > 1) throw Unsupported("the dtype of an array depends on the path to it");
  return items.empty() ? DType::Float64 : *possible.begin();
}

}  // namespace

Exprs new_shape(Trace& trace, std::span<const Number> extents) {
  Pool& pool = trace.pool();
  Exprs shape;
  Expr size = pool.constant(1, DType::Float64);
  for (const Number& each : extents) {
    const Expr length = shape.emplace_back(to_index(trace, each));
    trace.require(in_range(length, pool.integer(INT32_MAX)));
    size = size * cast(length, DType::Float64);
  }
  if (std::ranges::count_if(shape,
                            [](Expr length) { return !is(less(length, like(length, 64)), 1); }) > 1)
    trace.require(less(size, like(size, kMostElements)));
  return shape;
}

Tensor filled(Trace& trace, const Exprs& shape, const std::vector<int>& order, DType dtype,
              const Number& value) {
  const Expr x = to_element(trace, value, dtype);
  return formula(dtype, shape, order, 0, [x](const Exprs&) { return x; });
}

Tensor ramp(Trace& trace, Expr start, Expr step, Expr count) {
  trace.require(less(count, trace.pool().integer(INT32_MAX)));
  return formula(DType::Int64, {build(Kind::Natural, DType::Int64, {count})}, {0}, 1,
                 [=](const Exprs& at) { return start + step * at[0]; });
}

Tensor from_items(Trace& trace, const std::vector<Value>& items, std::optional<DType> dtype) {
  std::vector<Value> rows = items;
  for (Value& row : rows) {
    if (auto* x = std::get_if<Tensor>(&row)) *x = dense(trace, *x);
  }
  const auto shape_of = [](const Value& row) {
    const auto* x = std::get_if<Tensor>(&row);
    return x != nullptr ? x->shape : Exprs();
  };
  Exprs shape = rows.empty() ? Exprs() : shape_of(rows[0]);
  for (const Value& row : rows) {
    const Exprs own = shape_of(row);
    if (own.size() != shape.size()) throw Unsupported("the items of an array differ in shape");
    for (std::size_t axis = 0; axis < own.size(); ++axis)
      trace.require(equal(own[axis], shape[axis]), Failure::Shapes);
  }
  shape.insert(shape.begin(), trace.pool().integer(std::ssize(rows)));
  Tensor result = allocate(trace, dtype ? *dtype : dtype_of_items(rows), shape,
                           c_order(static_cast<int>(shape.size())));
  for (std::int64_t i = 0; i < std::ssize(rows); ++i)
    assign(trace, row_of(result, trace.pool().integer(i)), rows[i]);
  return result;
}

Tensor concatenate(Trace& trace, const std::vector<Tensor>& parts, std::int64_t axis) {
  if (parts.empty()) throw Unsupported("it joins no arrays");
  std::vector<Tensor> pieces;
  std::vector<const Tensor*> all;
  pieces.reserve(parts.size());
  for (const Tensor& part : parts) all.push_back(&pieces.emplace_back(dense(trace, part)));
  const int ndim = pieces[0].ndim();
  const int along = normal_axis(axis, ndim);
  Exprs shape = pieces[0].shape;
  shape[along] = trace.pool().integer(0);
  DType dtype = pieces[0].dtype;
  for (const Tensor& piece : pieces) {
    if (piece.ndim() != ndim) throw Unsupported("it joins arrays that differ in their axes");
    dtype = promote(dtype, piece.dtype);
    for (int each = 0; each < ndim; ++each) {
      if (each != along) trace.require(equal(piece.shape[each], shape[each]), Failure::Shapes);
    }
    shape[along] = shape[along] + piece.shape[along];
  }
  Tensor result = allocate(trace, dtype, shape, order_of(all, ndim));
  Tensor window = result;
  for (const Tensor& piece : pieces) {
    window.shape[along] = piece.shape[along];
    assign(trace, window, piece);
    window.axes[along].start = window.axes[along].start + piece.shape[along];
  }
  return result;
}

Tensor triangle(Trace& trace, const Tensor& x, Expr k, bool lower) {
  const auto source = std::make_shared<const Tensor>(dense(trace, x));
  const int ndim = source->ndim();
  if (ndim < 2) throw Unsupported("it takes the triangle of a vector");
  return formula(
      x.dtype, source->shape, c_order(ndim), source->cost + 2, [=, &trace](const Exprs& at) {
        const Expr diagonal = at[ndim - 1] - at[ndim - 2];
        const Expr value = evaluate(trace, *source, at);
        return select(lower ? at_most(diagonal, k) : at_most(k, diagonal), value, like(value, 0));
      });
}

}  // namespace striate::loops
