#include "core/error.h"
#include "core/promotion.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

/// A counter that starts below this and grows by steps below 2^32 would need over 2^30 of them to
/// wrap, so it is taken to stay below it.
constexpr std::int64_t kCounterLimit = std::int64_t{1} << 62;

/// Limits from a few fixed levels, so that those of a loop settle.
Limits widened(const Limits& known, const Limits& added) {
  if (known.low < 0 || added.low < 0 || added.high > kCounterLimit + (std::int64_t{1} << 32))
    return {};
  return {0, std::max(known.high, added.high) <= kNarrow ? kNarrow : kCounterLimit};
}

/// The first scope whose conditions matter to a variable. All the items go through a predicated if,
/// so a variable that lives only inside that if can be assigned by all of them, and stay uniform.
std::size_t first_scope_that_matters(const State& state, const VariableInfo& info, bool escapes) {
  for (std::size_t at = 0; !escapes && at < state.scopes.size(); ++at) {
    const Scope& scope = state.scopes[at];
    if (scope.splits()) break;
    if (scope.block == info.home) return at + 1;
  }
  return 0;
}

HeldType type_of(const NumberInfo& x) {
  HeldType type{x.value.dtype, x.weak};
  if (x.weak && x.literal && x.value.dtype == DType::Int64)
    (x.literal->real() < 0 ? type.least : type.greatest) = *x.literal;
  return type;
}

bool promotes_to(const HeldType& type, DType dtype) {
  const std::array types{OperandType{type.dtype, type.weak}, OperandType{dtype, false}};
  return common_type(types) == dtype;
}

bool literals_fit(const HeldType& type, DType dtype) {
  return !is_integer(dtype) || (type.least.fits(dtype) && type.greatest.fits(dtype));
}

const ir::Number& slot_of(State& state, VariableInfo& info, DType dtype, bool varying) {
  const auto [entry, fresh] = info.slots.try_emplace(dtype, ir::Number{dtype, {}});
  for (int i = 0; fresh && i < ir::part_count(dtype); ++i) {
    const Value zero = state.builder.constant(ir::register_type(dtype), 0);
    ir::part(entry->second, i) = state.builder.variable_at(state.top_depth, zero, varying);
  }
  return entry->second;
}

}  // namespace

void State::begin_types(Scope& loop) {
  for (std::size_t id = 0; id < types.of.size(); ++id) {
    const auto carried = facts.carried.find({loop.construct, variables[id].key});
    if (types.of[id] && carried != facts.carried.end()) types.of[id]->join(carried->second);
  }
  loop.at_start = types;
}

void State::end_types(Scope& loop) {
  loop.at_repeat.join(types);
  loop.at_start.of.resize(variables.size());
  loop.at_end.of.resize(variables.size());
  for (std::size_t id = 0; id < loop.at_repeat.of.size(); ++id) {
    const std::optional<HeldType>& repeated = loop.at_repeat.of[id];
    if (!repeated) continue;
    if (std::optional<HeldType>& top = loop.at_start.of[id]; !top) {
      // The variable is first assigned in the loop, so an exit may see what an earlier turn left.
      std::optional<HeldType>& end = loop.at_end.of[id];
      if (!end || end->may_be_unset) join_paths(end, repeated);
    } else if (top->join(*repeated)) {
      facts.carried.insert_or_assign({loop.construct, variables[id].key}, *top);
      facts.changed = true;
    }
  }
  types.resume(std::move(loop.at_end));
}

Variable Tracer::variable(std::uint64_t key) {
  const auto [entry, fresh] = state_->variable_ids.try_emplace(key, state_->variables.size());
  if (fresh) state_->variables.push_back({key});
  return {entry->second};
}

void Tracer::assign(Variable variable, Number value) {
  State& state = *state_;
  Facts& facts = state.facts;
  VariableInfo& info = state.variables.at(variable.id);
  Facts::OfVariable& fact = facts.variables[info.key];
  const NumberInfo given = state[value];
  if (info.assignments == 0) info.home = state.scopes.back().block;
  if (!state.open_blocks[info.home]) facts.learn(fact.escapes);
  const bool partial = state.diverges(first_scope_that_matters(state, info, fact.escapes));

  const HeldType type = type_of(given);
  const bool is_first = fact.dtypes.empty();
  fact.dtypes.insert(type.dtype);
  const bool counts = fact.dtypes.contains(DType::Int64) && promotes_to(type, DType::Int64);
  const Limits limits = counts ? widened(fact.limits, state.limits(value)) : fact.limits;
  const bool varying = fact.varying || partial || state.builder[given.value.re].varying ||
                       (given.value.im.present() && state.builder[given.value.im].varying);
  // A variable's first assignment cannot surprise anything that was traced before it.
  facts.changed |= !is_first && (varying != fact.varying || limits.low != fact.limits.low ||
                                 limits.high != fact.limits.high);
  fact.varying = varying;
  fact.limits = limits;
  if (++info.assignments > 1) facts.learn(fact.reassigned);
  // Earlier assignments have not filled a new slot.
  facts.changed |= info.assignments > 1 && !info.slots.contains(type.dtype);

  const Value mask = partial ? state.scopes.back().mask : Value{};
  for (const DType dtype : fact.dtypes) {
    ir::Number slots = slot_of(state, info, dtype, varying);
    if (!promotes_to(type, dtype) || !literals_fit(type, dtype)) continue;
    ir::Number next = state.converted(value, dtype);
    for (int i = 0; i < ir::part_count(dtype); ++i) {
      const Value slot = ir::part(slots, i);
      state.builder.assign(slot, mask.present()
                                     ? select(mask, ir::part(next, i), state.builder.read(slot))
                                     : ir::part(next, i));
    }
  }
  state.types.of.resize(state.variables.size());
  state.types.of[variable.id] = info.last = type;
  state.ended_if.reset();
  info.current = value;
  info.current_block = state.scopes.back().block;
}

Number Tracer::read(Variable variable) {
  State& state = *state_;
  VariableInfo& info = state.variables.at(variable.id);
  if (info.current && state.open_blocks[info.current_block]) return *info.current;
  if (!info.last) fail("this variable is read before it is assigned");
  Facts::OfVariable& fact = state.facts.variables[info.key];
  if (!state.open_blocks[info.home]) state.facts.learn(fact.escapes);

  state.types.of.resize(state.variables.size());
  const HeldType type = state.types.of[variable.id].value_or(*info.last);
  state.facts.changed |= fact.dtypes.insert(type.dtype).second;
  // This fails, in the usual words, for a literal that the dtype cannot hold.
  if (!literals_fit(type, type.dtype)) {
    for (const Scalar& literal : {type.least, type.greatest})
      state.converted(constant(literal), type.dtype);
  }
  const ir::Number slots = slot_of(state, info, type.dtype, fact.varying);
  ir::Number value{type.dtype, state.builder.read(slots.re)};
  if (slots.im.present()) value.im = state.builder.read(slots.im);
  info.current = state.add({.value = value,
                            .weak = type.weak,
                            .limits = value.dtype == DType::Int64 ? fact.limits : Limits()});
  info.current_block = state.scopes.back().block;
  return *info.current;
}

}  // namespace striate::trace
