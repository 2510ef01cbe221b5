#include "core/strided_copy.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <type_traits>

namespace striate {
namespace {

/// The side of the squares in which a transposed view is copied.
constexpr std::int64_t kTile = 16;

struct Axis {
  std::int64_t extent = 1;
  std::int64_t stride = 0;
};

/// The same bytes in the same order, as the longest items and the fewest axes that describe them.
/// The axes go from the innermost outwards, and there are at least two.
HostView collapse(const HostView& view) {
  HostView result{view.data, view.itemsize, {}, {}};
  for (int axis = view.shape.size() - 1; axis >= 0; --axis) {
    const std::int64_t extent = view.shape[axis];
    const std::int64_t stride = view.strides[axis];
    if (extent == 1) continue;
    if (result.shape.empty() && stride == result.itemsize) {
      result.itemsize *= extent;
    } else if (!result.shape.empty() && stride == result.shape.back() * result.strides.back()) {
      result.shape.back() *= extent;
    } else {
      result.shape.push_back(extent);
      result.strides.push_back(stride);
    }
  }
  while (result.shape.size() < 2) {
    result.shape.push_back(1);
    result.strides.push_back(0);
  }
  return result;
}

/// The packed bytes are the source if they are const, so one body serves both directions.
template <class Packed>
void transfer(Packed* packed, std::byte* strided, std::size_t bytes) {
  if constexpr (std::is_const_v<Packed>) {
    std::memcpy(strided, packed, bytes);
  } else {
    std::memcpy(packed, strided, bytes);
  }
}

/// `Size` is an integer or an integral constant; with a constant an item takes one instruction.
template <class Packed, class Size>
void copy_rectangle(Packed* packed, std::int64_t pitch, std::byte* strided, Axis rows, Axis columns,
                    Size size) {
  for (std::int64_t row = 0; row < rows.extent; ++row) {
    Packed* packed_row = packed + row * pitch;
    std::byte* strided_row = strided + row * rows.stride;
#pragma GCC unroll 4
    for (std::int64_t column = 0; column < columns.extent; ++column) {
      transfer(packed_row + column * size, strided_row + column * columns.stride, size);
    }
  }
}

template <class Packed, class Size>
void copy_rows(Packed* packed, std::byte* strided, Axis rows, Axis columns, Size size) {
  const std::int64_t pitch = columns.extent * size;
  if (rows.extent == 1 || std::abs(rows.stride) >= std::abs(columns.stride)) {
    return copy_rectangle(packed, pitch, strided, rows, columns, size);
  }
  // Neighbouring rows share cache lines, which a whole row would evict before the next began.
  for (std::int64_t row = 0; row < rows.extent; row += kTile) {
    for (std::int64_t column = 0; column < columns.extent; column += kTile) {
      copy_rectangle(packed + row * pitch + column * size, pitch,
                     strided + row * rows.stride + column * columns.stride,
                     {std::min(kTile, rows.extent - row), rows.stride},
                     {std::min(kTile, columns.extent - column), columns.stride}, size);
    }
  }
}

/// Each step takes the most that it can of whole rows, whole items or the bytes of one item.
template <class Packed, class Size>
void copy_collapsed(Packed* packed, const HostView& view, std::int64_t begin, std::int64_t end,
                    Size size) {
  const std::int64_t row_bytes = view.shape[0] * size;
  Dims index;
  std::int64_t item = begin / size;
  for (const std::int64_t extent : view.shape) {
    index.push_back(item % extent);
    item /= extent;
  }

  for (std::int64_t skipped = begin % size, left = end - begin; left > 0; skipped = 0) {
    std::byte* strided = view.data;
    for (int axis = 0; axis < index.size(); ++axis) strided += index[axis] * view.strides[axis];

    std::int64_t copied = 0;
    if (skipped > 0 || left < size) {
      copied = std::min(size - skipped, left);
      transfer(packed, strided + skipped, copied);
      index[0] += 1;
    } else if (index[0] > 0 || left < row_bytes) {
      const std::int64_t items = std::min(view.shape[0] - index[0], left / size);
      copy_rows(packed, strided, {}, {items, view.strides[0]}, size);
      copied = items * size;
      index[0] += items;
    } else {
      const std::int64_t rows = std::min(view.shape[1] - index[1], left / row_bytes);
      copy_rows(packed, strided, {rows, view.strides[1]}, {view.shape[0], view.strides[0]}, size);
      copied = rows * row_bytes;
      index[1] += rows;
    }
    packed += copied;
    left -= copied;

    for (int axis = 0; axis + 1 < index.size(); ++axis) {
      if (index[axis] < view.shape[axis]) continue;
      index[axis] = 0;
      ++index[axis + 1];
    }
  }
}

template <std::int64_t kBytes>
constexpr std::integral_constant<std::int64_t, kBytes> kSize;

template <class Packed>
void copy(Packed* packed, const HostView& original, std::int64_t begin, std::int64_t end) {
  if (begin == end) return;
  const HostView view = collapse(original);
  switch (view.itemsize) {
    case 1: return copy_collapsed(packed, view, begin, end, kSize<1>);
    case 2: return copy_collapsed(packed, view, begin, end, kSize<2>);
    case 4: return copy_collapsed(packed, view, begin, end, kSize<4>);
    case 8: return copy_collapsed(packed, view, begin, end, kSize<8>);
    case 16: return copy_collapsed(packed, view, begin, end, kSize<16>);
    default: return copy_collapsed(packed, view, begin, end, view.itemsize);
  }
}

}  // namespace

void gather(std::byte* packed, const HostView& view, std::int64_t begin, std::int64_t end) {
  copy(packed, view, begin, end);
}

void scatter(const HostView& view, const std::byte* packed, std::int64_t begin, std::int64_t end) {
  copy(packed, view, begin, end);
}

}  // namespace striate
