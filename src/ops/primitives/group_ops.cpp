#include "ops/primitives/group_ops.h"

#include <bit>

namespace striate::primitives {

using ir::part_count;

GroupOps::GroupOps(KernelWriter& writer)
    : size(writer.builder.kernel().group_size),
      sub_groups(size / kSubGroupSize),
      item(writer.builder.item_id(DType::Int32)),
      member(item & (kSubGroupSize - 1)),
      sub_group(item >> std::countr_zero(unsigned{kSubGroupSize})),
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

Number GroupOps::shuffle(const Number& x, Value other) {
  other = other & (kSubGroupSize - 1);
  if (!writer_.target.shuffles) return publish(x).read(item - member + other);
  Number moved = x;
  for (int i = 0; i < part_count(x.dtype); ++i) {
    const DType type = part(x, i).type();
    const Value word = convert(part(x, i), itemsize(type) < 4 ? DType::Int32 : type);
    part(moved, i) = convert(builder_.shuffle_from(word, other), type);
  }
  return moved;
}

Value GroupOps::match(Value x, int bits) {
  if (writer_.target.shuffles) return builder_.match(x, bits);
  const Stage& board = publish({x.type(), x});
  const Value found = builder_.variable(writer_.integer(0, DType::UInt32));
  builder_.loop(item.like(0), item.like(kSubGroupSize), [&](Value other) {
    const Value bit = convert(board.read(item - member + other).re == x, DType::UInt32);
    builder_.assign(found, builder_.read(found) | (bit << convert(other, DType::UInt32)));
  });
  return builder_.read(found);
}

Value GroupOps::ballot(Value condition) {
  const Value alike = match(convert(condition, DType::Int32), 1);
  return select(condition, alike, ~alike);
}

Value GroupOps::count_below(Value members) const {
  const Value lower = (members.like(1) << convert(member, DType::UInt32)) - 1;
  return convert(popcount(members & lower), DType::Int32);
}

Number GroupOps::scan_sub_group(Op op, Number x) {
  const auto step = [&](const Number& own, Value distance) {
    return select(member >= distance, join(op, shuffle(own, member - distance), own), own);
  };
  if (writer_.target.shuffles) {
    for (int distance = 1; distance < kSubGroupSize; distance *= 2)
      x = step(x, member.like(distance));
    return x;
  }
  // Each barrier in the text costs a CPU's OpenCL compiler dearly.
  const Register running(x);
  builder_.loop(member.like(0), member.like(std::countr_zero(unsigned{kSubGroupSize})),
                [&](Value turn) { running.assign(step(running.read(), turn.like(1) << turn)); });
  return running.read();
}

GroupOps::Totals GroupOps::join_sub_groups(Op op, const Number& x) {
  const Stage& board = publish(x);
  const auto total = [&](int which) {
    return board.read(item.like(which * kSubGroupSize + kSubGroupSize - 1));
  };
  Totals totals{total(0), total(0)};
  for (int next = 1; next < sub_groups; ++next) {
    totals.before = select(sub_group == next, totals.all, totals.before);
    totals.all = join(op, totals.all, total(next));
  }
  return totals;
}

Number GroupOps::broadcast(const Number& x) { return publish(x).read(item.like(0)); }

}  // namespace striate::primitives
