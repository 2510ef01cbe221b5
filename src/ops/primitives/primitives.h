#pragma once

#include <optional>

#include "striate/array.h"
#include "striate/op.h"

/// The few kernels that the function library is built on, beside those that fusion makes. Their
/// arguments are valid and not empty, and their results have the same bits on every run.
namespace striate::primitives {

/// Whether regrouping changes the operation's result by rounding at most.
bool is_associative(Op op, DType dtype);

/// The running results of `op` in `dtype`, along the middle axis of a C-contiguous array of three.
Array scan(Op op, const Array& x, DType dtype);
/// The last of those alone, with the middle axis kept.
Array fold(Op op, const Array& x, DType dtype);

/// The elements of `values`, or without it their positions, where `mask` holds. Both have one
/// contiguous axis. It waits for their number.
Array compact(const Array& mask, const std::optional<Array>& values);
/// `target[mask] = values`, for arrays of one contiguous axis that do not overlap. Returns
/// false, having written nothing, if the mask has another number of true elements.
bool try_spread(const Array& mask, const Array& values, const Array& target);

/// How often each integer from 0 to `bins` occurs in a contiguous array. Others are ignored.
Array count(const Array& x, std::int64_t bins);

struct SortOptions {
  /// Whether to give the sorted keys, and their earlier positions.
  bool keys = true;
  bool positions = false;
  /// Moves with the keys, in place of their positions. It has their shape, and 4 or 8 bytes each.
  std::optional<Array> payload = {};
  /// For unsigned keys: how many of their low bits can be set.
  int bits = 64;
  /// Only these ranks must be in order, with the others on their right sides.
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

/// The elements of these ranks in each row of such a matrix, on a GPU. It goes over a row several
/// times for each rank, and copies nothing.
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
  /// Joins the old element and the value, which have been cast to `types`.
  std::optional<Op> op = {};
  std::array<DType, 2> types = {};
  bool distinct = false;
  /// A 0-d bool without which nothing is written.
  std::optional<Array> guard = {};
};
void scatter(Scatter job);

/// Folds the rows from each of `begins` up to its end, or takes that row alone if there are none.
/// `x` is a C-contiguous matrix, and the others are contiguous int64.
Array fold_segments(Op op, const Array& x, const Array& begins, const Array& ends);

}  // namespace striate::primitives
