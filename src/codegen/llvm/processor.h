#pragma once

#include <string_view>

namespace striate::codegen {

/// What the generator of machine code knows about an instruction set.
struct Processor {
  /// LLVM's name for it. Machines may share a cache, so this is never "native".
  std::string_view name;
  int vector_bytes;
  /// Whether it has a fused multiply-add, and rounds floats to whole numbers, by instructions.
  bool has_fma;
  /// Whether masks have registers of their own, and every load and store can take one.
  bool has_predicates;
  /// Whether a store can pass the caches by.
  bool has_streaming_stores;
};

}  // namespace striate::codegen
