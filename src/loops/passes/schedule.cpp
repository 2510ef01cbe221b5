// Chooses the loops that run as SIMD lanes, and those that threads share.

#include <algorithm>
#include <cmath>
#include <utility>

#include "loops/ir/services.h"
#include "loops/passes/cost.h"
#include "loops/passes/passes.h"
#include "loops/passes/plan.h"

namespace striate::loops {
namespace {

/// Lanes must promise this much, since the costs are guesses.
constexpr double kLeastGain = 1.15;
/// A loop with fewer turns leaves the threads to the loops inside it.
constexpr std::int64_t kLeastSharedTurns = 8;
/// A launch, and saving what it writes, take as long as this many short turns.
constexpr std::int64_t kLeastLaunchedTurns = 256;
/// An innermost loop that is nested deeper is taken to be short.
constexpr int kDeepestSharedRow = 2;
constexpr std::int64_t kGrainOfRows = 128;
constexpr std::int64_t kGrainOfNests = 16;
/// What a turn with loops of its own takes from the fuel.
constexpr int kLongTurn = 64;

/// Whether every turn takes another position on some axis.
bool walks_along_axis(const Body& body, Expr counter) {
  const auto steps = [&](Expr position) {
    return known(split(position, counter).factor).value_or(0) != 0;
  };
  for (const Stmt& each : body) {
    if (each.is_access() &&
        std::ranges::any_of(std::span(each.operands[0]->operands).subspan(1), steps))
      return true;
    if (each.is == Is::Block && walks_along_axis(each.body, counter)) return true;
    if (!outer_labels({each}).empty()) break;
  }
  return false;
}

/// A loop that walks along an array ends soon enough, and so need not poll.
void weigh_poll(Stmt& loop) {
  const auto poll = std::ranges::find(loop.body, Is::Poll, &Stmt::is);
  if (poll == loop.body.end()) return;
  const auto may_be_long = [](const Stmt& each) {
    return each.is == Is::Service && !is_service(each, Service::Object);
  };
  if (has_loop(loop.body) || has(loop.body, may_be_long)) return void(poll->target = kLongTurn);
  if (loop.is != Is::For || has(loop.body, Is::Service)) return;
  if ((loop.operands[1] - loop.operands[0])->range.high <= kLeastLaunchedTurns ||
      walks_along_axis(loop.body, loop.result()))
    loop.body.erase(poll);
}

/// Lanes cannot call the run time. A loop there that may be endless fails when it has run long.
void drop_polls(Stmt& loop, bool is_inner) {
  if (!is_inner || !may_be_endless(loop))
    std::erase_if(loop.body, [](const Stmt& each) { return each.is == Is::Poll; });
  loop.lanes = false;
  const std::function<void(Body&)> visit = [&](Body& body) {
    for (Stmt& each : body) {
      if (each.is_loop()) {
        drop_polls(each, true);
      } else {
        visit(each.body);
        visit(each.orelse);
      }
    }
  };
  visit(loop.body);
}

class Scheduler {
 public:
  explicit Scheduler(Program& program) : program_(program), pool_(program.pool) {}

  /// Marks the loops that would be quicker in lanes, the inner ones first.
  void choose_lanes(Body& body) {
    for_each_in_scope(body, scope_, [&](Stmt& each) {
      for_each_body(each, scope_, [&](Body& inner) { choose_lanes(inner); });
      if (each.is_loop()) weigh_poll(each);
      if (each.is == Is::For) choose_lanes(each);
    });
  }

  void schedule(Body& body) {
    Body result;
    Writer writer(program_, result, 0);
    for_each_in_scope(body, scope_, [&](const Stmt& each) {
      if (each.is == Is::For) return schedule_loop(result, each);
      writer.emit(with_inside_scheduled(each));
    });
    body = std::move(result);
  }

 private:
  /// Sets a member until the end of a scope.
  template <class T>
  struct Setting {
    Setting(T& place, T value) : place(place), before(std::exchange(place, value)) {}
    ~Setting() { place = before; }
    T& place;
    T before;
  };

  void choose_lanes(Stmt& loop) {
    const Plan plan(program_, scope_, loop);
    loop.lanes = plan.is_possible() && plan.sums.empty() &&
                 kLeastGain * lanes_cost(plan.loop, !plan.reductions.empty()) <
                     serial_cost(plan.loop, plan.reductions.empty());
  }

  Stmt with_inside_scheduled(Stmt stmt) {
    const Setting depth(depth_, depth_ + (stmt.is_loop() ? 1 : 0));
    stmt.lanes = false;
    for_each_body(stmt, scope_, [&](Body& inner) { schedule(inner); });
    if (stmt.is == Is::If && stmt.rare && has_loop(stmt.body))
      stmt.body = outline(program_, std::move(stmt.body));
    return stmt;
  }

  Body in_order(Stmt loop) {
    return carry_stores(program_, with_inside_scheduled(std::move(loop)));
  }

  Body vectorised(Stmt loop, const std::vector<Reduction>& reductions) {
    program_.loops[loop.source].vectorised = true;
    drop_polls(loop, false);
    return in_lanes(program_, std::move(loop), reductions);
  }

  Sharing sharing_for(const Plan& plan, const Stmt& loop, Expr turn_work, bool may_fail) {
    const bool lanes = loop.lanes;
    const std::int64_t grain = !has_loop(loop.body) ? kGrainOfRows : lanes ? kGrainOfNests : 1;
    const auto spread = [this, lanes](Stmt part, const std::vector<Reduction>& reductions) {
      const Setting shared(shared_, true);
      return lanes ? vectorised(std::move(part), reductions) : in_order(std::move(part));
    };
    const auto schedule_copies = [this](Body& body) {
      const Setting shared(shared_, true);
      const std::vector<LoopReport> reports = program_.loops;
      choose_lanes(body);
      schedule(body);
      program_.loops = reports;
    };
    return {plan, loop, turn_work, grain, may_fail, spread, schedule_copies};
  }

  /// The turns that are left to the caller's thread: in lanes if the plan allows that in place.
  void run_here(Writer& writer, const Plan& plan, const Stmt& loop, bool in_place) {
    if (!in_place) return writer.add(in_order(loop));
    Stmt own = plan.loop;
    own.operands = loop.operands;
    const Expr allowed = both(plan.condition, has_headroom(writer, plan.reductions));
    Body lanes = vectorised(std::move(own), plan.reductions);
    if (is(allowed, 1)) return writer.add(std::move(lanes));
    Stmt serial = loop;
    serial.order = Order::Fixed;
    serial.lanes = false;
    Stmt choice =
        make_if(negation(allowed), outline(program_, {std::move(serial)}), std::move(lanes));
    choice.rare = true;
    writer.emit(std::move(choice));
  }

  void schedule_loop(Body& result, Stmt loop) {
    Writer writer(program_, result, loop.source);
    if (loop.order == Order::Promised && program_.checks_races) {
      Body checked = with_race_check(program_, scope_, std::move(loop));
      schedule(checked);
      return writer.add(std::move(checked));
    }
    if (std::optional<Stmt> flat = collapsed(loop)) {
      loop = std::move(*flat);
      choose_lanes(loop);
    }
    const Plan plan(program_, scope_, loop);
    if (!plan.is_possible()) {
      if (loop.order != Order::Fixed) program_.loops[loop.source].serial_because = plan.obstacle;
      return writer.add(in_order(std::move(loop)));
    }

    const bool is_nest = has_loop(loop.body);
    const bool may_fail = plan.may_fail() || (loop.lanes && has(plan.loop.body, may_be_endless));
    const bool in_place = loop.lanes && !may_fail && !plan.peels;
    const Expr count = loop.operands[1] - loop.operands[0];
    const Expr turn = turn_work(scope_, loop);
    const double most_work =
        static_cast<double>(count->range.high) * known_real(turn).value_or(HUGE_VAL);
    const bool is_small = count->range.high < 2 || most_work < kLeastSharedWork;
    const bool by_threads =
        !shared_ && !is_small &&
        (is_nest || depth_ <= kDeepestSharedRow || loop.order == Order::Promised);
    const bool for_lanes =
        loop.lanes && !in_place && (is_nest || count->range.high >= kLeastLaunchedTurns);
    if (!by_threads && !for_lanes) return run_here(writer, plan, loop, in_place);
    program_.loops[loop.source].parallel |= by_threads;

    const Sharing sharing = sharing_for(plan, loop, turn, may_fail);
    const Expr is_long = at_most(like(turn, kLeastSharedWork), cast(count, DType::Float64) * turn);
    if (loop.order == Order::Any && is_nest) return share_statement(writer, sharing);
    if (loop.order == Order::Any) {
      Body shared = writer.capture([&] { share_statement(writer, sharing); });
      return writer.emit(make_if(is_long, std::move(shared),
                                 writer.capture([&] { run_here(writer, plan, loop, in_place); })));
    }

    const auto has_turns = [&](std::int64_t least) { return at_most(pool_.integer(least), count); };
    Expr worthwhile =
        both(is_long, has_turns(loop.order == Order::Promised ? 2 : kLeastSharedTurns));
    if (for_lanes)
      worthwhile = either(worthwhile, has_turns(is_nest ? kLeastSharedTurns : kLeastLaunchedTurns));
    const int next = writer.declare(loop.operands[0]);
    writer.when(both(plan.condition, worthwhile),
                [&] { share_turns(writer, scope_, sharing, next); });
    Stmt rest = loop;
    rest.operands[0] = writer.read(next, loop.operands[0]->range.hull(loop.operands[1]->range));
    const Scope::Mark mark = scope_.mark();
    scope_.assume(at_most(loop.operands[0], rest.operands[0]));
    run_here(writer, plan, rest, in_place);
    scope_.restore(mark);
  }

  Program& program_;
  Pool& pool_;
  Scope scope_;
  /// Whether the statements at hand already run on one of several threads.
  bool shared_ = false;
  int depth_ = 0;
};

}  // namespace

void schedule(Program& program, Body& body) {
  Scheduler scheduler(program);
  scheduler.choose_lanes(body);
  scheduler.schedule(body);
}

}  // namespace striate::loops
