#pragma once

#include "numerics/linalg/stack.h"

/// LAPACK's steps on packed stacks, which they overwrite: by the vendor's library where the device
/// has a suitable one, and otherwise by portable kernels. A status is an int32 for each matrix, and
/// is not zero where the step has failed.
namespace striate::linalg::routines {

/// Factorises with partial pivoting, and returns the pivots, which count from 1.
Array lu(const Array& a);
void lu_solve(const Array& a, const Array& pivots, const Array& b, bool transposed);
/// Reads and writes the lower triangle, and returns the status.
Array cholesky(const Array& a);
/// Leaves R and the Householder reflectors in `a`, and returns the reflectors' scales.
Array qr(const Array& a);
/// The first `columns` columns of Q, the product of the reflectors.
Array form_q(const Array& a, const Array& scales, std::int64_t columns);

/// The result of `eigh`, `svd` or `eig`, which take only finite matrices.
struct Spectrum {
  Array status;
  Array values;
  /// The eigenvectors, or u and vh, if they were asked for.
  std::vector<Array> vectors = {};
};
/// Reads the lower triangle.
Spectrum eigh(const Array& a, bool vectors);
/// For matrices with no more columns than rows.
Spectrum svd(const Array& a, bool vectors, bool full);
/// Whether `svd` first reduces the matrices by QR, as `tall_svd` does.
bool is_tall(const Array& a);
Spectrum tall_svd(const Array& a, bool vectors, bool full);
Spectrum eig(const Array& a, bool vectors);

}  // namespace striate::linalg::routines
