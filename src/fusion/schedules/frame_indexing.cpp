// The members of `Frame` whose addresses depend on data.

#include "fusion/schedules/frame.h"

namespace striate::fusion {

Value locate(Value index, Value extent, Value stride) {
  const Value wrapped = select(index < 0, index + extent, index);
  const Value inside = bitcast(wrapped, DType::UInt64) < bitcast(extent, DType::UInt64);
  return select(inside, wrapped, index.like(0)) * stride;
}

Number Frame::gather(int id, Value further) const {
  ir::Builder& builder = context_->builder;
  const Pattern& pattern = context_->spec.patterns[id];
  const int parts = part_count(pattern.dtype);
  const Value start = (convert(offset(id), DType::Int64) + further) * parts;
  const Frame* lanes = with_lanes();
  const Size stride =
      lanes != nullptr ? context_->spec.stride(id, lanes->point_.lane_axis) : Size{};
  const auto load_at = [&](Value index) {
    // The offset of padding may be anything.
    if (stride.is(0)) return builder.load(pattern.buffer, index, mask());
    const Value lane = lanes->point_.lane;
    const Value step = context_->size(stride) * parts;
    return builder[index].varying
               ? builder.load(pattern.buffer, index + convert(lane, DType::Int64) * step)
               : builder.load_lanes(pattern.buffer, index, step, lane);
  };
  Number number{pattern.dtype, {}};
  for (int i = 0; i < parts; ++i)
    part(number, i) = ir::from_memory(load_at(start + i), number.dtype);
  return number;
}

// Every lane halves its range the same number of times, so the loop is uniform.
Number Frame::search(const Term& term) {
  ir::Builder& builder = context_->builder;
  const Number x = value(term.operands[0]);
  const Value length = value(term.operands[1]).re;
  const Value stride = value(term.operands[2]).re;
  const auto passes = [&](Value position) {
    const Number element = cast(gather(term.source, position * stride), x.dtype);
    return term.op == Op::Less ? sorts_before(element, x) : ~sorts_before(x, element);
  };
  const Value first = builder.variable(length.like(0));
  const Value count = builder.variable(length, false);
  builder.begin_loop();
  const Value left = builder.read(count);
  builder.exit_if(left <= 1);
  const Value half = left >> 1;
  const Value low = builder.read(first);
  builder.assign(first, select(passes(low + half - 1), low + half, low));
  builder.assign(count, left - half);
  builder.end();
  const Value last = builder.read(first);
  return {term.dtype, last + convert(passes(last), DType::Int64)};
}

void Frame::check(const Output& output, Value mask) {
  ir::Builder& builder = context_->builder;
  const auto& operands = context_->spec.terms[output.term].operands;
  const Value x = value(output.term).re;
  const Value serial = value(operands[3]).re;
  const Value outside = (x < value(operands[1]).re) | (x >= value(operands[2]).re);
  const Value fails = both(outside, both(this->mask(), mask));
  const int buffer = context_->spec.patterns[output.access].buffer;
  builder.when(builder.any(fails), [&] {
    builder.store(buffer, context_->index(0), x, fails);
    builder.store(buffer, context_->index(1), serial, fails);
  });
}

}  // namespace striate::fusion
