#pragma once

#include "numerics/fft/lanes.h"

/// Roots of unity. With w(n) = exp(-2 pi i / n), a transform of n points needs the powers of w(n).
/// Their tables grow only as the square root of n, so each call makes its own on the device.
namespace striate::fft {

struct RootTable {
  /// The table has all the powers of w(`small`). Each power of w(`large`) below `limit` is the
  /// product of a coarse factor and a fine one. `reach` is the most by which the exponents within a
  /// run differ.
  RootTable(const Array& beside, std::int64_t small, std::int64_t large, std::int64_t limit,
            std::int64_t reach);

  /// These three come first among the words of a kernel that reads the table.
  std::int64_t coarse;
  std::int64_t fine;
  std::int64_t shift;
  Array reals;
};

/// A table inside a kernel.
class Roots {
 public:
  static constexpr int kWords = 3;
  Roots(KernelWriter& writer, int array);

  Complex small(const Lanes& lanes, Value exponent) const;
  /// A power of w(`large`). The exponent grows by `step` from one column to the next.
  Complex large(const Lanes& lanes, Value exponent, Value step) const;

 private:
  Numbers table_;
  Value coarse_;
  Value fine_;
  Value shift_;
};

/// One sequence of `length` >= 2 n - 1 elements. It has w(2 n) to the power k squared at each k and
/// `length` - k for k < n, and zeros between.
Signal chirp(const Array& beside, std::int64_t n, std::int64_t length);

}  // namespace striate::fft
