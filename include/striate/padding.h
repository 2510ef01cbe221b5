#pragma once

#include <vector>

#include "striate/array.h"

/// NumPy's `pad`.
namespace striate {

/// NumPy's modes. The odd ones reflect about the edge's value too.
enum class PadMode : std::uint8_t {
  Constant,
  Edge,
  LinearRamp,
  Maximum,
  Mean,
  Median,
  Minimum,
  Wrap,
  Reflect,
  Symmetric,
  OddReflect,
  OddSymmetric,
};

/// What `pad` adds on one side of one axis.
struct Margin {
  std::int64_t width = 0;
  /// The constant or the end of the ramp, by default 0. For a statistic such as `Mean`, the number
  /// of elements that it covers, by default all.
  std::optional<Scalar> value = {};
};

struct Margins {
  Margin before;
  Margin after;
};

/// A copy with margins on each axis. Later axes also extend the margins of earlier ones.
Array pad(const Array& x, const std::vector<Margins>& margins, PadMode mode = PadMode::Constant,
          const QueueOptions& options = {});

}  // namespace striate
