#pragma once

#include "ir/kernel.h"

namespace striate::codegen {

/// How the lanes of one loop are laid over vectors.
struct LaneShape {
  /// A Bool vector is a mask: a vector of this type, with all bits of a lane set or clear.
  DType mask_type = DType::Int32;
  /// Lanes in a mask. A wider type takes two vectors for them, if they do not fit in one.
  int lanes = 0;
  /// Masks' worth of lanes that the main loop interleaves, to hide latency; 0 if there is none.
  int copies = 0;
  /// Whether lanes can be left over. They go one mask at a time, and the last may be partial.
  bool has_tail = true;
};

/// Whether a LoadLanes or StoreLanes is known to have a stride of 1.
bool is_contiguous(const ir::Kernel& kernel, const ir::Instruction& access);

/// Where the loop has masks, votes or accesses lane by lane, it runs at most 64 lanes together.
LaneShape choose_lane_shape(const ir::Kernel& kernel, const ir::Instruction& loop,
                            int vector_bytes);

}  // namespace striate::codegen
