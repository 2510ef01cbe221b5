#include "ops/primitives/group_ops.h"

#include <bit>

namespace striate::primitives {

using ir::part_count;

GroupOps::GroupOps(KernelWriter& writer)
    : size(writer.builder.kernel().group_size),
      sub_groups(size / kLanes),
      item(writer.builder.item_id(DType::Int32)),
      lane(item & (kLanes - 1)),
      sub_group(item >> std::countr_zero(unsigned{kLanes})),
      writer_(writer),
      builder_(writer.builder) {}

const Stage& GroupOps::publish(const Number& x) {
  std::optional<Stage>& board = boards_[static_cast<int>(x.dtype)];
  if (!board) board.emplace(builder_, x.dtype, size);
  builder_.barrier();
  board->write(item, x);
  builder_.barrier();
  return *board;
}

Number GroupOps::from_lane(const Number& x, Value other) {
  other = other & (kLanes - 1);
  if (!writer_.target.shuffles) return publish(x).read(item - lane + other);
  Number moved = x;
  for (int i = 0; i < part_count(x.dtype); ++i) {
    const DType type = part(x, i).type();
    const Value word = convert(part(x, i), itemsize(type) < 4 ? DType::Int32 : type);
    part(moved, i) = convert(builder_.shuffle_from(word, other), type);
  }
  return moved;
}

Value GroupOps::lanes_like(Value x, int bits) {
  if (writer_.target.shuffles) return builder_.match(x, bits);
  const Stage& board = publish({x.type(), x});
  const Value found = builder_.variable(writer_.integer(0, DType::UInt32));
  builder_.loop(item.like(0), item.like(kLanes), [&](Value other) {
    const Value bit = convert(board.read(item - lane + other).re == x, DType::UInt32);
    builder_.assign(found, builder_.read(found) | (bit << convert(other, DType::UInt32)));
  });
  return builder_.read(found);
}

Value GroupOps::lanes_with(Value condition) {
  const Value alike = lanes_like(convert(condition, DType::Int32), 1);
  return select(condition, alike, ~alike);
}

Value GroupOps::count_below(Value lanes) const {
  const Value lower = (lanes.like(1) << convert(lane, DType::UInt32)) - 1;
  return convert(popcount(lanes & lower), DType::Int32);
}

Number GroupOps::scan_lanes(Op op, Number x) {
  const auto step = [&](const Number& own, Value distance) {
    return select(lane >= distance, join(op, from_lane(own, lane - distance), own), own);
  };
  if (writer_.target.shuffles) {
    for (int distance = 1; distance < kLanes; distance *= 2) x = step(x, lane.like(distance));
    return x;
  }
  // Each barrier in the text costs a CPU's OpenCL compiler dearly.
  const Register running(x);
  builder_.loop(lane.like(0), lane.like(std::countr_zero(unsigned{kLanes})),
                [&](Value turn) { running.assign(step(running.read(), turn.like(1) << turn)); });
  return running.read();
}

GroupOps::Totals GroupOps::join_sub_groups(Op op, const Number& x) {
  const Stage& board = publish(x);
  const auto total = [&](int which) { return board.read(item.like(which * kLanes + kLanes - 1)); };
  Totals totals{total(0), total(0)};
  for (int next = 1; next < sub_groups; ++next) {
    totals.before = select(sub_group == next, totals.all, totals.before);
    totals.all = join(op, totals.all, total(next));
  }
  return totals;
}

Number GroupOps::broadcast(const Number& x) { return publish(x).read(item.like(0)); }

}  // namespace striate::primitives
