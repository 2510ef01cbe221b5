// Unrolls short loops, and collapses nested ones.

#include <algorithm>

#include "loops/passes/passes.h"

namespace striate::loops {
namespace {

constexpr std::int64_t kMostTurns = 4;
constexpr std::int64_t kMostStatements = 400;
/// A collapsed loop with no more turns than this is better unrolled.
constexpr std::int64_t kMostElements = 16;

std::optional<std::int64_t> turns_of(const Stmt& stmt) {
  return stmt.is == Is::For ? known(stmt.operands[1] - stmt.operands[0]) : std::nullopt;
}

bool is_long_when_collapsed(const Stmt& stmt) {
  std::optional<Stmt> loop = collapsed(stmt);
  return loop && turns_of(*loop).value_or(INT64_MAX) > kMostElements;
}

}  // namespace

void unroll(Body& body) {
  Body result;
  for (Stmt& each : body) {
    if (!each.is_exit() && !is_long_when_collapsed(each)) {
      unroll(each.body);
      unroll(each.orelse);
    }
    std::int64_t size = 0;
    walk(each.body, [&](const Stmt&) { ++size; });
    const std::int64_t turns = turns_of(each).value_or(INT64_MAX);
    const bool is_short = turns <= kMostTurns && turns * size <= kMostStatements;
    if (!is_short || each.order == Order::Promised || (turns > 1 && has_loop(each.body))) {
      result.push_back(std::move(each));
      continue;
    }
    std::erase_if(each.body, [](const Stmt& inner) { return inner.is == Is::Poll; });
    for (std::int64_t turn = 0; turn < turns; ++turn) {
      Rewriter rewriter;
      rewriter.replace(each.result(), each.operands[0] + turn);
      append(result, clone(each.body, std::move(rewriter)));
    }
  }
  body = std::move(result);
}

std::optional<Stmt> collapsed(const Stmt& loop) {
  const auto is_array_loop = [](const Stmt& each) {
    return each.is == Is::For && each.order == Order::Any && is(each.operands[0], 0);
  };
  if (!is_array_loop(loop) || loop.body.size() != 1) return std::nullopt;
  const Stmt inner = collapsed(loop.body[0]).value_or(loop.body[0]);
  if (!is_array_loop(inner) || has_loop(inner.body)) return std::nullopt;
  const Expr row = loop.result();
  const Expr column = inner.result();
  const Expr length = inner.operands[1];
  const auto moves = [&](Expr x) { return mentions(x, row) || mentions(x, column); };
  const auto tells_rows_apart = [&](const Stmt& each) {
    if (std::ranges::any_of(std::span(each.operands).subspan(each.is_access() ? 1 : 0), moves))
      return true;
    if (!each.is_access()) return false;
    const auto [row_step, within_row] = split(address(each.operands[0]), row);
    const auto [step, start] = split(within_row, column);
    return moves(step) || moves(start) || row_step != step * length;
  };
  if (moves(length) || has(inner.body, tells_rows_apart)) return std::nullopt;

  Pool& pool = *row->pool;
  const Expr count = loop.operands[1] * length;
  Stmt result = inner;
  result.operands[1] = count;
  result.results = {pool.symbol(DType::Int64, range_between(pool.integer(0), count))};
  Rewriter rewriter;
  rewriter.replace(row, pool.integer(0));
  rewriter.replace(column, result.result());
  rewrite(result.body, rewriter);
  return result;
}

}  // namespace striate::loops
