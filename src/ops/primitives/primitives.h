#pragma once

#include <optional>

#include "striate/array.h"
#include "striate/op.h"

/// The few kernels that the function library is built on, beside those that fusion makes. Their
/// arguments are valid and not empty, and their results have the same bits on every run.
namespace striate::primitives {

/// Whether regrouping changes the operation's result by rounding at most.
bool is_associative(Op op, DType dtype);

/// The running results of `op` in `dtype`, along the middle axis of a C-contiguous 3-d array.
Array scan(Op op, const Array& x, DType dtype);
/// Reduces such an array along its middle axis, which is kept with length 1.
Array fold(Op op, const Array& x, DType dtype);

/// The elements of `values`, or without it their positions, where `mask` holds. Both have one
/// contiguous axis. It waits for the count of the mask.
Array compact(const Array& mask, const std::optional<Array>& values);
/// `target[mask] = values`, for arrays of one contiguous axis that do not overlap. Returns false,
/// having written nothing, unless the mask has as many true elements as there are values.
bool try_spread(const Array& mask, const Array& values, const Array& target);

/// How often each integer in [0, `bins`) occurs in a contiguous array. Others are ignored.
Array count(const Array& x, std::int64_t bins);

struct SortOptions {
  /// Whether to give the sorted keys, and their earlier positions.
  bool keys = true;
  bool positions = false;
  /// Moves with the keys, in place of their positions. It has their shape, and elements of 4 or 8
  /// bytes.
  std::optional<Array> payload = {};
  /// For unsigned keys: how many of their low bits can be set.
  int bits = 64;
  /// Only the ranks from `first` to `last` must be in order. The other elements need only be on the
  /// correct side of those.
  std::int64_t first = 0;
  std::int64_t last = INT64_MAX;
};
struct Sorted {
  std::optional<Array> keys;
  /// The positions or the payload.
  std::optional<Array> carried;
};
/// Sorts the rows of a real, C-contiguous matrix stably, with NaN last. The memory of arguments
/// that are moved in is free after the first pass.
Sorted sort(Array keys, SortOptions options);

/// The elements of these ranks in each row of a real, C-contiguous matrix, on a GPU. It goes over a
/// row several times for each rank, and copies nothing.
Array order_statistics(const Array& keys, const Array& ranks);

/// Writes `values(j)` to the elements that lie `offsets(j)` further on than those of `slice`, with
/// the effect of doing so for each j in turn.
struct Scatter {
  Array slice;
  /// Contiguous int64, from `lowest` to `highest`.
  Array offsets;
  std::int64_t lowest;
  std::int64_t highest;
  /// It has an axis for the offsets, and then those of the slice. It does not overlap the target.
  Array values;
  /// Combines the old element and the value, once they have been cast to `types`.
  std::optional<Op> op = {};
  std::array<DType, 2> types = {};
  /// Whether the offsets are known to differ, so that the order of the writes cannot matter.
  bool distinct = false;
  /// A 0-d bool. If it is false, nothing is written.
  std::optional<Array> guard = {};
};
void scatter(Scatter job);

/// Folds the rows from each of `begins` up to the matching one of `ends`. An empty segment gives
/// the row at its beginning. `x` is a C-contiguous matrix, and the others are contiguous int64.
Array fold_segments(Op op, const Array& x, const Array& begins, const Array& ends);

}  // namespace striate::primitives
