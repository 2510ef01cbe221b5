#pragma once

#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/linalg.h"
#include "striate/views.h"

/// What the functions of `linalg` share. A *stack* has three axes, the batch and a matrix's two,
/// and its matrices are column-major.
namespace striate::linalg {

inline std::int64_t rows_of(const Array& a) { return a.shape()[a.ndim() - 2]; }
inline std::int64_t columns_of(const Array& a) { return a.shape().back(); }
inline std::int64_t shorter_side(const Array& a) { return std::min(rows_of(a), columns_of(a)); }
/// The shape of the batch axes, followed by `more`.
Shape batch_of(const Array& a, const Shape& more = {});

void require_matrices(std::string_view operation, const Array& a);
void require_square(std::string_view operation, const Array& a);

/// The dtype of a factorisation's results.
DType floating_type(std::string_view operation, const Array& a);
inline DType complex_type(DType dtype) { return promote(dtype, DType::Complex64); }
double epsilon(DType dtype);

/// One call's batch and dtype: turns its arguments into stacks, and stacks into its results.
class Problem {
 public:
  Problem(std::string_view operation, const Array& a);
  /// For two arrays of matrices, whose batches broadcast.
  Problem(std::string_view operation, const Array& a, const Array& b);

  /// A packed copy of the matrices to work in. On the CPU it has double precision, as NumPy's does.
  Array stack(const Array& matrices) const;
  /// Turns a stack into a result: the batch's axes replace the first one, and it has C order and
  /// the call's precision.
  Array result(const Array& stacked) const;

 private:
  Shape batch_;
  DType dtype_;
};

/// A new packed stack, with the batch and the dtype of another.
Array new_stack(const Array& like, std::int64_t rows, std::int64_t columns);
Array identity_stack(const Array& like, std::int64_t rows, std::int64_t columns);
/// A new array with a row of this length for each matrix of the stack `like`.
Array new_rows(const Array& like, std::int64_t length, DType dtype);

Array adjoint(const Array& a);
Array main_diagonal(const Array& a);
/// Whether the mask holds anywhere in each matrix, with their axes kept.
Array anywhere(const Array& mask);
/// A power of two near the largest element over the axes, which are kept. Dividing by it is exact.
Array unit_of(const Array& a, const Axes& axes);
/// Waits, and throws LinAlgError if any element is not zero.
void fail_if(const Array& trouble, std::string_view operation, std::string_view message);

}  // namespace striate::linalg
