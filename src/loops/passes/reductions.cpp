#include "loops/passes/reductions.h"

#include <algorithm>
#include <cmath>

namespace striate::loops {
namespace {

using By = Reduction::By;

constexpr std::int64_t kLanes = kRegisterArrayLength;
/// The last parts are merged one by one.
constexpr std::int64_t kNarrowestMerge = 4;
/// Terms this small would take years to overflow a sum.
constexpr Interval kSmallTerm{-1024, 1024};
/// The parts of all lanes and threads, each below this, add up to no more than `kLargestStart`.
constexpr std::int64_t kLargestPart = kLargestStart / kMostParts / kLanes;

/// The test that a statement notes in an outer variable, if it does nothing else. The type of a
/// running maximum is kept so, and a term wins in some part of a loop just if one wins in the
/// whole.
Expr noted_test(const Body& body, const Stmt& stmt) {
  if (stmt.is != Is::Assign) return {};
  const Expr x = stmt.operands[0];
  const auto keeps = [&](Expr before) {
    const auto reads = [&](const Stmt& each) {
      return each.is == Is::Read && each.target == stmt.target && each.result() == before;
    };
    return has(body, reads) && outer_variables(body, false).contains(stmt.target);
  };
  if (is_apply(x, Op::Where) && known(x[1]) && keeps(x[2])) return x[0];
  if (!is_apply(x, Op::BitwiseOr) || x->dtype != DType::Bool) return {};
  return keeps(x[0]) ? x[1] : keeps(x[1]) ? x[0] : Expr();
}

/// The variables and symbols that a running total passes through in one turn.
class Web {
 public:
  Web(const Body& body, int variable) : variables_{variable}, reduction_{variable} {
    for (std::size_t before = 0; before != variables_.size() + symbols_.size();) {
      before = variables_.size() + symbols_.size();
      walk_hot(body, [&](const Stmt& each) {
        if (each.is == Is::Read && variables_.contains(each.target)) symbols_.insert(each.result());
        if (each.is == Is::Assign && has(each.operands[0]) && !noted_test(body, each))
          variables_.insert(each.target);
      });
    }
  }
  explicit Web(Expr symbol) : symbols_{symbol}, reduction_{-1} {}

  const Reduction& reduction() const { return reduction_; }
  const std::set<int>& variables() const { return variables_; }
  bool has(Expr x) const { return mentions(x, symbols_); }

  /// The test by which a term wins, if there is just one.
  Expr only_test() const { return tests_.size() == 1 ? *tests_.begin() : Expr(); }

  /// Whether `x` is the total with more terms folded in, in the same way as everywhere else.
  bool continues(Expr x) {
    if (symbols_.contains(x)) return true;
    if (!has(x)) return known(x) && agrees(By::Overwrite, Op::Add, x);
    if (x->kind == Kind::Sum) {
      const auto own = [&](Expr atom) { return has(atom); };
      const Exprs all = atoms(x);
      const Expr total = *std::ranges::find_if(all, own);
      return std::ranges::count_if(all, own) == 1 && is(split(x, total).factor, 1) &&
             continues(total) &&
             (reduction_.by == By::Op ? agrees(By::Op, Op::Add) : agrees(By::Exact, Op::Add));
    }
    if (is_apply(x, Op::Where)) return has(x[0]) ? keeps(x) : continues(x[1]) && continues(x[2]);
    if (x->kind != Kind::Apply && x->kind != Kind::Exact) return false;
    if (x->operands.size() != 2 || has(x[0]) == has(x[1])) return false;
    const Expr total = has(x[0]) ? x[0] : x[1];
    const By by = x->kind == Kind::Exact ? By::Exact : By::Op;
    switch (x->op) {
      case Op::Subtract: return total == x[0] && continues(total) && agrees(by, Op::Add);
      case Op::Add: return continues(total) && agrees(by, Op::Add);
      case Op::Multiply:
      case Op::Minimum:
      case Op::Maximum:
      case Op::BitwiseAnd:
      case Op::BitwiseOr:
      case Op::BitwiseXor: return by == By::Op && continues(total) && agrees(by, x->op);
      default: return false;
    }
  }

 private:
  bool agrees(By by, Op op, Expr value = {}) {
    if (reduction_.by == By::Copy) reduction_ = {reduction_.variable, by, op, value};
    return reduction_.by == by && reduction_.op == op && reduction_.value == value;
  }

  /// `term if total < term else total`, or the same for a minimum.
  bool keeps(Expr x) {
    const Expr test = x[0];
    const Expr term = x[1];
    const Expr total = x[2];
    if (!is_apply(test, Op::Less) || has(term) || !continues(total)) return false;
    tests_.insert(test);
    if (test[0] == total && test[1] == term) return agrees(By::Keep, Op::Maximum);
    return test[0] == term && test[1] == total && agrees(By::Keep, Op::Minimum);
  }

  std::set<int> variables_;
  Symbols symbols_;
  Symbols tests_;
  Reduction reduction_;
};

/// The Overflows of a check that tests nothing else, or null.
Expr overflow_in(const Stmt& stmt) {
  if (stmt.is != Is::Check || !is_apply(stmt.operands[0], Op::BitwiseInvert)) return {};
  const Expr test = stmt.operands[0][0];
  return test->kind == Kind::Overflows && test->op != Op::Multiply ? test : Expr();
}

Expr is_small(Expr x) {
  return both(less(like(x, -kLargestPart), x), less(x, like(x, kLargestPart)));
}

}  // namespace

Expr identity_of(Pool& pool, Op op, DType dtype) {
  const bool is_top = op == Op::Minimum || op == Op::BitwiseAnd;
  if (op != Op::Maximum && !is_top) return pool.constant(op == Op::Multiply ? 1 : 0, dtype);
  if (is_inexact(dtype)) return pool.constant(is_top ? HUGE_VAL : -HUGE_VAL, dtype);
  if (is_top && (dtype == DType::UInt64 || (op == Op::BitwiseAnd && is_signed(dtype))))
    return pool.integer(-1, dtype);
  return pool.integer(is_top ? Interval::of(dtype).high : Interval::of(dtype).low, dtype);
}

bool Reduction::rounds(const Program& program) const {
  // Of two zeros, a Keep has the first.
  return (by == By::Op || by == By::Keep) && is_inexact(program.variables[variable].dtype);
}

Expr Reduction::start(Expr current) const {
  return by == By::Op || by == By::Exact ? identity_of(*current->pool, op, current->dtype)
                                         : current;
}

Expr Reduction::merge(Expr earlier, Expr later) const {
  switch (by) {
    case By::Op:
    case By::Exact: return apply(op, {earlier, later});
    case By::Keep:
      return select(op == Op::Maximum ? less(earlier, later) : less(later, earlier), later,
                    earlier);
    case By::Overwrite: return select(equal(later, value), later, earlier);
    case By::Copy: break;
  }
  return earlier;
}

std::optional<Reduction> find_reduction(Body& body, int variable) {
  Web web(body, variable);
  const auto is_passed_on = [&](const Stmt& each) {
    return each.is == Is::Assign && web.variables().contains(each.target);
  };
  if (has(body,
          [&](const Stmt& each) { return is_passed_on(each) && !web.continues(each.operands[0]); }))
    return std::nullopt;
  const auto is_other_use = [&](const Stmt& each) {
    if (is_passed_on(each) || overflow_in(each) ||
        std::ranges::none_of(each.operands, [&](Expr x) { return web.has(x); }))
      return false;
    return !web.only_test() || noted_test(body, each) != web.only_test();
  };
  const auto is_outer = [&](int other) {
    return other != variable && web.variables().contains(other);
  };
  if (has(body, is_other_use) || std::ranges::any_of(outer_variables(body, false), is_outer))
    return std::nullopt;
  walk_mutable(body, [&](Stmt& each) {
    const Expr test = overflow_in(each);
    if (!test || !web.has(test)) return;
    const Expr term = web.has(test[0]) ? test[1] : test[0];
    each.operands[0] = kSmallTerm.contains(term->range)
                           ? test->pool->truth(true)
                           : both(is_small(term), is_small(apply(test->op, test->operands)));
  });
  return web.reduction();
}

bool adds_to(Expr x, Expr symbol) {
  // A float32 element may have been widened to meet its term.
  const bool is_narrowed = x->kind == Kind::Cast && is_inexact(x->dtype);
  if (is_narrowed && x[0]->kind == Kind::Apply) {
    const Expr wide = symbol->pool->symbol(x[0]->dtype);
    const Expr sum = substitute(x[0], cast(symbol, x[0]->dtype), wide);
    return !mentions(sum, symbol) && adds_to(sum, wide);
  }
  Web web(symbol);
  return web.continues(x) && web.reduction().op == Op::Add &&
         (web.reduction().by == By::Op || web.reduction().by == By::Exact);
}

void rename_variable(Body& body, int from, int to) {
  walk_mutable(body, [&](Stmt& each) {
    if ((each.is == Is::Read || each.is == Is::Assign) && each.target == from) each.target = to;
  });
}

Body in_lanes(Program& program, Stmt loop, const std::vector<Reduction>& reductions) {
  loop.lanes = true;
  if (reductions.empty()) return {std::move(loop)};
  Pool& pool = program.pool;
  Body result;
  Writer writer(program, result, loop.source);
  const auto lanes = [&](std::int64_t count, const std::function<void(Expr)>& inside) {
    Body body = writer.capture(
        [&] { writer.loop(pool.integer(0), pool.integer(count), Order::Any, inside); });
    body[0].lanes = true;
    writer.add(std::move(body));
  };

  Exprs parts;
  std::vector<int> own;
  for (const Reduction& each : reductions) {
    const DType dtype = program.variables[each.variable].dtype;
    const Exprs shape{pool.integer(kLanes)};
    const Expr array = parts.emplace_back(
        program.new_array(dtype, {}, pool.integer(0), shape, packed_strides(dtype, shape, {0})));
    program.in_registers.insert(array->number);
    const Expr start = each.start(writer.read(each.variable));
    lanes(kLanes, [&](Expr lane) { writer.store(element(array, {lane}), start); });
    rename_variable(loop.body, each.variable, own.emplace_back(program.new_variable(dtype)));
  }
  // With `left`, only so many lanes take a turn.
  const auto take_turns = [&](Expr first, Expr left) {
    lanes(kLanes, [&](Expr lane) {
      for (std::size_t i = 0; i < parts.size(); ++i) {
        writer.emit({Is::Declare, own[i]});
        writer.assign(own[i], writer.load(element(parts[i], {lane})));
      }
      Rewriter rewriter;
      rewriter.replace(loop.result(), first + lane);
      writer.when(left ? less(lane, left) : pool.truth(true),
                  [&] { writer.add(clone(loop.body, rewriter)); });
      for (std::size_t i = 0; i < parts.size(); ++i)
        writer.store(element(parts[i], {lane}), writer.read(own[i]));
    });
  };
  const Expr begin = loop.operands[0];
  const Expr count = max(loop.operands[1] - begin, pool.integer(0));
  const Expr rounds = floor_divide(count, pool.integer(kLanes));
  writer.loop(pool.integer(0), rounds, Order::Fixed,
              [&](Expr round) { take_turns(begin + round * kLanes, {}); });
  const Expr left = apply(Op::BitwiseAnd, {count, pool.integer(kLanes - 1)});
  writer.when(less(pool.integer(0), left), [&] { take_turns(begin + rounds * kLanes, left); });

  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Reduction& each = reductions[i];
    const auto part = [&](Expr lane) { return writer.load(element(parts[i], {lane})); };
    for (std::int64_t half = kLanes / 2; half >= kNarrowestMerge; half /= 2) {
      lanes(half, [&](Expr lane) {
        const Expr first = part(lane);
        writer.store(element(parts[i], {lane}), each.merge(first, part(lane + half)));
      });
    }
    const auto pair = [&](int lane) {
      const Expr first = part(pool.integer(lane));
      return each.merge(first, part(pool.integer(lane + 2)));
    };
    const Expr even = pair(0);
    const Expr all = each.merge(even, pair(1));
    writer.assign(each.variable, each.merge(writer.read(each.variable), all));
  }
  return result;
}

}  // namespace striate::loops
