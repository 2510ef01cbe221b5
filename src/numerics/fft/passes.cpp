// A length is a product of a few factors that each fit a tile. Each pass through memory takes one
// factor: it is a stage of Stockham's method, whose butterflies are whole transforms in local
// memory.

#include "numerics/fft/passes.h"

#include <bit>

#include "core/layout.h"
#include "numerics/fft/stages.h"

namespace striate::fft {
namespace {

/// The sizes of tiles, in elements. They decide how results round, so a CPU's are fixed.
struct Tiling {
  bool simt;
  std::int64_t capacity;
  /// The size that a tile of short columns is filled to.
  std::int64_t preferred;
  /// The fewest columns that use memory and vectors well, and the most rows of a tile that wide.
  std::int64_t columns;
  std::int64_t longest;
};

constexpr int kMostLocalBytes = 32 << 10;
/// With fewer columns, a CPU's vectors are mostly empty. It then splits even a short transform.
constexpr std::int64_t kFewColumns = 4;
constexpr std::int64_t kLongestNarrowTile = 512;
/// A CPU transposes this many rows at a time, so that they stay in its nearest cache.
constexpr std::int64_t kBlockRows = 64;

Tiling tiling_for(const Array& reals) {
  const device::Target target = primitives::target_of(reals);
  const std::int64_t size = itemsize(reals.dtype());
  if (!target.simt) return {false, (256 << 10) / size, (16 << 10) / size, 128 / size, 2048};
  const std::int64_t capacity =
      std::bit_floor<unsigned>(std::min(target.local_bytes, kMostLocalBytes)) / (4 * size);
  return {true, capacity, capacity, 32 / size, capacity * size / 32};
}

/// The small prime factors, greatest first, and what is left.
std::pair<Dims, std::int64_t> factorise(std::int64_t length, const Tiling& tiling) {
  Dims primes;
  for (std::int64_t p = 2; length > 1 && p <= std::min(kLargestRadix, tiling.longest); ++p) {
    for (; length % p == 0; length /= p) primes.push_back(p);
  }
  std::ranges::reverse(primes);
  return {primes, length};
}

/// Splits the length into as few factors as will each fit a tile, all of about one size.
Dims choose_factors(const Signal::Axes& extents, const Tiling& tiling) {
  const auto [outer, length, inner] = extents;
  // A GPU reads a contiguous sequence well with no others beside it.
  const std::int64_t most = tiling.simt && inner == 1                     ? tiling.capacity
                            : !tiling.simt && outer * inner < kFewColumns ? kLongestNarrowTile
                                                                          : tiling.longest;
  if (length <= most) return {length};
  const Dims primes = factorise(length, tiling).first;
  for (int count = 2;; ++count) {
    Dims factors = Dims::filled(count, 1);
    for (const std::int64_t prime : primes) *std::ranges::min_element(factors) *= prime;
    if (std::ranges::max(factors) <= tiling.longest) return factors;
  }
}

enum Word : std::uint8_t {
  kLength = Roots::kWords,
  kRadices,
  kTurns,
  kScale,
  // Four words for each side: the offsets of its parts, its stride, and whether a run of lanes or
  // items follows that stride.
  kFrom,
  kTo = kFrom + 4,
  kWordCount = kTo + 4,
};

void generate(KernelWriter& writer, std::int64_t capacity) {
  ir::Builder& builder = writer.builder;
  const DType type = writer.array(0).dtype;
  const Value length = writer.word(kLength);
  const Value one = writer.integer(1);
  const Roots roots(writer, 2);
  const Sweep::Run run(writer, kWordCount, builder.group_id(DType::Int64));
  const Tiles tiles(writer, capacity, length, run.count);

  // Visits the tile's elements. `move` gets an index and a stride in the tile, and then an index
  // and a stride in one side's array.
  using Move = std::function<void(const Lanes&, Value, Value, Value, Value)>;
  const auto traverse = [&](int side, Value start, Value step, const Move& move) {
    const Value stride = writer.word(side + 2);
    const Value along = writer.word(side + 3) != 0;
    // A CPU has code of its own for the stride of adjacent complex numbers.
    const auto with_stride = [&](Value condition, Value any,
                                 const std::function<void(Value)>& body) {
      if (writer.target.simt) return builder.when(condition, [&] { body(any); });
      builder.when(condition & (any == 2), [&] { body(any.like(2)); });
      builder.when(condition & (any != 2), [&] { body(any); });
    };
    with_stride(~along, step, [&](Value known) {
      for_cells(writer, length, run.count, [&](Value row, const Lanes& lanes) {
        move(lanes, row * run.count, one, start + row * stride, known);
      });
    });
    with_stride(along, stride, [&](Value known) {
      const Value block = writer.integer(writer.target.simt ? capacity : kBlockRows);
      builder.loop(one.like(0), length, block, [&](Value row) {
        for_cells(writer, run.count, min(block, length - row),
                  [&](Value column, const Lanes& lanes) {
                    move(lanes, row * run.count + column, run.count,
                         start + row * known + column * step, known);
                  });
      });
    });
  };

  const Numbers from{writer.array(0).id, writer.word(kFrom), writer.word(kFrom + 1)};
  const Numbers points = tiles.current();
  traverse(kFrom, run.from, run.from_step,
           [&](const Lanes& lanes, Value cell, Value pitch, Value index, Value stride) {
             lanes.store(points, cell, pitch, lanes.load(from, index, stride));
           });
  tiles.synchronise();
  tiles.transform(writer.word(kRadices), roots);

  const Numbers terms = tiles.current();
  builder.when(writer.word(kTurns) != 0, [&] {
    for_cells(writer, length, run.count, [&](Value k, const Lanes& lanes) {
      const Complex w = roots.large(lanes, run.position * k, run.position_step * k);
      lanes.store(terms, k * run.count, one, lanes.load(terms, k * run.count, one) * w);
    });
  });
  tiles.synchronise();

  const Numbers to{writer.array(1).id, writer.word(kTo), writer.word(kTo + 1)};
  const Value scale = bitcast(convert(writer.word(kScale), signed_type(itemsize(type))), type);
  traverse(kTo, run.to, run.to_step,
           [&](const Lanes& lanes, Value cell, Value pitch, Value index, Value stride) {
             lanes.store(to, index, stride, lanes.load(terms, cell, pitch) * scale);
           });
}

/// `done` is the product of the earlier passes' lengths.
void run_pass(const Signal& from, const Signal& to, std::int64_t done, std::int64_t length,
              double scale, const Tiling& tiling) {
  const std::int64_t rest = from.extents.along / (done * length);
  const std::int64_t from_row = done * from.strides.along;
  const std::int64_t to_row = done * to.strides.along;
  const std::int64_t width = std::min<std::int64_t>(
      tiling.capacity / length,
      std::max<std::int64_t>(tiling.columns,
                             std::bit_floor<std::uint64_t>(tiling.preferred / length)));
  const Sweep sweep({{from.extents.inner, from.strides.inner, to.strides.inner},
                     {done, from.strides.along, to.strides.along},
                     {rest, from_row, length * to_row, 1},
                     {from.extents.outer, from.strides.outer, to.strides.outer}},
                    width, tiling.simt ? width : std::min(width, tiling.columns));
  const Sweep::Axis& across = sweep.lanes();
  const RootTable roots(from.reals, length, length * rest, rest > 1 ? length * rest : 0,
                        across.position * (sweep.width() - 1) * (length - 1));

  // Lanes or items follow the shorter stride, but on a CPU only if that fills enough lanes.
  const auto goes_along = [&](std::int64_t stride, std::int64_t step) -> std::int64_t {
    const bool shorter = std::abs(stride) < std::abs(step);
    return tiling.simt ? shorter
                       : sweep.width() < kFewColumns || (shorter && 2 * length >= kBlockRows);
  };
  const std::int64_t scale_bits = from.reals.dtype() == DType::Float32
                                      ? std::bit_cast<std::int32_t>(static_cast<float>(scale))
                                      : std::bit_cast<std::int64_t>(scale);
  sweep.run({.name = "fft_pass",
             .arrays = {from.reals, to.reals, roots.reals},
             .words = {roots.coarse, roots.fine, roots.shift, length, pack_radices(length),
                       rest > 1, scale_bits, from.re, from.im, rest * from_row,
                       goes_along(rest * from_row, across.from), to.re, to.im, to_row,
                       goes_along(to_row, across.to)},
             .form = primitives::Form::Groups},
            [&](KernelWriter& writer) { generate(writer, tiling.capacity); });
}

}  // namespace

bool is_smooth(const Array& beside, std::int64_t length) {
  return factorise(length, tiling_for(beside)).second == 1;
}

void transform_in_passes(const Signal& from, const Signal& to, double scale) {
  const Tiling tiling = tiling_for(from.reals);
  const std::int64_t total = from.extents.along;
  Signal source = from;
  std::int64_t done = 1;
  for (const std::int64_t length : choose_factors(from.extents, tiling)) {
    const bool last = done * length == total;
    const Signal target = last ? to : from.scratch(total);
    run_pass(source, target, done, length, last ? scale : 1, tiling);
    source = target;
    done *= length;
  }
}

}  // namespace striate::fft
