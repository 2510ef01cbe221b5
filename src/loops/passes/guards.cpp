#include <algorithm>

#include "loops/passes/passes.h"

namespace striate::loops {
namespace {

/// Takes from one loop what a test before it can settle.
class Hoister {
 public:
  Hoister(Scope& scope, const Stmt& loop)
      : scope_(scope), varying_(defined_in({loop})), hopeful_(loop.guarding == Guarding::Hopeful) {}

  void run(Stmt& loop) {
    for_each_body(loop, scope_, [&](Body& body) { run(body); });
  }

  const Symbols& conditions() const { return conditions_; }
  /// Whether a condition may fail although no check would.
  bool has_hoped() const { return has_hoped_; }

 private:
  /// Whether the condition holds here, given one more condition before the loop.
  bool assume(Expr condition, bool is_hope) {
    if (scope_.proves(condition)) return true;
    if (is_hope && !hopeful_) return false;
    const Expr enough = scope_.holds_if(condition, varying_);
    if (is(enough, 0)) return false;
    if (!is(enough, 1)) {
      add(enough);
      has_hoped_ |= is_hope;
    }
    return true;
  }

  void add(Expr condition) {
    if (!is_apply(condition, Op::BitwiseAnd)) return void(conditions_.insert(condition));
    add(condition[0]);
    add(condition[1]);
  }

  Rewriter simplifier() {
    return Rewriter([this](Expr x) {
      if (x->kind != Kind::Wrap && x->kind != Kind::Clamp && x->kind != Kind::Natural) return x;
      Expr is_plain = at_most(like(x, 0), x[0]);
      if (x->kind == Kind::Clamp) is_plain = in_range(x[0], x[1] + 1);
      return assume(is_plain, true) ? x[0] : x;
    });
  }

  void run(Body& body) {
    // What holds at one statement holds at the later ones of its body.
    Rewriter rewriter = simplifier();
    for_each_in_scope(body, scope_, [&](Stmt& each) {
      for (Expr& operand : each.operands) operand = rewriter(operand);
      const bool passes = each.is == Is::Check && assume(each.operands[0], false);
      if (passes || (each.rare && each.is == Is::If && assume(negation(each.operands[0]), true))) {
        if (passes) scope_.assume(each.operands[0]);
        each.operands[0] = each.operands[0]->pool->truth(passes);
        each.body.clear();
      }
      for_each_body(each, scope_, [&](Body& inner) { run(inner); });
    });
  }

  Scope& scope_;
  const Symbols varying_;
  const bool hopeful_;
  Symbols conditions_;
  bool has_hoped_ = false;
};

void add_guards(Body& body, Scope& scope);

void guard(Stmt& loop, Scope& scope) {
  Stmt slow = loop;
  Hoister hoister(scope, loop);
  hoister.run(loop);
  loop.guarding = Guarding::None;
  for_each_body(loop, scope, [&](Body& inner) { add_guards(inner, scope); });
  if (hoister.conditions().empty()) return;

  Expr passes;
  for (const Expr condition : hoister.conditions())
    passes = passes ? both(passes, condition) : condition;
  if (slow.is == Is::For) passes = either(passes, at_most(slow.operands[1], slow.operands[0]));
  slow.guarding = hoister.has_hoped() ? Guarding::Careful : Guarding::None;
  Body fast;
  fast.push_back(std::move(loop));
  loop = make_if(negation(passes), {std::move(slow)}, std::move(fast));
  loop.rare = true;
}

void add_guards(Body& body, Scope& scope) {
  for_each_in_scope(body, scope, [&](Stmt& each) {
    if (each.is_loop() && each.guarding != Guarding::None) return guard(each, scope);
    for_each_body(each, scope, [&](Body& inner) { add_guards(inner, scope); });
  });
}

}  // namespace

void add_guards(Body& body) {
  Scope scope;
  add_guards(body, scope);
}

}  // namespace striate::loops
