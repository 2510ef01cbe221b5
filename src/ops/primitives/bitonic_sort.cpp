// Short rows are sorted in local memory, several to a group. Each is padded to a power of two, and
// positions break ties, which makes the sort stable and puts the padding last.

#include <bit>

#include "ops/primitives/group_ops.h"
#include "ops/primitives/sort.h"

namespace striate::primitives {
namespace {

constexpr int kBytesPerElement = 12;

void generate(KernelWriter& writer, DType dtype, int tile) {
  const Buffer in = writer.array(0);
  const Buffer payload = writer.array(1);
  const Value length = writer.word(1);
  const Value row_bits = convert(writer.word(2), DType::Int32);
  ir::Builder& builder = writer.builder;
  const GroupOps group(writer);
  const DType key_type = itemsize(dtype) == 8 ? DType::UInt64 : DType::UInt32;
  const Local keys(writer, key_type, tile);
  const Local positions(writer, DType::Int32, tile);
  const Value one = group.item.like(1);

  const auto repeat = [&](int count, const std::function<void(Value)>& body) {
    builder.loop(one.like(0), one.like(count), one.like(group.size),
                 [&](Value first) { body(first + group.item); });
  };
  // The body gets the slot, its row's first element, its position in the row and its mask.
  const auto for_each_slot = [&](const std::function<void(Value, Value, Value, Value)>& body) {
    repeat(tile, [&](Value slot) {
      const Value number = builder.group_id(DType::Int64) * tile + convert(slot, DType::Int64);
      const Value row = number >> writer.word(2);
      const Value position = number - (row << writer.word(2));
      body(slot, row * length, position, (row < writer.word(0)) & (position < length));
    });
  };

  for_each_slot([&](Value slot, Value first, Value position, Value mask) {
    const Value key = sort_key(in.load(first + position, mask).re, dtype);
    keys.set(slot, select(mask, key, ir::highest(builder, key_type)));
    positions.set(slot, convert(position, DType::Int32));
  });
  builder.barrier();
  builder.loop(one.like(0), row_bits, [&](Value merge) {
    builder.loop(one.like(0), merge + 1, [&](Value step) {
      const Value distance = one << (merge - step);
      // The first step of a merge mirrors its second half, so that every comparison ascends.
      const Value flips = select(step == 0, distance * 2 - 1, distance);
      repeat(tile / 2, [&](Value pair) {
        const Value low = pair + (pair & ~(distance - 1));
        const Value high = low ^ flips;
        const std::array key{keys[low], keys[high]};
        const std::array position{positions[low], positions[high]};
        const Value swaps = (key[1] < key[0]) | ((key[1] == key[0]) & (position[1] < position[0]));
        for (const int side : {0, 1}) {
          keys.set(side == 0 ? low : high, key[1 - side], swaps);
          positions.set(side == 0 ? low : high, position[1 - side], swaps);
        }
      });
      builder.barrier();
    });
  });
  for_each_slot([&](Value slot, Value first, Value position, Value mask) {
    const Value source = convert(positions[slot], DType::Int64);
    if (const Buffer out = writer.array(2))
      out.store(first + position, in.load(first + source, mask), mask);
    if (const Buffer out = writer.array(3)) {
      out.store(first + position,
                payload ? payload.load(first + source, mask) : Number{DType::Int64, source}, mask);
    }
  });
}

}  // namespace

int bitonic_limit(const device::Target& target) {
  return std::min<int>(
      2048, static_cast<int>(std::bit_floor<unsigned>(target.local_bytes / kBytesPerElement)));
}

Sorted bitonic_sort(const Array& bits, DType dtype, const SortOptions& options) {
  const int tile = bitonic_limit(target_of(bits));
  const std::int64_t rows = bits.shape()[0];
  const auto row_bits = static_cast<int>(std::bit_width<std::uint64_t>(bits.shape()[1] - 1));
  Sorted sorted;
  if (options.keys) sorted.keys = scratch(bits, bits.shape(), bits.dtype());
  if (options.positions || options.payload)
    sorted.carried =
        scratch(bits, bits.shape(), options.payload ? options.payload->dtype() : DType::Int64);
  run({.name = "bitonic_sort",
       .variant = {static_cast<int>(dtype)},
       .arrays = {bits, options.payload, sorted.keys, sorted.carried},
       .words = {rows, bits.shape()[1], row_bits},
       .form = Form::Groups,
       .count = ceil_div(rows << row_bits, tile)},
      [&](KernelWriter& writer) { generate(writer, dtype, tile); });
  return sorted;
}

}  // namespace striate::primitives
