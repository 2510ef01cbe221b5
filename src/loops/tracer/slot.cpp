#include "loops/tracer/slot.h"

#include <algorithm>

namespace striate::loops {
namespace {

constexpr int kIsStriates = -2;
constexpr int kTag = -1;
constexpr int kOwner = 0;
constexpr int kIdentity = 1;
constexpr int kOffset = 2;
/// A range grows this often to take in a constant, before it is opened.
constexpr int kMostWidenings = 2;

Interval opened(const Interval& old, const Interval& added, DType dtype) {
  const Interval whole = Interval::of(dtype);
  Interval range = old;
  if (added.low < old.low) range.low = added.low >= 0 ? 0 : whole.low;
  if (added.high > old.high)
    range.high =
        added.high <= INT32_MAX && whole.high > INT32_MAX && old.high > 1 ? INT32_MAX : whole.high;
  return range;
}

}  // namespace

void Slot::restart() {
  for (auto& entry : fields_) entry.second.value = {};
}

Slot::Fields Slot::fields_of(const Value& value) const {
  Fields fields;
  if (const auto* view = std::get_if<Tensor>(&value)) {
    for (const Expr part : parts_of(*view)) fields.emplace(fields.size(), part);
    return fields;
  }
  const auto& number = std::get<Number>(value);
  fields[kTag] = number.tag;
  fields[kIsStriates] = number.is_striates;
  for (const auto& entry : number_.registers) {
    if (const Expr held = register_for(number, number_, entry.first))
      fields[static_cast<int>(entry.first)] = held;
  }
  return fields;
}

bool Slot::widen_type(Trace& trace, const Value& value) {
  if (const auto* view = std::get_if<Tensor>(&value)) {
    const std::size_t before = roots_.size();
    const Roots& roots = trace.program().roots(view->array);
    roots_.insert(roots.begin(), roots.end());
    if (!tensor_) tensor_ = *view;
    return roots_.size() != before;
  }
  const auto& number = std::get<Number>(value);
  if ((number.types & ~number_.types) == 0) return false;
  number_.types |= number.types;
  number_.registers.insert(number.registers.begin(), number.registers.end());
  return true;
}

bool Slot::widen(Trace& trace, const Join& join, const Value& value, bool again) {
  bool widened = widen_type(trace, value);
  for (const auto& [key, x] : fields_of(value)) {
    const bool is_label = tensor_ && key < kOffset;
    const auto [place, is_new] =
        fields_.emplace(key, Field{x->dtype, is_label ? Interval{} : x->range});
    Field& field = place->second;
    widened |= is_new;
    if (!field.varies && (!join.sees(x) || (field.value && field.value != x)))
      widened = field.varies = true;
    widened |= !field.varies && !field.value;
    field.value = x;
    if (field.range.contains(x->range)) continue;
    const bool settles = !again || key == kTag || (known(x) && ++field.widenings <= kMostWidenings);
    field.range = settles ? field.range.hull(x->range) : opened(field.range, x->range, field.dtype);
    widened = true;
  }
  // A block is kept by the variable of its owner, for as long as its offset may be read.
  if (tensor_ && fields_.at(kOffset).varies && *roots_.rbegin() >= 0)
    fields_.at(kOwner).varies = true;
  return widened;
}

void Slot::declare(Trace& trace, const Join& join) {
  for (auto& [key, field] : fields_) {
    if (!field.varies && field.value) continue;
    field.varies = true;
    const bool owns = tensor_ && key == kOwner && *roots_.rbegin() >= 0;
    field.variable = trace.program().new_variable(field.dtype, owns);
    trace.writer_at(join.declarations).emit({Is::Declare, field.variable});
  }
}

void Slot::assign(Trace& trace, int placeholder, const Value& value) const {
  for (const auto& [key, x] : fields_of(value)) {
    const Field& field = fields_.at(key);
    if (field.varies) trace.writer_at(placeholder).assign(field.variable, x);
  }
}

Value Slot::read(Trace& trace) const {
  Fields values;
  for (const auto& [key, field] : fields_) {
    const bool is_fixed = field.range.low == field.range.high && field.range.is_bounded();
    values[key] = !field.varies ? field.value
                  : is_fixed    ? trace.pool().integer(field.range.low, field.dtype)
                                : trace.writer().read(field.variable, field.range);
  }
  if (!tensor_) {
    Number number = number_;
    number.tag = values.at(kTag);
    number.is_striates = values.at(kIsStriates);
    for (auto& [dtype, value] : number.registers) value = values.at(static_cast<int>(dtype));
    return number;
  }
  Exprs shape;
  Exprs strides;
  for (int axis = 0; axis < tensor_->ndim(); ++axis) {
    shape.push_back(values.at(kOffset + 1 + axis));
    strides.push_back(values.at(kOffset + 1 + tensor_->ndim() + axis));
  }
  Tensor view =
      whole(trace.program().new_array(tensor_->dtype, roots_, values.at(kOffset), shape, strides),
            values.at(kOwner), weights_for(order_of(*tensor_)), tensor_->writeable);
  view.identity = values.at(kIdentity);
  return view;
}

bool sees(const Join& join, const Value& value) {
  const auto visible = [&](Expr x) { return join.sees(x); };
  if (const auto* view = std::get_if<Tensor>(&value)) {
    return view->array && visible(view->array) && std::ranges::all_of(parts_of(*view), visible) &&
           std::ranges::all_of(view->axes, visible, &Tensor::Axis::start);
  }
  const auto& number = std::get<Number>(value);
  return visible(number.tag) && visible(number.is_striates) &&
         std::ranges::all_of(number.registers,
                             [&](const auto& entry) { return visible(entry.second); });
}

}  // namespace striate::loops
