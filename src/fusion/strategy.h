#pragma once

#include <algorithm>

#include "device/backend.h"
#include "fusion/tape.h"

namespace striate::fusion {

/// A reduction of at most this many elements is done by one lane, and so can be part of any
/// expression. Up to `kUnrolled` elements it has no loop.
inline constexpr int kSerialLength = 32;
inline constexpr int kUnrolled = 8;

/// Elements that one lane or item takes at a time: they are combined as a tree, and then merged
/// into its running state.
inline constexpr int kColumnBatch = 8;
inline constexpr int kRowPack = 4;
inline constexpr int kRowBatch = 16;
/// Elements of a row that a CPU folds at a time.
inline constexpr int kFoldLength = 2048;
/// Columns in a CPU's tile.
inline constexpr int kColumnTile = 1024;
/// Rows up to this length are never split.
inline constexpr int kWholeRow = 1 << 16;

inline constexpr int kLargestTeam = 512;

/// Items in a group on a GPU, unless one team is larger.
inline int group_size(const device::Target& target) { return std::min(256, target.max_group_size); }

/// The order in which a reduction combines its elements. It depends only on the shape and layout
/// of the input and on the device, so that fusion never changes a result.
struct Strategy {
  enum class Kind : std::uint8_t {
    Serial,  // one lane for each result
    Row,     // lanes run along the reduced axes
    Column,  // lanes run along the kept axes
  };
  Kind kind = Kind::Serial;
  /// Items that share one result, on a GPU.
  int team = 1;
  /// The reduced elements are cut in `splits` runs of `span`. With several, a second kernel
  /// combines them.
  std::int64_t splits = 1;
  std::int64_t span = 0;

  /// Whether a kernel can go over its elements again once it has their results.
  bool revisits() const { return kind != Kind::Column && splits == 1; }
  friend bool operator==(const Strategy&, const Strategy&) = default;
};

/// The axes of a node that have several elements, in the order that they nest, outermost first.
Dims nesting(const Tape& tape, const Node& node);

/// The layout over which a node runs.
const Layout& domain(const Tape& tape, const Node& node);

/// The number of elements in each result of a Reduce node.
std::int64_t reduced_count(const Tape& tape, const Node& node);

Strategy choose_strategy(const Tape& tape, const Node& node, const device::Target& target);

/// The items of a GPU that share a row which is not split.
int row_team(std::int64_t length, const device::Target& target);

/// The least power of two that is at least `count`, or else `limit`.
int team_for(std::int64_t count, int limit);

}  // namespace striate::fusion
