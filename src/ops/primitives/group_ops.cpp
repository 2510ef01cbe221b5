#include "ops/primitives/group_ops.h"

#include <bit>

namespace striate::primitives {

GroupOps::GroupOps(KernelWriter& writer)
    : size(writer.builder.kernel().group_size),
      sub_groups(size / kSubGroupSize),
      item(writer.builder.item_id(DType::Int32)),
      member(item & (kSubGroupSize - 1)),
      sub_group(item >> std::countr_zero(unsigned{kSubGroupSize})),
      writer_(writer),
      builder_(writer.builder) {}

void GroupOps::publish(const Number& x) {
  builder_.barrier();
  exchange_.write(item, x);
  builder_.barrier();
}

Number GroupOps::shuffle(const Number& x, Value other) {
  other = other & (kSubGroupSize - 1);
  if (writer_.target.shuffles)
    return shuffle_from(x, other, itemsize(x.re.type()) < 4 ? DType::Int32 : x.re.type());
  publish(x);
  return exchange_.read(item - member + other, x.dtype);
}

Value GroupOps::match(Value x, int bits) {
  if (writer_.target.shuffles) return builder_.match(x, bits);
  publish({x.type(), x});
  const Value found = builder_.variable(writer_.integer(0, DType::UInt32));
  builder_.loop(item.like(0), item.like(kSubGroupSize), [&](Value other) {
    const Value theirs = exchange_.read(item - member + other, x.type()).re;
    const Value bit = convert(theirs == x, DType::UInt32);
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

Number GroupOps::scan_sub_group(Op op, const Number& x) {
  const ir::SubGroupScan scan{op, member, std::bind_front(&GroupOps::shuffle, this)};
  // Each barrier in the source slows a CPU's OpenCL compiler greatly, so barriers go in a loop.
  return writer_.target.shuffles ? scan.unrolled(x) : scan.in_loop(x);
}

GroupOps::Totals GroupOps::join_sub_groups(Op op, const Number& x) {
  publish(x);
  const auto total = [&](int which) {
    return exchange_.read(item.like(which * kSubGroupSize + kSubGroupSize - 1), x.dtype);
  };
  Totals totals{total(0), total(0)};
  for (int next = 1; next < sub_groups; ++next) {
    totals.before = select(sub_group == next, totals.all, totals.before);
    totals.all = join(op, totals.all, total(next));
  }
  return totals;
}

Number GroupOps::broadcast(const Number& x) {
  publish(x);
  return exchange_.read(item.like(0), x.dtype);
}

}  // namespace striate::primitives
