#include "backends/cpu/routines/thin_product.h"

#include <algorithm>

#include "backends/cpu/isa.h"
#include "core/layout.h"

namespace striate::cpu {
namespace {

constexpr double kLargeBytes = 4 << 20;
constexpr double kLengthyBytes = 2e9;
/// Narrower tiles would use too little of each page, so fewer rows cannot be shared among threads.
constexpr std::int64_t kLeastTileBytes = 1 << 10;
constexpr std::int64_t kLeastTiles = 8;

}  // namespace

std::optional<device::Routine> prepare_thin_product(ThreadPool& pool, const device::Gemm& job) {
  const std::int64_t size = itemsize(job.dtype);
  const double bytes = static_cast<double>(job.rows * size) * job.depth;
  if (is_complex(job.dtype) || job.columns > ThinProduct::kMostColumns ||
      job.operands[0].transposed || bytes < kLargeBytes ||
      job.rows * size < kLeastTiles * kLeastTileBytes)
    return {};
  // Each thread gets as many tiles as the others.
  const std::int64_t rounds = ceil_div(job.rows * size, ThinProduct::kTileBytes * pool.size());
  const std::int64_t lines = ceil_div(job.rows * size, 64 * rounds * pool.size());
  const std::int64_t tile = std::max(64 * lines, kLeastTileBytes) / size;
  const std::int64_t tiles = ceil_div(job.rows, tile);

  const auto run = [&pool, job, size, tile, tiles](std::uintptr_t,
                                                   std::span<const device::Pointer> buffers) {
    const auto run_tiles = [&](std::int64_t first, std::int64_t end) {
      const auto& [a, b, c] = job.operands;
      for (std::int64_t number = first; number < end; ++number) {
        const std::int64_t matrix = number / tiles;
        const std::int64_t row = number % tiles * tile;
        instruction_set().blocks.thin_product(
            {.dtype = job.dtype,
             .rows = static_cast<int>(std::min(tile, job.rows - row)),
             .columns = job.columns,
             .depth = job.depth,
             .a = buffers[0].address() + (matrix * a.stride + row) * size,
             .b = buffers[1].address() + matrix * b.stride * size,
             .c = buffers[2].address() + (matrix * c.stride + row) * size,
             .a_pitch = a.pitch,
             .b_step = b.transposed ? b.pitch : 1,
             .b_pitch = b.transposed ? 1 : b.pitch,
             .c_pitch = c.pitch});
      }
    };
    pool.parallel_for(job.batch * tiles, std::cref(run_tiles));
  };
  return device::Routine{.run = run, .lengthy = bytes * job.batch > kLengthyBytes};
}

}  // namespace striate::cpu
