// The arrays that a kernel allocates.

#include <algorithm>

#include "ir/scalar/number.h"
#include "loops/ir/services.h"
#include "loops/offload/kernels.h"

namespace striate::loops {
namespace {

/// For all workers together, in real numbers of each type.
constexpr std::int64_t kMostScratch = 1 << 25;
/// Each way out nests the rest of a kernel's text one deeper, and Clang allows 256 levels.
constexpr int kMostWaysOut = 160;

}  // namespace

Scratch::Scratch(Program& program, Scope scope, Body body, Symbols varying)
    : program_(program),
      length_(program.pool.integer(1)),
      suits_kernel_(program.pool.truth(false)) {
  varying.merge(defined_in(body));
  Symbols allocated;
  bool is_possible = true;
  int ways_out = 0;
  const std::set<int> outer = outer_variables(body, true);
  const std::function<void(Body&)> visit = [&](Body& inner) {
    for (Stmt& each : inner) {
      for_each_body(each, scope, visit);
      ways_out += each.is == Is::Check || each.is == Is::Leave || each.is == Is::Return ? 1 : 0;
      const bool has_variable =
          each.is == Is::Declare || each.is == Is::Read || each.is == Is::Assign;
      if (has_variable && program.variables[each.target].owns) {
        blocks_ += each.is == Is::Declare ? 1 : 0;
        // A worker's blocks are numbered apart from the host's.
        const auto is_own = [&](Expr symbol) { return varying.contains(symbol); };
        is_possible &=
            !outer.contains(each.target) &&
            (each.is != Is::Assign || std::ranges::all_of(each.operands[0]->symbols, is_own));
      }
      if (each.is != Is::Allocate) continue;
      ++blocks_;
      allocated.insert(each.result());
      const Expr most = scope.upper_bound(each.operands[0], varying);
      is_possible &= static_cast<bool>(most);
      if (most) length_ = max(length_, most);
    }
  };
  visit(body);
  walk(body, [&](const Stmt& each) {
    if (!each.is_access() || !mentions(each.operands[0][0][0], allocated)) return;
    const Roots& roots = program.roots(each.operands[0][0]);
    if (roots.size() == 1) roots_.insert(*roots.begin());
  });
  walk(body, [&](const Stmt& each) {
    is_possible &= each.is != Is::Service && each.is != Is::Call;
    if (!each.is_access()) return;
    const Expr array = each.operands[0][0];
    is_possible &= has_array(array) ? mentions(array[0], varying)
                                    : static_cast<bool>(anchor_of(array, varying));
  });
  if (!is_possible || ways_out > kMostWaysOut) return;
  blocks_ = std::clamp<std::int64_t>(blocks_, 1, frame::kBlocks);
  suits_kernel_ = at_most(length_, program.pool.integer(kMostScratch / frame::kBlocks));
  length_ = min(length_, program.pool.integer(kMostScratch));
}

bool Scratch::has_array(Expr array) const {
  const Roots& roots = program_.roots(array);
  return !roots.empty() && std::ranges::includes(roots_, roots);
}

Expr Scratch::limit(Expr workers) const {
  if (roots_.empty()) return workers;
  const Expr most = floor_divide(program_.pool.integer(kMostScratch), length_ * blocks_);
  return max(min(workers, most), like(workers, 1));
}

void Scratch::place(Host& host, Body& body, Expr worker, Expr workers) const {
  if (!has(body, Is::Allocate)) return;
  Function function{{}, std::move(body)};
  assign_blocks(program_, function);
  body = std::move(function.body);

  // A compiler may take it that numbers of different types never share memory.
  std::map<DType, Expr> bases;
  Rewriter rewriter([&](Expr x) {
    if (x->kind != Kind::Array || !has_array(x)) return x;
    const DType type = ir::memory_type(x->dtype);
    Expr& base = bases[type];
    if (!base) base = host.allocate(type, {workers * length_ * blocks_})[0];
    Exprs operands = x->operands;
    operands[0] = base + max(x[0], like(x[0], 0));
    return build(Kind::Array, x->dtype, std::move(operands), x->number);
  });
  walk(body, [&](const Stmt& each) {
    if (each.is != Is::Allocate) return;
    const Expr in_use = rewriter(each.operands[1]);
    const Expr bit = both(negation(in_use), apply(Op::Add, {in_use, like(in_use, 1)}));
    const Expr below = cast(apply(Op::Subtract, {bit, like(bit, 1)}), DType::UInt64);
    const Expr block = cast(apply(Op::BitwiseCount, {below}), DType::Int64);
    rewriter.replace(each.results[0], (worker * blocks_ + block) * length_);
    rewriter.replace(each.results[1], bit);
  });
  rewrite(body, rewriter);
  remove_dead_code(program_, body);
}

}  // namespace striate::loops
