// Views: basic indexing, transposing and reshaping.

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "core/layout.h"
#include "ir/scalar/number.h"
#include "loops/tracer/tensor.h"

namespace striate::loops {
namespace {

Expr natural(Trace& trace, Expr x) {
  return trace.scope().proves_natural(x) ? x : build(Kind::Natural, DType::Int64, {x});
}

/// The positions `start`, `start + step` and so on.
struct Run {
  Expr start;
  Expr step;
  Expr length;
};

Run forward_run(Trace& trace, Expr start, Expr stop, Expr step, Expr extent) {
  Pool& pool = trace.pool();
  // An axis of one element broadcasts, so that must be known now.
  if (start && stop && is(step, 1) && !known(start) && is(stop - start, 1)) {
    trace.require(in_range(start, extent), Failure::Index);
    return {start, step, step};
  }
  const auto clamp = [&](Expr bound) {
    const Scope& scope = trace.scope();
    return scope.proves_natural(bound) && scope.proves(at_most(bound, extent))
               ? bound
               : build(Kind::Clamp, DType::Int64, {bound, extent});
  };
  start = start ? clamp(start) : pool.integer(0);
  return {start, step, ceil_divide(natural(trace, (stop ? clamp(stop) : extent) - start), step)};
}

Run backward_run(Trace& trace, Expr start, Expr stop, Expr step, Expr extent) {
  const Expr before = trace.pool().integer(-1);
  const auto clamp = [&](Expr bound) {
    return min(max(build(Kind::Wrap, DType::Int64, {bound, extent}), before), extent - 1);
  };
  start = start ? clamp(start) : extent - 1;
  return {start, step,
          ceil_divide(natural(trace, start - (stop ? clamp(stop) : before)), step * -1)};
}

Run run_of(Trace& trace, const Slice& slice, Expr extent) {
  constexpr std::int64_t kLongestStep = std::int64_t{1} << 31;
  const auto index = [&](const std::optional<Number>& x) {
    return x ? to_index(trace, *x) : Expr();
  };
  const Expr start = index(slice.start);
  const Expr stop = index(slice.stop);
  const Expr step = slice.step ? index(slice.step) : trace.pool().integer(1);
  const bool backwards = step->range.high <= 0;
  const Expr limit = trace.pool().integer(backwards ? -kLongestStep : kLongestStep);
  const Expr zero = trace.pool().integer(0);
  trace.require(backwards ? both(less(limit, step), less(step, zero))
                          : both(less(zero, step), less(step, limit)));
  return (backwards ? backward_run : forward_run)(trace, start, stop, step, extent);
}

/// Makes the positions on axis `source` of `from` those of `run` on axis `target` of `to`, or just
/// the run's start if that is -1.
void map_axis(const Tensor& from, Tensor& to, int source, const Run& run, int target) {
  for (std::size_t i = 0; i < from.axes.size(); ++i) {
    const Tensor::Axis& old = from.axes[i];
    if (old.source != source) continue;
    to.axes[i] = {old.start + old.step * run.start, target,
                  target < 0 ? Expr() : old.step * run.step};
  }
}

Tensor as_new_object(Tensor view) {
  Pool& pool = *view.array->pool;
  view.identity = pool.integer(pool.symbol(DType::Int64)->id);
  return view;
}

/// The same memory, with no axes yet.
Tensor without_shape(Tensor view) {
  view = as_new_object(std::move(view));
  view.shape.clear();
  view.weights.clear();
  return view;
}

bool is_c_contiguous(const Tensor& view) {
  const Exprs packed = packed_strides(view.dtype, view.shape, c_order(view.ndim()));
  const Exprs strides = strides_of(view);
  for (int axis = 0; axis < view.ndim(); ++axis) {
    if (!is(view.shape[axis], 1) && strides[axis] != packed[axis]) return false;
  }
  return true;
}

}  // namespace

Tensor whole(Expr array, Expr owner, std::vector<std::int64_t> weights, bool writeable) {
  Tensor view{array->dtype, {}, std::move(weights), array, owner, writeable};
  view.identity = array->pool->integer(0);
  for (int axis = 0; axis < rank(array); ++axis) {
    view.shape.push_back(extent(array, axis));
    view.axes.push_back({array->pool->integer(0), axis, array->pool->integer(1)});
  }
  return view;
}

std::vector<int> c_order(int ndim) {
  std::vector<int> order(ndim);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<int> order_of(std::span<const Tensor* const> tensors, int ndim) {
  std::vector<LayoutRef> owners;
  std::vector<const Layout*> layouts;
  for (const Tensor* x : tensors) {
    Shape shape;
    Dims strides;
    for (int axis = x->ndim() - ndim; axis < x->ndim(); ++axis) {
      shape.push_back(2);
      strides.push_back(axis < 0 || is(x->shape[axis], 1) ? 0 : x->weights[axis]);
    }
    layouts.push_back(owners.emplace_back(Layout::make(shape, strides)).get());
  }
  const Dims order = iteration_order(layouts);
  return {order.begin(), order.end()};
}

std::vector<int> order_of(const Tensor& x) {
  const Tensor* const only[] = {&x};
  return order_of(only, x.ndim());
}

std::vector<std::int64_t> weights_for(const std::vector<int>& order) {
  std::vector<std::int64_t> weights(order.size());
  for (std::int64_t i = 0; i < std::ssize(order); ++i) weights[order[i]] = std::ssize(order) - i;
  return weights;
}

Expr size_of(Pool& pool, const Exprs& shape) {
  return std::accumulate(shape.begin(), shape.end(), pool.integer(1), std::multiplies());
}

Expr element_of(const Tensor& view, const Exprs& positions) {
  const std::size_t skipped = positions.size() - view.shape.size();
  Exprs places;
  for (const auto& [start, source, step] : view.axes) {
    const bool moves = source >= 0 && !is(view.shape[source], 1);
    places.push_back(moves ? start + step * positions[skipped + source] : start);
  }
  return element(view.array, places);
}

Expr offset_of(const Tensor& view) {
  return address(element_of(view, Exprs(view.ndim(), view.array->pool->integer(0))));
}

Exprs strides_of(const Tensor& view) {
  Exprs strides(view.ndim(), view.array->pool->integer(0));
  for (int axis = 0; axis < rank(view.array); ++axis) {
    const Tensor::Axis& each = view.axes[axis];
    if (each.source >= 0) strides[each.source] = each.step * stride(view.array, axis);
  }
  return strides;
}

Exprs parts_of(const Tensor& view) {
  Exprs parts{view.owner, view.identity, offset_of(view)};
  parts.insert(parts.end(), view.shape.begin(), view.shape.end());
  const Exprs strides = strides_of(view);
  parts.insert(parts.end(), strides.begin(), strides.end());
  return parts;
}

int normal_axis(std::int64_t axis, int ndim) {
  if (axis < -ndim || axis >= ndim) fail<Unsupported>("axis {} is out of bounds", axis);
  return static_cast<int>(axis < 0 ? axis + ndim : axis);
}

Expr locate(Trace& trace, Expr index, Expr extent) {
  const Expr position = trace.scope().proves_natural(index)
                            ? index
                            : build(Kind::Wrap, DType::Int64, {index, extent});
  trace.require(in_range(position, extent), Failure::Index);
  return position;
}

Tensor view_of(Trace& trace, const Tensor& view, const Subscripts& subscripts) {
  Tensor result = without_shape(view);
  int axis = 0;
  for (const Subscript& subscript : subscripts) {
    if (std::holds_alternative<Marker>(subscript)) {
      result.shape.push_back(trace.pool().integer(1));
      result.weights.push_back(0);
    } else if (const auto* index = std::get_if<Number>(&subscript)) {
      const Expr position = locate(trace, to_index(trace, *index), view.shape[axis]);
      map_axis(view, result, axis++, {position, {}, {}}, -1);
    } else {
      const Run run = run_of(trace, std::get<Slice>(subscript), view.shape[axis]);
      map_axis(view, result, axis, run, result.ndim());
      result.shape.push_back(run.length);
      result.weights.push_back(view.weights[axis++]);
    }
  }
  return result;
}

Tensor row_of(const Tensor& view, Expr position) {
  Tensor row = as_new_object(view);
  map_axis(view, row, 0, {position, {}, {}}, -1);
  row.shape.erase(row.shape.begin());
  row.weights.erase(row.weights.begin());
  for (Tensor::Axis& axis : row.axes) axis.source = std::max(axis.source - 1, -1);
  return row;
}

Tensor transposed(Trace& trace, const Tensor& x, const std::vector<int>& axes) {
  const Tensor view = stored(trace, x);
  if (!std::ranges::is_permutation(axes, c_order(view.ndim())))
    throw Unsupported("those axes do not match the array");
  Tensor result = without_shape(view);
  const Run all{trace.pool().integer(0), trace.pool().integer(1), {}};
  for (const int axis : axes) {
    map_axis(view, result, axis, all, result.ndim());
    result.shape.push_back(view.shape[axis]);
    result.weights.push_back(view.weights[axis]);
  }
  return result;
}

Tensor diagonal(Trace& trace, const Tensor& x) {
  const Tensor view = stored(trace, x);
  if (view.ndim() != 2) throw Unsupported("it takes the diagonal of what is not a matrix");
  const Exprs strides = strides_of(view);
  Program& program = trace.program();
  const Expr array =
      program.new_array(view.dtype, program.roots(view.array), offset_of(view),
                        {min(view.shape[0], view.shape[1])}, {strides[0] + strides[1]});
  return as_new_object(whole(array, view.owner, {1}, false));
}

Tensor reshaped(Trace& trace, const Tensor& x, Exprs shape) {
  Pool& pool = trace.pool();
  const Tensor view = stored(trace, x);
  if (!is_c_contiguous(view))
    throw Unsupported("it reshapes an array that is not known to be contiguous");
  const Expr size = size_of(pool, view.shape);
  const auto unknown = std::ranges::find(shape, pool.integer(-1));
  if (unknown != shape.end()) *unknown = pool.integer(1);
  // The extents are below 2^31, so the product of two cannot overflow.
  Expr product = pool.integer(1);
  for (const Expr length : shape) {
    trace.require(in_range(length - 1, pool.integer(INT32_MAX)));
    trace.require(at_most(product, pool.integer(UINT32_MAX)));
    product = product * length;
  }
  if (unknown != shape.end()) {
    const Exprs factors = atoms(product);
    Expr rest = size;
    for (const Expr factor : factors) rest = split(rest, factor).factor;
    *unknown = rest * product == size ? rest : floor_divide(size, product);
  }
  trace.require(equal(size_of(pool, shape), size), Failure::Shapes);
  const std::vector<int> order = c_order(static_cast<int>(shape.size()));
  Program& program = trace.program();
  return as_new_object(
      whole(program.new_array(view.dtype, program.roots(view.array), offset_of(view), shape,
                              packed_strides(view.dtype, shape, order)),
            view.owner, weights_for(order), view.writeable));
}

Tensor packed(Trace& trace, const Tensor& x) {
  Tensor view = stored(trace, x);
  if (is_c_contiguous(view)) return view;
  const Exprs wanted = packed_strides(view.dtype, view.shape, c_order(view.ndim()));
  const Exprs strides = strides_of(view);
  Expr has_gaps;
  for (int axis = 0; axis < view.ndim(); ++axis) {
    const Expr here = both(less(trace.pool().integer(1), view.shape[axis]),
                           negation(equal(strides[axis], wanted[axis])));
    has_gaps = has_gaps ? either(has_gaps, here) : here;
  }
  trace.require(has_gaps);
  return stored(trace, astype(trace, view, view.dtype, true));
}

Tensor part_of(Trace& trace, const Tensor& x, bool imaginary) {
  Tensor view = stored(trace, x);
  if (!is_complex(view.dtype)) {
    if (imaginary) throw Unsupported("it takes the imaginary part of a real array");
    return view;
  }
  Program& program = trace.program();
  return as_new_object(
      whole(program.new_array(real_type(view.dtype), program.roots(view.array),
                              offset_of(view) + (imaginary ? 1 : 0), view.shape, strides_of(view)),
            view.owner, view.weights, view.writeable));
}

}  // namespace striate::loops
