#include "ops/primitives/mask_count.h"

#include <numeric>

#include "device/jobs/compaction.h"
#include "fusion/strategy.h"
#include "ops/primitives/call.h"
#include "ops/primitives/group_ops.h"
#include "ops/primitives/primitives.h"
#include "ops/recording/record.h"
#include "runtime/memory/read_cache.h"
#include "striate/reduction.h"
#include "striate/views.h"

namespace striate::primitives {
namespace {

using device::Compaction;

/// The host adds up this many counts faster than it could launch a scan of them.
constexpr std::int64_t kFewChunks = 1024;

struct Counted final : runtime::ReadCache {
  Counted(const Array& mask, MaskCount count)
      : offset(mask.offset()),
        length(mask.size()),
        simt(target_of(mask).simt),
        count(std::move(count)) {}

  bool is_of(const Array& mask) const {
    return offset == mask.offset() && length == mask.size() && simt == target_of(mask).simt;
  }

  std::int64_t offset;
  std::int64_t length;
  bool simt;
  MaskCount count;
};

void count_by_sub_groups(KernelWriter& writer) {
  const auto [mask, counts] = writer.arrays<2>();
  const Value length = writer.word(0);
  GroupOps group(writer);
  const Value chunk = writer.builder.group_id(DType::Int64) * group.sub_groups +
                      convert(group.sub_group, DType::Int64);
  const Value start = chunk * kGpuChunk + convert(group.member, DType::Int64);
  Value own = group.member.like(0);
  for (int i = 0; i < kGpuChunk; i += kSubGroupSize)
    own = own + convert(mask.load(start + i, start + i < length).re, DType::Int32);
  counts.store(chunk, group.scan_sub_group(Op::Add, {DType::Int32, own}),
               (group.member == kSubGroupSize - 1) & (chunk * kGpuChunk < length));
}

/// Counts in one launch, into memory that both the host and the device can read.
MaskCount count_few_chunks(const Array& mask, std::int64_t chunks) {
  runtime::DeviceState& device = ops::device_state_of(mask);
  Array ends = make_array(device, Layout::c_order({chunks}), DType::Int64, MemoryKind::Host);
  run({.name = "count_mask",
       .arrays = {mask, ends},
       .words = {mask.size()},
       .form = Form::Groups,
       .count = ceil_div(chunks, fusion::group_size(target_of(mask)) / kSubGroupSize)},
      count_by_sub_groups);
  device.wait_for(*ends.storage());
  runtime::resolve_checks(*ends.storage());
  runtime::after_wait();
  auto* counts = static_cast<std::int64_t*>(ends.storage()->memory);
  std::partial_sum(counts, counts + chunks, counts);
  return {std::move(ends), counts[chunks - 1]};
}

MaskCount count_on_gpu(const Array& mask) {
  const std::int64_t whole = mask.size() / kGpuChunk;
  const std::int64_t chunks = ceil_div(mask.size(), kGpuChunk);
  if (chunks <= kFewChunks && ops::device_state_of(mask).backend().info().has("host_memory"))
    return count_few_chunks(mask, chunks);
  const Array counts = scratch(mask, {1, chunks, 1}, DType::Int32);
  counts(0, slice(0, whole), 0) =
      sum(reshape(mask(slice(0, whole * kGpuChunk)), {whole, kGpuChunk}),
          {.axis = 1, .dtype = DType::Int32});
  if (chunks > whole)
    counts(0, whole, 0) = sum(mask(slice(whole * kGpuChunk, {})), {.dtype = DType::Int32});
  const Array ends = scan(Op::Add, counts, DType::Int64);
  return {ends, ends(0, -1, 0).item<std::int64_t>()};
}

MaskCount count_on_cpu(const Array& mask) {
  Array ends = scratch(mask, {ceil_div(mask.size(), Compaction::kChunk)}, DType::Int64);
  call("count mask",
       ops::device_state_of(mask).backend().prepare_compaction(
           {Compaction::Kind::Count, mask.size()}),
       {{mask}, {ends, true}});
  std::int64_t total = 0;
  ends(-1).copy_to_host(&total);
  return {std::move(ends), total};
}

}  // namespace

MaskCount count_mask(const Array& mask) {
  runtime::Storage& storage = *mask.storage();
  std::uint32_t version = 0;
  {
    const runtime::DeviceLock lock(*storage.device);
    const auto* known = runtime::cached_read<Counted>(storage);
    if (known != nullptr && known->is_of(mask)) return known->count;
    version = storage.version;
  }
  const auto counted =
      std::make_shared<Counted>(mask, (target_of(mask).simt ? count_on_gpu : count_on_cpu)(mask));
  counted->version = version;
  const runtime::DeviceLock lock(*storage.device);
  storage.read_cache = counted;
  return counted->count;
}

}  // namespace striate::primitives
