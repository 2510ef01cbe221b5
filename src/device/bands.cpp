#include "device/bands.h"

#include <algorithm>

#include "core/layout.h"

namespace striate::device {
namespace {

/// What one launch moves in one band.
constexpr double kBandBytes = 128 << 10;

}  // namespace

Bands::Bands(std::span<const KernelLaunch> launches) {
  std::vector<Region> spans;
  for (const KernelLaunch& launch : launches) {
    const Footprint& footprint = *launch.footprint;
    band_ = std::min(band_, kBandBytes / static_cast<double>(footprint.bytes + 1));
    Member& member = members_.emplace_back(Member{&footprint, launch.groups, {}});
    for (const Footprint::Access& access : footprint.accesses) {
      const Pointer& buffer = launch.buffers[access.buffer];
      const std::int64_t base = reinterpret_cast<std::int64_t>(buffer.block) + buffer.offset;
      const Use use{0, access.writes, base + access.low, base + access.high, access.step};
      member.uses.push_back(use);
      spans.push_back({use.low, use.high + use.step * (footprint.rows - 1)});
    }
  }
  std::ranges::sort(spans, {}, &Region::low);
  for (const Region& span : spans) {
    if (regions_.empty() || span.low >= regions_.back().high) regions_.push_back(span);
    regions_.back().high = std::max(regions_.back().high, span.high);
  }

  for (Member& member : members_) {
    // A stencil's reads become one use.
    std::vector<Use> merged;
    for (Use use : member.uses) {
      use.region = static_cast<int>(std::ranges::upper_bound(regions_, use.low, {}, &Region::high) -
                                    regions_.begin());
      const auto twin = std::ranges::find_if(merged, [&](const Use& other) {
        return other.region == use.region && other.writes == use.writes && other.step == use.step;
      });
      Use& into = twin != merged.end() ? *twin : merged.emplace_back(use);
      into.low = std::min(into.low, use.low);
      into.high = std::max(into.high, use.high);
    }
    std::ranges::stable_sort(merged, std::greater(), [&](const Use& use) {
      return std::pair(regions_[use.region].high - regions_[use.region].low, use.step);
    });
    member.uses = std::move(merged);
  }
}

std::int64_t Bands::Member::groups_within(const Use& use, std::int64_t address) const {
  if (address >= use.high + use.step * (footprint->rows - 1)) return groups;
  if (address < use.high) return 0;
  return ((address - use.high) / use.step + 1) * footprint->row_length / footprint->grain;
}

std::int64_t Bands::Member::groups_entering(const Use& use, std::int64_t address) const {
  if (address <= use.low) return 0;
  if (address > use.low + use.step * (footprint->rows - 1)) return groups;
  return ceil_div(ceil_div(address - use.low, use.step) * footprint->row_length, footprint->grain);
}

std::int64_t Bands::groups_before(const Member& member, double position) const {
  if (position >= 1) return member.groups;
  const Use& use = member.uses.front();
  const auto [low, high] = regions_[use.region];
  return member.groups_within(
      use, low + static_cast<std::int64_t>(position * static_cast<double>(high - low)));
}

void Bands::advance(Groups& next, const Groups& end, double position,
                    std::vector<Frontier>& frontiers, const Visit& visit) const {
  frontiers.assign(regions_.size(), {INT64_MAX, INT64_MAX});
  for (std::size_t id = 0; id < next.size(); ++id) {
    if (next[id] == end[id]) continue;
    const Member& member = members_[id];
    std::int64_t stop = std::min(end[id], groups_before(member, position));
    for (const Use& use : member.uses) {
      const auto [any, written] = frontiers[use.region];
      stop = std::min(stop, member.groups_within(use, use.writes ? any : written));
    }
    if (stop > next[id]) {
      visit(id, next[id], stop);
      next[id] = stop;
    }
    if (next[id] == end[id]) continue;
    const std::int64_t row = next[id] * member.footprint->grain / member.footprint->row_length;
    for (const Use& use : member.uses) {
      auto& [any, written] = frontiers[use.region];
      any = std::min(any, use.low + row * use.step);
      if (use.writes) written = std::min(written, use.low + row * use.step);
    }
  }
}

Bands::Seam Bands::seam(double position) const {
  Seam seam{Groups(members_.size()), {}};
  for (const Member& member : members_) seam.end.push_back(member.groups);
  std::vector<Frontier> frontiers;
  advance(seam.begin, seam.end, position, frontiers, [](auto...) {});

  // The same from the other end.
  frontiers.assign(regions_.size(), {INT64_MIN, INT64_MIN});
  for (std::size_t id = 0; id < members_.size(); ++id) {
    const Member& member = members_[id];
    std::int64_t start = groups_before(member, position);
    for (const Use& use : member.uses) {
      const auto [any, written] = frontiers[use.region];
      start = std::max(start, member.groups_entering(use, use.writes ? any : written));
    }
    seam.end[id] = start;
    if (start == 0) continue;
    const Footprint& footprint = *member.footprint;
    const std::int64_t row =
        std::min((start * footprint.grain - 1) / footprint.row_length, footprint.rows - 1);
    for (const Use& use : member.uses) {
      auto& [any, written] = frontiers[use.region];
      any = std::max(any, use.high + row * use.step);
      if (use.writes) written = std::max(written, use.high + row * use.step);
    }
  }
  return seam;
}

std::size_t Bands::launches_apart(std::span<const Seam> seams) {
  std::size_t count = seams.front().begin.size();
  for (std::size_t i = 1; i < seams.size(); ++i) {
    for (std::size_t id = 0; id < count; ++id) {
      if (seams[i - 1].end[id] > seams[i].begin[id]) count = id;
    }
  }
  return count;
}

void Bands::walk(Groups next, const Groups& end, double position, const Visit& visit) const {
  std::vector<Frontier> frontiers;
  // Past position 1 nothing holds the first launch back, so all finish in turn.
  while (!std::equal(next.begin(), next.end(), end.begin()))
    advance(next, end, position += band_, frontiers, visit);
}

}  // namespace striate::device
