#pragma once

#include <optional>
#include <span>
#include <vector>

#include "striate/array.h"

/// Sorting, and what is built on it. Every sort is stable, and puts NaN last as NumPy's does.
namespace striate {

struct SortOptions {
  std::int64_t axis = -1;
  bool descending = false;
  STRIATE_QUEUE_OPTIONS
};
Array sort(const Array& x, const SortOptions& options = {});
Array argsort(const Array& x, const SortOptions& options = {});

/// As `sort` and `argsort`, but only the elements of these ranks are sure to be in their places,
/// with no greater element before each and no smaller one after.
Array partition(const Array& x, const std::vector<std::int64_t>& ranks, std::int64_t axis = -1,
                const QueueOptions& options = {});
Array argpartition(const Array& x, const std::vector<std::int64_t>& ranks, std::int64_t axis = -1,
                   const QueueOptions& options = {});

/// The order by the last key, with ties broken by the ones before. The keys have one shape.
Array lexsort(std::span<const Array> keys, std::int64_t axis = -1,
              const QueueOptions& options = {});

enum class Side : std::uint8_t { Left, Right };
/// Where each value would go in an array of one axis that is sorted. The call is lazy, and fuses.
Array searchsorted(const Array& sorted, const Operand& values, Side side = Side::Left,
                   const QueueOptions& options = {});

/// The number of the bin that each value is in, among edges that rise or fall. `side` is the end of
/// a bin that belongs to it. The call waits for the edges.
Array digitize(const Array& x, const Array& edges, Side side = Side::Left,
               const QueueOptions& options = {});

}  // namespace striate
