#pragma once

#include "device/backend.h"

/// The dense algebra that a back end may hand to its vendor's libraries. Dtypes are float32,
/// float64 and their complex forms. Matrices are column-major, as in BLAS, and never empty.
namespace striate::device {

/// The letter that starts the names of BLAS's routines for the dtype, in capitals.
constexpr char blas_letter(DType dtype) {
  const bool single = real_type(dtype) == DType::Float32;
  return is_complex(dtype) ? (single ? 'C' : 'Z') : (single ? 'S' : 'D');
}

/// `c = a b` for each of a batch. Its buffers are a, b and c.
struct Gemm {
  struct Matrices {
    /// Elements from one column to the next, as stored, and from one matrix to the next.
    int pitch;
    std::int64_t stride;
    /// Whether the stored matrix is the operand's transpose. Never for c.
    bool transposed = false;
  };
  DType dtype;
  int rows;
  int columns;
  int depth;
  int batch;
  std::array<Matrices, 3> operands;

  /// The multiplications in one product.
  double terms() const { return static_cast<double>(rows) * columns * depth; }
};

/// One of LAPACK's routines for each of a batch of matrices, which are finite if it `is_spectral`.
struct Factorisation {
  /// Each kind is listed with its routine and buffers. Pivots are Int32 and count from 1.
  enum class Kind : std::uint8_t {
    Lu,        // getrf (status, a, pivots)
    LuSolve,   // getrs (status, a, pivots, b): a is square, and b has `columns`
    Cholesky,  // potrf (status, a), of the lower triangle
    Qr,        // geqrf (status, a, scales)
    FormQ,     // orgqr (status, a, scales), from the first `reflectors` columns
    Eigh,      // syevd (status, a, values), of the lower triangle; the vectors replace a
    Svd,       // gesdd (status, a, values, u, vh), with no more columns than rows
    Eig,       // geev (status, a, complex values, right vectors in the dtype of a)
  };
  Kind kind;
  DType dtype;
  int rows;
  int columns;
  std::int64_t batch;
  /// Whether a spectral job computes vectors. If not, their buffers have one element and are not
  /// touched.
  bool vectors = false;
  /// For Svd: whether u is square.
  bool full = false;
  /// For LuSolve: whether the system has the transpose of a.
  bool transposed = false;
  int reflectors = 0;
  /// Each buffer is packed, with this many bytes for each of the batch. The status is LAPACK's
  /// `info`, as an Int32.
  Dims strides = {};

  /// Whether it finds eigenvalues or singular values.
  bool is_spectral() const {
    switch (kind) {
      case Kind::Eigh:
      case Kind::Svd:
      case Kind::Eig: return true;
      case Kind::Lu:
      case Kind::LuSolve:
      case Kind::Cholesky:
      case Kind::Qr:
      case Kind::FormQ: break;
    }
    return false;
  }

  /// The addresses of the operands for one of the batch.
  std::array<void*, 5> operands(std::span<const Pointer> buffers, std::int64_t number) const {
    std::array<void*, 5> addresses{};
    for (int i = 0; i < strides.size(); ++i)
      addresses[i] = buffers[i].address() + number * strides[i];
    return addresses;
  }
};

/// 1 and 0 in a dtype, for routines that take their factors by address.
struct Factors {
  explicit constexpr Factors(DType dtype) : single(real_type(dtype) == DType::Float32) {}
  const void* one() const { return single ? static_cast<const void*>(kFloats) : kDoubles; }
  const void* zero() const { return &kDoubles[2]; }

  alignas(16) static constexpr float kFloats[2] = {1, 0};
  alignas(16) static constexpr double kDoubles[4] = {1, 0, 0, 0};
  bool single;
};

}  // namespace striate::device
