#pragma once

#include <cstdint>

#include "ir/kernel.h"
#include "striate/op.h"

/// The block functions: precompiled loops over runs of lanes, built once for each instruction set.
/// The interpreter is made of them, and compiled kernels call them for math functions and folds,
/// which is why both tiers give the same bits. They keep no state, so any thread may call them.
namespace striate::cpu {

/// Computes `count` lanes, and touches no memory past them. Pointers need only the alignment of
/// their elements. `out` may equal an input whose elements have the same size.
using BlockFunction = void (*)(void* out, const void* a, const void* b, const void* c,
                               std::int64_t count);

/// Two forms of a math function, which give the same bits.
struct MathFunction {
  BlockFunction block;
  /// The form that takes one number for each operand, and returns one.
  void* scalar;
};

/// Which operand of a binary instruction is one value for all lanes.
enum class Uniform : std::uint8_t { Neither, First, Second };

/// The product `c = a b` of real, column-major matrices, where `c` fits in the first-level cache.
struct ThinProduct {
  static constexpr int kMostColumns = 8;
  /// The most bytes in a column of `c`.
  static constexpr std::int64_t kTileBytes = 4 << 10;

  DType dtype;
  int rows;
  int columns;
  std::int64_t depth;
  const void* a;
  const void* b;
  void* c;
  /// A pitch is the number of elements from one column to the next, and `b_step` the number from
  /// one row of `b` to the next.
  std::int64_t a_pitch;
  std::int64_t b_step;
  std::int64_t b_pitch;
  std::int64_t c_pitch;
};

/// The entry points of one instruction set. All but `thin_product` look up a function.
struct Blocks {
  /// Looks up an instruction for which `ir::is_arithmetic` holds. `type` is the type of its last
  /// operand.
  BlockFunction (*arithmetic)(ir::Code code, DType type, Uniform uniform);
  BlockFunction (*convert)(DType from, DType to);
  /// Looks up a STRIATE_MATH function on Float32 or Float64. A lane's result depends on no other
  /// lane.
  MathFunction (*math)(Op op, DType type);
  /// A fold reduces `count` > 0 elements of `a` to one value. Unless `b` is null, it points to a
  /// double centre, which a sum of floats or of their squares subtracts from each element.
  BlockFunction (*fold)(ir::FoldKind kind, DType type);
  /// A copy moves elements of `size` bytes: `b` points to the int64 stride of `a`, and `c` to that
  /// of `out`.
  BlockFunction (*copy)(int size);
  void (*thin_product)(const ThinProduct& job);
};

// Each source in blocks/ is compiled with STRIATE_ISA set to each name below that the target has.
#define STRIATE_DECLARE_BLOCKS(isa)                                     \
  namespace isa {                                                       \
  BlockFunction arithmetic(ir::Code code, DType type, Uniform uniform); \
  BlockFunction convert(DType from, DType to);                          \
  MathFunction math(Op op, DType type);                                 \
  BlockFunction fold(ir::FoldKind kind, DType type);                    \
  BlockFunction copy(int size);                                         \
  void thin_product(const ThinProduct& job);                            \
  }
STRIATE_DECLARE_BLOCKS(sse2)
STRIATE_DECLARE_BLOCKS(avx2)
STRIATE_DECLARE_BLOCKS(avx512)
STRIATE_DECLARE_BLOCKS(neon)
#undef STRIATE_DECLARE_BLOCKS

}  // namespace striate::cpu
