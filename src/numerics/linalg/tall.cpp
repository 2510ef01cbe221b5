// The SVD of a tall matrix, from the triangles that QR leaves of blocks of its rows. The blocks are
// a batch, so they can be taken side by side, and none is too large for a vendor's library.

#include "core/layout.h"
#include "numerics/linalg/routines.h"
#include "striate/matrices.h"
#include "striate/products.h"

namespace striate::linalg::routines {
namespace {

/// A block has about this many elements or more, and this many rows for each column.
constexpr std::int64_t kBlockOnHost = 1 << 18;
constexpr std::int64_t kBlockOnDevice = 1 << 22;
constexpr std::int64_t kLeastAspect = 8;
/// Smaller than any block's rows minus its columns, which keeps the padding out of the last
/// triangle.
constexpr std::int64_t kMostBlocks = 64;

std::int64_t block_elements(const Array& a) {
  return ops::device_state_of(a).backend().is_host() ? kBlockOnHost : kBlockOnDevice;
}

struct Blocks {
  /// The stack of each matrix's triangles, one above another.
  Array triangles;
  /// Each block's orthonormal columns, if they were asked for.
  std::optional<Array> q;
};

Blocks factorise_blocks(const Array& a, std::int64_t count, std::optional<std::int64_t> q_columns) {
  const std::int64_t batch = a.shape()[0];
  const std::int64_t n = columns_of(a);
  const std::int64_t height = ceil_div(rows_of(a), count);
  const Array transposes =
      make_array(ops::device_state_of(a), Layout::c_order({batch, count, n, height}), a.dtype());
  // Rows of zeros fill the last block, and stay zero in Q.
  const std::int64_t before = (count - 1) * height;
  const Array last = matrix_transpose(transposes(all, count - 1));
  matrix_transpose(transposes(all, slice(0, count - 1))) =
      reshape(a(all, slice(0, before)), {batch, count - 1, height, n});
  last(all, slice(0, rows_of(a) - before)) = a(all, slice(before, {}));
  last(all, slice(rows_of(a) - before, {})) = 0;

  const Array blocks = matrix_transpose(reshape(transposes, {batch * count, n, height}));
  const Array scales = qr(blocks);
  Blocks result{new_stack(a, count * n, n), {}};
  result.triangles.assign(reshape(triu(blocks(all, slice(0, n))), {batch, count * n, n}));
  if (q_columns) result.q = form_q(blocks, scales, *q_columns);
  return result;
}

}  // namespace

bool is_tall(const Array& a) {
  return a.size() > 0 && rows_of(a) >= 2 * columns_of(a) &&
         rows_of(a) * columns_of(a) >= block_elements(a);
}

Spectrum tall_svd(const Array& a, bool vectors, bool full) {
  const std::int64_t batch = a.shape()[0];
  const std::int64_t m = rows_of(a);
  const std::int64_t n = columns_of(a);
  // A square U needs the reflectors of the whole matrix.
  const bool square = vectors && full;
  const std::int64_t count = std::clamp<std::int64_t>(
      std::min(m * n / block_elements(a), m / (kLeastAspect * n)), 1, square ? 1 : kMostBlocks);
  // The lengths of the columns must not overflow.
  const Array unit = unit_of(a, {1, 2});
  divide(a, unit, {.out = a});
  const auto [triangles, q] =
      factorise_blocks(a, count, vectors ? std::optional(square ? m : n) : std::nullopt);

  Spectrum result = svd(triangles, vectors, false);
  result.values = result.values * unit(all, 0);
  if (!vectors) return result;
  Array& u = result.vectors[0];
  const Array turned = matmul((*q)(all, all, slice(0, n)), reshape(u, {batch * count, n, n}));
  if (square) (*q)(all, all, slice(0, n)) = turned;
  u = square ? *q : reshape(turned, {batch, count * rows_of(turned), n})(all, slice(0, m));
  return result;
}

}  // namespace striate::linalg::routines
