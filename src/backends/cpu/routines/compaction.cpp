// A mask is taken 64 elements at a time, as the bits of a word. Real masks have long runs, which
// are then skipped or copied whole.

#include "backends/cpu/routines/compaction.h"

#if defined(__aarch64__)
#include <arm_neon.h>
#else
#include <emmintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "core/layout.h"

namespace striate::cpu {
namespace {

using device::Compaction;
using Buffers = std::span<const device::Pointer>;

constexpr int kWord = 64;
/// From the first run of true elements that is shorter than this, the rest of a word is taken one
/// element at a time.
constexpr int kLongRun = 6;

// Of 16 elements, `false_bits` has a bit for each false one, and `true_counts` counts each half.
#if defined(__aarch64__)
uint8x16_t false_bytes(const std::byte* mask) {
  return vceqzq_u8(vld1q_u8(reinterpret_cast<const std::uint8_t*>(mask)));
}
std::uint64_t false_bits(const std::byte* mask) {
  const uint8x16_t bits = false_bytes(mask) & vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
  return vaddv_u8(vget_low_u8(bits)) | vaddv_u8(vget_high_u8(bits)) << 8;
}
int64x2_t true_counts(const std::byte* mask) {
  return vreinterpretq_s64_u64(vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(false_bytes(mask) + 1))));
}
#else
__m128i false_bytes(const std::byte* mask) {
  return _mm_cmpeq_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(mask)),
                        _mm_setzero_si128());
}
std::uint64_t false_bits(const std::byte* mask) { return _mm_movemask_epi8(false_bytes(mask)); }
__m128i true_counts(const std::byte* mask) {
  return _mm_sad_epu8(_mm_andnot_si128(false_bytes(mask), _mm_set1_epi8(1)), _mm_setzero_si128());
}
#endif

std::uint64_t true_bits(const std::byte* mask, std::int64_t count) {
  std::uint64_t bits = 0;
  if (count < kWord) {
    for (int i = 0; i < count; ++i) bits |= std::uint64_t{mask[i] != std::byte{0}} << i;
    return bits;
  }
  for (int i = 0; i < kWord; i += 16) bits |= false_bits(mask + i) << i;
  return ~bits;
}

std::int64_t count_true(const std::byte* mask, std::int64_t count) {
  decltype(true_counts(mask)) sums{};
  std::int64_t done = 0;
  for (; done + 16 <= count; done += 16) sums += true_counts(mask + done);
  return sums[0] + sums[1] + std::popcount(true_bits(mask + done, count - done));
}

/// Calls `move(position, rank, count)` for runs of the chunk's true elements.
template <class Move>
void for_each_true(const Compaction& job, Buffers buffers, std::int64_t chunk, const Move& move) {
  const std::byte* mask = buffers[0].address();
  const auto* ends = reinterpret_cast<const std::int64_t*>(buffers[1].address());
  const std::int64_t stop = std::min(job.length, (chunk + 1) * Compaction::kChunk);
  const std::int64_t end = ends[chunk];
  std::int64_t rank = chunk > 0 ? ends[chunk - 1] : 0;
  for (std::int64_t first = chunk * Compaction::kChunk; first < stop; first += kWord) {
    std::uint64_t bits = true_bits(mask + first, stop - first);
    while (bits != 0) {
      const int start = std::countr_zero(bits);
      const int count = std::countr_one(bits >> start);
      if (count < kLongRun || rank + count > end) break;
      move(first + start, rank, count);
      rank += count;
      bits &= bits + (bits & -bits);
    }
    for (; bits != 0 && rank < end; bits &= bits - 1)
      move(first + std::countr_zero(bits), rank++, 1);
  }
}

/// This uses `memmove`, since compilers turn a short `memcpy` into `rep movs`, which is slow to
/// start.
template <std::int64_t size>
void move_chunk(const Compaction& job, Buffers buffers, std::int64_t chunk) {
  const std::byte* from = buffers[2].address();
  std::byte* to = buffers[3].address();
  if (job.kind == Compaction::Kind::Keep) {
    for_each_true(job, buffers, chunk, [=](std::int64_t position, std::int64_t rank, int count) {
      std::memmove(to + rank * size, from + position * size, count * size);
    });
  } else {
    for_each_true(job, buffers, chunk, [=](std::int64_t position, std::int64_t rank, int count) {
      std::memmove(to + position * size, from + rank * size, count * size);
    });
  }
}

void run_chunk(const Compaction& job, Buffers buffers, std::int64_t chunk) {
  if (job.kind == Compaction::Kind::Count) {
    const std::int64_t first = chunk * Compaction::kChunk;
    reinterpret_cast<std::int64_t*>(buffers[1].address())[chunk] =
        count_true(buffers[0].address() + first, std::min(Compaction::kChunk, job.length - first));
    return;
  }
  if (job.kind == Compaction::Kind::Positions) {
    auto* out = reinterpret_cast<std::int64_t*>(buffers[2].address());
    return for_each_true(job, buffers, chunk,
                         [=](std::int64_t position, std::int64_t rank, int count) {
                           std::iota(out + rank, out + rank + count, position);
                         });
  }
  switch (job.itemsize) {
    case 1: return move_chunk<1>(job, buffers, chunk);
    case 2: return move_chunk<2>(job, buffers, chunk);
    case 4: return move_chunk<4>(job, buffers, chunk);
    case 8: return move_chunk<8>(job, buffers, chunk);
    default: return move_chunk<16>(job, buffers, chunk);
  }
}

}  // namespace

device::Routine prepare(ThreadPool& pool, const Compaction& job) {
  return {[&pool, job](std::uintptr_t, Buffers buffers) {
    const std::int64_t chunks = ceil_div(job.length, Compaction::kChunk);
    // Counting a chunk is quicker than waking a thread.
    const std::int64_t grain = job.kind == Compaction::Kind::Count ? 16 : 1;
    const auto run = [&](std::int64_t first, std::int64_t end) {
      for (std::int64_t chunk = first * grain; chunk < std::min(end * grain, chunks); ++chunk)
        run_chunk(job, buffers, chunk);
    };
    pool.parallel_for(ceil_div(chunks, grain), std::cref(run));
    if (job.kind != Compaction::Kind::Count) return;
    auto* ends = reinterpret_cast<std::int64_t*>(buffers[1].address());
    std::partial_sum(ends, ends + chunks, ends);
  }};
}

}  // namespace striate::cpu
