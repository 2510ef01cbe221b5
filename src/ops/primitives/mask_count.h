#pragma once

#include "striate/array.h"

namespace striate::primitives {

/// Elements of a mask that a GPU's sub-group takes. A CPU's thread takes
/// `device::Compaction::kChunk`.
inline constexpr std::int64_t kGpuChunk = 1024;

struct MaskCount {
  /// Contiguous Int64: for each chunk, the true elements up to its end.
  Array ends;
  std::int64_t total;
};

/// For a mask with one contiguous axis. It waits, unless the mask is as it was when last counted.
MaskCount count_mask(const Array& mask);

}  // namespace striate::primitives
