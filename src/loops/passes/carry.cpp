// A recurrence that goes through memory waits at each turn for its own store to be read back.

#include <algorithm>

#include "loops/passes/dependence.h"
#include "loops/passes/passes.h"

namespace striate::loops {
namespace {

bool may_store_to(const Program& program, std::span<const Stmt> body, Expr element) {
  bool may = false;
  walk({body.begin(), body.end()}, [&](const Stmt& each) {
    may |= each.is == Is::Store && may_coincide(program, each.operands[0], element);
  });
  return may;
}

/// The statement whose element and value, in the turn before, are those of the load at `place`.
std::optional<std::size_t> source_of(const Program& program, const Stmt& loop, std::size_t place) {
  const std::span<const Stmt> body = loop.body;
  const Expr element = body[place].operands[0];
  const Expr next = substitute(element, loop.result(), loop.result() + 1);
  for (std::size_t i = body.size(); i-- > 0;) {
    if (body[i].is != Is::Store || body[i].operands[0] != next) continue;
    if (may_store_to(program, body.first(place), element) ||
        may_store_to(program, body.subspan(i + 1), next))
      break;
    return i;
  }
  return std::nullopt;
}

}  // namespace

Body carry_stores(Program& program, Stmt loop) {
  const auto writes_unseen = [](const Stmt& each) {
    return each.is_loop() || each.is == Is::Poll || each.is == Is::Call || each.is == Is::Service ||
           each.is == Is::Launch;
  };
  if (has(loop.body, writes_unseen)) return {std::move(loop)};
  const Symbols own = defined_in(loop.body);
  const Expr begin = loop.operands[0];
  Body before;
  const Writer writer(program, before, loop.source);
  std::vector<std::pair<std::size_t, int>> carried;
  for (std::size_t place = 0; place < loop.body.size(); ++place) {
    Stmt& each = loop.body[place];
    // The first turn's load is made before the loop, so nothing may stand in its way.
    if (each.is == Is::Check || !each.body.empty() || !each.orelse.empty()) break;
    if (each.is != Is::Load || mentions(each.operands[0], own)) continue;
    if (const std::optional<std::size_t> source = source_of(program, loop, place)) {
      const Expr first = writer.load(substitute(each.operands[0], loop.result(), begin));
      each = {Is::Read, writer.declare(first), {}, each.results};
      carried.emplace_back(*source, each.target);
    }
  }
  if (carried.empty()) return {std::move(loop)};
  for (const auto& [source, variable] : carried)
    loop.body.push_back({Is::Assign, variable, {loop.body[source].operands[1]}});
  const Expr has_turns = less(begin, loop.operands[1]);
  before.push_back(std::move(loop));
  return {make_if(has_turns, std::move(before))};
}

}  // namespace striate::loops
