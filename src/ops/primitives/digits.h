#pragma once

#include "ops/primitives/group_ops.h"

/// What the radix sort and the radix selection share. A group takes a span of a row, and has an
/// item for each value of a digit.
namespace striate::primitives {

/// The most elements that an item takes at a time.
inline constexpr int kDigitBatch = 16;

/// How the rows of a matrix of keys are cut into spans, and the keys into digits. The matrix holds
/// the bits of `dtype` as unsigned integers.
struct Digits {
  /// A span has this many batches for each item.
  Digits(const Array& matrix, DType dtype, int batches);

  /// Counts the digits at `shift`, by row, digit and span. With `prefixes`, of which each row has
  /// several, it counts once for each prefix, taking only the keys whose higher digits equal it.
  Array count(const Array& matrix, int shift, const std::optional<Array>& prefixes) const;
  /// The words of a launch that goes over each row `turns` times, as `Span` reads them.
  Dims words(int shift, std::int64_t turns) const {
    return {length, spans, span, shift, turns, size};
  }

  DType dtype;
  int bits;
  std::int64_t size, length, span, spans;
};

/// What a kernel knows of its group's span.
struct Span {
  Span(KernelWriter& writer, DType dtype);

  Value digit(Value bits) const;
  /// How many of the span's elements there are from `first` on, up to `most`.
  Value left(Value first, int most) const { return convert(min(end - first, most), DType::Int32); }

  GroupOps group;
  DType dtype;
  Value shift, turn, row_start, begin, end;
  /// The place of this item's digit among all the counts.
  Value counter;
};

}  // namespace striate::primitives
