// Views, their bounds checks, and access to their elements.

#include "backends/cpu/checker/race_detector.h"
#include "core/error.h"
#include "core/layout.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

using ir::Code;

/// The limit on all the private arrays of one item together.
constexpr std::int64_t kMostPrivateBytes = 32 << 10;

Value in_type_of(Value offset, Value wide) {
  return offset.type() == DType::Int32 ? narrowed(wide) : wide;
}

void advance(State& state, ViewInfo& view, Number steps, Value stride) {
  const Value count = in_type_of(view.offset, state.converted(steps, DType::Int64).re);
  view.offset = exactly(Code::Add, view.offset, exactly(Code::Mul, count, stride));
}

Number as_index(State& state, Number x) {
  const DType dtype = state[x].value.dtype;
  if (!is_integer(dtype))
    state.fail(fmt::format("an index must be an integer, not {}", name(dtype)));
  // A uint64 past int64 must not count from the end.
  if (dtype == DType::UInt64) x = state.apply(Op::Minimum, x, state.tracer.constant(kMost));
  return state.tracer.cast(x, DType::Int64, true);
}

/// Counts a negative position from the end.
Number wrapped(State& state, Number position, Number extent) {
  const Limits limits = state.limits(position);
  if (limits.low >= 0) return position;
  const Number from_end = state.apply(Op::Add, position, extent);
  if (limits.high < 0) return from_end;
  const Number negative = state.apply(Op::Less, position, state.tracer.constant(0));
  if (!limits.fits_32_bits() || !state.limits(extent).fits_32_bits()) {
    return state.tracer.apply(Op::Where, std::array{negative, from_end, position});
  }
  const Value small = narrowed(state[position].value.re);
  return state.integer(
      select(state.truth(negative), small + narrowed(state[extent].value.re), small),
      {INT32_MIN, INT32_MAX});
}

/// Whether a position is in bounds; absent if that is certain.
Value is_inside(State& state, Number given, Number position, Number extent) {
  const Limits limits = state.limits(position);
  const Limits length = state.limits(extent);
  const Limits before = state.limits(given);
  const bool proven = before.low >= 0
                          ? state.is_below(limits, length)
                          : before.high < 0 && state.is_below({0, -1 - before.low}, length);
  if (proven || !state.setting.options.bounds_check) return {};
  const bool small = limits.fits_32_bits() && length.fits_32_bits();
  const auto bits = [&](Number x) {
    const Value wide = state.converted(x, DType::Int64).re;
    return small ? convert(narrowed(wide), DType::UInt32) : convert(wide, DType::UInt64);
  };
  return bits(position) < bits(extent);
}

void take_element(State& state, ViewInfo& view, const ViewInfo& base, int axis, Number given) {
  given = as_index(state, given);
  const Number position = wrapped(state, given, base.extents[axis]);
  if (const Value inside = is_inside(state, given, position, base.extents[axis]);
      inside.present()) {
    // The message gives the whole array's shape, unless the axis is that of a slice.
    const bool whole = base.root_axes[axis] >= 0;
    const ViewInfo& shown = whole ? state.views[base.root] : base;
    std::vector<Number> numbers{given};
    numbers.insert(numbers.end(), shown.extents.begin(), shown.extents.end());
    const std::string& name = state.views[base.root].name;
    state.report(both(view.valid, ~inside),
                 {Sender::Kind::Index, state.place(), whole ? name : "a slice of " + name,
                  whole ? static_cast<int>(base.root_axes[axis]) : axis,
                  static_cast<int>(shown.extents.size())},
                 numbers);
    state.abandon_loops(~inside);
    view.valid = both(view.valid, inside);
  }
  advance(state, view, position, base.strides[axis]);
}

void take_slice(State& state, ViewInfo& view, const ViewInfo& base, int axis, const Slice& slice) {
  if (slice.step == 0) state.fail("slice step cannot be zero");
  Tracer& tracer = state.tracer;
  Number extent = base.extents[axis];
  const bool whole = !slice.start && !slice.stop && slice.step == 1;
  const std::int64_t step = std::clamp(slice.step, -kMost / 16, kMost / 16);
  if (!whole) {
    const bool forwards = step > 0;
    const Number low = tracer.constant(forwards ? 0 : -1);
    const Number high = state.apply(Op::Add, extent, low);
    const auto end = [&](const std::optional<Number>& given, Number open) {
      if (!given) return open;
      return state.apply(
          Op::Minimum,
          state.apply(Op::Maximum, wrapped(state, as_index(state, *given), extent), low), high);
    };
    const Number start = end(slice.start, forwards ? low : high);
    const Number stop = end(slice.stop, forwards ? high : low);
    const Number distance =
        forwards ? state.apply(Op::Subtract, stop, start) : state.apply(Op::Subtract, start, stop);
    const Number padded =
        state.apply(Op::Add, state.apply(Op::Maximum, distance, tracer.constant(0)),
                    tracer.constant(std::abs(step) - 1));
    extent = state.apply(Op::FloorDivide, padded, tracer.constant(std::abs(step)));
    advance(state, view, start, base.strides[axis]);
  }
  const Value stride = base.strides[axis];
  view.extents.push_back(extent);
  view.strides.push_back(
      exactly(Code::Mul, stride, state.builder.constant_bits(stride.type(), step)));
  view.root_axes.push_back(whole ? base.root_axes[axis] : -1);
}

View new_array(State& state, const Shape& shape, DType dtype, bool per_item) {
  const std::string_view kind = per_item ? "private" : "local";
  state.require_kernel(fmt::format("a {} array", kind));
  if (!per_item) state.facts.learn(state.facts.cooperative);
  double bytes = itemsize(dtype);
  for (const std::int64_t extent : shape)
    bytes *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  for (const ir::Buffer& buffer : state.builder.kernel().buffers) {
    if (buffer.per_item == per_item)
      bytes += static_cast<double>(buffer.local_size * itemsize(buffer.type));
  }
  const std::int64_t limit = per_item ? kMostPrivateBytes : state.setting.target.local_bytes;
  if (shape.size() > kMaxAxes ||
      std::any_of(shape.begin(), shape.end(), [](std::int64_t extent) { return extent < 0; })) {
    state.fail(fmt::format("{} is not a shape", to_string(shape)));
  }
  if (bytes > static_cast<double>(limit)) {
    state.fail(fmt::format("with shape {} the kernel needs {:.0f} bytes of {} memory, but has {}",
                           to_string(shape), bytes, kind, limit));
  }

  const LayoutRef layout = Layout::c_order(shape);
  const std::int64_t size = std::max<std::int64_t>(layout->size(), 1) * (is_complex(dtype) ? 2 : 1);
  ViewInfo view{state.builder.local_buffer(ir::memory_type(dtype), size),
                dtype,
                state.builder.constant(DType::Int32, 0),
                {},
                {}};
  for (int axis = 0; axis < shape.size(); ++axis) {
    view.extents.push_back(state.tracer.constant(shape[axis]));
    view.strides.push_back(view.offset.like(static_cast<double>(layout->strides()[axis])));
  }
  view.root = static_cast<int>(state.views.size());
  view.root_axes = iota(shape.size());
  ir::Buffer& buffer = state.builder.kernel().buffers[view.buffer];
  buffer.per_item = per_item;
  view.name = buffer.label = fmt::format("a {} array", kind);
  const View result = state.add(std::move(view));
  state.views[result.id].block = 0;
  return result;
}

/// A load by all the items, of which the race detector sees only those that have not stopped.
Value load_checking_live_items(State& state, int buffer, Value index, Value mask) {
  ir::Builder& builder = state.builder;
  const Value seen = builder.load(buffer, index, both(mask, state.mask()));
  // The store keeps that load from being dead code.
  builder.store(builder.local_buffer(seen.type(), 1), builder.constant(DType::Int32, 0), seen);
  const Value element = builder.load(buffer, index, mask);
  builder.kernel().instructions[element.id].site = cpu::kUncheckedSite;
  return element;
}

}  // namespace

const ViewInfo& element_of(const State& state, View view) {
  const ViewInfo& info = state[view];
  if (!info.extents.empty()) {
    state.fail(
        fmt::format("this is an array with {} axes where one element is needed: index all its axes",
                    info.extents.size()));
  }
  return info;
}

Value address(const ViewInfo& element, int part) {
  if (!is_complex(element.dtype)) return element.offset;
  return exactly(Code::Add, exactly(Code::Mul, element.offset, element.offset.like(2)),
                 element.offset.like(part));
}

ir::Number stored(State& state, Number value, DType dtype) {
  if (is_complex(state[value].value.dtype) && !is_complex(dtype) && dtype != DType::Bool) {
    state.fail(fmt::format("cannot store a complex number in an array of {}; take its real part",
                           name(dtype)));
  }
  return state.converted(value, dtype);
}

View State::add(ViewInfo info) {
  info.block = scopes.empty() ? 0 : scopes.back().block;
  views.push_back(std::move(info));
  return {static_cast<int>(views.size()) - 1};
}

const ViewInfo& State::operator[](View view) const {
  if (view.id < 0 || view.id >= std::ssize(views) || !open_blocks[views[view.id].block]) {
    fail("this view was made inside a branch or a loop that has ended");
  }
  return views[view.id];
}

void Tracer::name(View view, const std::string& text) {
  ViewInfo& root = state_->views[(*state_)[view].root];
  if (&root == &(*state_)[view])
    root.name = state_->builder.kernel().buffers[root.buffer].label = "'" + text + "'";
}

int Tracer::ndim(View view) const { return static_cast<int>((*state_)[view].extents.size()); }
DType Tracer::dtype(View view) const { return (*state_)[view].dtype; }

Number Tracer::extent(View view, int axis) {
  const int count = ndim(view);
  if (axis < -count || axis >= count)
    fail(fmt::format("the array has {} axes, so it has no axis {}", count, axis));
  return (*state_)[view].extents[axis < 0 ? axis + count : axis];
}

View Tracer::index(View view, std::span<const Subscript> subscripts) {
  const ViewInfo base = (*state_)[view];
  if (subscripts.size() > base.extents.size()) {
    fail(fmt::format("too many indices: the array has {} axes, but {} were indexed",
                     base.extents.size(), subscripts.size()));
  }
  ViewInfo result{base.buffer, base.dtype, base.offset, {}, {}, base.valid, base.root};
  for (int axis = 0; axis < std::ssize(base.extents); ++axis) {
    const Subscript subscript = axis < std::ssize(subscripts) ? subscripts[axis] : Slice{};
    if (const auto* position = std::get_if<Number>(&subscript)) {
      take_element(*state_, result, base, axis, *position);
    } else {
      take_slice(*state_, result, base, axis, std::get<Slice>(subscript));
    }
  }
  return state_->add(std::move(result));
}

View Tracer::permute(View view, const Dims& axes) {
  const ViewInfo base = (*state_)[view];
  if (axes.size() != ndim(view) ||
      !std::is_permutation(axes.begin(), axes.end(), iota(ndim(view)).begin())) {
    fail(fmt::format("{} is not an order of {} axes", to_string(axes), ndim(view)));
  }
  ViewInfo result = base;
  result.root_axes = take(base.root_axes, axes);
  for (int axis = 0; axis < axes.size(); ++axis) {
    result.extents[axis] = base.extents[axes[axis]];
    result.strides[axis] = base.strides[axes[axis]];
  }
  return state_->add(std::move(result));
}

Number Tracer::load(View element) {
  State& state = *state_;
  const ViewInfo& info = element_of(state, element);
  // Items that have stopped still run uniform control flow, so they make the loads that all items
  // share. Under a varying condition, the facts that proved an index in bounds may not hold for
  // them.
  const bool own = state.builder[info.offset].varying || state.diverges() ||
                   state.builder.kernel().buffers[info.buffer].per_item;
  const Value attended = state.attended.present() ? state.builder.read(state.attended) : Value{};
  const Value mask =
      both(info.valid, own ? state.mask() : both(state.scopes.back().mask, attended));
  // Items that have stopped hold no lock, so once atomics are in play their loads look like races.
  const bool misleads =
      !own && state.alive.present() && !state.signals.empty() && state.setting.target.checks_races;
  const auto part = [&](int which) {
    const Value index = address(info, which);
    const Value element = misleads ? load_checking_live_items(state, info.buffer, index, mask)
                                   : state.builder.load(info.buffer, index, mask);
    return ir::from_memory(element, info.dtype);
  };
  ir::Number value{info.dtype, part(0)};
  if (is_complex(info.dtype)) value.im = part(1);
  return state.add(value);
}

void Tracer::store(View element, Number value) {
  State& state = *state_;
  const ViewInfo& info = element_of(state, element);
  const ir::Number number = stored(state, value, info.dtype);
  const Value mask = both(info.valid, state.mask());
  state.builder.store(info.buffer, address(info, 0), ir::to_memory(number.re, info.dtype), mask);
  if (number.im.present()) state.builder.store(info.buffer, address(info, 1), number.im, mask);
}

View Tracer::local_array(const Shape& shape, DType dtype) {
  return new_array(*state_, shape, dtype, false);
}
View Tracer::private_array(const Shape& shape, DType dtype) {
  return new_array(*state_, shape, dtype, true);
}

}  // namespace striate::trace
