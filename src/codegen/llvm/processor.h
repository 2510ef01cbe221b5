#pragma once

#include <string_view>

namespace striate::codegen {

/// What the generator of machine code knows about an instruction set.
struct Processor {
  /// LLVM's name for it. Machines may share a cache, so this is never "native".
  std::string_view name;
  int vector_bytes;
  /// Whether it has a fused multiply-add, and rounds floats to whole numbers, by instructions.
  bool has_fma = false;
  /// Whether masks have registers of their own, and every load and store can take one.
  bool has_predicates = false;
  /// The intrinsic that orders stores that pass the caches by. Without one, no store does.
  std::string_view streaming_fence = "";
  /// Whether LLVM takes vectors of 64-bit integers to Float32 through Float64, rounding twice.
  bool rounds_integers_twice = false;

  bool has_streaming_stores() const { return !streaming_fence.empty(); }
};

}  // namespace striate::codegen
