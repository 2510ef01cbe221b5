#pragma once

#include <optional>
#include <span>

#include "striate/reduction.h"

/// NumPy's `linalg`, and SciPy's LU. Matrices are the last two axes, and the axes before them are a
/// batch. Integers count as float64, and factorisations refuse float16.
///
/// A function that can throw LinAlgError for its input's values waits for the device to find out.
namespace striate::linalg {

/// Solves `a x = b`. `b` is one vector if it has one axis, and otherwise matrices. The batches
/// broadcast.
Array solve(const Array& a, const Array& b, const QueueOptions& options = {});
Array inv(const Array& a, const QueueOptions& options = {});
/// Solves `tensordot(a, x, x.ndim) == b`, with these axes of `a` moved to the end first.
Array tensorsolve(const Array& a, const Array& b, const Dims& axes = {},
                  const QueueOptions& options = {});
/// The inverse for `tensordot` over the first `count` axes.
Array tensorinv(const Array& a, std::int64_t count = 2, const QueueOptions& options = {});

Array det(const Array& a, const QueueOptions& options = {});
struct SignedLogarithm {
  Array sign;
  Array logarithm;
};
SignedLogarithm slogdet(const Array& a, const QueueOptions& options = {});

struct LuFactors {
  /// U, and L below the diagonal.
  Array factors;
  /// The pivots, as int32: row i was swapped with row `pivots[i]`, for each i in turn.
  Array pivots;
};
LuFactors lu_factor(const Array& a, const QueueOptions& options = {});
/// Whether `lu_solve` solves with the factorised matrix, its transpose or its conjugate transpose.
enum class Form : std::uint8_t { Plain, Transposed, Adjoint };
/// Solves a system from the result of `lu_factor`. A singular matrix gives infinities and NaN.
Array lu_solve(const LuFactors& lu, const Array& b, Form form = Form::Plain,
               const QueueOptions& options = {});
/// An LU decomposition. Row i of the matrix is row `rows[i]` of `l u`.
struct Lu {
  Array rows;
  Array l;
  Array u;
};
Lu lu(const Array& a, const QueueOptions& options = {});

/// Options for a Hermitian matrix, of which one triangle is read.
struct TriangleOptions {
  bool upper = false;
  STRIATE_QUEUE_OPTIONS
};
Array cholesky(const Array& a, const TriangleOptions& options = {});

struct Qr {
  Array q;
  Array r;
};
/// The QR decomposition. With `complete`, q is square.
Qr qr(const Array& a, bool complete = false, const QueueOptions& options = {});
/// LAPACK's form of a QR decomposition: r, with Householder's vectors below it, and their scales.
struct Reflectors {
  Array packed;
  Array scales;
};
Reflectors householder(const Array& a, const QueueOptions& options = {});

/// Eigenvalues and eigenvectors. The vectors are columns of length 1.
struct Eigen {
  Array values;
  Array vectors;
};
/// The eigendecomposition of a Hermitian matrix, with the values in ascending order. A matrix that
/// is not finite gives NaN.
Eigen eigh(const Array& a, const TriangleOptions& options = {});
Array eigvalsh(const Array& a, const TriangleOptions& options = {});
/// The eigendecomposition of a general matrix. The results are always complex. For an OpenCL
/// device, the CPU computes it.
Eigen eig(const Array& a, const QueueOptions& options = {});
Array eigvals(const Array& a, const QueueOptions& options = {});

struct SvdOptions {
  /// Whether u and vh are square.
  bool full_matrices = true;
  /// Promises a Hermitian matrix, which is quicker.
  bool hermitian = false;
  STRIATE_QUEUE_OPTIONS
};
struct Svd {
  Array u;
  /// The singular values, in descending order.
  Array s;
  Array vh;
};
Svd svd(const Array& a, const SvdOptions& options = {});
Array svdvals(const Array& a, const SvdOptions& options = {});

/// Singular values that are no greater than a tolerance count as zero. Tolerances broadcast against
/// the batch.
struct RankOptions {
  /// The tolerance as a fraction of the greatest singular value. By default, the dtype's epsilon
  /// times the longer side.
  std::optional<Array> relative = {};
  std::optional<Array> absolute = {};
  bool hermitian = false;
  STRIATE_QUEUE_OPTIONS
};
Array matrix_rank(const Array& a, const RankOptions& options = {});
Array pinv(const Array& a, const RankOptions& options = {});

struct LeastSquares {
  Array solution;
  /// The sums of squares, or empty unless the matrix is tall and has full rank.
  Array residuals;
  std::int32_t rank;
  Array singular_values;
};
/// Solves a least-squares problem for one matrix, not a batch. `cutoff` is a relative tolerance.
LeastSquares lstsq(const Array& a, const Array& b, std::optional<double> cutoff = {},
                   const QueueOptions& options = {});

struct NormOptions {
  /// The axes to reduce: by default all for `vector_norm`, and the last two for `matrix_norm`.
  Axes axis = {};
  bool keepdims = false;
  STRIATE_QUEUE_OPTIONS
};
/// The order may be 0, negative or infinite.
Array vector_norm(const Array& x, double order = 2, const NormOptions& options = {});

/// NumPy's "fro", "nuc", 1, -1, 2, -2, inf and -inf.
enum class MatrixNorm : std::uint8_t {
  Frobenius,
  Nuclear,
  LargestColumn,
  SmallestColumn,
  LargestSingular,
  SmallestSingular,
  LargestRow,
  SmallestRow,
};
Array matrix_norm(const Array& x, MatrixNorm order = MatrixNorm::Frobenius,
                  const NormOptions& options = {});
/// The condition number, which is infinite for a singular matrix.
Array cond(const Array& a, MatrixNorm order = MatrixNorm::LargestSingular,
           const QueueOptions& options = {});

Array matrix_power(const Array& a, std::int64_t exponent, const QueueOptions& options = {});
/// The product of a chain of matrices, in the cheapest order. Its ends may be vectors.
Array multi_dot(std::span<const Array> chain, const QueueOptions& options = {});
/// The cross product of vectors of three elements along an axis of each.
Array cross(const Array& a, const Array& b, std::int64_t axis = -1,
            const QueueOptions& options = {});
Array outer(const Array& a, const Array& b, const QueueOptions& options = {});
Array trace(const Array& a, std::int64_t k = 0, std::optional<DType> dtype = {},
            const QueueOptions& options = {});

}  // namespace striate::linalg
