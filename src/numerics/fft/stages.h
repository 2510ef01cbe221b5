#pragma once

#include "numerics/fft/roots.h"

/// Transforms of the columns of a tile in local memory, in Stockham's self-sorting order.
namespace striate::fft {

/// The greatest prime that a stage takes. A stage's work grows as the square of its radix, and
/// beyond this a convolution is quicker.
inline constexpr std::int64_t kLargestRadix = 127;

/// The radices of a length of at most 4,096, packed into one launch word.
std::int64_t pack_radices(std::int64_t length);

/// Local memory for two tiles, which the stages read and write in turn. Each keeps its real parts
/// apart from its imaginary ones.
class Tiles {
 public:
  /// Each tile has `rows` x `columns` elements in C order, and can hold up to `capacity`.
  Tiles(KernelWriter& writer, std::int64_t capacity, Value rows, Value columns);

  /// The tile that holds the data now.
  Numbers current() const;
  /// Transforms each column. `roots` has the small powers for the number of rows.
  void transform(Value radices, const Roots& roots) const;
  /// Lets a GPU's items see each other's stores.
  void synchronise() const;

 private:
  Numbers at(Value start) const;

  KernelWriter& writer_;
  /// The distance from a tile's real parts to its imaginary ones. The other tile lies twice as far.
  const std::int64_t pitch_;
  const int buffer_;
  const Value rows_;
  const Value columns_;
  const Value start_;
};

}  // namespace striate::fft
