#pragma once

#include "striate/array.h"

namespace striate::linalg {

/// The inverses of a batch of matrices.
struct Inverse {
  Array matrices;
  /// For each matrix of the batch, whether it has no inverse.
  Array singular;
};
/// As `inv`, but it marks singular matrices instead of waiting and throwing.
Inverse try_inverse(std::string_view operation, const Array& a);

}  // namespace striate::linalg
