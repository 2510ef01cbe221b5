#pragma once

#include <numbers>
#include <optional>

#include "striate/array.h"

/// Differences, slopes and integrals of samples along an axis.
namespace striate {

/// The differences between neighbours, taken `count` times.
Array diff(const Array& x, std::int64_t count = 1, std::int64_t axis = -1,
           const QueueOptions& options = {});

struct GradientOptions {
  std::int64_t axis = -1;
  /// The accuracy of the one-sided differences at the edges: 1 or 2.
  std::int64_t edge_order = 1;
  STRIATE_QUEUE_OPTIONS
};

/// The slope by central differences. `spacing` is the distance between samples, or their
/// coordinates.
Array gradient(const Array& x, const Operand& spacing = 1.0, const GradientOptions& options = {});

/// The integral by the trapezoidal rule. The widths broadcast against the intervals.
Array trapezoid(const Array& y, const Operand& widths = 1.0, std::int64_t axis = -1,
                const QueueOptions& options = {});

struct UnwrapOptions {
  std::int64_t axis = -1;
  Scalar period = 2 * std::numbers::pi;
  /// Jumps smaller than this are left alone. The default is half a period.
  std::optional<Scalar> discontinuity = {};
  STRIATE_QUEUE_OPTIONS
};

/// Adds whole periods, so that no jump between neighbours exceeds half a period.
Array unwrap(const Array& x, const UnwrapOptions& options = {});

}  // namespace striate
