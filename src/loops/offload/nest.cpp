#include "loops/offload/nest.h"

#include <algorithm>

#include "loops/passes/cost.h"
#include "loops/passes/passes.h"
#include "loops/passes/plan.h"

namespace striate::loops {
namespace {

/// A launch cannot be stopped, so a nest with more turns is left to the host.
constexpr std::int64_t kMostTurns = std::int64_t{1} << 44;
constexpr std::int64_t kMostDenseStride = 4;

/// The statements before the For that ends a body, if each of its turns could repeat them.
std::optional<Body> prologue_of(const Program& program, const Body& body) {
  if (body.empty() || body.back().is != Is::For) return std::nullopt;
  const Body& inner = body.back().body;
  Body prologue;
  for (const Stmt& each : std::span(body).first(body.size() - 1)) {
    const auto changes_it = [&](const Stmt& other) {
      if (each.is == Is::Read) return other.is == Is::Assign && other.target == each.target;
      return other.is == Is::Store && program.may_alias(other.operands[0][0], each.operands[0][0]);
    };
    if (each.is == Is::Poll) continue;
    if ((each.is != Is::Load && each.is != Is::Read) || has(inner, changes_it)) return std::nullopt;
    prologue.push_back(each);
  }
  return prologue;
}

Expr length_between(Expr begin, Expr end) { return max(end - begin, like(end, 0)); }

/// Adds the loop that ends `body` to the nest, and those inside it. Returns the turn, if it could.
std::optional<Body> join_inner(Program& program, Nest& nest, const Body& body) {
  const Symbols& varying = nest.symbols;
  std::optional<Body> turn = prologue_of(program, body);
  if (!turn) return std::nullopt;
  const Stmt& loop = body.back();
  Plan plan(program, nest.scope, loop);
  if (!plan.is_possible() || plan.peels || !plan.sums.empty() ||
      !std::ranges::equal(plan.reductions, nest.reductions, {}, &Reduction::variable,
                          &Reduction::variable))
    return std::nullopt;
  const Expr condition = nest.scope.holds_if(plan.condition, varying);
  const Expr begin = nest.scope.lower_bound(loop.operands[0], varying);
  const Expr end = nest.scope.upper_bound(loop.operands[1], varying);
  if (is(condition, 0) || !begin || !end) return std::nullopt;

  // The loop's own counter is known to lie within its bounds, so a test of it would be folded.
  const Expr counter = program.pool.symbol(DType::Int64, range_between(begin, end));
  nest.symbols.insert(counter);
  nest.condition = both(nest.condition, condition);
  nest.levels.push_back({counter, begin, length_between(begin, end)});
  nest.scope.enter_loop(loop.result(), loop.operands[0], loop.operands[1]);
  Body inner = join_inner(program, nest, loop.body).value_or(std::move(plan.loop.body));
  Expr inside = program.pool.truth(true);
  if (begin != loop.operands[0]) inside = at_most(loop.operands[0], counter);
  if (end != loop.operands[1]) inside = both(inside, less(counter, loop.operands[1]));
  Rewriter rewriter;
  rewriter.replace(loop.result(), counter);
  rewrite(inner, rewriter);
  nest.scope.enter_loop(counter, begin, end);
  Writer writer(program, *turn, loop.source);
  writer.when(inside, [&] { writer.add(std::move(inner)); });
  return turn;
}

}  // namespace

int density(const Body& body, Expr counter) {
  int count = 0;
  walk(body, [&](const Stmt& each) {
    if (!each.is_access()) return;
    const std::int64_t step = known(split(address(each.operands[0]), counter).factor).value_or(0);
    if (step != 0 && std::abs(step) <= kMostDenseStride) count += each.is == Is::Store ? 2 : 1;
  });
  return count;
}

std::optional<Nest> Nest::of(Program& program, const Scope& scope, const Stmt& given) {
  const Stmt loop = collapsed(given).value_or(given);
  Plan plan(program, scope, loop);
  if (!plan.is_possible()) return std::nullopt;
  const Expr begin = loop.operands[0];
  const Expr length = length_between(begin, loop.operands[1] - (plan.peels ? 1 : 0));
  Nest nest{.levels = {{loop.result(), begin, length}},
            .turn = {},
            .scope = scope,
            .source = loop.source,
            .symbols = defined_in({loop}),
            .condition = plan.condition,
            .is_bounded = program.pool.truth(true),
            .work = cast(length, DType::Float64) * turn_work(scope, plan.loop),
            .reductions = plan.reductions,
            .sums = plan.sums,
            .peels = plan.peels};
  nest.scope.enter_loop(loop.result(), begin, loop.operands[1]);

  std::optional<Body> joined;
  if (!plan.peels && plan.sums.empty()) joined = join_inner(program, nest, loop.body);
  // What a turn leaves in the other variables matters only in the last, which is peeled.
  for (const int variable : outer_variables(plan.loop.body, false)) {
    if (std::ranges::count(nest.reductions, variable, &Reduction::variable) == 0)
      nest.turn.push_back({Is::Declare, variable});
  }
  append(nest.turn, std::move(joined).value_or(std::move(plan.loop.body)));
  std::erase_if(nest.turn, [](const Stmt& each) { return each.is == Is::Poll; });

  const auto densest = std::max_element(
      nest.levels.rbegin(), nest.levels.rend(), [&](const Level& a, const Level& b) {
        return density(nest.turn, a.counter) < density(nest.turn, b.counter);
      });
  std::rotate(densest.base() - 1, densest.base(), nest.levels.end());

  Expr turns = program.pool.integer(1);
  Expr estimate = like(nest.work, 1);
  for (const Level& level : nest.levels) {
    turns = turns * level.length;
    estimate = estimate * cast(level.length, DType::Float64);
  }
  // The elements of an array statement lie in memory, so they are few enough.
  if (turns->range.high > kMostTurns && loop.order != Order::Any)
    nest.is_bounded = less(estimate, like(estimate, kMostTurns));
  return nest;
}

Expr Nest::count() const {
  Expr turns = like(levels[0].length, 1);
  for (const Level& level : levels) turns = turns * level.length;
  return max(min(turns, like(turns, kMostTurns)), like(turns, 0));
}

void Nest::spread(Writer& writer, Body body, Expr first, Expr step) const {
  writer.loop(like(step, 0), ceil_divide(count(), step), Order::Fixed, [&](Expr round) {
    const Expr index = first + round * step;
    Rewriter rewriter;
    Expr rest = index;
    for (std::size_t i = levels.size() - 1; i > 0; --i) {
      const Level& level = levels[i];
      const Expr length = max(level.length, like(step, 1));
      rewriter.replace(level.counter, level.begin + apply(Op::Remainder, {rest, length}));
      rest = floor_divide(rest, length);
    }
    rewriter.replace(levels[0].counter, levels[0].begin + rest);
    rewrite(body, rewriter);
    writer.when(less(index, count()), [&] { writer.add(std::move(body)); });
  });
}

}  // namespace striate::loops
