#include "backends/cpu/banded_run.h"

#include <algorithm>

#include "device/bands.h"

namespace striate::cpu {
namespace {

using device::Bands;

Executable& kernel_of(const device::KernelLaunch& launch) {
  return static_cast<Executable&>(*launch.kernel);
}

/// Runs some launches from the start, and returns how many.
std::size_t run_first(ThreadPool& pool, Tier tier, std::span<const device::KernelLaunch> launches) {
  const Bands bands(launches);
  const std::int64_t chunks = std::min(pool.size(), thread_limit());
  const auto position = [&](std::int64_t seam) {
    return static_cast<double>(seam) / static_cast<double>(chunks);
  };
  std::vector<Bands::Seam> seams;
  for (std::int64_t seam = 0; seam <= chunks; ++seam) seams.push_back(bands.seam(position(seam)));
  const std::size_t count = Bands::launches_apart(seams);
  if (count < 2) {
    const device::KernelLaunch& only = launches.front();
    kernel_of(only).run(pool, tier, only.groups, only.buffers, only.words);
    return 1;
  }

  for (const device::KernelLaunch& launch : launches.first(count)) kernel_of(launch).prepare(tier);
  const auto walk = [&](Bands::Groups begin, const Bands::Groups& end, std::int64_t from) {
    begin.resize(count);
    bands.walk(std::move(begin), end, position(from),
               [&](std::size_t id, std::int64_t first, std::int64_t stop) {
                 const device::KernelLaunch& launch = launches[id];
                 kernel_of(launch).run_groups(tier, first, stop, launch.buffers, launch.words);
               });
  };
  pool.parallel_for(chunks, [&](std::int64_t first, std::int64_t end) {
    for (; first < end; ++first) walk(seams[first].end, seams[first + 1].begin, first);
  });
  pool.parallel_for(chunks - 1, [&](std::int64_t first, std::int64_t end) {
    for (; first < end; ++first) walk(seams[first + 1].begin, seams[first + 1].end, first + 1);
  });
  return count;
}

}  // namespace

void run_in_bands(ThreadPool& pool, Tier tier, std::span<const device::KernelLaunch> launches) {
  while (!launches.empty()) launches = launches.subspan(run_first(pool, tier, launches));
}

}  // namespace striate::cpu
