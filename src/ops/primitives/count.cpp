// Counting how often each integer occurs. Each part of the input has counters of its own where they
// fit, and a fused sum adds those up.

#include "ops/primitives/group_ops.h"
#include "ops/primitives/primitives.h"
#include "striate/creation.h"
#include "striate/reduction.h"

namespace striate::primitives {
namespace {

/// A part has this many elements at least, and several for each of its counters.
constexpr std::int64_t kShortestPart = 1 << 14;
constexpr int kCpuParts = 64;
constexpr int kBatch = 8;

struct Bin {
  Value index;
  Value valid;
};

Bin load_bin(const Buffer& x, Value at, Value bins, Value mask) {
  const Value index = convert(x.load(at, mask).re, DType::Int64);
  return {index, both(mask, bitcast(index, DType::UInt64) < bitcast(bins, DType::UInt64))};
}

void count_serially(KernelWriter& writer) {
  writer.each([&](Value part, Value) {
    const auto [length, bins, span] = writer.words<3>();
    writer.builder.loop(part * span, min(part * span + span, length), [&, &bins = bins](Value at) {
      const auto [x, counts] = writer.arrays<2>();
      const Bin bin = load_bin(x, at, bins, {});
      const Value counter = part * bins + bin.index;
      counts.store(counter, counts.load(counter, bin.valid).re + 1, bin.valid);
    });
  });
}

void count_locally(KernelWriter& writer, int capacity) {
  const Buffer x = writer.array(0);
  const Value bins = writer.word(1);
  const Value span = writer.word(2);
  ir::Builder& builder = writer.builder;
  const GroupOps group(writer);
  const Local counters(writer, DType::Int32, capacity);
  const Value item = convert(group.item, DType::Int64);
  const Value part = builder.group_id(DType::Int64);
  const auto for_each_bin = [&](const std::function<void(Value)>& body) {
    builder.loop(writer.integer(0), bins, writer.integer(group.size),
                 [&](Value first) { body(first + item); });
    builder.barrier();
  };

  for_each_bin([&](Value bin) { counters.set(bin, group.item.like(0)); });
  const Value end = min(part * span + span, writer.word(0));
  builder.loop(part * span, end, writer.integer(std::int64_t{group.size} * kBatch),
               [&](Value first) {
                 std::vector<Bin> batch;
                 for (int i = 0; i < kBatch; ++i) {
                   const Value at = first + item + i * group.size;
                   batch.push_back(load_bin(x, at, bins, at < end));
                 }
                 for (const Bin& bin : batch)
                   counters.add(bin.index, group.item.like(1), bin.valid);
               });
  builder.barrier();
  for_each_bin(
      [&](Value bin) { writer.array(1).store(part * bins + bin, counters[bin], bin < bins); });
}

void count_atomically(KernelWriter& writer) {
  writer.each([&](Value at, Value mask) {
    const auto [x, counts] = writer.arrays<2>();
    const Bin bin = load_bin(x, at, writer.word(1), mask);
    writer.builder.atomic(ir::AtomicKind::Add, counts.id, bin.index,
                          writer.integer(1, counts.dtype), bin.valid);
  });
}

}  // namespace

Array count(const Array& x, std::int64_t bins) {
  const device::Target target = target_of(x);
  const std::int64_t length = x.size();
  const int capacity = bins <= 1024 ? 1024 : 8192;
  const bool local = target.simt && bins <= capacity && 4 * capacity <= target.local_bytes;
  const std::int64_t most = local ? 4 * target.saturating_groups : target.simt ? 1 : kCpuParts;
  const std::int64_t wanted =
      std::clamp<std::int64_t>(length / std::max(kShortestPart, 16 * bins), 1, most);
  const std::int64_t span = ceil_div(ceil_div(length, wanted), 2048) * 2048;
  const std::int64_t parts = ceil_div(length, span);
  const Array counts =
      zeros({parts, bins},
            {.dtype = span <= INT32_MAX ? DType::Int32 : DType::Int64, .device = x.device()});
  const Launch launch{.name = "count",
                      .variant = {local ? capacity : 0},
                      .arrays = {x, counts},
                      .words = {length, bins, span},
                      .form = local ? Form::Groups : Form::Few,
                      .count = local || !target.simt ? parts : length};
  run(launch, [&](KernelWriter& writer) {
    local         ? count_locally(writer, capacity)
    : target.simt ? count_atomically(writer)
                  : count_serially(writer);
  });
  return sum(counts, {.axis = 0});
}

}  // namespace striate::primitives
