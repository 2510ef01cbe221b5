#pragma once

#include "striate/array.h"

namespace striate::primitives {

/// Elements of a mask that a GPU's sub-group takes. A CPU's thread takes
/// `device::Compaction::kChunk`.
inline constexpr std::int64_t kGpuChunk = 1024;

/// How many elements of a mask are true, by chunk and in all.
struct MaskCount {
  /// Contiguous Int64: for each chunk, the number of true elements up to its end.
  Array ends;
  std::int64_t total;
};

/// Counts a mask that has one contiguous axis. It waits for the device, unless the count is cached
/// and the mask has not been written since.
MaskCount count_mask(const Array& mask);

}  // namespace striate::primitives
