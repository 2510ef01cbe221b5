#pragma once

#include "striate/creation.h"

/// Diagonals and triangles. The diagonal `k` lies that far above the main one.
namespace striate {

Array eye(std::int64_t rows, std::int64_t columns, std::int64_t k = 0,
          const CreateOptions& options = {});
/// Ones on and below the diagonal.
Array tri(std::int64_t rows, std::int64_t columns, std::int64_t k = 0,
          const CreateOptions& options = {});
/// Copies of the matrices in the last two axes. `tril` has zeros above the diagonal, and `triu`
/// below it.
Array tril(const Array& x, std::int64_t k = 0, const QueueOptions& options = {});
Array triu(const Array& x, std::int64_t k = 0, const QueueOptions& options = {});
/// A view of a diagonal, which becomes the last axis.
Array diagonal(const Array& x, std::int64_t k = 0, std::int64_t first_axis = 0,
               std::int64_t second_axis = 1, const QueueOptions& options = {});

}  // namespace striate
