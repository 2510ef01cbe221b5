// Variables that hold views. Such a variable has a number for the memory that it means, and its
// view has a place for each memory that it can mean.
//
// Each statement has one memory for its result, which it overwrites in the next turn of a loop. So
// a turn that leaves such a result in a variable copies it out, and the next turn copies it in.

#include "core/error.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

/// The variables behind a variable that holds views. Those of a place follow from its memory's key.
enum Field : std::uint8_t { kMemory, kValid, kCopy, kTurn, kFirstExtent };

class Holder {
 public:
  Holder(State& state, Variable variable)
      : state_(state),
        tracer_(state.tracer),
        key_(state.variables.at(variable.id).key),
        own_(state.view_variables[variable.id]) {}

  void assign(View view, int arrival) {
    const bool is_first = !own_.only && own_.held.places.empty();
    own_.dtype = state_.placed(view).dtype;
    if (is_first) prepare(view);
    const bool stays = is_first || (own_.only && own_.only->id == view.id);
    own_.only = stays ? std::optional(view) : std::nullopt;

    HeldViews held = describe(view);
    if (own_.first_of_turn && !(stays && carried() == nullptr)) learn(held);
    own_.held.join(held);
    const ViewInfo info = state_[view];
    for (std::size_t axis = 0; axis < info.extents.size(); ++axis)
      tracer_.assign(variable(kFirstExtent + axis), info.extents[axis]);
    set(variable(kValid), info.valid.present() ? info.valid : constant(DType::Bool, 1));

    Value memory;
    ViewInfo copied{info.dtype, {}, info.extents, info.valid};
    for (const Place& place : info.places) {
      if (is_overwritten(place)) copied.places.push_back(place);
      const Place& kept = is_overwritten(place) ? state_[*own_.copy].places[0] : place;
      set_place(kept);
      note_arrival(arrival, place.memory, kept.memory);
      const Value number = constant(DType::Int32, kept.memory);
      memory = memory.present() ? select(place.chosen, number, memory) : number;
    }
    set(variable(kMemory), memory);
    if (!copied.places.empty()) copy(state_.add(std::move(copied)), *own_.copy);
  }

  View read(bool at_top) {
    if (at_top) own_.first_of_turn = state_.scopes.back().first_memory;
    const bool changes = own_.first_of_turn && carried() != nullptr;
    if (own_.only && !changes && state_.open_blocks[state_.views[own_.only->id].block])
      return *own_.only;
    own_.only.reset();
    if (changes) own_.held.join(*carried());

    ViewInfo view{own_.dtype, {}, {}};
    if (own_.held.may_be_invalid) view.valid = get(variable(kValid));
    for (std::size_t axis = 0; axis < own_.held.extents.size(); ++axis)
      view.extents.push_back(read_extent(axis));
    for (const auto& [key, fields] : own_.held.places) {
      if (const int memory = find_memory(key); memory >= 0)
        view.places.push_back(read_place(memory, fields));
    }
    if (view.places.size() == 1) view.places[0].chosen = {};
    if (at_top && own_.copy) copy_in(view);
    return state_.add(std::move(view));
  }

 private:
  const HeldViews* carried() const {
    const auto found = state_.facts.carried_views.find(key_);
    return found != state_.facts.carried_views.end() ? &found->second : nullptr;
  }

  Variable variable(std::uint64_t field) const { return tracer_.variable(combined(key_, field)); }
  Variable variable(int memory, std::size_t field) const {
    return variable(combined(state_.memories[memory].key, field));
  }
  Value constant(DType type, std::int64_t x) const { return state_.builder.constant_bits(type, x); }
  void set(Variable to, Value x) const { tracer_.assign(to, state_.add(ir::Number{x.type(), x})); }
  Value get(Variable from) const { return state_[tracer_.read(from)].value.re; }

  int find_memory(std::uint64_t key) const {
    const auto found = std::ranges::find(state_.memories, key, &Memory::key);
    return found != state_.memories.end() ? static_cast<int>(found - state_.memories.begin()) : -1;
  }
  DType address_type(int memory) const {
    const bool wide = state_.memories[memory].argument >= 0 && !state_.setting.signature.narrow;
    return wide ? DType::Int64 : DType::Int32;
  }

  bool is_overwritten(const Place& place) const {
    return own_.first_of_turn && place.memory >= *own_.first_of_turn;
  }

  HeldViews describe(View view) const {
    const ViewInfo& info = state_[view];
    HeldViews held{.may_be_invalid = info.valid.present()};
    for (int axis = 0; axis < std::ssize(info.extents); ++axis) {
      const Limits limits = state_.limits(info.extents[axis]);
      const std::set<int> words = state_.words_behind(view, axis);
      held.extents.push_back({limits.low == limits.high ? limits.low : 0, limits.high, words});
    }
    for (const Place& place : info.places) {
      held.needs_copy |= is_overwritten(place);
      const int buffer = state_.memories[place.memory].buffer;
      if (is_overwritten(place) && buffer >= 0 && !state_.builder.kernel().buffers[buffer].per_item)
        state_.fail("a local array that outlives a turn of this loop must be made before it");
      if (!is_overwritten(place)) describe(place, held);
    }
    return held;
  }

  void describe(const Place& place, HeldViews& held) const {
    auto& fields = held.places[state_.memories[place.memory].key];
    fields = {constant_of(place.offset)};
    for (const Value stride : place.strides) fields.push_back(constant_of(stride));
  }

  /// The top of the loop has been traced without this, if it is news.
  void learn(const HeldViews& held) const {
    HeldViews& fact = state_.facts.carried_views[key_];
    const HeldViews before = fact;
    fact.join(held);
    if (fact != before) state_.retrace();
  }

  /// Before a loop, makes what its top will read.
  void prepare(View first) {
    const HeldViews* later = carried();
    if (later == nullptr) return;
    for (const auto& [key, fields] : later->places) {
      const int memory = find_memory(key);
      for (std::size_t i = 0; memory >= 0 && i < fields.size(); ++i)
        set(variable(memory, i), constant(address_type(memory), 0));
    }
    if (!later->needs_copy) return;
    own_.copy = new_copy(kCopy, state_[first].dtype);
    set_place(state_[*own_.copy].places[0]);
    describe(state_[*own_.copy].places[0], own_.held);
  }

  View new_copy(Field field, DType dtype) const {
    Shape shape;
    std::int64_t size = 1;
    for (const HeldViews::Extent& extent : carried()->extents) {
      state_.freeze(extent.words);
      shape.push_back(extent.high);
      size = std::min(size * std::min(extent.high, kNarrow), kNarrow);
    }
    const std::uint64_t key = combined(key_, field);
    return state_.packed(state_.new_temporary(dtype, size, key, key), dtype, shape);
  }

  void set_place(const Place& place) const {
    set(variable(place.memory, 0), place.offset);
    for (std::size_t axis = 0; axis < place.strides.size(); ++axis)
      set(variable(place.memory, 1 + axis), place.strides[axis]);
  }

  Place read_place(int memory, const std::vector<std::optional<std::int64_t>>& fields) const {
    const auto field = [&](std::size_t i) {
      return fields[i] ? constant(address_type(memory), *fields[i]) : get(variable(memory, i));
    };
    Place place{memory, field(0), {}, get(variable(kMemory)) == memory};
    for (std::size_t i = 1; i < fields.size(); ++i) place.strides.push_back(field(i));
    return place;
  }

  Number read_extent(std::size_t axis) const {
    const auto& [low, high, words] = own_.held.extents[axis];
    const Number extent = state_.integer(get(variable(kFirstExtent + axis)), {low, high});
    if (low != high && !words.empty())
      state_.numbers[extent.id].words.emplace(words.begin(), words.end());
    return extent;
  }

  /// Gives the turn a copy of its own, since another variable may take it at the turn's end.
  void copy_in(ViewInfo& view) const {
    const View turn = new_copy(kTurn, view.dtype);
    const int from = state_[*own_.copy].places[0].memory;
    const auto place = std::ranges::find(view.places, from, &Place::memory);
    place->memory = state_[turn].places[0].memory;
    state_.memories[place->memory].copy_of.insert(from);
    copy(*own_.copy, turn);
  }

  void copy(View from, View to, std::vector<Number> at = {}) const {
    if (at.size() == state_[from].extents.size()) {
      const Number value = tracer_.load(state_.element(from, at));
      return state_.initialise(state_.element(to, at), value);
    }
    state_.repeat(state_[from].extents[at.size()], [&](Number position) {
      std::vector<Number> inner = at;
      inner.push_back(position);
      copy(from, to, std::move(inner));
    });
  }

  void note_arrival(int arrival, int memory, int kept) const {
    if (kept != memory) state_.memories[kept].copy_of.insert(memory);
    std::set<int>& holders = state_.arrived[{arrival, memory}];
    holders.insert(kept);
    if (holders.size() == 1) return;
    for (const int holder : holders) state_.parted.emplace(holder, state_.location);
  }

  State& state_;
  Tracer& tracer_;
  std::uint64_t key_;
  ViewVariable& own_;
};

}  // namespace

void HeldViews::join(const HeldViews& other) {
  if (extents.empty()) extents = other.extents;
  for (std::size_t axis = 0; axis < other.extents.size(); ++axis) {
    Extent& own = extents[axis];
    const Extent& added = other.extents[axis];
    if (own.low != added.low || own.high != added.high) own.low = 0;
    own.high = std::max(own.high, added.high);
    own.words.insert(added.words.begin(), added.words.end());
  }
  for (const auto& [key, fields] : other.places) {
    auto& own = places.try_emplace(key, fields).first->second;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (own[i] != fields[i]) own[i].reset();
    }
  }
  may_be_invalid |= other.may_be_invalid;
  needs_copy |= other.needs_copy;
}

void Tracer::assign(Variable variable, View value, int arrival) {
  Holder(*state_, variable).assign(value, arrival);
}

View Tracer::read_view(Variable variable, bool at_top) {
  return Holder(*state_, variable).read(at_top);
}

void State::check_parted_arrays() {
  for (bool spreads = !parted.empty(); std::exchange(spreads, false);) {
    for (const Memory& memory : memories) {
      for (const int original : memory.copy_of)
        spreads |= memory.written && !std::exchange(memories[original].written, true);
    }
  }
  for (const auto& [memory, place] : parted) {
    if (!memories[memory].written) continue;
    location = place;
    fail(
        "two names take one new array from a turn of this loop to the next, and it is then changed "
        "in place: give one of them a copy");
  }
}

}  // namespace striate::trace
