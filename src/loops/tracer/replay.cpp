// The statements of the loop IR, as a kernel's.

#include "loops/tracer/replay.h"

#include <algorithm>

#include "core/error.h"

namespace striate::loops {
namespace {

std::string_view text_of(Failure failure) {
  switch (failure) {
    case Failure::Shapes: return "the shapes of these arrays do not match";
    case Failure::Index: return "an index is out of bounds, or a mask has another shape";
    case Failure::Empty: return "this reduction needs at least one element";
    case Failure::Value: break;
  }
  return "a number is out of range for this operation on arrays";
}

}  // namespace

void Replay::run(const Body& body, Expr result, ir::Value valid) {
  fresh_.clear();
  given_valid_ = valid;
  passed_ = {};
  has_stored_ = false;
  // An Array that is cut from an allocation is younger than that allocation's own.
  const auto note = [&](Expr array) {
    for (const Expr symbol : array[0]->symbols) {
      Expr& oldest = allocations_[symbol];
      if (!oldest || array < oldest) oldest = array;
    }
  };
  allocations_.clear();
  if (result) note(result);
  walk(body, [&](const Stmt& each) {
    if (each.is_access()) note(each.operands[0][0]);
  });
  const int epoch = state_.epoch;
  run(body);
  computed_.clear();
  if (!has_stored_) state_.epoch = epoch;
}

void Replay::run(const Body& body) {
  for (const Stmt& each : body) {
    computed_.clear();
    run(each);
  }
}

void Replay::run_block(const Body& body) {
  const ir::Value passed = passed_;
  run(body);
  passed_ = passed;
}

void Replay::run(const Stmt& stmt) {
  trace::Tracer& tracer = state_.tracer;
  switch (stmt.is) {
    case Is::Declare: variables_[stmt.target] = tracer.variable(state_.new_key()); return;
    case Is::Read: return bind(stmt.result(), tracer.read(variables_.at(stmt.target)));
    case Is::Assign: return tracer.assign(variables_.at(stmt.target), number(stmt.operands[0]));
    case Is::Load:
    case Is::Store: return access(stmt);
    case Is::Allocate: return allocate(stmt.results[0]);
    case Is::Check: return check(stmt.operands[0], static_cast<Failure>(stmt.target));
    case Is::If: return branch(stmt);
    case Is::For:
      ensure(is(stmt.operands[0], 0), "the loops of array operations start at 0");
      return state_.repeat(integer(stmt.operands[1]), [&](trace::Number position) {
        bind(stmt.result(), position);
        run_block(stmt.body);
      });
    default: throw Unsupported("it needs a loop of its own");
  }
}

void Replay::branch(const Stmt& stmt) {
  trace::Tracer& tracer = state_.tracer;
  const Expr condition = stmt.operands[0];
  // A rare branch makes the copy that overlapping operands need.
  const auto is_unknown = [&](Expr x) { return fields_.contains(x) && overlaps(fields_.at(x)); };
  if (stmt.rare && std::ranges::any_of(condition->symbols, is_unknown)) return run(stmt.body);
  if (stmt.rare && !has_room_for(stmt.body)) {
    check(negation(condition), Failure::Value,
          "the two sides of this assignment overlap, and are too long to copy");
    return run(stmt.orelse);
  }
  tracer.begin_if(number(condition));
  run_block(stmt.body);
  if (!stmt.orelse.empty()) {
    tracer.begin_else();
    run_block(stmt.orelse);
  }
  tracer.end_if();
}

void Replay::check(Expr condition, Failure failure, std::string_view text) {
  using Kind = trace::Sender::Kind;
  const ir::Value holds = state_.truth(number(condition));
  state_.report(ir::both(valid(), ~holds),
                {failure == Failure::Index ? Kind::IndexArray : Kind::Value, state_.place(),
                 std::string(text.empty() ? text_of(failure) : text)});
  state_.abandon_loops(~holds);
  passed_ = ir::both(passed_, holds);
}

bool Replay::is_fresh(trace::View view) const {
  return fresh_.contains(state_[view].places[0].memory);
}

void Replay::access(const Stmt& stmt) {
  const Expr element = stmt.operands[0];
  const trace::View array = view_of(element[0]);
  std::vector<trace::Number> positions;
  for (int axis = 0; axis < rank(element[0]); ++axis)
    positions.push_back(number(element[1 + axis]));
  const bool loads = stmt.is == Is::Load;
  // A variable cannot lie out of bounds.
  const auto is_variables = [&](const trace::Place& place) {
    return !state_.memories[place.memory].cells.empty();
  };
  const bool is_safe =
      loads ? std::ranges::all_of(state_[array].places, is_variables) : is_fresh(array);
  const trace::View place = state_.element(array, positions, is_safe ? ir::Value{} : valid());
  if (loads) return bind(stmt.result(), state_.tracer.load(place));
  if (is_fresh(array)) return state_.initialise(place, number(stmt.operands[1]));
  state_.tracer.store(place, number(stmt.operands[1]));
  has_stored_ = true;
}

std::int64_t Replay::most_elements(Expr array) {
  std::int64_t most = 1;
  std::set<int> words;
  for (int axis = 0; axis < rank(array); ++axis) {
    const Expr length = extent(array, axis);
    most = std::min(most * std::clamp<std::int64_t>(length->range.high, 0, trace::kNarrow),
                    trace::kNarrow);
    if (length->range.high <= trace::kSmallArray) continue;
    for (const Expr symbol : length->symbols) {
      if (words_.contains(symbol)) words.insert(words_[symbol].begin(), words_[symbol].end());
    }
  }
  state_.freeze(words);
  return most;
}

bool Replay::has_room_for(const Body& body) {
  double bytes = 0;
  walk(body, [&](const Stmt& each) {
    if (each.is != Is::Allocate) return;
    const Expr array = allocations_.at(each.results[0]);
    bytes += static_cast<double>(most_elements(array)) * itemsize(array->dtype);
  });
  return state_.has_private_room(bytes);
}

void Replay::allocate(Expr offset) {
  if (!allocations_.contains(offset)) return;
  const Expr array = allocations_.at(offset);
  const int memory =
      state_.new_temporary(array->dtype, most_elements(array), state_.new_key(), state_.site());
  fresh_.insert(memory);
  roots_[memory] = program_.roots(array);
  fields_.insert_or_assign(offset, Field{state_.packed(memory, array->dtype, {}), -1, true});
}

}  // namespace striate::loops
