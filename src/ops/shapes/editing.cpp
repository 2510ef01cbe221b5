#include "striate/editing.h"
#include "core/error.h"
#include "ops/formulas.h"
#include "ops/indexing/indexing.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/joining.h"
#include "striate/sorting.h"
#include "striate/views.h"

namespace striate {
namespace {

using ops::part;

IndexError out_of_bounds(std::string_view operation, std::int64_t index, int axis,
                         std::int64_t length) {
  return IndexError{fmt::format("{}: index {} is out of bounds for axis {} with size {}", operation,
                                index, axis, length)};
}

/// The index counted from the start of the axis. Throws IndexError unless it is below `end`.
std::int64_t wrapped(std::string_view operation, std::int64_t index, int axis, std::int64_t length,
                     std::int64_t end) {
  if (index < -length || index >= end) throw out_of_bounds(operation, index, axis, length);
  return index < 0 ? index + length : index;
}

Selectors on_axis(int axis, const Array& index) {
  Selectors selectors(axis, all);
  selectors.emplace_back(index);
  return selectors;
}

/// A mask of the positions that an index does not name.
Array all_but(std::string_view operation, const Selector& which, std::int64_t length,
              Device device) {
  Array mask = ones({length}, {.dtype = DType::Bool, .device = device});
  const auto* range = std::get_if<Index>(&which.entry);
  range != nullptr ? mask(*range).assign(false)
                   : scatter(mask, {which}, false, {.name = operation});
  return mask;
}

Array longer(const Array& x, int axis, std::int64_t added) {
  Shape shape = x.shape();
  shape[axis] += added;
  return empty(shape, {.dtype = x.dtype(), .device = x.device(), .order = ops::plain_order(x)});
}

Array insert_together(const Array& x, const Array& place, const Array& values, int axis) {
  const std::int64_t length = x.shape()[axis];
  const std::int64_t start =
      wrapped("insert", place.item<std::int64_t>(), axis, length, length + 1);
  Array added = expand_dims(values, iota(x.ndim() - values.ndim()));
  if (place.ndim() == 0) added = moveaxis(added, {0}, {axis});
  const std::int64_t count = added.shape()[axis];
  Array result = longer(x, axis, count);
  part(result, axis, 0, start) = part(x, axis, 0, start);
  part(result, axis, start, start + count) = added;
  part(result, axis, start + count, {}) = part(x, axis, start, {});
  return result;
}

Array insert_apart(const Array& x, const Array& places, const Array& values, int axis) {
  const std::int64_t length = x.shape()[axis];
  const Array valid = ops::checked(places, -length, length + 1, [=](std::int64_t index) {
    return std::make_exception_ptr(out_of_bounds("insert", index, axis, length));
  });
  const Array targets = where(valid < 0, valid + length, valid);
  // Each new slice moves along by the number of new slices that go before it.
  const Array order = argsort(targets);
  scatter(targets, {order},
          gather(targets, {order}) + ops::positions(ops::device_state_of(x), places.size()));
  Array result = longer(x, axis, places.size());
  scatter(result, on_axis(axis, all_but("insert", targets, result.shape()[axis], x.device())), x);
  scatter(result, on_axis(axis, targets), values, {.name = "insert"});
  return result;
}

}  // namespace

Array insert(const Array& x, const Array& positions, const Array& values, std::int64_t given_axis,
             const QueueOptions& options) {
  return ordered(options, [&] {
    const int axis = normalize_axis("insert", given_axis, x.ndim());
    if (positions.ndim() > 1)
      fail<ValueError>("insert: the indices need one axis at most, not shape {}",
                       to_string(positions.shape()));
    if (is_inexact(positions.dtype()) && positions.size() > 0)
      fail<IndexError>("insert: indices must be integers or bool, not {}", name(positions.dtype()));
    const Array places = positions.dtype() == DType::Bool ? flatnonzero(positions) : positions;
    return places.size() == 1 ? insert_together(x, places, values, axis)
                              : insert_apart(x, places, values, axis);
  });
}

Array erase(const Array& x, const Selector& which, std::int64_t given_axis,
            const QueueOptions& options) {
  return ordered(options, [&] {
    const int axis = normalize_axis("delete", given_axis, x.ndim());
    const std::int64_t length = x.shape()[axis];
    const CreateOptions laid_out{.order = ops::plain_order(x)};
    const auto* basic = std::get_if<Index>(&which.entry);
    if (basic != nullptr && basic->kind == Index::Kind::Integer) {
      const std::int64_t at = wrapped("delete", basic->start.value_or(0), axis, length, length);
      const std::array parts{part(x, axis, 0, at), part(x, axis, at + 1, {})};
      return asarray(concat(parts, {.axis = axis}), laid_out);
    }
    if (basic != nullptr && basic->kind != Index::Kind::Slice)
      fail<IndexError>("delete: needs an integer, a slice, integers or a mask");
    const auto* array = std::get_if<Array>(&which.entry);
    if (array != nullptr && array->dtype() == DType::Bool && array->shape() != Shape{length}) {
      fail<ValueError>("delete: the mask has shape {}, but the axis has length {}",
                       to_string(array->shape()), length);
    }
    const Array result = gather(x, on_axis(axis, all_but("delete", which, length, x.device())));
    // For several indices NumPy keeps the layout that a mask gives.
    return array != nullptr && array->size() != 1 ? result : asarray(result, laid_out);
  });
}

Array trim_zeros(const Array& x, const TrimOptions& options) {
  return ordered(options, [&] {
    std::vector<Index> kept(x.ndim(), all);
    for (const std::int64_t axis : ops::reduced_axes("trim_zeros", x, options.axis)) {
      const Dims others(std::span(iota(x.ndim()).begin() + 1, x.ndim() - 1));
      const Array used = any(moveaxis(x, {axis}, {0}), {.axis = others});
      if (!ops::holds(any(used))) {
        kept[axis].stop = 0;
        continue;
      }
      if (options.front) kept[axis].start = argmax(used).item<std::int64_t>();
      if (options.back) kept[axis].stop = used.size() - argmax(flip(used)).item<std::int64_t>();
    }
    return x.index(kept);
  });
}

}  // namespace striate
