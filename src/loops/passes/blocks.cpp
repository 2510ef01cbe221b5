// A temporary array takes the first block that no array in use lies in, so nothing is ever freed,
// and a loop keeps using the same few blocks.

#include <algorithm>

#include "loops/ir/services.h"
#include "loops/passes/passes.h"

namespace striate::loops {
namespace {

/// The rest are for the passes' own arrays.
constexpr int kMostInUse = frame::kBlocks - 14;

struct Temporary {
  Expr offset;
  Expr owner;
  /// Whether it is used after the body that is being looked at.
  bool outlives = false;
};

bool uses(const Stmt& stmt, const Temporary& temporary) {
  const auto names_it = [&](Expr x) {
    return mentions(x, temporary.offset) || mentions(x, temporary.owner);
  };
  const auto uses_it = [&](const Stmt& each) { return uses(each, temporary); };
  return std::ranges::any_of(stmt.operands, names_it) || std::ranges::any_of(stmt.body, uses_it) ||
         std::ranges::any_of(stmt.orelse, uses_it);
}

bool needs_blocks(const Stmt& stmt) {
  return stmt.is == Is::Allocate || stmt.is == Is::Call ||
         std::ranges::any_of(stmt.body, needs_blocks) ||
         std::ranges::any_of(stmt.orelse, needs_blocks);
}

void assign(Program& program, Body& body, std::vector<Temporary> temporaries,
            std::vector<int> owners, Expr outer, int most) {
  Body result;
  const Writer writer(program, result, 0);
  for (auto each = body.begin(); each != body.end(); result.push_back(std::move(*each++))) {
    if (each->is == Is::Declare && program.variables[each->target].owns)
      owners.push_back(each->target);
    if (!needs_blocks(*each)) continue;
    std::vector<Temporary> here = temporaries;
    const bool repeats = each->is_loop() || each->is == Is::Call;
    for (Temporary& temporary : here) {
      temporary.outlives |= std::any_of(each + (repeats ? 0 : 1), body.end(),
                                        [&](const Stmt& later) { return uses(later, temporary); });
    }
    assign(program, each->body, here, owners, outer, most);
    assign(program, each->orelse, here, owners, outer, most);
    if (each->is != Is::Allocate && each->is != Is::Call) continue;

    if (std::ranges::count_if(here, &Temporary::outlives) + std::ssize(owners) >= most)
      throw Unsupported("too many of its temporary arrays are in use at once");
    Expr in_use = outer;
    for (const Temporary& temporary : here) {
      if (temporary.outlives) in_use = apply(Op::BitwiseOr, {in_use, temporary.owner});
    }
    for (const int variable : owners)
      in_use = apply(Op::BitwiseOr, {in_use, max(writer.read(variable), like(in_use, 0))});
    each->operands.back() = in_use;
    if (each->is == Is::Allocate) temporaries.push_back({each->results[0], each->results[1]});
  }
  body = std::move(result);
}

}  // namespace

void assign_blocks(Program& program, Function& function) {
  assign(program, function.body, {}, {},
         function.blocks_in_use ? function.blocks_in_use : program.pool.integer(0), frame::kBlocks);
}

void require_enough_blocks(Program& program, Body body) {
  assign(program, body, {}, {}, program.pool.integer(0), kMostInUse);
}

}  // namespace striate::loops
