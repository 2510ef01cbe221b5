#include "loops/ir/scope.h"

#include <algorithm>
#include <utility>

namespace striate::loops {
namespace {

/// Minima and maxima make the search branch, so it is cut off.
constexpr int kMostSteps = 96;
constexpr std::size_t kMostWitnesses = 5;
/// A wider range bounds nothing useful, and arithmetic on its ends might overflow.
constexpr Interval kUseful{-(std::int64_t{1} << 40), std::int64_t{1} << 40};

/// The same number as an Int64, or null if differences of such numbers might not be polynomials.
Expr as_index(Expr x) {
  if (!is_integer(x->dtype) || x->dtype == DType::UInt64) return {};
  const bool has_constant = x->kind == Kind::Constant || x->kind == Kind::Sum;
  return has_constant && !kUseful.contains({x->number, x->number}) ? Expr() : cast(x, DType::Int64);
}

}  // namespace

/// Finds a lower bound by replacing atoms with their own bounds, the innermost first. Terms that
/// cancel on the way make it tighter than the atoms' ranges would.
class Scope::Bounder {
 public:
  /// With no `varying`, it goes on until the bound is a constant.
  Bounder(const Scope& scope, const Symbols* varying) : scope_(scope), varying_(varying) {}

  Expr least(Expr x) {
    const Expr atom = innermost_atom(x);
    if (!atom) return x;
    if (++steps_ > kMostSteps) return {};
    const auto [factor, rest] = split(x, atom);
    const bool is_linear = std::ranges::count(atoms(factor), atom) == 0;
    if (!is_linear && atom->range.low < 0) return {};
    if (factor->range.low >= 0) return least_with(atom, factor, rest, false);
    if (factor->range.high <= 0) return least_with(atom, factor, rest, true);
    if (!is_linear) return {};
    return least_of(least_with(atom, factor, rest, false), least_with(atom, factor, rest, true));
  }

 private:
  Expr innermost_atom(Expr x) const {
    Expr found;
    for (const Expr atom : atoms(x)) {
      if (varying_ != nullptr && !mentions(atom, *varying_)) continue;
      if (!found || std::pair(atom->newest, atom->id) > std::pair(found->newest, found->id))
        found = atom;
    }
    return found;
  }

  static Expr least_of(Expr a, Expr b) { return a && b ? min(a, b) : Expr(); }
  static Expr best_of(Expr a, Expr b) { return a && b ? max(a, b) : a ? a : b; }

  /// A lower bound on `factor * atom + rest`, which is least at the atom's `upper` or lower end.
  Expr least_with(Expr atom, Expr factor, Expr rest, bool upper) {
    Pool& pool = *atom->pool;
    const auto at = [&, factor, rest](Expr value) { return least(factor * value + rest); };
    const auto either_end = [&](Expr a, Expr b, bool is_maximum) {
      return is_maximum == upper ? least_of(at(a), at(b)) : best_of(at(a), at(b));
    };
    for (const Counter& counter : scope_.counters_) {
      if (counter.symbol != atom) continue;
      if (const Expr bound = at(upper ? counter.last : counter.first)) return bound;
    }
    if (is_apply(atom, Op::Minimum)) return either_end(atom[0], atom[1], false);
    if (is_apply(atom, Op::Maximum)) return either_end(atom[0], atom[1], true);
    if (is_apply(atom, Op::Where)) return least_of(at(atom[1]), at(atom[2]));
    if (atom->kind == Kind::Natural) return either_end(atom[0], pool.integer(0), true);
    if (atom->kind == Kind::Clamp && atom[0]->range.low >= 0)
      return either_end(atom[0], atom[1], false);
    if (atom->kind == Kind::Clamp && upper) return at(atom[1]);
    if (is_apply(atom, Op::Remainder) && upper && atom[1]->range.low >= 0)
      return at(max(atom[1] - 1, pool.integer(0)));
    if (is_apply(atom, Op::FloorDivide) && atom[1]->range.low >= 0 && varying_ != nullptr &&
        !mentions(atom[1], *varying_)) {
      if (const Expr end = least(atom[0] * (upper ? -1 : 1)))
        return at(floor_divide(end * (upper ? -1 : 1), atom[1]));
    }
    const std::int64_t end = upper ? atom->range.high : atom->range.low;
    // The range of a loaded number says little, so a guard that relied on it would often fail.
    const bool is_loaded = atom->kind == Kind::Symbol || atom->kind == Kind::Cast;
    if (varying_ != nullptr && is_loaded && (end < -1 || end > 1)) return {};
    return kUseful.contains({end, end}) ? at(pool.integer(end)) : Expr();
  }

  const Scope& scope_;
  const Symbols* varying_;
  int steps_ = 0;
};

void Scope::restore(const Mark& mark) {
  counters_.resize(mark.counters);
  facts_.resize(mark.facts);
}

void Scope::enter_loop(Expr counter, Expr begin, Expr end) {
  counters_.push_back({counter, begin, end - 1});
  assume(less(begin, end));
}

void Scope::assume(Expr condition) { assume(condition, true); }

void Scope::assume(Expr condition, bool holds) {
  if (known(condition)) return;
  facts_.push_back(holds ? condition : negation(condition));
  if (condition->kind == Kind::InRange && holds) {
    facts_.push_back(condition[0]);
    facts_.push_back(condition[1] - condition[0] - 1);
  }
  if (condition->kind == Kind::Cast && condition[0]->dtype == DType::Int64)
    return assume(equal(condition[0], like(condition[0], 0)), !holds);
  if (condition->kind != Kind::Apply) return;
  const Op op = condition->op;
  if (op == Op::BitwiseInvert) return assume(condition[0], !holds);
  if (op == (holds ? Op::BitwiseAnd : Op::BitwiseOr)) {
    assume(condition[0], holds);
    return assume(condition[1], holds);
  }
  if (op != Op::Less && op != Op::LessEqual && op != Op::Equal) return;
  const Expr a = as_index(condition[0]);
  const Expr b = as_index(condition[1]);
  if (!a || !b) return;
  if (op != Op::Equal) {
    const int strict = op == Op::Less ? 1 : 0;
    return facts_.push_back(holds ? b - a - strict : a - b - (1 - strict));
  }
  for (const Expr gap : {a - b, b - a}) {
    if (holds) {
      facts_.push_back(gap);
    } else if (proves_natural(gap)) {
      facts_.push_back(gap - 1);
    }
  }
}

Exprs Scope::witnesses(Expr x) const {
  Exprs found{x};
  const Exprs own = atoms(x);
  for (const Expr fact : Exprs(facts_.rbegin(), facts_.rend())) {
    if (fact->dtype != DType::Int64 || found.size() == kMostWitnesses) continue;
    const Exprs others = atoms(x - fact);
    const auto cancels = [&](Expr atom) { return !std::ranges::binary_search(others, atom); };
    if (std::ranges::any_of(own, cancels)) found.push_back(x - fact);
  }
  return found;
}

bool Scope::proves_natural(Expr x) const {
  if (x->range.low >= 0) return true;
  if (x->range.high < 0) return false;
  return std::ranges::any_of(witnesses(x), [&](Expr witness) {
    const Expr bound = Bounder(*this, nullptr).least(witness);
    return bound && bound->range.low >= 0;
  });
}

bool Scope::proves(Expr condition) const {
  if (known(condition)) return is(condition, 1);
  if (std::ranges::count(facts_, condition) > 0) return true;
  if (condition->kind == Kind::InRange)
    return proves_natural(condition[0]) && proves_natural(condition[1] - condition[0] - 1);
  if (is_apply(condition, Op::BitwiseAnd)) return proves(condition[0]) && proves(condition[1]);
  const bool is_strict = is_apply(condition, Op::Less);
  if (!is_strict && !is_apply(condition, Op::LessEqual)) return false;
  const Expr a = as_index(condition[0]);
  const Expr b = as_index(condition[1]);
  return a && b && proves_natural(b - a - (is_strict ? 1 : 0));
}

Expr Scope::lower_bound(Expr x, const Symbols& varying) const {
  return Bounder(*this, &varying).least(x);
}

Expr Scope::upper_bound(Expr x, const Symbols& varying) const {
  const Expr bound = lower_bound(x * -1, varying);
  return bound ? bound * -1 : bound;
}

Expr Scope::natural_if(Expr x, const Symbols& varying) const {
  Pool& pool = *x->pool;
  if (proves_natural(x)) return pool.truth(true);
  Expr condition = pool.truth(false);
  for (const Expr witness : witnesses(x)) {
    // A fact about numbers of any size could make the test itself overflow.
    if (witness != x && !witness->range.is_bounded()) continue;
    if (const Expr bound = lower_bound(witness, varying))
      condition = either(condition, at_most(pool.integer(0), bound));
  }
  return condition;
}

Expr Scope::holds_if(Expr condition, const Symbols& varying) const {
  Pool& pool = *condition->pool;
  if (!mentions(condition, varying)) return condition;
  if (condition->kind == Kind::InRange) {
    const Expr extent = condition[1];
    const bool wraps = condition[0]->kind == Kind::Wrap && condition[0][1] == extent;
    const Expr index = wraps ? condition[0][0] : condition[0];
    return both(natural_if(wraps ? index + extent : index, varying),
                natural_if(extent - index - 1, varying));
  }
  if (condition->kind != Kind::Apply) return pool.truth(false);
  const Op op = condition->op;
  if (op == Op::BitwiseAnd || op == Op::BitwiseOr)
    return apply(op, {holds_if(condition[0], varying), holds_if(condition[1], varying)});

  const bool holds = op != Op::BitwiseInvert;
  const Expr test = holds ? condition : condition[0];
  const bool compares = test->kind == Kind::Apply && test->operands.size() == 2 &&
                        test[0]->dtype == DType::Int64 && test[1]->dtype == DType::Int64;
  if (!compares || !(test[1] - test[0])->range.is_bounded()) return pool.truth(false);
  const auto exceeds = [&](int larger, int by) {
    return natural_if(test[larger] - test[1 - larger] - by, varying);
  };
  switch (test->op) {
    case Op::Less: return holds ? exceeds(1, 1) : exceeds(0, 0);
    case Op::LessEqual: return holds ? exceeds(1, 0) : exceeds(0, 1);
    case Op::Equal:
      return holds ? both(exceeds(0, 0), exceeds(1, 0)) : either(exceeds(0, 1), exceeds(1, 1));
    default: return pool.truth(false);
  }
}

void for_each_in_scope(Body& body, Scope& scope, const std::function<void(Stmt&)>& visit) {
  const Scope::Mark mark = scope.mark();
  for (Stmt& each : body) {
    visit(each);
    if (each.is == Is::Check) scope.assume(each.operands[0]);
    if (each.is == Is::If && jumps(each.body)) scope.assume(negation(each.operands[0]));
  }
  scope.restore(mark);
}

void for_each_body(Stmt& stmt, Scope& scope, const std::function<void(Body&)>& visit) {
  if (stmt.is_exit()) return;
  const Scope::Mark mark = scope.mark();
  if (stmt.is == Is::For) scope.enter_loop(stmt.result(), stmt.operands[0], stmt.operands[1]);
  if (stmt.is == Is::If) scope.assume(stmt.operands[0]);
  if (!stmt.rare && !stmt.body.empty()) visit(stmt.body);
  scope.restore(mark);
  if (stmt.orelse.empty()) return;
  scope.assume(negation(stmt.operands[0]));
  visit(stmt.orelse);
  scope.restore(mark);
}

}  // namespace striate::loops
