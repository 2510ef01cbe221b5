#include "ir/collectives.h"

#include <bit>

#include "ir/register.h"

namespace striate::ir {
namespace {

/// Joins each member's number to that of the member `distance` before it, if there is one.
Number scan_step(const SubGroupScan& scan, const Number& x, Value distance) {
  const Number joined = join(scan.op, scan.fetch(x, scan.member - distance), x);
  return select(scan.member >= distance, joined, x);
}

DType slot_type(DType dtype) { return memory_type(register_type(dtype)); }

}  // namespace

Number join(Op op, const Number& a, const Number& b) {
  return cast(ir::apply(op, std::array{a, b}), a.dtype);
}

int Exchange::buffer(Builder& builder, DType dtype, int part) {
  const auto [entry, fresh] = buffers_.try_emplace({slot_type(dtype), part});
  if (fresh) entry->second = builder.local_buffer(slot_type(dtype), builder.kernel().group_size);
  return entry->second;
}

void Exchange::write(Value slot, const Number& x, Value mask) {
  Builder& builder = *slot.builder;
  for (int i = 0; i < part_count(x.dtype); ++i)
    builder.store(buffer(builder, x.dtype, i), slot, convert(part(x, i), slot_type(x.dtype)), mask);
}

Number Exchange::read(Value slot, DType dtype, Value mask) {
  Builder& builder = *slot.builder;
  return map_parts({dtype, {}}, [&](Value, int i) {
    return from_memory(builder.load(buffer(builder, dtype, i), slot, mask), dtype);
  });
}

Number shuffle_from(const Number& x, Value member, DType carrier) {
  return map_parts(x, [&](Value own, int) {
    return convert(own.builder->shuffle_from(convert(own, carrier), member), own.type());
  });
}

Number SubGroupScan::unrolled(Number x) const {
  for (int distance = 1; distance < kSubGroupSize; distance *= 2)
    x = scan_step(*this, x, member.like(distance));
  return x;
}

Number SubGroupScan::in_loop(const Number& x) const {
  constexpr int kSteps = std::countr_zero(unsigned{kSubGroupSize});
  const Register running(x);
  member.builder->loop(member.like(0), member.like(kSteps), [&](Value step) {
    const Value distance = step.like(1) << step;
    running.assign(scan_step(*this, running.read(), distance));
  });
  return running.read();
}

}  // namespace striate::ir
