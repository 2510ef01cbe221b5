// Products of matrices by OpenBLAS, in pieces that threads can share.

#include <cmath>
#include <cstring>
#include <numeric>

#include "backends/cpu/routines/openblas.h"
#include "core/layout.h"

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
/// A smaller symmetric product saves less than it costs to mirror its result.
constexpr int kLeastSymmetricSide = 64;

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

/// The lower triangle of a square result is cut into `bands` bands of columns. This is its tile
/// `number`: those below the diagonal come first, since they take twice as long.
Tile tile_of_triangle(const Gemm& job, int number, int bands) {
  int row = number - bands * (bands - 1) / 2;
  int column = row;
  if (row < 0) {
    for (row = 1, column = number; column >= row; ++row) column -= row;
  }
  const auto edge = [&](std::int64_t band) {
    return band == bands ? job.rows : static_cast<int>(job.rows * band / bands / kGrain * kGrain);
  };
  return {{edge(row), edge(column)}, {edge(row + 1) - edge(row), edge(column + 1) - edge(column)}};
}

/// Whether one operand is the other's transpose, so that half of the result gives the rest.
bool is_symmetric(const Gemm& job, std::span<const device::Pointer> buffers) {
  const auto& [a, b, c] = job.operands;
  return buffers[0].address() == buffers[1].address() && a.transposed != b.transposed &&
         a.pitch == b.pitch && (job.batch == 1 || a.stride == b.stride) &&
         job.rows == job.columns && job.rows >= kLeastSymmetricSide;
}

class Product {
 public:
  Product(const Gemm& job, Cut cut, std::span<const device::Pointer> buffers)
      : job_(job), cut_(cut), buffers_(buffers) {
    if (!is_symmetric(job, buffers)) return;
    bands_ = cut.tiles == 1 ? 1 : static_cast<int>(std::ceil(std::sqrt(2.0 * cut.tiles)));
    cut_.tiles = bands_ * (bands_ + 1) / 2;
  }

  std::int64_t pieces() const { return std::int64_t{job_.batch} * cut_.tiles * cut_.layers; }
  bool needs_mirror() const { return bands_ > 0; }

  void multiply(void* gemm, void* syrk, std::int64_t piece) const {
    const auto layer = static_cast<int>(piece % cut_.layers);
    const std::int64_t matrix = piece / cut_.layers / cut_.tiles;
    const auto tile = static_cast<int>(piece / cut_.layers % cut_.tiles);
    const auto [corner, sides] =
        bands_ > 0 ? tile_of_triangle(job_, tile, bands_) : tile_of(job_, tile, cut_.tiles);
    const auto level = [&](std::int64_t i) {
      return static_cast<int>(job_.depth * i / cut_.layers);
    };
    const auto& [a, b, c] = job_.operands;
    std::byte* const result = layer == 0 ? element(2, matrix, corner[0], corner[1])
                                         : partial(matrix, layer, corner[0], corner[1]);
    const int depth = level(layer + 1) - level(layer);
    const int pitch = layer == 0 ? c.pitch : job_.rows;
    std::byte* const left = element(0, matrix, corner[0], level(layer));
    if (bands_ > 0 && corner[0] == corner[1] && sides[0] == sides[1]) {
      call_fortran(syrk, 'L', a.transposed ? 'T' : 'N', sides[0], depth, factors_.one(), left,
                   a.pitch, factors_.zero(), result, pitch);
      return;
    }
    call_fortran(gemm, a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', sides[0], sides[1],
                 depth, factors_.one(), left, a.pitch, element(1, matrix, level(layer), corner[1]),
                 b.pitch, factors_.zero(), result, pitch);
  }

  /// Fills a band of `kGrain` columns above the diagonal, from the rows below it.
  template <std::size_t Size>
  void mirror(std::int64_t number) const {
    const std::int64_t bands = ceil_div(job_.columns, kGrain);
    const std::int64_t first = number % bands * kGrain;
    const std::int64_t end = std::min<std::int64_t>(first + kGrain, job_.columns);
    std::byte* const result = element(2, number / bands, 0, 0);
    const std::int64_t pitch = job_.operands[2].pitch;
    for (std::int64_t row = 0; row < end; ++row) {
      for (std::int64_t column = std::max(first, row + 1); column < end; ++column)
        std::memcpy(result + (column * pitch + row) * Size, result + (row * pitch + column) * Size,
                    Size);
    }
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
  Cut cut_;
  /// 0 unless it is symmetric.
  int bands_ = 0;
  const std::span<const device::Pointer> buffers_;
  const std::int64_t size_ = itemsize(job_.dtype);
  const device::Factors factors_{job_.dtype};
};

}  // namespace

std::optional<device::Routine> prepare(const Host& host, const Gemm& job) {
  if (job.terms() <= kTinyProduct) return {};
  void* gemm = openblas_function(job.dtype, "gemm");
  void* syrk = openblas_function(job.dtype, "syrk");
  const Cut cut = cut_for(job);
  const std::int64_t batch = job.batch;
  const double terms = job.batch * job.terms();

  const auto run = [=](std::uintptr_t, std::span<const device::Pointer> buffers) {
    const Product product(job, cut, buffers);
    const std::int64_t pieces = product.pieces();
    const auto threads = static_cast<int>(std::min<std::int64_t>(host.threads_for(terms), pieces));
    BlasTurn turn(host, threads);
    turn.share(threads, pieces,
               [&](int, std::int64_t piece) { product.multiply(gemm, syrk, piece); });
    if (cut.layers > 1) {
      turn.share(threads, batch * job.columns, [&](int, std::int64_t column) {
        real_type(job.dtype) == DType::Float32 ? product.add_layers<float>(column)
                                               : product.add_layers<double>(column);
      });
    }
    if (!product.needs_mirror()) return;
    turn.share(threads, batch * ceil_div(job.columns, kGrain), [&](int, std::int64_t band) {
      const int size = itemsize(job.dtype);
      size == 4   ? product.mirror<4>(band)
      : size == 8 ? product.mirror<8>(band)
                  : product.mirror<16>(band);
    });
  };
  return device::Routine{
      .run = run,
      .workspace_bytes = batch * (cut.layers - 1) * job.rows * job.columns * itemsize(job.dtype),
      .lengthy = terms > kBriefProduct || BlasTurn::is_taken()};
}

}  // namespace striate::cpu
