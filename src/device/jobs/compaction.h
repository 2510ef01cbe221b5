#pragma once

#include <cstdint>

namespace striate::device {

/// Work that a contiguous mask of bytes steers, for a back end that has loops of its own for it.
///
/// The first buffer is the mask. The second, `ends`, has an Int64 for each chunk of it: the number
/// of true elements up to that chunk's end. The others are contiguous. If the mask has changed
/// since it was counted, the results are wrong but stay in bounds.
struct Compaction {
  static constexpr std::int64_t kChunk = 1 << 15;

  enum class Kind : std::uint8_t {
    Count,      // (mask, ends)
    Positions,  // (mask, ends, out)
    Keep,       // (mask, ends, values, out): `out = values[mask]`
    Spread,     // (mask, ends, values, out): `out[mask] = values`
  };
  Kind kind;
  std::int64_t length;
  int itemsize = 8;
};

}  // namespace striate::device
