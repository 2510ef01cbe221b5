#pragma once

#include <vector>

#include "device/backend.h"
#include "striate/launch.h"

namespace striate::trace {

struct ArgumentType {
  enum class Kind : std::uint8_t { Array, Number, WeakNumber };
  Kind kind;
  DType dtype;
  std::int8_t ndim = 0;
  /// Whether the last axis has stride 1.
  bool unit_stride = false;
  /// Whether it shares some, but not all, of its elements with another array among the arguments.
  bool overlaps = false;
  /// The first argument that has the very same elements, if that is an earlier one.
  std::int16_t same_as = -1;

  friend bool operator==(const ArgumentType&, const ArgumentType&) = default;
};

/// All that a kernel's text depends on, apart from its body and its `Condition`s.
///
/// A launch passes one buffer for each array and then those for prints and for its fault.
/// Its words are:
/// - the kernel's number among the reports' senders, above the 32 bits of its fault's ticket;
/// - for each axis: the range's extent, the number of groups, and a multiplier and a shift that
///   divide by that number;
/// - for each argument: an array's extents and then its strides, or a number's parts.
struct Signature {
  Shape group;
  /// Whether the range is a whole number of groups.
  bool divisible = true;
  /// Whether all extents and element offsets are below `kNarrow`.
  bool narrow = true;
  bool aliased = false;
  std::vector<ArgumentType> arguments;

  friend bool operator==(const Signature&, const Signature&) = default;
};

inline constexpr std::int64_t kNarrow = std::int64_t{1} << 30;
inline constexpr int kWordsPerAxis = 4;

/// A launch word plus a constant; with no word, the constant.
struct Bound {
  int word = -1;
  std::int64_t offset = 0;

  friend bool operator==(const Bound&, const Bound&) = default;
};

/// A launch condition: `low <= high`. A variant relies on what held at its first launch, such as a
/// range that fits an array, and serves each later launch at which its conditions hold.
struct Condition {
  Bound low, high;

  bool holds(std::span<const std::uint64_t> words) const {
    __extension__ using Wide = __int128;
    const auto value = [&](const Bound& bound) {
      return Wide{bound.offset} +
             (bound.word < 0 ? 0 : static_cast<std::int64_t>(words[bound.word]));
    };
    return value(low) <= value(high);
  }
  friend bool operator==(const Condition&, const Condition&) = default;
};

}  // namespace striate::trace
