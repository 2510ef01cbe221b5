#pragma once

#include "ops/primitives/kernel_writer.h"

namespace striate::primitives {

/// Folds consecutive rows of a matrix, one item for each column of each run. If the operation is
/// associative, a long run steps over whole blocks of rows by their precomputed totals.
class Runs {
 public:
  /// `rows` is C-contiguous, and is cast to `dtype`. With no `op` there are no totals.
  Runs(const Array& rows, DType dtype, std::optional<Op> op);

  /// Appends the rows and their totals, which must be the last of the launch's arrays.
  void add_to(Launch& launch);

  /// Combines the rows from `first` on into `total`, while `covers(row, mask)` holds.
  Number fold(KernelWriter& writer, const Number& total, Value first, Value column, Value columns,
              Value mask, const std::function<Value(Value, Value)>& covers,
              const std::function<Number(const Number&, const Number&)>& join) const;

 private:
  std::vector<Array> levels_;
  DType dtype_;
  int first_array_ = 0;
};

}  // namespace striate::primitives
