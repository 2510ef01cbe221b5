#include "ops/primitives/digits.h"

#include <bit>

#include "fusion/strategy.h"
#include "ops/primitives/sort.h"
#include "striate/accumulate.h"
#include "striate/elementwise.h"
#include "striate/views.h"

namespace striate::primitives {
namespace {

void count_digits(KernelWriter& writer, DType dtype) {
  const Span span(writer, dtype);
  const GroupOps& group = span.group;
  const Buffer prefixes = writer.array(2);
  const auto wanted = [&](Value bits) -> Value {
    if (!prefixes) return {};
    const Value key = sort_key(bits, dtype);
    const Value higher =
        key >> convert(span.shift, key.type()) >> std::countr_zero<unsigned>(group.size);
    return higher == convert(prefixes.load(span.turn).re, key.type());
  };
  const Local counts(writer, DType::Int32, group.size);
  counts.set(group.item, group.item.like(0));
  writer.builder.barrier();
  const int step = group.size * kDigitBatch;
  writer.builder.loop(span.begin, span.end, writer.integer(step), [&](Value first) {
    const Value start = span.row_start + first + convert(group.item, DType::Int64);
    const Value left = span.left(first, step) - group.item;
    std::array<Value, kDigitBatch> batch;
    for (int i = 0; i < kDigitBatch; ++i)
      batch[i] = writer.array(0).load(start + i * group.size, left > i * group.size).re;
    for (int i = 0; i < kDigitBatch; ++i)
      counts.add(span.digit(batch[i]), group.item.like(1),
                 both(left > i * group.size, wanted(batch[i])));
  });
  writer.builder.barrier();
  writer.array(1).store(span.counter, counts[group.item]);
}

}  // namespace

Digits::Digits(const Array& matrix, DType dtype, int batches)
    : dtype(dtype),
      bits(std::countr_zero<unsigned>(fusion::group_size(target_of(matrix)))),
      size(matrix.size()),
      length(matrix.shape()[1]),
      span(std::int64_t{batches} * kDigitBatch << bits),
      spans(ceil_div(length, span)) {}

Array Digits::count(const Array& matrix, int shift, const std::optional<Array>& prefixes) const {
  const std::int64_t turns = prefixes ? prefixes->shape()[1] : 1;
  const std::int64_t rows = matrix.shape()[0];
  Array counts = scratch(matrix, {rows, turns, std::int64_t{1} << bits, spans}, DType::Int32);
  run({.name = "count_digits",
       .variant = {static_cast<int>(dtype)},
       .arrays = {matrix, counts, prefixes},
       .words = words(shift, turns),
       .form = Form::Groups,
       .count = rows * turns * spans},
      [&](KernelWriter& writer) { count_digits(writer, dtype); });
  return counts;
}

Span::Span(KernelWriter& writer, DType dtype) : group(writer), dtype(dtype), shift(writer.word(3)) {
  const auto [length, spans, size] = writer.words<3>();
  // The groups that go over one span are neighbours, so that all but the first find it in cache.
  const Value turns = writer.word(4);
  const Value group_id = writer.builder.group_id(DType::Int64);
  const Value place = small_quotient(group_id, turns);
  const Value row = small_quotient(place, spans);
  const Value number = place - row * spans;
  turn = row * turns + (group_id - place * turns);
  row_start = row * length;
  begin = number * size;
  end = min(begin + size, length);
  counter = (turn * group.size + convert(group.item, DType::Int64)) * spans + number;
}

Value Span::digit(Value bits) const {
  const Value key = sort_key(bits, dtype);
  return convert(key >> convert(shift, key.type()), DType::Int32) & (group.size - 1);
}

// From the highest digit down, each rank finds the digit that it falls in.
Array order_statistics(const Array& keys, const Array& ranks) {
  const Array matrix = reinterpret(keys, unsigned_type(itemsize(keys.dtype())));
  const Digits digits(matrix, keys.dtype(), 4);
  Array prefixes = zeros({keys.shape()[0], ranks.shape()[1]}, {DType::UInt64, keys.device()});
  Array rest = ranks;
  for (int shift = (8 * itemsize(keys.dtype()) - 1) / digits.bits * digits.bits; shift >= 0;
       shift -= digits.bits) {
    const Array counts = sum(digits.count(matrix, shift, prefixes), {.axis = 3});
    const Array passed = cumulative_sum(counts, {.axis = 2}) <= rest(ellipsis, newaxis);
    rest = rest - sum(counts * passed, {.axis = 2});
    prefixes = (prefixes << digits.bits) + sum(passed, {.axis = 2, .dtype = DType::UInt64});
  }
  return from_sort_keys(prefixes, keys.dtype());
}

}  // namespace striate::primitives
