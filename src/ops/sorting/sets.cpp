// Membership and distinct values, by sorting.

#include "striate/sets.h"
#include "core/error.h"
#include "ops/indexing/indexing.h"
#include "ops/primitives/primitives.h"
#include "ops/recording/record.h"
#include "striate/accumulate.h"
#include "striate/elementwise.h"
#include "striate/joining.h"
#include "striate/sorting.h"
#include "striate/views.h"

namespace striate {
namespace {

/// Sorted elements or rows, and where each was.
struct InOrder {
  Array items;
  std::optional<Array> order;
};

InOrder sort_elements(const Array& x, bool with_order) {
  if (!with_order) return {sort(x), {}};
  if (is_complex(x.dtype()) || x.size() == 0) {
    const Array order = argsort(x);
    return {ops::take_trusted(x, order, 0), order};
  }
  const primitives::Sorted sorted = primitives::sort(x(newaxis), {.positions = true});
  return {(*sorted.keys)(0), (*sorted.carried)(0)};
}

InOrder sort_rows(const Array& x) {
  std::vector<Array> columns;
  for (std::int64_t column = x.shape()[1] - 1; column >= 0; --column)
    columns.push_back(x(all, column));
  const Array order =
      columns.empty() ? ops::positions(ops::device_state_of(x), x.shape()[0]) : lexsort(columns);
  return {ops::take_trusted(x, order(all, newaxis), 0), order};
}

/// Whether each element or row differs from the one before.
Array first_of_runs(const Array& items, bool equal_nan) {
  const Array later = items(slice(1, {}));
  const Array earlier = items(slice({}, -1));
  Array differs = later != earlier;
  if (items.ndim() == 2) {
    differs = any(differs, {.axis = 1});
  } else if (equal_nan && is_inexact(items.dtype())) {
    differs = differs & ~isnan(earlier);
  }
  Array firsts = empty({items.shape()[0]}, {.dtype = DType::Bool, .device = items.device()});
  firsts(slice(0, 1)) = true;
  firsts(slice(1, {})) = differs;
  return firsts;
}

}  // namespace

Array isin(const Array& x, const Array& members, const QueueOptions& options) {
  return ordered(options, [&] {
    ops::require_same_device("isin", x, members);
    if (members.size() == 0) return zeros(x.shape(), {.dtype = DType::Bool, .device = x.device()});
    // Signed integers and uint64 would promote to float64, which cannot tell large ones apart.
    const bool mixed = is_integer(x.dtype()) && is_integer(members.dtype()) &&
                       is_float(promote(x.dtype(), members.dtype()));
    Array table = ravel(members);
    if (mixed)
      table = astype(gather(table, {(table >= 0) & (table <= INT64_MAX)}),
                     is_signed(x.dtype()) ? DType::Int64 : DType::UInt64);
    if (table.size() == 0) return isin(x, table);
    table = sort(table);
    const Array places = minimum(searchsorted(table, x), table.size() - 1);
    return reshape(ops::take_trusted(table, ravel(places), 0), x.shape()) == x;
  });
}

Unique unique(const Array& x, const UniqueOptions& options) {
  const CallScope call(options.queue, options.depends);
  const int axis = options.axis ? normalize_axis("unique", *options.axis, x.ndim()) : 0;
  const bool by_slices = options.axis && x.ndim() > 1;
  const Array stacked = by_slices ? moveaxis(x, {axis}, {0}) : ravel(x);
  const std::int64_t length = stacked.shape()[0];
  const auto [items, order] =
      by_slices ? sort_rows(reshape(stacked, {length, length > 0 ? stacked.size() / length : 0}))
                : sort_elements(stacked, options.indices || options.inverse);
  const Array firsts = first_of_runs(items, options.equal_nan);

  Unique result{items};
  if (!by_slices && !options.indices && !options.counts) {
    result.values = gather(items, {firsts});
  } else {
    const Array starts = flatnonzero(firsts);
    Shape shape = stacked.shape();
    shape[0] = starts.size();
    const Array values = ops::take_trusted(items, by_slices ? starts(all, newaxis) : starts, 0);
    result.values = by_slices ? moveaxis(reshape(values, shape), {0}, {axis}) : values;
    if (options.indices) result.indices = ops::take_trusted(*order, starts, 0);
    if (options.counts) {
      const Array ends = full_like(starts, length);
      ends(slice({}, -1)) = starts(slice(1, {}));
      result.counts = ends - starts;
    }
  }
  if (options.inverse) {
    const Array inverse = empty({length}, {.dtype = DType::Int64, .device = x.device()});
    if (length > 0) {
      primitives::scatter({.slice = inverse(0),
                           .offsets = *order,
                           .lowest = 0,
                           .highest = length - 1,
                           .values = cumulative_sum(firsts) - 1,
                           .distinct = true});
    }
    result.inverse = by_slices ? inverse : reshape(inverse, x.shape());
  }
  return result;
}

Array union1d(const Array& a, const Array& b, const QueueOptions& options) {
  return ordered(options, [&] { return unique(concat(std::array{ravel(a), ravel(b)})).values; });
}

Intersection intersect1d(const Array& a, const Array& b, bool indices,
                         const QueueOptions& options) {
  const CallScope call(options.queue, options.depends);
  const Unique first = unique(a, {.indices = indices});
  const Array candidates = asarray(first.values, {.dtype = promote(a.dtype(), b.dtype())});
  if (!indices) return {gather(candidates, {isin(candidates, b)})};
  const Unique second = unique(b, {.indices = true});
  const Array shared = isin(first.values, second.values);
  const Array values = gather(candidates, {shared});
  return {values, std::pair(gather(*first.indices, {shared}),
                            gather(*second.indices, {searchsorted(second.values, values)}))};
}

Array setdiff1d(const Array& a, const Array& b, bool assume_unique, const QueueOptions& options) {
  return ordered(options, [&] {
    const Array values = assume_unique ? ravel(a) : unique(a).values;
    return gather(values, {~isin(values, b)});
  });
}

Array setxor1d(const Array& a, const Array& b, const QueueOptions& options) {
  return ordered(options, [&] {
    const Unique both = unique(concat(std::array{unique(a).values, unique(b).values}),
                               {.counts = true, .equal_nan = false});
    return gather(both.values, {*both.counts == 1});
  });
}

}  // namespace striate
