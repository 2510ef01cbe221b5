#include "core/error.h"
#include "core/promotion.h"
#include "kernels/state.h"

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
/// so one that lives only inside it can be assigned by all of them, and stay uniform.
std::size_t first_scope_that_matters(const State& state, const VariableInfo& info, bool escapes) {
  for (std::size_t at = 0; !escapes && at < state.scopes.size(); ++at) {
    const Scope& scope = state.scopes[at];
    if (scope.diverges && scope.opened) break;
    if (scope.block == info.home) return at + 1;
  }
  return 0;
}

}  // namespace

Variable Tracer::variable(std::uint64_t key) {
  const auto [entry, fresh] = state_->variable_ids.try_emplace(key, state_->variables.size());
  if (fresh) state_->variables.push_back({key, {}});
  return {entry->second};
}

void Tracer::assign(Variable variable, Number value) {
  State& state = *state_;
  Facts& facts = state.facts;
  VariableInfo& info = state.variables.at(variable.id);
  Facts::OfVariable& fact = facts.variables[info.key];
  const NumberInfo& given = state[value];
  if (info.assignments == 0) info.home = state.scopes.back().block;
  if (!state.open_blocks[info.home]) facts.learn(fact.escapes);
  const bool partial = state.diverges(first_scope_that_matters(state, info, fact.escapes));

  std::vector<OperandType> types{{given.value.dtype, given.weak}};
  if (fact.dtype) types.push_back({*fact.dtype, fact.weak});
  const DType dtype = common_type(types);
  const bool weak = fact.weak && given.weak;
  const Limits limits =
      dtype == DType::Int64 ? widened(fact.limits, state.limits(value)) : Limits{0, 0};
  const bool varying = fact.varying || partial || state.builder[given.value.re].varying ||
                       (given.value.im.present() && state.builder[given.value.im].varying);
  // A variable's first assignment cannot surprise anything that was traced before it.
  facts.changed |=
      fact.dtype && (dtype != fact.dtype || weak != fact.weak || varying != fact.varying ||
                     limits.low != fact.limits.low || limits.high != fact.limits.high);
  fact = {dtype, weak, varying, fact.reassigned, fact.escapes, limits};
  if (++info.assignments > 1) facts.learn(fact.reassigned);

  const int parts = ir::part_count(dtype);
  if (!info.slots.re.present() || info.slots.dtype != dtype) {
    info.slots = {dtype, {}};
    const Value zero = state.builder.constant(ir::register_type(dtype), 0);
    for (int i = 0; i < parts; ++i)
      ir::part(info.slots, i) = state.builder.variable_at(state.top_depth, zero, varying);
  }
  const Number stored = cast(value, dtype, weak);
  ir::Number next = state.converted(stored, dtype);
  for (int i = 0; i < parts; ++i) {
    const Value slot = ir::part(info.slots, i);
    const Value mask = partial ? state.scopes.back().mask : Value{};
    state.builder.assign(slot, mask.present()
                                   ? select(mask, ir::part(next, i), state.builder.read(slot))
                                   : ir::part(next, i));
  }
  info.current = stored;
  info.current_block = state.scopes.back().block;
}

Number Tracer::read(Variable variable) {
  State& state = *state_;
  VariableInfo& info = state.variables.at(variable.id);
  if (info.current && state.open_blocks[info.current_block]) return *info.current;
  if (info.assignments == 0) fail("this variable is read before it is assigned");
  Facts::OfVariable& fact = state.facts.variables[info.key];
  if (!state.open_blocks[info.home]) state.facts.learn(fact.escapes);
  ir::Number value{info.slots.dtype, state.builder.read(info.slots.re)};
  if (info.slots.im.present()) value.im = state.builder.read(info.slots.im);
  info.current = state.add({.value = value,
                            .weak = fact.weak,
                            .limits = value.dtype == DType::Int64 ? fact.limits : Limits()});
  info.current_block = state.scopes.back().block;
  return *info.current;
}

}  // namespace striate::trace
