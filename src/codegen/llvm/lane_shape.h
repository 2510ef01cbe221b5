#pragma once

#include "ir/kernel.h"

namespace striate::codegen {

/// How the lanes of one loop are laid over vectors.
struct LaneShape {
  /// On a processor with no registers for masks, a varying Bool is a vector of this type.
  DType mask_type = DType::Int32;
  /// Lanes in a vector. Those of a type that is wider than the mask's may take two registers.
  int lanes = 0;
  /// Vectors that the main loop interleaves, to hide latency. With 0 there is only the tail loop.
  int copies = 0;
  /// Whether lanes can be left over. They go one vector at a time, and the last may be partial.
  bool has_tail = true;
};

/// Whether a LoadLanes or StoreLanes is known to have a stride of 1.
bool is_contiguous(const ir::Kernel& kernel, const ir::Instruction& access);

/// Where the loop has masks, votes or accesses lane by lane, it runs at most 64 lanes together.
LaneShape choose_lane_shape(const ir::Kernel& kernel, const ir::Instruction& loop,
                            int vector_bytes);

}  // namespace striate::codegen
