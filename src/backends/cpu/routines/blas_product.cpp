// Products of matrices by OpenBLAS, in pieces that threads can share.

#include <cmath>
#include <numeric>

#include "backends/cpu/routines/openblas.h"

namespace striate::cpu {
namespace {

using device::Gemm;

/// A generated kernel is quicker than a call for each product of up to this many terms.
constexpr double kTinyProduct = 64;
/// One core takes about a quarter of a second for this many terms.
constexpr double kBriefProduct = 1LL << 32;
constexpr double kLeastTermsInPiece = 1 << 18;
/// Each tile repacks its parts of the operands. So there is at most one tile for this many elements
/// of the result's side, which makes that cost matter less as the matrices grow.
constexpr double kSidePerTile = 48;
constexpr int kLeastLayerDepth = 2048;
/// OpenBLAS's kernels are quickest on whole multiples of this.
constexpr int kGrain = 16;

/// How each product of a batch is cut: its result into tiles, and its depth into layers.
struct Cut {
  int tiles = 1;
  int layers = 1;
};

Cut cut_for(const Gemm& job) {
  const int processors = processor_count();
  if (job.batch >= 4 * processors || job.terms() < 2 * kLeastTermsInPiece) return {};
  // With this many pieces for each product, the batch keeps all the processors equally busy.
  const int even = processors / std::gcd(processors, job.batch);
  const double pieces = std::min<double>(even, job.terms() / kLeastTermsInPiece);
  const double side = std::sqrt(static_cast<double>(job.rows) * job.columns);
  const auto tiles = static_cast<int>(std::clamp(side / kSidePerTile, 1.0, pieces));
  const int layers = std::min(static_cast<int>(pieces) / tiles, job.depth / kLeastLayerDepth);
  return {tiles, std::max(layers, 1)};
}

/// A rectangle of the result. Each pair has the rows first, and then the columns.
struct Tile {
  std::array<int, 2> corner;
  std::array<int, 2> sides;
};

/// Tile `number` of `count`. The longer side is halved again and again, which suits any count.
Tile tile_of(const Gemm& job, int number, int count) {
  Tile tile{{0, 0}, {job.rows, job.columns}};
  while (count > 1) {
    const int axis = tile.sides[0] > tile.sides[1] ? 0 : 1;
    const int half = count / 2;
    const auto first =
        static_cast<int>(std::int64_t{tile.sides[axis]} * half / count / kGrain * kGrain);
    if (number < half) {
      tile.sides[axis] = first;
      count = half;
    } else {
      tile.corner[axis] += first;
      tile.sides[axis] -= first;
      number -= half;
      count -= half;
    }
  }
  return tile;
}

class Product {
 public:
  Product(const Gemm& job, Cut cut, std::span<const device::Pointer> buffers)
      : job_(job), cut_(cut), buffers_(buffers) {}

  void multiply(void* gemm, std::int64_t piece) const {
    const auto layer = static_cast<int>(piece % cut_.layers);
    const std::int64_t matrix = piece / cut_.layers / cut_.tiles;
    const auto [corner, sides] =
        tile_of(job_, static_cast<int>(piece / cut_.layers % cut_.tiles), cut_.tiles);
    const auto level = [&](std::int64_t i) {
      return static_cast<int>(job_.depth * i / cut_.layers);
    };
    const auto& [a, b, c] = job_.operands;
    std::byte* const result = layer == 0 ? element(2, matrix, corner[0], corner[1])
                                         : partial(matrix, layer, corner[0], corner[1]);
    call_fortran(gemm, a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', sides[0], sides[1],
                 level(layer + 1) - level(layer), factors_.one(),
                 element(0, matrix, corner[0], level(layer)), a.pitch,
                 element(1, matrix, level(layer), corner[1]), b.pitch, factors_.zero(), result,
                 layer == 0 ? c.pitch : job_.rows);
  }

  /// Adds the later layers of one column of the batch to the first, in order.
  template <class Real>
  void add_layers(std::int64_t number) const {
    const std::int64_t matrix = number / job_.columns;
    const std::int64_t column = number % job_.columns;
    auto* total = reinterpret_cast<Real*>(element(2, matrix, 0, column));
    for (int layer = 1; layer < cut_.layers; ++layer) {
      const auto* part = reinterpret_cast<const Real*>(partial(matrix, layer, 0, column));
      for (std::size_t i = 0; i < job_.rows * size_ / sizeof(Real); ++i) total[i] += part[i];
    }
  }

 private:
  std::byte* element(int operand, std::int64_t matrix, std::int64_t row,
                     std::int64_t column) const {
    const Gemm::Matrices& matrices = job_.operands[operand];
    if (matrices.transposed) std::swap(row, column);
    return buffers_[operand].address() +
           (matrix * matrices.stride + column * matrices.pitch + row) * size_;
  }
  /// The workspace has a packed result for each layer but the first.
  std::byte* partial(std::int64_t matrix, int layer, std::int64_t row, std::int64_t column) const {
    const std::int64_t result = matrix * (cut_.layers - 1) + layer - 1;
    return buffers_[3].address() + ((result * job_.columns + column) * job_.rows + row) * size_;
  }

  const Gemm& job_;
  const Cut cut_;
  const std::span<const device::Pointer> buffers_;
  const std::int64_t size_ = itemsize(job_.dtype);
  const device::Factors factors_{job_.dtype};
};

}  // namespace

std::optional<device::Routine> prepare(const Host& host, const Gemm& job) {
  if (job.terms() <= kTinyProduct) return {};
  void* gemm = openblas_function(job.dtype, "gemm");
  const Cut cut = cut_for(job);
  const std::int64_t batch = job.batch;
  const std::int64_t pieces = batch * cut.tiles * cut.layers;
  const double terms = job.batch * job.terms();

  const auto run = [=](std::uintptr_t, std::span<const device::Pointer> buffers) {
    const Product product(job, cut, buffers);
    const auto threads = static_cast<int>(std::min<std::int64_t>(host.threads_for(terms), pieces));
    BlasTurn turn(host, threads);
    turn.share(threads, pieces, [&](int, std::int64_t piece) { product.multiply(gemm, piece); });
    if (cut.layers == 1) return;
    turn.share(threads, batch * job.columns, [&](int, std::int64_t column) {
      real_type(job.dtype) == DType::Float32 ? product.add_layers<float>(column)
                                             : product.add_layers<double>(column);
    });
  };
  return device::Routine{
      .run = run,
      .workspace_bytes = batch * (cut.layers - 1) * job.rows * job.columns * itemsize(job.dtype),
      .lengthy = terms > kBriefProduct || BlasTurn::is_taken()};
}

}  // namespace striate::cpu
