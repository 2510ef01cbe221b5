#include "loops/passes/cost.h"

#include <algorithm>
#include <cmath>

namespace striate::loops {
namespace {

constexpr double kLanes = 8;
/// The turns of a loop whose bounds are not constants.
constexpr double kUsualTurns = 64;
/// Several scalar operations run in each cycle, unless each waits for the last.
constexpr double kOverlapped = 0.4;
constexpr double kLanesSetUp = 6;
constexpr double kReductionSetUp = 24;
/// An access that takes its lanes one by one, and one that hops between cache lines.
constexpr double kLaneByLane = 10;
constexpr double kHop = 1.5;
constexpr std::int64_t kMostDenseStride = 4;
constexpr double kBranch = 3;
/// Lanes that leave a loop early wait for the others.
constexpr double kDivergence = 2;
constexpr double kCall = 30;

double turns_of(const Stmt& loop) {
  if (loop.is == Is::Loop) return kUsualTurns;
  const Interval turns = (loop.operands[1] - loop.operands[0])->range;
  return std::clamp(kUsualTurns, static_cast<double>(std::max<std::int64_t>(turns.low, 0)),
                    static_cast<double>(std::max<std::int64_t>(turns.high, 0)));
}

bool is_dense(Expr stride) { return known(stride) && std::abs(stride->number) <= kMostDenseStride; }

double cost_of_node(Expr x, bool in_lanes) {
  if (x->kind == Kind::Libm) return in_lanes ? HUGE_VAL : kCall;
  if (x->kind == Kind::Overflows) return in_lanes ? 4 : 0.5;
  if (x->kind != Kind::Apply) return x->operands.empty() ? 0 : 1;
  const double cost = cost_of(x->op) * (is_complex(x->dtype) ? 3 : 1);
  if (cost <= 3) return cost;
  const bool divides = x->op == Op::FloorDivide || x->op == Op::Remainder || x->op == Op::Gcd;
  if (!divides || !is_integer(x->dtype)) return cost * (in_lanes ? 3 : 2.5);
  const std::int64_t divisor = known(x[1]).value_or(0);
  if (divisor > 0 && (divisor & (divisor - 1)) == 0) return 1;
  return (divisor > 0 ? 5 : cost) * (in_lanes ? kLanes : 1);
}

/// Prices the statements of a turn.
class Estimator {
 public:
  /// With `lane`, for a vector of turns of the loop that has this counter.
  explicit Estimator(Expr lane = {}) : lane_(lane) {
    if (lane) varying_.insert(lane);
  }

  /// `inner` gives the cost of a loop inside the turn.
  double turn(const Stmt& loop, bool is_independent,
              const std::function<double(const Stmt&)>& inner) {
    const Turn here{loop.is == Is::For ? loop.result() : Expr(), defined_in({loop}), inner};
    const double cost = of(loop.body, here);
    return 1 + (is_independent && !lane_ ? kOverlapped * cost : cost);
  }

  double loop_in_lanes(const Stmt& loop) {
    const bool has_own_bounds =
        std::ranges::any_of(loop.operands, [&](Expr x) { return varies(x); });
    if (has_own_bounds) varying_.insert(loop.result());
    const bool diverges = has_own_bounds || !outer_labels(loop.body).empty();
    return (diverges ? kDivergence : 1) * turns_of(loop) *
           turn(loop, true, [&](const Stmt& each) { return loop_in_lanes(each); });
  }

 private:
  struct Turn {
    Expr counter;
    Symbols own;
    const std::function<double(const Stmt&)>& inner;
  };

  bool varies(Expr x) const { return mentions(x, varying_); }

  double of(Expr x, const Turn& turn) {
    if (!mentions(x, turn.own) || !priced_.insert(x).second) return 0;
    // Offsets that step evenly cost nothing, but what they are made of does.
    const bool is_offset = x->kind == Kind::Element || x->kind == Kind::Array ||
                           x->kind == Kind::Sum || x->kind == Kind::Product;
    double cost = is_offset ? 0 : cost_of_node(x, lane_ && (varies(x) || x->kind == Kind::Libm));
    for (const Expr operand : x->operands) cost += of(operand, turn);
    return cost;
  }

  double of_access(const Stmt& access, const Turn& turn) {
    const Expr place = address(access.operands[0]);
    const bool hops = turn.counter && !is_dense(split(place, turn.counter).factor);
    if (!varies(place)) return 1 + (hops ? kHop : 0);
    if (access.is == Is::Load) varying_.insert(access.result());
    const auto [stride, start] = split(place, lane_);
    if (!is_dense(stride) || varies(start)) return kLaneByLane + (hops ? kLanes * kHop : 0);
    return (is(stride, 1) ? 1 : 3) + (hops ? kHop : 0);
  }

  double of(const Body& body, const Turn& turn) {
    double cost = 0;
    for (const Stmt& each : body) {
      if (each.is_loop()) {
        cost += turn.inner(each);
        continue;
      }
      for (const Expr operand : each.operands) cost += of(operand, turn);
      if (each.is_access()) cost += of_access(each, turn);
      if (each.is == Is::Read && lane_) varying_.insert(each.result());
      if (each.is == Is::Check) cost += lane_ ? kBranch : 1;
      if (each.is == Is::Block) cost += of(each.body, turn);
      if (each.is == Is::Allocate || each.is == Is::Service) cost += lane_ ? HUGE_VAL : kCall;
      if (each.is != Is::If) continue;
      const double taken = each.rare ? 0 : of(each.body, turn);
      const bool does_both = each.rare || varies(each.operands[0]);
      cost += kBranch + (taken + of(each.orelse, turn)) * (does_both ? 1 : 0.5);
    }
    return cost;
  }

  Expr lane_;
  Symbols varying_;
  Symbols priced_;
};

double scheduled_cost(const Stmt& loop) {
  const bool reduces = !outer_variables(loop.body, false).empty();
  return loop.lanes ? lanes_cost(loop, reduces)
                    : serial_cost(loop, loop.order == Order::Any && !reduces);
}

Expr work_of(Stmt& loop, Scope& scope, const Symbols& varying, bool in_lanes) {
  Pool& pool = *(*varying.begin())->pool;
  in_lanes |= loop.lanes;
  const double own = Estimator().turn(loop, true, [](const Stmt&) { return 0; });
  Expr work = pool.constant(in_lanes ? own / (kLanes * kOverlapped) : own, DType::Float64);
  const std::function<void(Body&)> add_loops = [&](Body& body) {
    for (Stmt& each : body) {
      if (!each.is_loop()) {
        for_each_body(each, scope, add_loops);
        continue;
      }
      const Expr most = each.is == Is::For
                            ? scope.upper_bound(each.operands[1] - each.operands[0], varying)
                            : Expr();
      const Expr turns =
          most ? cast(max(most, like(most, 0)), DType::Float64) : like(work, turns_of(each));
      work = work + turns * work_of(each, scope, varying, in_lanes);
    }
  };
  for_each_body(loop, scope, add_loops);
  return work;
}

}  // namespace

double serial_cost(const Stmt& loop, bool is_independent) {
  double inner = 0;
  const double own = Estimator().turn(loop, is_independent, [&](const Stmt& each) {
    inner += scheduled_cost(each);
    return 0;
  });
  return turns_of(loop) * (own + inner);
}

double lanes_cost(const Stmt& loop, bool reduces) {
  Estimator estimator(loop.result());
  const double turn =
      estimator.turn(loop, true, [&](const Stmt& each) { return estimator.loop_in_lanes(each); });
  return (reduces ? kReductionSetUp : kLanesSetUp) + std::ceil(turns_of(loop) / kLanes) * turn;
}

Expr turn_work(const Scope& scope, const Stmt& loop) {
  Scope inner = scope;
  Stmt copy = loop;
  return work_of(copy, inner, defined_in({loop}), false);
}

}  // namespace striate::loops
