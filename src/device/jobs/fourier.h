#pragma once

#include "device/backend.h"

namespace striate::device {

/// A batch of discrete Fourier transforms, with no scaling. Its buffers are the input and the
/// output. They do not overlap, have no gaps, and are aligned as complex numbers are.
struct Fourier {
  /// The complex side of a real transform has n / 2 + 1 terms along the last axis. `FromReal` is
  /// forward. `ToReal` is inverse, needs an input that is Hermitian, and destroys it.
  enum class Kind : std::uint8_t { Forward, Inverse, FromReal, ToReal };
  static constexpr int kMostAxes = 3;

  Kind kind;
  /// Float32 or Float64.
  DType precision;
  /// The lengths of one transform, outermost first. Each is at least 2.
  Shape lengths;
  std::int64_t batch;
  /// Whether the batch is the innermost axis, rather than the outermost. Never for a real
  /// transform.
  bool interleaved;
};

}  // namespace striate::device
