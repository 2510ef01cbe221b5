#pragma once

#include <string_view>
#include <vector>

#include "fusion/nest.h"
#include "ir/kernel.h"

namespace striate::fusion {

/// An extent, a stride or a count: a launch word, or else a constant of the kernel.
struct Size {
  std::int32_t word = -1;
  std::int32_t constant = 0;

  bool known() const { return word < 0; }
  bool is(int value) const { return known() && constant == value; }
};

/// Adjacent axes, outermost first, that are traversed by one flat index.
struct Loop {
  std::int32_t first = 0;
  std::int32_t count = 0;
  Size total = {};

  int inner() const { return first + count - 1; }
};

/// An `Access` without the numbers that a launch supplies.
struct Pattern {
  /// -1 for a Position.
  std::int32_t buffer = -1;
  /// A Position's first value.
  Size start = {};
  DType dtype = DType::Int64;
  /// Whether a pack of its elements is contiguous and aligned. A Position is marked only if a wide
  /// function takes it.
  bool packed = false;
  /// Whether it is contiguous along `Schedule::tile_axis`, and not along the innermost axis.
  bool transposed = false;
  bool written = false;
};

/// Tiles of a transposing kernel: elements along the tile axis, and along the innermost one.
inline constexpr int kGpuTile = 32;
/// The odd pitch puts the elements of a column in different banks of local memory.
inline constexpr int kGpuTilePitch = kGpuTile + 1;
inline constexpr int kCpuTileRows = 128;
inline constexpr int kCpuTileColumns = 256;

/// The most elements that a CPU's lane loop has, where it calls a wide function.
inline constexpr int kWideRun = 2048;

/// How a kernel's loop nest is spread over groups, and over their items or lanes.
struct Schedule {
  enum class Kind : std::uint8_t { Map, Tiled, Row, Column, Combine };
  Kind kind = Kind::Map;
  bool simt = false;
  DType index_type = DType::Int64;
  /// Whether reductions leave partial states in scratch buffers.
  bool split = false;
  /// Whether states are kept in double precision, as folds give them.
  bool folds = false;
  /// Whether a whole row fits in the registers of a team, or in a CPU's row buffer.
  bool resident = false;
  /// Whether packs can straddle the end of the innermost axis.
  bool ragged = false;
  /// Trailing kept axes too short for lanes, which a CPU loops over instead.
  std::int8_t short_axes = 0;
  /// Whether a team merges its states by shuffles, rather than through local memory alone.
  bool shuffles = false;
  /// Whether local memory is too small for all the reductions' states at once.
  bool crowded = false;
  /// Zero on a CPU.
  std::int16_t group_size = 0;
  std::int32_t tile_axis = -1;
  /// On a CPU: bit `i` says whether buffer `i` is `ir::Buffer::streamed`.
  std::uint32_t streamed = 0;
  /// On a GPU: adjacent elements that an item takes together, and how many such packs. On a CPU
  /// `unroll` is how many rows are summed at once.
  std::int32_t pack = 1;
  std::int32_t unroll = 1;
  std::int32_t team = 1;
  /// On a CPU: results for each group.
  Size grain = {};
  Size splits = {.constant = 1};
  Size span = {};
};

/// The structure of a fused kernel: all that its IR depends on.
///
/// Its launch words are the sizes, then the constants in the order of their terms. Its buffers are
/// the patterns' buffers, then for a split kernel one for each part of each reduction's state.
struct Spec {
  Schedule schedule;
  std::vector<Loop> loops;
  std::vector<Size> extents;
  std::vector<Pattern> patterns;
  /// A stride for each pattern and axis; see `stride`.
  std::vector<Size> strides;
  std::vector<Term> terms;
  std::vector<Output> outputs;
  std::vector<DType> buffers;
  /// The functions of the Call terms.
  std::vector<FunctionRef> functions;
  std::int32_t size_count = 0;

  const Size& stride(int pattern, int axis) const {
    return strides[pattern * extents.size() + axis];
  }
  bool moves(int pattern, int loop) const;
  /// Whether a term reduces over the kernel's own reduced axes.
  bool is_outer_reduction(int term) const {
    return terms[term].kind == Term::Kind::Reduce && terms[term].source == kReducedLoop;
  }
  /// The pattern of the Position that a term passes to a wide function, or -1.
  int wide_position(const Term& term) const;
  Digest digest() const;
  /// A few words on the schedule, for people.
  std::string_view describe() const;
  std::vector<std::string> operations() const;
};

ir::Kernel generate(const Spec& spec);

}  // namespace striate::fusion
