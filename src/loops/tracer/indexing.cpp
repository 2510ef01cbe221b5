// Subscripts of all kinds: elements, slices, masks and arrays of positions.

#include <algorithm>

#include "core/error.h"
#include "loops/tracer/tensor.h"

namespace striate::loops {
namespace {

bool is_marker(const Subscript& subscript, Marker marker) {
  const auto* own = std::get_if<Marker>(&subscript);
  return own != nullptr && *own == marker;
}
bool is_array(const Subscript& subscript) { return std::holds_alternative<Tensor>(subscript); }
bool is_number(const Subscript& subscript) { return std::holds_alternative<Number>(subscript); }

bool picks_element(const Tensor& x, const Subscripts& subscripts) {
  return std::ssize(subscripts) == x.ndim() && std::ranges::all_of(subscripts, is_number);
}

/// The one subscript, if it is a mask of the whole array.
std::optional<Tensor> whole_mask(Trace& trace, const Tensor& x, const Subscripts& subscripts) {
  if (subscripts.size() != 1 || !is_array(subscripts[0])) return std::nullopt;
  const auto& given = std::get<Tensor>(subscripts[0]);
  if (given.dtype != DType::Bool) return std::nullopt;
  Tensor mask = dense(trace, given);
  if (mask.ndim() != x.ndim() || x.ndim() == 0) return std::nullopt;
  for (int axis = 0; axis < x.ndim(); ++axis)
    trace.require(equal(mask.shape[axis], x.shape[axis]), Failure::Index);
  return mask;
}

/// The subscripts with one for each axis, and no ellipsis.
Subscripts completed(Subscripts subscripts, int ndim) {
  const auto is_ellipsis = [](const Subscript& each) { return is_marker(each, Marker::Ellipsis); };
  const std::ptrdiff_t taken = std::ranges::count_if(
      subscripts, [](const Subscript& each) { return !std::holds_alternative<Marker>(each); });
  if (taken > ndim || std::ranges::count_if(subscripts, is_ellipsis) > 1)
    throw Unsupported("it has too many indices");
  auto place = std::ranges::find_if(subscripts, is_ellipsis);
  const bool is_inside = place != subscripts.begin() && subscripts.end() - place > 1;
  if (is_inside && std::ranges::any_of(subscripts, is_array))
    throw Unsupported("an ellipsis stands between its index arrays");
  if (place != subscripts.end()) place = subscripts.erase(place);
  subscripts.insert(place, ndim - taken, Slice{});
  return subscripts;
}

/// The positions that an array of integers, or a vector of truth values, picks on an axis. They
/// have been checked.
Tensor checked_positions(Trace& trace, const Tensor& given, Expr extent) {
  Pool& pool = trace.pool();
  if (given.dtype == DType::Bool) {
    const auto mask = std::make_shared<const Tensor>(dense(trace, given));
    if (mask->ndim() != 1) throw Unsupported("a mask covers some of an array's axes");
    trace.require(equal(mask->shape[0], extent), Failure::Index);
    Tensor all = ramp(trace, pool.integer(0), pool.integer(1), extent);
    all.mask = mask;
    return stored(trace, all);
  }
  if (!is_integer(given.dtype) || given.dtype == DType::UInt64)
    fail<Unsupported>("it indexes with an array of {}", name(given.dtype));
  const auto indices = std::make_shared<const Tensor>(stored(trace, given));
  Tensor positions =
      formula(DType::Int64, indices->shape, order_of(*indices), 1, [=, &trace](const Exprs& at) {
        return build(Kind::Wrap, DType::Int64,
                     {cast(evaluate(trace, *indices, at), DType::Int64), extent});
      });
  const Tensor valid =
      formula(DType::Bool, positions.shape, order_of(positions), 1,
              [&](const Exprs& at) { return in_range(evaluate(trace, positions, at), extent); });
  trace.require(truth(std::get<Number>(reduce(trace, Fold::All, valid, {}, false))),
                Failure::Index);
  return positions;
}

/// Indexing by arrays, which stand side by side among the subscripts.
class Selection {
 public:
  Selection(Trace& trace, const Tensor& view, Subscripts subscripts) {
    const auto is_advanced = [](const Subscript& each) {
      return is_array(each) || is_number(each);
    };
    const auto first = std::ranges::find_if(subscripts, is_advanced);
    const auto last = std::find_if_not(first, subscripts.end(), is_advanced);
    if (std::any_of(last, subscripts.end(), is_advanced))
      throw Unsupported("a slice stands between its index arrays");
    first_axis_ = static_cast<int>(first - subscripts.begin());
    std::vector<Tensor> indices;
    for (auto each = first; each != last; ++each) {
      if (is_array(*each)) indices.push_back(std::get<Tensor>(std::exchange(*each, Slice{})));
    }
    view_ = view_of(trace, view, subscripts);
    std::vector<const Tensor*> all;
    indices_.reserve(indices.size());
    for (const Tensor& each : indices) {
      const Expr extent = view_.shape[first_axis_ + indices_.size()];
      all.push_back(&indices_.emplace_back(checked_positions(trace, each, extent)));
    }
    const Exprs joint = broadcast(trace, all);
    joint_ndim_ = static_cast<int>(joint.size());
    shape_ = view_.shape;
    const auto place = shape_.begin() + first_axis_;
    shape_.insert(shape_.erase(place, place + std::ssize(indices_)), joint.begin(), joint.end());
  }

  const Exprs& shape() const { return shape_; }
  /// As NumPy lays the result out: the axes of the indices lie outermost.
  std::vector<int> order() const {
    std::vector<int> order;
    for (int axis = 0; axis < joint_ndim_; ++axis) order.push_back(first_axis_ + axis);
    const int count = static_cast<int>(indices_.size());
    for (const int axis : order_of(view_)) {
      if (axis < first_axis_) order.push_back(axis);
      if (axis >= first_axis_ + count) order.push_back(axis - count + joint_ndim_);
    }
    return order;
  }
  /// So that stores cannot change the positions.
  void copy_indices(Trace& trace) {
    for (Tensor& each : indices_) each = stored(trace, each);
  }

  Expr element_at(Trace& trace, const Exprs& at) const {
    const auto joint_end = at.begin() + first_axis_ + joint_ndim_;
    Exprs positions(at.begin(), at.begin() + first_axis_);
    for (const Tensor& each : indices_)
      positions.push_back(evaluate(trace, each, {at.begin(), joint_end}));
    positions.insert(positions.end(), joint_end, at.end());
    return element_of(view_, positions);
  }

 private:
  Tensor view_{};
  std::vector<Tensor> indices_;
  int first_axis_ = 0;
  int joint_ndim_ = 0;
  Exprs shape_;
};

void scatter(Trace& trace, const Tensor& view, Selection selection, const Value& value) {
  if (!view.writeable) throw Unsupported("it writes to a read-only array");
  const std::vector<int> order = c_order(static_cast<int>(selection.shape().size()));
  const Tensor values = allocate(trace, view.dtype, selection.shape(), order);
  assign(trace, values, value);
  selection.copy_indices(trace);
  trace.before_stores(view.array);
  // Of several stores to one element, the last wins.
  nest(trace, values.shape, order, Order::Fixed, [&](const Exprs& at) {
    const Expr target = selection.element_at(trace, at);
    const Expr x = evaluate(trace, values, at);
    trace.writer().store(target, x);
  });
}

Value dense_value(Trace& trace, const Value& value) {
  const auto* x = std::get_if<Tensor>(&value);
  return x != nullptr ? dense(trace, *x) : value;
}

void store_masked(Trace& trace, const Tensor& view, const Tensor& mask, const Value& value) {
  const auto* x = std::get_if<Tensor>(&value);
  if (x == nullptr || x->ndim() == 0) return assign(trace, view, value, &mask);
  if (x->mask && same_mask(trace, *x->mask, mask)) {
    Tensor unmasked = *x;
    unmasked.mask = nullptr;
    return assign(trace, view, unmasked, &mask);
  }
  if (view.ndim() != 1) throw Unsupported("it stores a vector through a mask of several axes");
  scatter(trace, view, Selection(trace, view, {mask}), dense(trace, *x));
}

}  // namespace

Value get_item(Trace& trace, const Tensor& x, const Subscripts& subscripts) {
  const Tensor source = dense(trace, x);
  if (std::optional<Tensor> mask = whole_mask(trace, source, subscripts)) {
    Tensor result = astype(trace, source, source.dtype, false);
    result.mask = std::make_shared<const Tensor>(std::move(*mask));
    return result;
  }
  const Tensor view = stored(trace, source);
  const Subscripts all = completed(subscripts, view.ndim());
  if (std::ranges::none_of(all, is_array)) {
    const Tensor part = view_of(trace, view, all);
    if (picks_element(view, subscripts)) return element_number(trace, evaluate(trace, part, {}));
    return part;
  }
  const auto selection = std::make_shared<const Selection>(trace, view, all);
  const Tensor result = formula(view.dtype, selection->shape(), selection->order(), 4,
                                [selection, &trace](const Exprs& at) {
                                  return trace.load(selection->element_at(trace, at));
                                });
  if (result.ndim() == 0) return element_number(trace, evaluate(trace, result, {}));
  return result;
}

void set_item(Trace& trace, const Tensor& x, const Subscripts& subscripts, const Value& value) {
  const Tensor view = stored(trace, x);
  if (const std::optional<Tensor> mask = whole_mask(trace, view, subscripts))
    return store_masked(trace, view, *mask, value);
  const Subscripts all = completed(subscripts, view.ndim());
  if (std::ranges::any_of(all, is_array))
    return scatter(trace, view, Selection(trace, view, all), dense_value(trace, value));
  const Tensor part = view_of(trace, view, all);
  const auto* number = std::get_if<Number>(&value);
  if (!picks_element(view, subscripts)) return assign(trace, part, dense_value(trace, value));
  if (number == nullptr && std::get<Tensor>(value).ndim() > 0)
    throw Unsupported("it stores an array in an element");
  if (number == nullptr) return assign(trace, part, value);
  if (!view.writeable) throw Unsupported("it writes to a read-only array");
  trace.store(element_of(part, {}), to_element(trace, *number, view.dtype));
}

Value item_at(Trace& trace, const Tensor& x, Expr position) {
  const Tensor row = row_of(x, position);
  if (row.ndim() == 0) return element_number(trace, evaluate(trace, row, {}));
  return row;
}

}  // namespace striate::loops
