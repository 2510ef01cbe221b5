#include "loops/tracer/kernel_arrays.h"

#include <algorithm>

namespace striate::loops {
namespace {

bool is_short(const Tensor& x, Pool& pool) {
  const auto fits = [](Expr length) { return length->range.high <= trace::kShortExtent; };
  return !x.mask && std::ranges::all_of(x.shape, fits) &&
         size_of(pool, x.shape)->range.high <= trace::kSmallArray;
}

}  // namespace

KernelArrays::KernelArrays(trace::Tracer& kernel, Trace& trace)
    : state_(kernel.state()), trace_(trace), replay_(state_, trace.program()) {
  state_.require_kernel("an array");
  trace.make_striate_arrays();
  // Double precision is slow on most GPUs, and NumPy's own short sums are no more accurate.
  const bool has_double = state_.setting.device.has("float64");
  trace.means = {.has_library = false,
                 .has_python = false,
                 .longest_narrow_sum = has_double ? trace::kShortExtent : INT64_MAX};
}

Expr KernelArrays::expression(trace::Number x, std::set<int> words) {
  const trace::NumberInfo info = state_[x];
  Pool& pool = trace_.pool();
  const DType dtype = info.value.dtype;
  if (info.literal && (!is_integer(dtype) || info.literal->fits(dtype)))
    return pool.constant(*info.literal, dtype);
  if (const auto found = symbols_.find(info.value.re.id); found != symbols_.end()) {
    const auto& [number, symbol] = found->second;
    const trace::NumberInfo& own = state_.numbers[number.id];
    if (state_.open_blocks[own.block] && own.value.dtype == dtype && !is_complex(dtype))
      return symbol;
  }
  const Expr symbol = pool.symbol(
      dtype, dtype == DType::Int64 ? Interval{info.limits.low, info.limits.high} : Interval());
  if (info.words) words.insert(info.words->begin(), info.words->end());
  replay_.bind(symbol, x, std::move(words));
  symbols_.insert_or_assign(info.value.re.id, std::pair(x, symbol));
  return symbol;
}

Expr KernelArrays::position(trace::Number x) {
  if (state_[x].literal) return expression(x);
  // Rows `i` and `i - 1` are then known to differ.
  for (const auto& [other, symbol] : positions_) {
    if (const auto distance =
            trace::constant_difference(state_[x].value.re, state_[other].value.re))
      return symbol + *distance;
  }
  return positions_.emplace_back(x, expression(x)).second;
}

Number KernelArrays::number(trace::Number x) {
  const trace::NumberInfo& info = state_[x];
  if (info.literal && is_integer(info.value.dtype) && !info.literal->fits(info.value.dtype))
    return {expression(state_.tracer.cast(x, DType::UInt64)), false};
  const bool weak = info.weak;
  return {expression(x), weak};
}

Expr KernelArrays::whole_array(trace::View root) {
  if (const Expr known = replay_.array_of(root)) return known;
  const trace::ViewInfo info = state_[root];
  Exprs shape;
  for (int axis = 0; axis < std::ssize(info.extents); ++axis)
    shape.push_back(expression(info.extents[axis], state_.words_behind(root, axis)));
  return replay_.new_array(root, shape);
}

Tensor KernelArrays::stored_tensor(trace::View view) {
  const trace::ViewInfo info = state_[view];
  const int ndim = static_cast<int>(info.extents.size());
  Pool& pool = trace_.pool();
  Tensor x = info.parent < 0 ? whole(whole_array(replay_.first_with_elements_of(view)),
                                     pool.integer(0), weights_for(c_order(ndim)))
                             : stored_tensor({info.parent});
  x.shape.clear();
  for (int axis = 0; axis < ndim; ++axis)
    x.shape.push_back(expression(info.extents[axis], state_.words_behind(view, axis)));
  if (info.parent < 0) return x;

  const std::vector<std::int64_t> weights =
      std::exchange(x.weights, std::vector<std::int64_t>(ndim));
  for (Tensor::Axis& axis : x.axes) {
    if (axis.source < 0) continue;
    const trace::Cut& cut = info.cuts[axis.source];
    if (cut.axis >= 0) x.weights[cut.axis] = weights[axis.source];
    if (cut.start) axis.start = axis.start + axis.step * position(*cut.start);
    if (cut.step) axis.step = axis.step * expression(*cut.step);
    axis.source = cut.axis;
  }
  return x;
}

Tensor KernelArrays::tensor(trace::View view) {
  state_.tracer.fix_short_extents(view);
  const trace::ViewInfo info = state_[view];
  valid_ = ir::both(valid_, info.valid);
  if (!info.places.empty()) {
    for (const trace::Place& place : info.places) memories_.insert(place.memory);
    return stored_tensor(view);
  }
  const Formula& formula = formulas_.at(view.id);
  memories_.insert(formula.memories.begin(), formula.memories.end());
  if (formula.epoch != state_.epoch)
    state_.late_reads[info.site].insert(formula.memories.begin(), formula.memories.end());
  Tensor x = formula.tensor;
  x.on_storing = [this, site = info.site] { copied_.insert(site); };
  return x;
}

trace::View KernelArrays::view_of(const Tensor& x) {
  const trace::View root = replay_.view_of(x.array);
  std::vector<trace::Cut> cuts;
  bool is_whole = x.ndim() == rank(x.array) && !replay_.passed().present() && !valid_.present();
  for (const auto& [start, source, step] : x.axes) {
    trace::Cut& cut = cuts.emplace_back(trace::Cut{.axis = source});
    if (!is(start, 0) || source < 0) cut.start = replay_.integer(start);
    if (source >= 0 && !is(step, 1)) cut.step = replay_.integer(step);
    const int own = static_cast<int>(cuts.size()) - 1;
    is_whole &= !cut.start && !cut.step && source == own && x.shape[own] == extent(x.array, own);
  }
  if (is_whole) return root;
  std::vector<trace::Number> extents;
  for (const Expr length : x.shape) extents.push_back(replay_.integer(length));
  // A new array has zeros where a bad index was read, as a number does.
  const ir::Value valid = replay_.is_fresh(root) ? replay_.passed() : replay_.valid();
  return state_.cut(root, std::move(cuts), std::move(extents), valid);
}

std::variant<trace::Number, trace::View> KernelArrays::finish(const std::optional<Value>& result) {
  const auto* given = result ? std::get_if<Tensor>(&*result) : nullptr;
  const std::uint64_t site = state_.site();
  std::optional<Tensor> x;
  if (given != nullptr) {
    const bool stores = is_short(*given, trace_.pool()) || state_.facts.stored.contains(site);
    x = stores ? stored(trace_, *given) : *given;
  }
  if (!copied_.empty()) {
    state_.facts.stored.merge(copied_);
    state_.retrace();
  }
  replay_.run(trace_.take(), x ? x->array : Expr(), valid_);

  std::variant<trace::Number, trace::View> handle;
  if (x && x->array) {
    handle = view_of(*x);
  } else if (x) {
    trace::ViewInfo info{
        .dtype = x->dtype, .places = {}, .extents = {}, .valid = replay_.valid(), .site = site};
    for (const Expr length : x->shape) info.extents.push_back(replay_.integer(length));
    if (x->mask) info.extents = {trace::Number()};
    const trace::View view = state_.add(std::move(info));
    memories_.merge(replay_.fresh_memories());
    formulas_.insert_or_assign(view.id, Formula{*x, memories_, state_.epoch});
    handle = view;
  } else if (result) {
    const auto& own = std::get<Number>(*result);
    const auto [dtype, weak] = own.type();
    handle = state_.tracer.cast(replay_.number(own.as(dtype)), dtype, weak);
  }
  memories_.clear();
  positions_.clear();
  valid_ = {};
  return handle;
}

}  // namespace striate::loops
