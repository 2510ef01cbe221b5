// Views, their bounds checks, and access to their elements.

#include "backends/cpu/checker/race_detector.h"
#include "core/error.h"
#include "core/layout.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

using ir::Code;

Value in_type_of(State& state, Value offset, Number x) {
  const Value wide = state.converted(x, DType::Int64).re;
  return offset.type() == DType::Int32 ? narrowed(wide) : wide;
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

/// Returns the position that an index means. `valid` becomes false where there is none.
Number position_of(State& state, const ViewInfo& base, int axis, Number given, Value& valid) {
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
    state.report(both(valid, ~inside),
                 {Sender::Kind::Index, state.place(), whole ? name : "a slice of " + name,
                  whole ? static_cast<int>(base.root_axes[axis]) : axis,
                  static_cast<int>(shown.extents.size())},
                 numbers);
    state.abandon_loops(~inside);
    valid = both(valid, inside);
  }
  return position;
}

/// One end of a slice.
struct End {
  Number position;
  /// The bound as it was written, where the distance to another such bounds the slice's length.
  Value written = {};
  /// Whether the position is that bound.
  bool is_plain = false;
};

End end_of(State& state, Number given, Number extent, bool forwards) {
  Tracer& tracer = state.tracer;
  given = as_index(state, given);
  const Value written = state[given].value.re;
  const Number one = tracer.constant(1);
  if (forwards && state.limits(given).low >= 0 &&
      state.is_below(state.limits(state.apply(Op::Subtract, given, one)), state.limits(extent)))
    return {given, written, true};
  const Number low = tracer.constant(forwards ? 0 : -1);
  const Number above = state.apply(Op::Maximum, wrapped(state, given, extent), low);
  return {state.apply(Op::Minimum, above, state.apply(Op::Add, extent, low)), written};
}

/// Returns the slice's first position, and makes `extent` its length.
Number take_slice(State& state, Number& extent, const Slice& slice, std::int64_t step) {
  Tracer& tracer = state.tracer;
  const bool forwards = step > 0;
  const Number low = tracer.constant(forwards ? 0 : -1);
  const End bottom{low, forwards ? state[low].value.re : Value{}, forwards};
  const End top{forwards ? extent : state.apply(Op::Add, extent, low)};
  const End start = slice.start ? end_of(state, *slice.start, extent, forwards)
                    : forwards  ? bottom
                                : top;
  const End stop = slice.stop ? end_of(state, *slice.stop, extent, forwards)
                   : forwards ? top
                              : bottom;
  const End& first = forwards ? start : stop;
  const End& last = forwards ? stop : start;
  Number distance = state.apply(
      Op::Maximum, state.apply(Op::Subtract, last.position, first.position), tracer.constant(0));
  // A window such as `x[i : i + 3]` has a known length, or at least a bound on it. In a longer
  // array, a 32-bit bound that wraps could lead anywhere.
  if (first.written.present() && last.written.present() && state.setting.signature.narrow) {
    const std::int64_t most = constant_difference(last.written, first.written).value_or(-1);
    if (most >= 0 && most < kNarrow) {
      const Number length = tracer.constant(most);
      distance =
          first.is_plain && last.is_plain ? length : state.apply(Op::Minimum, distance, length);
    }
  }
  extent = std::abs(step) == 1
               ? distance
               : state.apply(Op::FloorDivide,
                             state.apply(Op::Add, distance, tracer.constant(std::abs(step) - 1)),
                             tracer.constant(std::abs(step)));
  return start.position;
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

Value load_part(State& state, const ViewInfo& info, const Place& place, int part) {
  const Value valid = both(info.valid, place.chosen);
  if (const std::optional<Variable> cell = cell_of(state, place, info.dtype, part)) {
    const Value held = state[state.tracer.read(*cell)].value.re;
    return info.valid.present() ? select(info.valid, held, held.like(0)) : held;
  }
  const int buffer = state.memories[place.memory].buffer;
  // Items that have stopped still run uniform control flow, so they make the loads that all items
  // share. Under a varying condition, the facts that proved an index in bounds may not hold for
  // them.
  const bool own = state.builder[place.offset].varying || state.diverges() ||
                   (place.chosen.present() && state.builder[place.chosen].varying) ||
                   state.builder.kernel().buffers[buffer].per_item;
  const Value attended = state.attended.present() ? state.builder.read(state.attended) : Value{};
  const Value mask = both(valid, own ? state.mask() : both(state.scopes.back().mask, attended));
  // Items that have stopped hold no lock, so once atomics are in play their loads look like races.
  const bool misleads =
      !own && state.alive.present() && !state.signals.empty() && state.setting.target.checks_races;
  const Value index = address(place, info.dtype, part);
  const Value element = misleads ? load_checking_live_items(state, buffer, index, mask)
                                 : state.builder.load(buffer, index, mask);
  return ir::from_memory(element, info.dtype);
}

}  // namespace

const ViewInfo& element_of(State& state, View view) {
  const ViewInfo& info = state[view];
  if (!info.extents.empty()) {
    state.fail(
        fmt::format("this is an array with {} axes where one element is needed: index all its axes",
                    info.extents.size()));
  }
  return state.placed(view);
}

Value address(const Place& place, DType dtype, int part) {
  if (!is_complex(dtype)) return place.offset;
  return exactly(Code::Add, exactly(Code::Mul, place.offset, place.offset.like(2)),
                 place.offset.like(part));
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
  if (info.parent < 0) {
    info.root = static_cast<int>(views.size());
    info.root_axes = iota(static_cast<int>(info.extents.size()));
  }
  views.push_back(std::move(info));
  return {static_cast<int>(views.size()) - 1};
}

const ViewInfo& State::operator[](View view) const {
  if (view.id < 0 || view.id >= std::ssize(views) || !open_blocks[views[view.id].block]) {
    fail("this view was made inside a branch or a loop that has ended");
  }
  return views[view.id];
}

const ViewInfo& State::placed(View view) {
  const ViewInfo& info = (*this)[view];
  if (!info.places.empty()) return info;
  facts.stored.insert(info.site);
  retrace();
}

View State::cut(View parent, std::vector<Cut> cuts, std::vector<Number> extents, Value valid) {
  const ViewInfo& base = placed(parent);
  ViewInfo view{base.dtype, {}, std::move(extents), both(base.valid, valid), base.root, parent.id};
  for (std::size_t axis = 0; axis < view.extents.size(); ++axis) view.root_axes.push_back(-1);
  for (std::size_t axis = 0; axis < cuts.size(); ++axis) {
    const auto& [start, own, step] = cuts[axis];
    if (own >= 0 && !start && !step && view.extents[own].id == base.extents[axis].id)
      view.root_axes[own] = base.root_axes[static_cast<int>(axis)];
  }
  for (const Place& whole : base.places) {
    Place& place = view.places.emplace_back(whole);
    place.strides.assign(view.extents.size(), whole.offset.like(0));
    for (std::size_t axis = 0; axis < cuts.size(); ++axis) {
      const auto& [start, own, step] = cuts[axis];
      const auto times = [&](Number count) {
        return exactly(Code::Mul, in_type_of(*this, whole.offset, count), whole.strides[axis]);
      };
      if (start) place.offset = exactly(Code::Add, place.offset, times(*start));
      if (own >= 0) place.strides[own] = step ? times(*step) : whole.strides[axis];
    }
  }
  view.cuts = std::move(cuts);
  return add(std::move(view));
}

View State::element(View view, std::span<const Number> positions, Value valid) {
  std::vector<Cut> cuts;
  for (const Number position : positions) cuts.push_back({position});
  return cut(view, std::move(cuts), {}, valid);
}

std::set<int> State::words_behind(View view, int axis) const {
  const ViewInfo& info = views[view.id];
  if (const auto& words = numbers[info.extents[axis].id].words)
    return {words->begin(), words->end()};
  const auto cut = std::ranges::find(info.cuts, axis, &Cut::axis);
  if (cut == info.cuts.end()) return {};
  return words_behind({info.parent}, static_cast<int>(cut - info.cuts.begin()));
}

void Tracer::name(View view, const std::string& text) {
  if ((*state_)[view].root != view.id) return;
  ViewInfo& root = state_->views[view.id];
  root.name = "'" + text + "'";
  if (root.places.size() != 1) return;
  if (const int buffer = state_->memories[root.places[0].memory].buffer; buffer >= 0)
    state_->builder.kernel().buffers[buffer].label = root.name;
}

int Tracer::ndim(View view) const { return static_cast<int>((*state_)[view].extents.size()); }
DType Tracer::dtype(View view) const { return (*state_)[view].dtype; }

Number Tracer::extent(View view, int axis) {
  const int count = ndim(view);
  if (axis < -count || axis >= count)
    fail(fmt::format("the array has {} axes, so it has no axis {}", count, axis));
  // The length of what a mask picks is known only once that is stored.
  const Number length = (*state_)[view].extents[axis < 0 ? axis + count : axis];
  if (length.id < 0) state_->placed(view);
  return length;
}

View Tracer::index(View view, std::span<const Subscript> subscripts) {
  State& state = *state_;
  const ViewInfo base = state.placed(view);
  if (subscripts.size() > base.extents.size()) {
    fail(fmt::format("too many indices: the array has {} axes, but {} were indexed",
                     base.extents.size(), subscripts.size()));
  }
  std::vector<Cut> cuts(base.extents.size());
  std::vector<Number> extents;
  Value valid = base.valid;
  for (int axis = 0; axis < std::ssize(base.extents); ++axis) {
    const Subscript subscript = axis < std::ssize(subscripts) ? subscripts[axis] : Slice{};
    if (const auto* position = std::get_if<Number>(&subscript)) {
      cuts[axis].start = position_of(state, base, axis, *position, valid);
      continue;
    }
    const auto& slice = std::get<Slice>(subscript);
    if (slice.step == 0) fail("slice step cannot be zero");
    cuts[axis].axis = static_cast<int>(extents.size());
    Number& extent = extents.emplace_back(base.extents[axis]);
    if (!slice.start && !slice.stop && slice.step == 1) continue;
    const std::int64_t step = std::clamp(slice.step, -kMost / 16, kMost / 16);
    cuts[axis].start = take_slice(state, extent, slice, step);
    if (step != 1) cuts[axis].step = constant(step);
  }
  const View result = state.cut(view, std::move(cuts), std::move(extents));
  state.views[result.id].valid = valid;
  return result;
}

View Tracer::permute(View view, const Dims& axes) {
  const ViewInfo& base = state_->placed(view);
  if (axes.size() != ndim(view) ||
      !std::is_permutation(axes.begin(), axes.end(), iota(ndim(view)).begin())) {
    fail(fmt::format("{} is not an order of {} axes", to_string(axes), ndim(view)));
  }
  std::vector<Cut> cuts(axes.size());
  std::vector<Number> extents;
  for (int axis = 0; axis < axes.size(); ++axis) {
    cuts[axes[axis]].axis = axis;
    extents.push_back(base.extents[axes[axis]]);
  }
  return state_->cut(view, std::move(cuts), std::move(extents));
}

bool Tracer::may_have_gaps(View view) const {
  const ViewInfo& info = (*state_)[view];
  if (info.places.size() != 1 || state_->memories[info.places[0].memory].site != 0) return false;
  return info.extents.size() != 1 || constant_of(info.places[0].strides[0]) != 1;
}

View Tracer::reshape(View view, int first, std::span<const Number> extents) {
  State& state = *state_;
  const ViewInfo base = state.placed(view);
  ViewInfo result{base.dtype, base.places, {base.extents.begin(), base.extents.begin() + first}};
  result.name = "a reshaped view of " + state.views[base.root].name;
  for (const Number extent : extents) result.extents.push_back(as_index(state, extent));

  Value fits = state.truth(constant(true));
  for (Place& place : result.places) {
    if (Memory& memory = state.memories[place.memory]; !memory.cells.empty()) {
      state.facts.indexed.insert(memory.site);
      state.retrace();
    }
    Number size = constant(1);
    Value dense = state.truth(constant(true));
    for (int axis = ndim(view) - 1; axis >= first; --axis) {
      dense = dense & (state.truth(state.apply(Op::Equal, base.extents[axis], constant(1))) |
                       (place.strides[axis] == in_type_of(state, place.offset, size)));
      size = state.apply(Op::Multiply, size, base.extents[axis]);
    }
    dense = dense | state.truth(state.apply(Op::Equal, size, constant(0)));
    // In floats, a product that would wrap is seen to be too large.
    Number step = constant(1);
    Number rough = cast(step, DType::Float32);
    place.strides.resize(result.extents.size());
    for (auto axis = std::ssize(result.extents) - 1; axis >= first; --axis) {
      place.strides[axis] = in_type_of(state, place.offset, step);
      step = state.apply(Op::Multiply, step, result.extents[axis]);
      rough = state.apply(Op::Multiply, rough, cast(result.extents[axis], DType::Float32));
      fits = fits & state.truth(state.apply(Op::GreaterEqual, result.extents[axis], constant(0)));
    }
    fits = fits & state.truth(state.apply(Op::Less, rough, constant(0x1p62))) &
           state.truth(state.apply(Op::Equal, step, size)) &
           (place.chosen.present() ? dense | ~place.chosen : dense);
  }
  state.report(both(base.valid, ~fits),
               {Sender::Kind::Value, state.place(),
                "a kernel can reshape or view only a contiguous array, and must keep its size"});
  state.abandon_loops(~fits);
  result.valid = both(base.valid, fits);
  // After a fault, no loop may run over a length that is made up.
  for (auto axis = std::ssize(result.extents) - 1; axis >= first; --axis) {
    if (known(result.extents[axis])) continue;
    const Number test = state.add(ir::Number{DType::Bool, fits}, true);
    result.extents[axis] = apply(Op::Where, std::array{test, result.extents[axis], constant(0)});
  }
  return state.add(std::move(result));
}

Number Tracer::load(View element) {
  State& state = *state_;
  const ViewInfo& info = element_of(state, element);
  ir::Number value{info.dtype, {}};
  for (int part = 0; part < ir::part_count(info.dtype); ++part) {
    Value& result = ir::part(value, part);
    for (const Place& place : info.places) {
      const Value own = load_part(state, info, place, part);
      result = result.present() ? select(place.chosen, own, result) : own;
    }
  }
  return state.add(value);
}

void State::initialise(View element, Number value) {
  const ViewInfo& info = element_of(*this, element);
  const ir::Number number = stored(*this, value, info.dtype);
  for (const Place& place : info.places) {
    const Value valid = both(info.valid, place.chosen);
    for (int part = 0; part < ir::part_count(info.dtype); ++part) {
      Value x = ir::part(number, part);
      if (const std::optional<Variable> cell = cell_of(*this, place, info.dtype, part)) {
        if (valid.present()) x = select(valid, x, (*this)[tracer.read(*cell)].value.re);
        tracer.assign(*cell, add(ir::Number{real_type(info.dtype), x}));
      } else {
        builder.store(memories[place.memory].buffer, address(place, info.dtype, part),
                      ir::to_memory(x, info.dtype), both(valid, mask()));
      }
    }
  }
}

void Tracer::store(View element, Number value) {
  state_->initialise(element, value);
  for (const Place& place : (*state_)[element].places)
    state_->memories[place.memory].written = true;
  ++state_->epoch;
}

}  // namespace striate::trace
