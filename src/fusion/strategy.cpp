#include "fusion/strategy.h"

#include <bit>

namespace striate::fusion {
namespace {

/// Fewer adjacent columns than this would leave most of a CPU's lanes idle.
constexpr int kNarrowColumns = 16;
constexpr int kColumnsPerGroup = 64;

/// Cuts `length` into at most `wanted` runs, each a multiple of `unit`.
void split(Strategy& strategy, std::int64_t length, std::int64_t wanted, std::int64_t unit) {
  strategy.span = ceil_div(ceil_div(length, wanted), unit) * unit;
  strategy.splits = ceil_div(length, strategy.span);
}

Strategy row_strategy(std::int64_t rows, std::int64_t length, const device::Target& target) {
  Strategy strategy{.kind = Strategy::Kind::Row, .span = length};
  if (target.simt) strategy.team = row_team(length, target);
  if (length > kWholeRow && rows < target.saturating_groups / 4) {
    if (target.simt) strategy.team = group_size(target);
    const int unit = target.simt ? strategy.team * kRowBatch : 8 * kFoldLength;
    split(strategy, length, ceil_div(target.saturating_groups, rows), unit);
  }
  return strategy;
}

Strategy column_strategy(std::int64_t columns, std::int64_t adjacent, std::int64_t length,
                         const device::Target& target) {
  Strategy strategy{.kind = Strategy::Kind::Column};
  std::int64_t width = std::min<std::int64_t>(columns, kColumnTile);
  if (target.simt) {
    width = team_for(adjacent, std::min(kColumnsPerGroup, group_size(target)));
    strategy.team = group_size(target) / static_cast<int>(width);
  }
  // A run must be long enough to pay for storing and combining its state.
  const std::int64_t batches = target.simt ? 4 : std::max<std::int64_t>(32, 4096 / width);
  const std::int64_t wanted =
      std::max<std::int64_t>(1, target.saturating_groups / ceil_div(columns, width));
  split(strategy, length, wanted, batches * kColumnBatch * strategy.team);
  return strategy;
}

}  // namespace

int row_team(std::int64_t length, const device::Target& target) {
  // Without shuffles each member's state passes through local memory, which bounds their number.
  const int largest =
      target.shuffles ? std::min(kLargestTeam, target.max_group_size) : group_size(target);
  return team_for(ceil_div(length, kRowBatch), largest);
}

int team_for(std::int64_t count, int limit) {
  return static_cast<int>(std::bit_ceil<std::uint64_t>(std::min<std::int64_t>(count, limit)));
}

const Layout& domain(const Tape& tape, const Node& node) {
  return tape.layout(node.kind == Node::Kind::Reduce ? node.inputs[0].id : node.output);
}

std::int64_t reduced_count(const Tape& tape, const Node& node) {
  return domain(tape, node).size() / tape.layout(node.output).size();
}

Dims nesting(const Tape& tape, const Node& node) {
  const Layout* layout = &domain(tape, node);
  const bool joins = node.kind == Node::Kind::Reduce && node.inputs[1].has_view();
  const std::array layouts{layout, joins ? &tape.layout(node.inputs[1].id) : layout};
  Dims axes;
  for (const std::int64_t axis : iteration_order(std::span(layouts).first(joins ? 2 : 1))) {
    if (layout->shape()[axis] > 1) axes.push_back(axis);
  }
  if (node.kind == Node::Kind::Reduce && gives_position(node.reduction)) {
    // Positions count in C order, whatever the layout.
    int next = 0;
    for (std::int64_t& axis : axes) {
      if (!contains(node.axes, axis)) continue;
      while (!contains(node.axes, next) || layout->shape()[next] == 1) ++next;
      axis = next++;
    }
  }
  return axes;
}

Strategy choose_strategy(const Tape& tape, const Node& node, const device::Target& target) {
  const std::int64_t length = reduced_count(tape, node);
  if (length <= kSerialLength) return {};
  const std::int64_t results = tape.layout(node.output).size();
  const Dims axes = nesting(tape, node);
  std::int64_t adjacent = 1;
  for (int i = axes.size() - 1; !contains(node.axes, axes[i]); --i) {
    adjacent *= domain(tape, node).shape()[axes[i]];
  }
  // Fused operands that are broadcast over a short last axis would cut the lanes down to that axis.
  const bool narrow =
      adjacent < kNarrowColumns ||
      (adjacent < 4 * kNarrowColumns && domain(tape, node).shape()[axes.back()] < kNarrowColumns);
  const bool foldable = !is_complex(node.inputs[0].type) || node.reduction == Reduction::Sum;
  const bool by_rows = target.simt ? adjacent == 1 : foldable && narrow;
  return by_rows ? row_strategy(results, length, target)
                 : column_strategy(results, adjacent, length, target);
}

}  // namespace striate::fusion
