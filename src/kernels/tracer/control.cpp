// Control flow. The IR has only plain ifs and loops, so `break`, `continue` and `return` set flags,
// and guards skip what follows. In a kernel whose items cooperate, a `return` by some of them
// instead clears their `alive`, which masks their effects but lets them reach the barriers. For the
// same reason an if, a loop or a guard that differs between items and holds a barrier is
// *predicated*: the whole group goes through it, under a mask.

#include "core/error.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

using Kind = Scope::Kind;

/// How often `call_roll` runs. It is a power of two, above the turns of a loop that halves a
/// stride.
constexpr int kTurnsPerRollCall = 64;

Facts::OfConstruct& facts_of(State& state, const Scope& scope) {
  return state.facts.constructs[scope.construct];
}
bool varies(Value value) { return (*value.builder)[value].varying; }

Scope& push(State& state, Kind kind, int construct = -1) {
  Scope scope{kind, construct < 0 ? state.construct_count++ : construct,
              static_cast<int>(state.open_blocks.size())};
  if (!state.scopes.empty()) scope.mask = state.scopes.back().mask;
  state.open_blocks.push_back(true);
  state.ended_if.reset();
  return state.scopes.emplace_back(std::move(scope));
}

/// Ends the innermost scope that is no guard, with the guards in it.
Scope pop(State& state, Kind kind) {
  bool jumped = false;
  state.ended_if.reset();
  while (true) {
    Scope scope = std::move(state.scopes.back());
    state.scopes.pop_back();
    state.open_blocks[scope.block] = false;
    if (scope.holds_barrier && state.setting.target.needs_closing_barriers) state.builder.barrier();
    if (scope.opened) state.builder.end();
    scope.jumped = jumped |= scope.jumped;
    if (scope.kind == Kind::Guard) continue;
    ensure(scope.kind == kind, "control flow nests");
    return scope;
  }
}

/// Adds what a condition says of values. Under a mask, uniform control flow runs even if that
/// condition holds for no item.
void assume(State& state, Scope& scope, const std::vector<Relation>& relations) {
  for (const Relation& relation : relations) {
    if ((scope.opened && !scope.active.present()) || varies({&state.builder, relation.subject}))
      scope.relations.push_back(relation);
  }
}

/// Leaves the innermost loop where the condition holds.
void exit_loop(State& state, Value condition) {
  Scope& loop = state.scopes.back();
  if (varies(condition) && loop.active.present()) {
    loop.mask = loop.mask & ~condition;
    return state.builder.assign(loop.active, loop.mask);
  }
  if (varies(condition)) state.facts.learn(facts_of(state, loop).diverges);
  state.builder.exit_if(condition);
}

/// The test at the top of a loop. A predicated one ends when no item is left in it.
void test_loop(State& state, Value holds) {
  exit_loop(state, ~holds);
  if (!state.scopes.back().active.present()) return;
  const Number anyone = state.tracer.collective(Collective::Reduce, Team::Group, Op::LogicalOr,
                                                state.tracer.constant(true));
  state.builder.exit_if(~state.truth(anyone));
}

/// Makes the rest of the current block run only if none of these flags is set.
void guard(State& state, const std::vector<Value>& flags,
           const std::vector<Relation>& relations = {}) {
  if (flags.empty()) return;
  Value going;
  for (const Value flag : flags) going = both(going, ~state.builder.read(flag));
  // Directly inside a loop, leaving at once is quicker than skipping to its next test.
  Scope& around = state.scopes.back();
  const auto continues = [&](Value flag) { return flag.id == around.continued.id; };
  if (around.kind == Kind::Loop && std::none_of(flags.begin(), flags.end(), continues)) {
    assume(state, around, relations);
    return exit_loop(state, ~going);
  }
  const bool opened = !varies(going) || !facts_of(state, around).guards_predicated;
  if (opened) state.builder.begin_if(going);
  // A guard takes no construct number of its own: guards appear as traces learn, and would shift
  // the later numbers.
  Scope& scope = push(state, Kind::Guard, around.construct);
  scope.opened = opened;
  scope.diverges = varies(going);
  if (!opened) scope.mask = both(scope.mask, going);
  assume(state, scope, relations);
}

void add_exit(std::vector<Value>& exits, Value flag) {
  const auto same = [&](Value other) { return other.id == flag.id; };
  if (std::none_of(exits.begin(), exits.end(), same)) exits.push_back(flag);
}

Value new_flag(State& state, bool wanted, bool varying) {
  return wanted ? state.builder.variable(state.builder.constant(DType::Bool, 0), varying) : Value{};
}

std::size_t innermost(const State& state, Kind kind) {
  std::size_t at = state.scopes.size() - 1;
  while (state.scopes[at].kind != kind && state.scopes[at].kind != Kind::Body) --at;
  if (state.scopes[at].kind != kind) state.fail("there is no loop here to leave");
  return at;
}

/// Sends the path being traced, with its variables' types, to a place where paths meet.
void depart(State& state, Types& destination) {
  destination.join(state.types);
  state.types.reached = false;
  state.ended_if.reset();
}

/// Records that the scope at `target` is left, or with `continues` only this turn of it.
void set_flag(State& state, std::size_t target, bool continues) {
  Facts::OfConstruct& fact = facts_of(state, state.scopes[target]);
  const bool diverges = state.diverges(target + 1);
  state.scopes.back().jumped = true;
  depart(state, continues ? state.scopes[target].at_repeat : state.scopes[target].at_end);
  // At the end of its own block there is nothing to skip. A loop must still be told to end.
  const bool last =
      std::all_of(state.scopes.begin() + static_cast<std::ptrdiff_t>(target) + 1,
                  state.scopes.end(), [](const Scope& scope) { return scope.kind == Kind::Guard; });
  if (last && (continues || state.scopes[target].kind == Kind::Body)) return;

  state.facts.learn(continues ? fact.is_continued : fact.is_left);
  if (diverges || (!continues && state.scopes[target].diverges) ||
      state.scopes.back().mask.present()) {
    state.facts.learn(continues ? fact.continuing_varies : fact.leaving_varies);
  }
  const Value flag = continues ? state.scopes[target].continued : state.scopes[target].left;
  for (std::size_t at = target + 1; at < state.scopes.size(); ++at) {
    if (state.scopes[at].kind == Kind::Loop)
      state.facts.learn(facts_of(state, state.scopes[at]).has_return);
    if (flag.present()) add_exit(state.scopes[at].exits, flag);
  }
  if (!flag.present()) return;
  const Value mask = state.scopes.back().mask;
  state.builder.assign(flag, mask.present() ? mask | state.builder.read(flag) : flag.like(1));
}

void jump(State& state, std::size_t target, bool continues) {
  set_flag(state, target, continues);
  // A C++ body goes on after a jump, and what it does then must not run.
  state.builder.begin_if(state.builder.constant(DType::Bool, 0));
  push(state, Kind::Guard, state.scopes.back().construct).opened = true;
}

void open_branch(State& state, Number condition, int construct, bool is_else) {
  const Value holds = is_else ? ~state.truth(condition) : state.truth(condition);
  const std::vector<Relation> relations =
      is_else ? state[condition].if_false : state[condition].if_true;
  Scope& scope = push(state, Kind::If, construct);
  scope.condition = condition;
  scope.is_else = is_else;
  scope.diverges = varies(holds);
  scope.opened = !facts_of(state, scope).predicated;
  if (scope.opened) {
    state.builder.begin_if(holds);
  } else {
    scope.mask = both(scope.mask, holds);
  }
  assume(state, scope, relations);
}

/// A variable that a loop assigns has a new value on each turn.
void forget_values(State& state) {
  for (VariableInfo& variable : state.variables) {
    if (state.facts.variables[variable.key].reassigned) variable.current.reset();
  }
}

void begin_turn(State& state, Value left, Value active = {}) {
  ++state.epoch;
  forget_values(state);
  Scope& scope = push(state, Kind::Loop);
  state.begin_types(scope);
  scope.first_memory = static_cast<int>(state.memories.size());
  const Facts::OfConstruct fact = facts_of(state, scope);
  scope.opened = true;
  scope.diverges = fact.diverges || active.present();
  scope.active = active;
  if (active.present()) scope.mask = state.builder.read(active);
  scope.left = left;
  scope.continued = new_flag(state, fact.is_continued, fact.continuing_varies);
  Value going = left.present() ? ~state.builder.read(left) : Value{};
  // A `raise` leaves the kernel's body from inside a helper's.
  for (const std::size_t body : {innermost(state, Kind::Body), std::size_t{0}}) {
    const Value returned = state.scopes[body].left;
    if (fact.has_return && returned.present()) going = both(going, ~state.builder.read(returned));
    if (body == 0 || !state.facts.raises_in_helpers) break;
  }
  // Items that are masked off must not keep a loop going, on values that mean nothing.
  if (fact.diverges) going = both(going, state.mask());
  if (going.present()) exit_loop(state, ~going);
}

/// Ends a loop that the group runs together once all its items are masked off, since the loop's own
/// condition may then never end it. The vote takes barriers, so it is taken only every few turns.
void call_roll(State& state, Value turns) {
  ir::Builder& builder = state.builder;
  const Value turn = builder.read(turns) + 1;
  builder.assign(turns, turn);
  const Value deserted = new_flag(state, true, false);
  builder.when((turn & (kTurnsPerRollCall - 1)) == 0, [&] {
    const Number anyone = state.tracer.collective(Collective::Reduce, Team::Group, Op::LogicalOr,
                                                  state.tracer.constant(true));
    builder.assign(deserted, ~state.truth(anyone));
  });
  builder.exit_if(builder.read(deserted));
}

/// A loop over a range may end at the top of any turn.
void mark_as_range(State& state) {
  state.scopes.back().is_range = true;
  state.scopes.back().at_end = state.types;
}

/// The counter of a range, with the limits that follow from the range's ends.
Number counter_of(State& state, Value value, const Limits& start, const Limits& stop,
                  const Limits& step, int direction) {
  Limits limits{std::min(start.low, stop.low), std::max(start.high, stop.high)};
  if (direction > 0 && stop.high > start.low) {
    limits = {start.low, stop.high - 1};
    if (start.low == start.high && start.low >= 0 && step.low == step.high)
      limits.high -= (limits.high - start.low) % step.low;
    if (stop.upper && stop.upper->offset > -kNarrow)
      limits.upper = Bound{stop.upper->word, stop.upper->offset - 1};
  }
  if (direction < 0 && stop.low < start.high) limits = {stop.low + 1, start.high, start.upper};
  return state.integer(value, limits);
}

}  // namespace

Value State::mask() {
  return both(alive.present() ? builder.read(alive) : Value{}, scopes.back().mask);
}

bool State::diverges(std::size_t from) const {
  return std::any_of(scopes.begin() + static_cast<std::ptrdiff_t>(from), scopes.end(),
                     [](const Scope& scope) { return scope.diverges; });
}

void State::open_kernel(Value in_range) {
  // With no barriers to reach, padding simply skips the body. That is no divergence: nothing of the
  // padding is ever seen.
  const bool skips = in_range.present() && !facts.cooperative;
  if (skips) builder.begin_if(in_range);
  top_depth = builder.depth();
  if (facts.cooperative && (in_range.present() || facts.loses_items)) {
    alive =
        builder.variable(in_range.present() ? in_range : builder.constant(DType::Bool, 1), true);
  }
  if (facts.loses_items && setting.target.checks_races)
    attended = builder.variable(builder.constant(DType::Bool, 1), false);
  if (facts.skips_barriers) skipped = new_flag(*this, true, true);
  tracer.begin_call();
  scopes.back().opened = skips;
}

void State::close_kernel() {
  pop(*this, Kind::Body);
  ensure(scopes.empty(), "a kernel closes all its blocks");
  check_late_reads();
  if (!facts.changed) check_parted_arrays();
}

void State::converge(std::string_view what) {
  require_kernel(what);
  ++epoch;
  facts.learn(facts.cooperative);
  for (Scope& scope : scopes) {
    scope.holds_barrier = scope.kind == Kind::Loop;
    if (!scope.splits()) continue;
    Facts::OfConstruct& fact = facts_of(*this, scope);
    if (scope.kind == Kind::If) {
      facts.learn(fact.predicated);
      continue;
    }
    // Masking these is slow, and what this trace has learned may yet make them uniform.
    if (!facts.changed)
      facts.learn(scope.kind == Kind::Loop ? fact.predicated : fact.guards_predicated);
    fail(fmt::format("{} cannot be reached by all the items of a group", what));
  }
}

void State::leave(std::size_t target) {
  if (target != innermost(*this, Kind::Body)) facts.learn(facts.raises_in_helpers);
  // A predicated if separates the items, even in a trace that has yet to find that its condition
  // varies.
  const bool parts = diverges() || scopes.back().mask.present();
  if (target > 0 || !facts.cooperative || !parts) return jump(*this, target, false);
  depart(*this, scopes[target].at_end);
  facts.learn(facts.loses_items);
  for (const Scope& scope : scopes) {
    if (scope.kind == Kind::Loop) facts.learn(facts_of(*this, scope).has_return);
  }
  if (!alive.present()) return;
  const Value mask = scopes.back().mask;
  builder.assign(alive, mask.present() ? ~mask & builder.read(alive) : alive.like(0));
}

void State::abandon_loops(Value bad) {
  for (std::size_t at = 0; at < scopes.size(); ++at) {
    const Scope& loop = scopes[at];
    if (loop.kind != Kind::Loop || loop.is_range) continue;
    // A loop that the group runs together must not be made to diverge.
    if (!loop.diverges && (varies(bad) || diverges(at + 1))) continue;
    Facts::OfConstruct& fact = facts_of(*this, loop);
    facts.learn(fact.is_left);
    if (loop.diverges) facts.learn(fact.leaving_varies);
    if (!loop.left.present()) continue;
    const Value mask = loop.active.present() ? scopes.back().mask : Value{};
    builder.assign(loop.left, builder.read(loop.left) | both(bad, mask));
  }
}

void Tracer::begin_if(Number condition) {
  State& state = *state_;
  std::optional<EndedIf> last = std::move(state.ended_if);
  // An if on the opposite of the last one's condition is its else: no path goes through both.
  const bool is_opposite = last && (~state.truth(last->condition)).id == state.truth(condition).id;
  open_branch(state, condition, -1, false);
  Scope& scope = state.scopes.back();
  if (is_opposite) state.types = std::move(last->at_start);
  scope.at_start = state.types;
  scope.at_end = is_opposite ? std::move(last->after_body) : state.types;
}

void Tracer::begin_else() {
  Scope first = pop(*state_, Kind::If);
  open_branch(*state_, first.condition, first.construct, true);
  state_->scopes.back().exits = std::move(first.exits);
  state_->scopes.back().then_jumped = first.jumped;
  state_->scopes.back().at_end = std::exchange(state_->types, std::move(first.at_start));
}

void Tracer::end_if() {
  State& state = *state_;
  Scope scope = pop(state, Kind::If);
  const NumberInfo& condition = state[scope.condition];
  const bool then_jumped = scope.is_else ? scope.then_jumped : scope.jumped;
  const bool else_jumped = scope.is_else && scope.jumped;
  // Items that only lost their `alive` still come here, so the condition says nothing of them.
  std::vector<Relation> relations;
  if (!state.alive.present() && then_jumped != else_jumped)
    relations = then_jumped ? condition.if_false : condition.if_true;
  guard(state, scope.exits, relations);
  scope.at_end.join(state.types);
  if (!scope.is_else) state.ended_if = {scope.condition, std::move(scope.at_start), state.types};
  state.types.resume(std::move(scope.at_end));
}

void Tracer::begin_loop() {
  State& state = *state_;
  ir::Builder& builder = state.builder;
  const Facts::OfConstruct fact = state.facts.constructs[state.construct_count];
  const Value left = new_flag(state, fact.is_left, fact.leaving_varies);
  const bool may_be_deserted =
      !fact.diverges && !fact.predicated &&
      ((state.facts.loses_items && state.alive.present()) || state.scopes.back().mask.present());
  const Value turns = may_be_deserted && std::ranges::none_of(state.scopes, &Scope::splits)
                          ? builder.variable(builder.constant(DType::UInt32, 0), false)
                          : Value{};
  const Value watch = state.facts.watched.contains(state.construct_count)
                          ? builder.variable(builder.constant(DType::UInt32, 0))
                          : Value{};
  const Value entering = both(builder.constant(DType::Bool, 1), state.scopes.back().mask);
  const Value active = fact.predicated ? builder.variable(entering, true) : Value{};
  builder.begin_loop();
  const auto instruction = static_cast<ir::Id>(builder.kernel().instructions.size() - 1);
  state.open_ended_loops[instruction] = state.construct_count;
  begin_turn(state, left, active);
  if (watch.present()) state.watch_loop(watch);
  if (turns.present()) {
    call_roll(state, turns);
  } else if (may_be_deserted) {
    // The loop can hold no barrier, so each item leaves by itself.
    builder.exit_if(~state.mask());
  }
}

void Tracer::loop_while(Number condition) {
  State& state = *state_;
  ensure(state.scopes.back().kind == Kind::Loop, "a loop's condition comes first");
  test_loop(state, state.truth(condition));
  Scope& loop = state.scopes.back();
  assume(state, loop, state[condition].if_true);
  const std::optional<Scalar> literal = known(condition);
  if (!literal || literal->real() == 0) loop.at_end.join(state.types);
}

Number Tracer::begin_range(Number start, Number stop, Number step) {
  State& state = *state_;
  ir::Builder& builder = state.builder;
  std::vector<Value> ends;
  for (const Number end : {start, stop, step}) {
    if (is_inexact(dtype(end)))
      fail(fmt::format("range takes integers, not {}", striate::name(dtype(end))));
    ends.push_back(state.converted(end, DType::Int64).re);
  }
  const Limits first = state.limits(start);
  const Limits last = state.limits(stop);
  const Limits stride = state.limits(step);
  const std::string no_step = "the step of a range must not be zero";
  if (stride.low == 0 && stride.high == 0) fail(no_step);
  const int direction = stride.low > 0 ? 1 : stride.high < 0 ? -1 : 0;
  if (direction == 0 && !state.setting.is_function)
    state.report(ends[2] == 0, {Sender::Kind::Value, state.place(), no_step});
  const auto is_small = [](const Limits& x, std::int64_t bound) {
    return x.low >= -bound && x.high <= bound;
  };
  if (is_small(first, kNarrow + kNarrow / 2) && is_small(last, kNarrow + kNarrow / 2) &&
      is_small(stride, kNarrow / 4)) {
    for (Value& end : ends) end = narrowed(end);
  }

  const Facts::OfConstruct fact = state.facts.constructs[state.construct_count];
  // A step that can carry the counter out of int64 would bring it back inside the range.
  const bool leaps = !is_small(stride, kMost / 2 + 1);
  const bool counted = direction > 0 && !leaps && std::none_of(ends.begin(), ends.end(), varies) &&
                       !fact.is_left && !fact.has_return && !fact.diverges && !fact.predicated;
  if (counted) {
    const Value counter = builder.begin_for(ends[0], ends[1], ends[2]);
    begin_turn(state, {});
    mark_as_range(state);
    return counter_of(state, counter, first, last, stride, direction);
  }
  // Between barriers a uniform variable is the whole group's, so it cannot count a few items'
  // turns.
  const Value next = builder.variable(
      ends[0], varies(ends[0]) || varies(ends[2]) || (fact.diverges && state.facts.cooperative));
  begin_loop();
  state.open_ended_loops.erase(state.open_ended_loops.rbegin()->first);
  mark_as_range(state);
  const Value counter = builder.read(next);
  const Value rising = counter < ends[1];
  const Value falling = counter > ends[1];
  test_loop(state, direction > 0   ? rising
                   : direction < 0 ? falling
                                   : ((ends[2] > 0) & rising) | ((ends[2] < 0) & falling));
  const Value after = counter + ends[2];
  const Value wraps = (after < counter) != (ends[2] < 0);
  builder.assign(next, leaps ? select(wraps, ends[1], after) : after);
  return counter_of(state, counter, first, last, stride, direction);
}

void Tracer::end_loop() {
  Scope scope = pop(*state_, Kind::Loop);
  state_->end_types(scope);
  forget_values(*state_);
  guard(*state_, scope.exits);
}

void Tracer::break_() { jump(*state_, innermost(*state_, Kind::Loop), false); }
void Tracer::continue_() { jump(*state_, innermost(*state_, Kind::Loop), true); }

void Tracer::begin_call() {
  State& state = *state_;
  const int block = state.scopes.empty() ? 0 : state.scopes.back().block;
  Scope& scope = push(state, Kind::Body);
  // A call has no block of its own, so a helper that never returns early gives plain values.
  scope.block = block;
  const Facts::OfConstruct fact = facts_of(state, scope);
  scope.left = new_flag(state, fact.is_left, fact.leaving_varies);
}

void Tracer::end_call() {
  const int block = state_->scopes[innermost(*state_, Kind::Body)].block;
  Scope scope = pop(*state_, Kind::Body);
  scope.at_end.join(state_->types);
  state_->types.resume(std::move(scope.at_end));
  state_->open_blocks[block] = true;
  guard(*state_, scope.exits);
}

void Tracer::return_() { state_->leave(innermost(*state_, Kind::Body)); }

}  // namespace striate::trace
