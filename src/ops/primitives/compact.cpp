// Moving the elements where a mask holds to adjacent places, or back. Once they have been counted,
// each chunk of the mask can be moved independently.

#include "device/jobs/compaction.h"
#include "fusion/strategy.h"
#include "ops/primitives/call.h"
#include "ops/primitives/group_ops.h"
#include "ops/primitives/mask_count.h"
#include "ops/primitives/primitives.h"
#include "ops/recording/record.h"

namespace striate::primitives {
namespace {

using device::Compaction;

/// A sub-group takes a chunk, so that its reads and writes are adjacent.
void move_by_sub_groups(KernelWriter& writer, bool spreads) {
  const auto [mask, ends, values, out] = writer.arrays<4>();
  const Value length = writer.word(0);
  GroupOps group(writer);
  const int batch = writer.target.shuffles ? 8 : 1;
  const Value chunk = writer.builder.group_id(DType::Int64) * group.sub_groups +
                      convert(group.sub_group, DType::Int64);
  const Value start = chunk * kGpuChunk + convert(group.member, DType::Int64);
  const Value exists = chunk * kGpuChunk < length;
  const Value cursor = writer.builder.variable(ends.load(chunk - 1, (chunk > 0) & exists).re);
  const Value end = ends.load(chunk, exists).re;
  struct Element {
    Value position;
    Value kept;
    Number value;
    Value rank = {};
  };
  writer.builder.loop(
      writer.integer(0), writer.integer(kGpuChunk),
      writer.integer(std::int64_t{batch} * kSubGroupSize),
      [&, &mask = mask, &values = values, &out = out](Value first) {
        std::vector<Element> elements;
        for (int i = 0; i < batch; ++i) {
          const Value at = start + first + i * kSubGroupSize;
          elements.push_back(
              {at, mask.load(at, at < length).re,
               values && !spreads ? values.load(at, at < length) : Number{DType::Int64, at}});
        }
        const Value to = writer.builder.read(cursor);
        const Value places_left = convert(min(end - to, kGpuChunk), DType::Int32);
        Value done = group.member.like(0);
        for (auto& [position, kept, value, rank] : elements) {
          const Value members = group.ballot(kept);
          const Value place = done + group.count_below(members);
          done = done + convert(popcount(members), DType::Int32);
          rank = to + convert(place, DType::Int64);
          kept = kept & (place < places_left);
          spreads ? void(value = values.load(rank, kept)) : out.store(rank, value, kept);
        }
        for (const Element& element : std::span(elements).first(spreads ? batch : 0))
          out.store(element.position, element.value, element.kept);
        writer.builder.assign(cursor, to + convert(done, DType::Int64));
      });
}

void compaction(Compaction::Kind kind, const Array& mask, const Array& ends,
                const std::optional<Array>& values, const Array& out) {
  if (const device::Target target = target_of(mask); target.simt) {
    const bool spreads = kind == Compaction::Kind::Spread;
    return run({.name = spreads ? "spread" : "compact",
                .arrays = {mask, ends, values, out},
                .words = {mask.size()},
                .form = Form::Groups,
                .count = ceil_div(ends.size(), fusion::group_size(target) / kSubGroupSize)},
               [&](KernelWriter& writer) { move_by_sub_groups(writer, spreads); });
  }
  std::vector<Use> uses{{mask}, {ends}};
  if (values) uses.push_back({*values});
  uses.push_back({out, true});
  call("apply mask",
       ops::device_state_of(mask).backend().prepare_compaction(
           {kind, mask.size(), itemsize(out.dtype())}),
       uses);
}

}  // namespace

Array compact(const Array& mask, const std::optional<Array>& values) {
  const WriteDetector watch(mask);
  const auto [ends, total] = count_mask(mask);
  Array result = scratch(mask, {total}, values ? values->dtype() : DType::Int64);
  if (total > 0)
    compaction(values ? Compaction::Kind::Keep : Compaction::Kind::Positions, mask, ends, values,
               result);
  return watch.disturbed() ? compact(copy(mask), values) : result;
}

bool try_spread(const Array& mask, const Array& values, const Array& target) {
  const auto [ends, total] = count_mask(mask);
  if (total != values.size()) return false;
  if (total > 0) compaction(Compaction::Kind::Spread, mask, ends, values, target);
  return true;
}

}  // namespace striate::primitives
