// The frame of a trace: its arguments, the items' positions, and the loop that settles the facts.

#include "kernels/tracer/trace.h"

#include "core/error.h"
#include "core/hash.h"
#include "core/interrupt.h"
#include "core/layout.h"
#include "ir/symbol.h"

namespace striate::trace {
namespace {

using ir::Code;

/// Facts change one way, so traces settle; this only bounds a front end that is not repeatable.
constexpr int kMostTraces = 200;
/// A trace may end at each fact about arrays, so those have an allowance of their own.
constexpr int kMostRetraces = 2000;

/// Counts the facts that keep items together where earlier traces let them diverge: that the items
/// cooperate, so that a return only masks them, and that a construct is predicated.
std::ptrdiff_t count_convergences(const Facts& facts) {
  std::ptrdiff_t count = facts.cooperative ? 1 : 0;
  for (const auto& [number, construct] : facts.constructs)
    count += (construct.predicated ? 1 : 0) + (construct.guards_predicated ? 1 : 0);
  return count;
}

void forget_divergence(Facts& facts) {
  for (auto& [key, variable] : facts.variables) variable.varying = false;
  for (auto& [number, construct] : facts.constructs)
    construct = {.predicated = construct.predicated,
                 .guards_predicated = construct.guards_predicated};
}

/// Counts the *premises*: the facts that decide which numbers are constants, and so which branches
/// a trace skips, and those that decide which loops its array operations have.
std::ptrdiff_t count_premises(const Facts& facts) {
  const auto is_reassigned = [](const auto& entry) { return entry.second.reassigned; };
  return std::ssize(facts.frozen) + std::ranges::count_if(facts.variables, is_reassigned) +
         facts.array_premises;
}

/// Detects that a trace has taken another path than the last. Constructs and calls are identified
/// by their order, so what the last trace learned would then apply to the wrong ones.
struct Outline {
  std::ptrdiff_t premises = 0;
  /// The trace's counts of constructs and variables, unless it failed.
  std::optional<std::pair<int, std::size_t>> size = {};

  bool departs_from(const Outline& last) const {
    return premises != last.premises && (!size || size != last.size);
  }
};

void forget_places(Facts& facts) {
  for (auto& [key, variable] : facts.variables) variable = {.reassigned = variable.reassigned};
  facts.constructs.clear();
  facts.carried.clear();
  facts.watched.clear();
  facts.changed = true;
}

class Prologue {
 public:
  explicit Prologue(State& state)
      : state_(state),
        builder_(state.builder),
        signature_(state.setting.signature),
        index_type_(signature_.narrow ? DType::Int32 : DType::Int64) {}

  void declare_function() {
    for (const ArgumentType& type : signature_.arguments)
      state_.arguments.emplace_back(number(type, true));
    state_.open_kernel({});
  }

  void declare_kernel() {
    for (const ArgumentType& type : signature_.arguments) {
      if (type.kind == ArgumentType::Kind::Array) builder_.buffer(ir::memory_type(type.dtype));
    }
    state_.reports = builder_.buffer(DType::UInt32);
    state_.fault_slot = builder_.buffer(DType::UInt32);
    state_.launch_word = builder_.argument(DType::UInt64);
    const Value in_range = declare_positions();
    int buffer = 0;
    for (const ArgumentType& type : signature_.arguments) {
      if (type.kind == ArgumentType::Kind::Array) {
        state_.arguments.emplace_back(array(type, buffer++));
      } else {
        state_.arguments.emplace_back(number(type, false));
      }
    }
    state_.open_kernel(in_range);
  }

 private:
  /// The next launch word, as an int64.
  Number integer_word(DType type, std::int64_t low, std::int64_t high, bool weak = true) {
    const int word = static_cast<int>(builder_.kernel().arguments.size());
    const Value value = convert(builder_.argument(type), DType::Int64);
    if (state_.facts.frozen.contains(word)) {
      const auto now = static_cast<std::int64_t>(state_.setting.words[word]);
      state_.conditions.push_back({{word}, {-1, now}});
      state_.conditions.push_back({{-1, now}, {word}});
      return state_.tracer.cast(state_.tracer.constant(now), DType::Int64, weak);
    }
    return state_.add({.value = {DType::Int64, value},
                       .weak = weak,
                       .limits = {low, high, Bound{word}, true},
                       .words = std::vector{word}});
  }
  Number extent_word(std::int64_t low) {
    return integer_word(index_type_, low, signature_.narrow ? kNarrow : kMost / 16);
  }

  Number number(const ArgumentType& type, bool varying) {
    const bool weak = type.kind == ArgumentType::Kind::WeakNumber;
    if (type.dtype == DType::Int64 && !varying)
      return integer_word(DType::Int64, kLeast, kMost, weak);
    ir::Number value{type.dtype, {}};
    const DType held = ir::register_type(type.dtype);
    // A launch word is never a Bool, whose size is the compiler's choice.
    const DType passed = held == DType::Bool && !varying ? DType::UInt8 : held;
    value.re = convert(builder_.argument(passed, varying), held);
    if (is_complex(type.dtype)) value.im = builder_.argument(passed, varying);
    return state_.add(value, weak);
  }

  View array(const ArgumentType& type, int buffer) {
    Place place{buffer, builder_.constant(index_type_, 0), {}};
    state_.memories.push_back({.key = static_cast<std::uint64_t>(buffer),
                               .buffer = buffer,
                               .argument = static_cast<int>(state_.arguments.size())});
    ViewInfo view{type.dtype, {}, {}};
    for (int axis = 0; axis < type.ndim; ++axis) view.extents.push_back(extent_word(0));
    for (int axis = 0; axis < type.ndim; ++axis)
      place.strides.push_back(builder_.argument(index_type_));
    if (type.unit_stride) place.strides.back() = place.offset.like(1);
    view.places = {std::move(place)};
    view.name = builder_.kernel().buffers[buffer].label =
        fmt::format("argument {}", state_.arguments.size());
    return state_.add(std::move(view));
  }

  /// Returns a value that is false for items of padding; absent if there is no padding.
  Value declare_positions() {
    const Shape& group = signature_.group;
    const auto slot = [&](Position which, int axis) -> Number& {
      return state_.positions[static_cast<int>(which)][axis];
    };
    for (std::vector<Number>& list : state_.positions) list.resize(group.size());
    std::vector<std::pair<Value, Value>> dividers;
    for (int axis = 0; axis < group.size(); ++axis) {
      slot(Position::GlobalSize, axis) = extent_word(1);
      slot(Position::GroupCount, axis) = extent_word(1);
      const Value multiplier = builder_.argument(DType::UInt32);
      dividers.emplace_back(multiplier, builder_.argument(DType::UInt32));
    }

    state_.item = builder_.item_id(DType::Int32);
    Value items = state_.item;
    Value groups = builder_.group_id(index_type_);
    Value in_range;
    for (int axis = group.size() - 1; axis >= 0; --axis) {
      const Value length = items.like(static_cast<double>(group[axis]));
      const Value local = group[axis] == 1 ? items.like(0) : axis == 0 ? items : items % length;
      items = items / length;
      const Value count = as_index(slot(Position::GroupCount, axis));
      const Value outer = axis == 0 ? groups.like(0) : divide(groups, count, dividers[axis]);
      const Value own = exactly(Code::Sub, groups, exactly(Code::Mul, outer, count));
      groups = outer;

      const Limits size = state_.limits(slot(Position::GlobalSize, axis));
      const Limits counted = state_.limits(slot(Position::GroupCount, axis));
      const auto last = [](const Limits& of) {
        return Bound{of.upper->word, of.upper->offset - 1};
      };
      const Value global =
          exactly(Code::Add, exactly(Code::Mul, own, own.like(static_cast<double>(group[axis]))),
                  convert(local, index_type_));
      slot(Position::LocalSize, axis) = state_.tracer.constant(group[axis]);
      slot(Position::LocalId, axis) = state_.integer(local, {0, group[axis] - 1});
      slot(Position::GroupId, axis) =
          state_.integer(own, {0, ceil_div(size.high, group[axis]) - 1, last(counted)});
      // Padding goes past the range, but it touches no memory.
      slot(Position::GlobalId, axis) =
          state_.integer(global, {0, size.high + group[axis], last(size)});
      if (!signature_.divisible && group[axis] > 1)
        in_range = both(in_range, global < as_index(slot(Position::GlobalSize, axis)));
    }
    return in_range;
  }

  Value as_index(Number x) {
    const Value wide = state_[x].value.re;
    return signature_.narrow ? narrowed(wide) : wide;
  }

  /// Divides by a multiplier and a shift where it can, since a GPU's division takes as long as the
  /// rest of a small kernel.
  Value divide(Value x, Value divisor, std::pair<Value, Value> divider) const {
    if (!signature_.narrow) return x / divisor;
    const auto wide = [](Value value) {
      return convert(convert(value, DType::UInt32), DType::UInt64);
    };
    return convert(wide(x) * wide(divider.first) >> wide(divider.second), DType::Int32);
  }

  State& state_;
  ir::Builder& builder_;
  const Signature& signature_;
  DType index_type_;
};

}  // namespace

State::State(const Setting& setting, Facts& facts)
    : setting(setting),
      facts(facts),
      builder(setting.is_function ? setting.name : ir::symbol_for(setting.name),
              static_cast<int>(element_count(setting.signature.group))) {
  ir::Kernel& kernel = builder.kernel();
  // No schedule has arranged a user's loops and accesses, and its integers have 64 bits.
  kernel.ordered_accesses = true;
  kernel.may_unroll = true;
  kernel.interprets_slowly = true;
  kernel.prefetches = true;
  kernel.wide_indices = true;
  kernel.checked = setting.target.checks_races;
  kernel.aliased = setting.signature.aliased;
  kernel.fast_math = setting.options.fastmath;
  kernel.row_length =
      setting.signature.group.empty() ? 1 : static_cast<int>(setting.signature.group.back());
}

void State::require_kernel(std::string_view what) const {
  if (setting.is_function)
    fail(fmt::format("{} cannot be used in a vectorized function, which has only numbers", what));
}

void State::retrace() {
  facts.changed = true;
  ++facts.array_premises;
  fail("the kernel must be traced again");
}

void State::freeze(const std::set<int>& words) {
  if (std::ranges::includes(facts.frozen, words)) return;
  facts.frozen.insert(words.begin(), words.end());
  retrace();
}

std::uint64_t combined(std::uint64_t key, std::uint64_t part) {
  Hasher hasher;
  hasher.add_each(key, part);
  return hasher.digest().low;
}

std::uint64_t State::site() const {
  Hasher hasher;
  hasher.add(location.file.data(), location.file.size());
  hasher.add_each(location.line, location.column, location.end_column);
  return hasher.digest().low;
}

std::uint64_t State::new_key() { return combined(site(), visits[site()]++); }

Traced trace(const Setting& setting, const std::function<void(Tracer&)>& body) {
  Facts facts;
  std::ptrdiff_t convergences = 0;
  Outline outline;
  std::size_t frozen = 0;
  for (int count = 0; count < kMostTraces + std::min(facts.array_premises, kMostRetraces);
       ++count) {
    if (const auto now = count_convergences(facts); now != std::exchange(convergences, now))
      forget_divergence(facts);
    // Extents that were unknown may now be constants.
    if (facts.frozen.size() != std::exchange(frozen, facts.frozen.size()))
      facts.carried_views.clear();
    facts.changed = false;
    const Outline before = std::exchange(outline, {.premises = count_premises(facts)});
    State state(setting, facts);
    setting.is_function ? Prologue(state).declare_function() : Prologue(state).declare_kernel();
    try {
      body(state.tracer);
    } catch (const Interrupted&) {
      throw;
    } catch (const std::exception&) {
      // The failure may be due only to facts that this trace has just learned, or to facts from a
      // trace that took another path.
      if (outline.departs_from(before)) forget_places(facts);
      if (!facts.changed) throw;
      continue;
    }
    state.close_kernel();
    outline.size = {state.construct_count, state.variables.size()};
    if (outline.departs_from(before)) forget_places(facts);
    if (facts.changed) continue;
    if (setting.is_function && !state.result)
      state.fail("a vectorized function must return a number");
    ir::Kernel kernel = std::move(state.builder).release();
    state.find_loops_to_watch(kernel);
    if (facts.changed) continue;
    ir::LowerOptions lowering{
        .items_take_turns = setting.target.forward_progress == device::ForwardProgress::ByTurns,
        .signals = std::move(state.signals),
        // A function's arguments are its parameters.
        .drop_unused_arguments = !setting.is_function,
        .items_as_lanes = setting.target.items_as_lanes};
    return {std::move(kernel),
            std::move(lowering),
            std::move(state.conditions),
            std::move(state.senders),
            facts.cooperative,
            state.has_grid_barrier,
            state.result};
  }
  fail<KernelError>("kernel '{}': the types of its variables do not settle", setting.name);
}

int Tracer::argument_count() const { return static_cast<int>(state_->arguments.size()); }

std::variant<Number, View> Tracer::argument(int index) {
  if (index < 0 || index >= argument_count()) {
    fail(fmt::format("it needs argument {}, but the launch gives {}", index + 1, argument_count()));
  }
  return state_->arguments[index];
}

int Tracer::rank() const { return state_->setting.signature.group.size(); }

Number Tracer::position(Position which, int axis) {
  state_->require_kernel("an item's position");
  if (axis < -rank() || axis >= rank())
    fail(fmt::format("the range has {} axes, so it has no axis {}", rank(), axis));
  return state_->positions[static_cast<int>(which)][axis < 0 ? axis + rank() : axis];
}

Number Tracer::local_linear_id() {
  state_->require_kernel("an item's position");
  return state_->integer(state_->item, {0, state_->builder.kernel().group_size - 1});
}

void Tracer::set_result(Number value) {
  const NumberInfo& info = (*state_)[value];
  const ir::Number number = state_->converted(value, info.value.dtype);
  state_->result = number.dtype;
  std::vector<ir::Id>& results = state_->builder.kernel().results;
  results = {number.re.id};
  if (number.im.present()) results.push_back(number.im.id);
}

}  // namespace striate::trace
