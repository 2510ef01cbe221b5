#pragma once

#include <algorithm>

#include "device/backend.h"
#include "fusion/tape.h"

namespace striate::fusion {

/// A reduction of at most this many elements is done by one lane or item, and so can be part of any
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
    Serial,  // one lane or item for each result
    Row,     // lanes or items run along the reduced axes
    Column,  // lanes or items run along the kept axes
  };
  Kind kind = Kind::Serial;
  /// Items that share one result, on a GPU.
  int team = 1;
  /// The reduced elements are cut into `splits` runs of `span` elements. If there are several runs,
  /// a second kernel combines their states.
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

/// How many elements a Reduce node combines into each result.
std::int64_t reduced_count(const Tape& tape, const Node& node);

Strategy choose_strategy(const Tape& tape, const Node& node, const device::Target& target);

/// The size of the team that reduces an unsplit row on a GPU.
int row_team(std::int64_t length, const device::Target& target);

/// The smaller of `count` and `limit`, rounded up to a power of two.
int team_for(std::int64_t count, int limit);

}  // namespace striate::fusion
