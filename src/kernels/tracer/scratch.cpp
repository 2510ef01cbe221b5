// The memory that a kernel makes for itself: local arrays, private arrays and temporaries.

#include "core/error.h"
#include "core/layout.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

/// The limit on all the private arrays of one item together.
constexpr std::int64_t kMostPrivateBytes = 32 << 10;
/// The most copies that unrolling makes of the innermost statements of a nest.
constexpr std::int64_t kMostUnrolled = 256;

double bytes_in_use(State& state, bool per_item) {
  double bytes = 0;
  for (const ir::Buffer& buffer : state.builder.kernel().buffers) {
    if (buffer.per_item == per_item)
      bytes += static_cast<double>(buffer.local_size * itemsize(buffer.type));
  }
  return bytes;
}

int new_buffer(State& state, const Shape& shape, DType dtype, bool per_item, std::uint64_t key) {
  const std::string_view kind = per_item ? "private" : "local";
  double bytes = itemsize(dtype);
  for (const std::int64_t extent : shape)
    bytes *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  bytes += bytes_in_use(state, per_item);
  const std::int64_t limit = per_item ? kMostPrivateBytes : state.setting.target.local_bytes;
  if (bytes > static_cast<double>(limit)) {
    state.fail(fmt::format("with shape {} the kernel needs {:.0f} bytes of {} memory, but has {}",
                           to_string(shape), bytes, kind, limit));
  }
  const std::int64_t size = std::max<std::int64_t>(element_count(shape), 1) * ir::part_count(dtype);
  const int number = state.builder.local_buffer(ir::memory_type(dtype), size);
  ir::Buffer& buffer = state.builder.kernel().buffers[number];
  buffer.per_item = per_item;
  buffer.label = fmt::format("a {} array", kind);
  state.memories.push_back({key, number});
  return static_cast<int>(state.memories.size()) - 1;
}

View new_array(State& state, const Shape& shape, DType dtype, bool per_item) {
  const std::string name = fmt::format("a {} array", per_item ? "private" : "local");
  state.require_kernel(name);
  if (!per_item) state.facts.learn(state.facts.cooperative);
  if (shape.size() > kMaxAxes ||
      std::any_of(shape.begin(), shape.end(), [](std::int64_t extent) { return extent < 0; })) {
    state.fail(fmt::format("{} is not a shape", to_string(shape)));
  }
  const View view =
      state.packed(new_buffer(state, shape, dtype, per_item, state.new_key()), dtype, shape);
  state.views[view.id].name = name;
  state.views[view.id].block = 0;
  return view;
}

}  // namespace

View State::packed(int memory, DType dtype, const Shape& shape) {
  const LayoutRef layout = Layout::c_order(shape);
  ViewInfo view{dtype, {{memory, builder.constant(DType::Int32, 0), {}}}, {}};
  for (int axis = 0; axis < shape.size(); ++axis) {
    view.extents.push_back(tracer.constant(shape[axis]));
    view.places[0].strides.push_back(builder.constant_bits(DType::Int32, layout->strides()[axis]));
  }
  return add(std::move(view));
}

int State::new_temporary(DType dtype, std::int64_t size, std::uint64_t key, std::uint64_t site) {
  if (size > kSmallArray || facts.indexed.contains(site)) {
    if (!has_private_room(static_cast<double>(size) * itemsize(dtype))) {
      fail(fmt::format(
          "this needs a temporary array of up to {} elements, and an item has {} bytes for all its "
          "arrays: write a loop over the elements",
          size, kMostPrivateBytes));
    }
    const int memory = new_buffer(*this, {size}, dtype, true, key);
    memories[memory].site = site;
    return memory;
  }
  Memory memory{.key = key, .site = site};
  const DType type = real_type(dtype);
  const Number zero = add(ir::Number{type, builder.constant(ir::register_type(type), 0)});
  for (std::int64_t i = 0; i < std::max<std::int64_t>(size, 1) * ir::part_count(dtype); ++i) {
    memory.cells.push_back(tracer.variable(combined(combined(key, static_cast<int>(type)), i)));
    tracer.assign(memory.cells.back(), zero);
  }
  memories.push_back(std::move(memory));
  return static_cast<int>(memories.size()) - 1;
}

bool State::has_private_room(double bytes) {
  return bytes + bytes_in_use(*this, true) <= kMostPrivateBytes;
}

void State::check_late_reads() {
  const bool arguments_change =
      setting.signature.aliased && std::ranges::any_of(memories, [](const Memory& memory) {
        return memory.argument >= 0 && memory.written;
      });
  const auto changes = [&](int memory) {
    return memories[memory].written || (arguments_change && memories[memory].argument >= 0);
  };
  for (const auto& [place, read] : late_reads) {
    if (std::ranges::none_of(read, changes) || !facts.stored.insert(place).second) continue;
    facts.changed = true;
    ++facts.array_premises;
  }
}

std::optional<Variable> cell_of(State& state, const Place& place, DType dtype, int part) {
  const Memory& memory = state.memories[place.memory];
  if (memory.cells.empty()) return std::nullopt;
  const std::optional<std::int64_t> index = constant_of(address(place, dtype, part));
  if (!index) {
    state.facts.indexed.insert(memory.site);
    state.retrace();
  }
  // An access that lies outside is never made.
  return memory.cells[std::clamp<std::int64_t>(*index, 0, std::ssize(memory.cells) - 1)];
}

void State::repeat(Number count, const std::function<void(Number)>& turn) {
  const Limits turns = limits(count);
  if (turns.high > kShortExtent || turns.high * unrolled > kMostUnrolled) {
    turn(tracer.begin_range(tracer.constant(0), count, tracer.constant(1)));
    return tracer.end_loop();
  }
  const std::int64_t outer = std::exchange(unrolled, unrolled * turns.high);
  for (std::int64_t i = 0; i < turns.high; ++i) {
    const Number position = tracer.constant(i);
    if (i >= turns.low) tracer.begin_if(apply(Op::Less, position, count));
    turn(position);
    if (i >= turns.low) tracer.end_if();
  }
  unrolled = outer;
}

bool Tracer::is_small_temporary(View view) const {
  return std::ranges::any_of((*state_)[view].places, [&](const Place& place) {
    return !state_->memories[place.memory].cells.empty();
  });
}

void Tracer::fix_short_extents(View view) {
  State& state = *state_;
  std::set<int> short_words;
  for (int axis = 0; axis < ndim(view); ++axis) {
    if (state[view].extents[axis].id < 0 || known(state[view].extents[axis])) continue;
    const std::set<int> words = state.words_behind(view, axis);
    const auto is_long = [](int word) { return Condition{{-1, kShortExtent + 1}, {word}}; };
    const auto found = std::ranges::find_if(
        words, [&](int word) { return is_long(word).holds(state.setting.words); });
    // Code for a long axis must not serve one of length 1, which broadcasts.
    if (found != words.end()) {
      state.rely_on(is_long(*found));
    } else {
      short_words.insert(words.begin(), words.end());
    }
  }
  state.freeze(short_words);
}

View Tracer::local_array(const Shape& shape, DType dtype) {
  return new_array(*state_, shape, dtype, false);
}
View Tracer::private_array(const Shape& shape, DType dtype) {
  return new_array(*state_, shape, dtype, true);
}

}  // namespace striate::trace
