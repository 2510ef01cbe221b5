#include "striate/joining.h"

#include "core/error.h"
#include "ops/formulas.h"
#include "ops/indexing/indexing.h"
#include "ops/recording/record.h"
#include "striate/accumulate.h"
#include "striate/elementwise.h"
#include "striate/statistics.h"
#include "striate/views.h"

namespace striate {
namespace {

using ops::part;

Shape joined_shape(std::span<const Array> arrays, int axis) {
  Shape shape = arrays[0].shape();
  shape[axis] = 0;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    ops::require_same_device("concat", arrays[0], arrays[i]);
    Shape own = arrays[i].shape();
    if (own.size() == shape.size()) own[axis] = shape[axis];
    if (own != shape) {
      fail<ValueError>(
          "concat: the shapes must match except along axis {}, but array 0 has {} and array {} has "
          "{}",
          axis, to_string(arrays[0].shape()), i, to_string(arrays[i].shape()));
    }
    shape[axis] += arrays[i].shape()[axis];
    // Checking the size after each array keeps the sum from overflowing.
    element_count(shape);
  }
  return shape;
}

/// A copy of x, repeated `counts` times along each axis: as a whole with `counts_first`, and
/// otherwise element by element.
Array interleaved(const Array& x, const Dims& counts, bool counts_first) {
  Shape shape;
  Dims strides;
  Shape merged;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (counts[axis] < 0)
      fail<ValueError>("cannot repeat {} times: the count is negative", counts[axis]);
    std::array<std::pair<std::int64_t, std::int64_t>, 2> pair{
        {{x.shape()[axis], x.layout()->strides()[axis]}, {counts[axis], 0}}};
    if (counts_first) std::swap(pair[0], pair[1]);
    for (const auto& [extent, stride] : pair) {
      if (extent == 1) continue;
      shape.push_back(extent);
      strides.push_back(stride);
    }
    merged.push_back(element_count({x.shape()[axis], counts[axis]}));
  }
  Array result = empty(merged, {.dtype = x.dtype(), .device = x.device()});
  reshape(result, shape) = ops::view(x, shape, strides);
  return result;
}

}  // namespace

Array concat(std::span<const Array> arrays, const JoinOptions& options) {
  return ordered(options, [&] {
    if (arrays.empty()) fail<ValueError>("concat: needs at least one array");
    if (arrays[0].ndim() == 0)
      fail<ValueError>("concat: zero-dimensional arrays cannot be concatenated");
    if (options.out && options.dtype) fail<TypeError>("concat: give out or dtype, not both");
    const int axis = normalize_axis("concat", options.axis, arrays[0].ndim());
    const Shape shape = joined_shape(arrays, axis);
    const DType dtype = options.out ? options.out->dtype()
                                    : options.dtype.value_or(result_type(
                                          std::vector<Operand>(arrays.begin(), arrays.end())));
    std::vector<const Layout*> layouts;
    for (const Array& array : arrays) {
      ops::require_cast("concat", array.dtype(), dtype, options.casting);
      layouts.push_back(array.layout().get());
    }
    Array result = make_array(ops::device_state_of(arrays[0]),
                              Layout::packed(shape, iteration_order(layouts)), dtype);
    std::int64_t begin = 0;
    for (const Array& array : arrays) {
      ops::record_copy(array, part(result, axis, begin, begin + array.shape()[axis]));
      begin += array.shape()[axis];
    }
    return ops::deliver("concat", std::move(result), options.out);
  });
}

Array stack(std::span<const Array> arrays, const JoinOptions& options) {
  std::vector<Array> widened;
  for (const Array& array : arrays) {
    if (array.shape() != arrays[0].shape()) {
      fail<ValueError>("stack: all arrays must have the same shape, but got {} and {}",
                       to_string(arrays[0].shape()), to_string(array.shape()));
    }
    widened.push_back(expand_dims(array, {options.axis}));
  }
  return concat(widened, options);
}

Array roll(const Array& x, const Dims& shifts, const Dims& axes, const QueueOptions& options) {
  return ordered(options, [&] {
    if (shifts.size() != axes.size())
      fail<ValueError>("roll: the shifts {} do not match the axes {}", to_string(shifts),
                       to_string(axes));
    Dims totals = Dims::filled(x.ndim(), 0);
    for (int i = 0; i < axes.size(); ++i) {
      const int axis = normalize_axis("roll", axes[i], x.ndim());
      const std::int64_t extent = std::max<std::int64_t>(x.shape()[axis], 1);
      totals[axis] = (totals[axis] + shifts[i] % extent + extent) % extent;
    }
    Array result = empty_like(x, {.memory = MemoryKind::Device});
    // Pairs of a destination and its source, which each shifted axis cuts in two.
    std::vector<std::pair<Array, Array>> blocks{{result, x}};
    for (int axis = 0; axis < x.ndim(); ++axis) {
      const std::int64_t extent = x.shape()[axis];
      const std::int64_t shift = totals[axis];
      for (std::size_t i = shift > 0 ? blocks.size() : 0; i-- > 0;) {
        const auto [to, from] = blocks[i];
        blocks[i] = {part(to, axis, shift, extent), part(from, axis, 0, extent - shift)};
        blocks.emplace_back(part(to, axis, 0, shift), part(from, axis, extent - shift, extent));
      }
    }
    for (const auto& [to, from] : blocks) ops::record_copy(from, to);
    return result;
  });
}

Array tile(const Array& x, const Dims& counts, const QueueOptions& options) {
  return ordered(options, [&] {
    Dims all_counts = Dims::filled(x.ndim() - counts.size(), 1);
    for (const std::int64_t count : counts) all_counts.push_back(count);
    return interleaved(expand_dims(x, iota(all_counts.size() - x.ndim())), all_counts, true);
  });
}

Array repeat(const Array& x, const Operand& counts, std::int64_t given_axis,
             const QueueOptions& options) {
  return ordered(options, [&] {
    const int axis = normalize_axis("repeat", given_axis, x.ndim());
    if (is_inexact(counts.dtype()))
      fail<TypeError>("repeat: the counts must be integers, not {}", name(counts.dtype()));
    const Array* each = counts.array();
    if (each == nullptr || each->size() == 1) {
      const auto count =
          each != nullptr
              ? each->item<std::int64_t>()
              : static_cast<std::int64_t>(to_constant(counts.scalar(), DType::Int64).re);
      return interleaved(x, ops::along(axis, count, x.ndim()), false);
    }
    ops::require_same_device("repeat", x, *each);
    const std::int64_t length = x.shape()[axis];
    if (each->shape() != Shape{length})
      fail<ValueError>("repeat: the counts have shape {}, but the axis has length {}",
                       to_string(each->shape()), length);
    if (length == 0) return copy(x);
    const Array ends =
        cumulative_sum(ops::checked(*each, 0, (INT64_MAX >> 4) / length, [](std::int64_t count) {
          return std::make_exception_ptr(
              ValueError(fmt::format("repeat: the count {} is negative or too large", count)));
        }));
    const auto total = ends(-1).item<std::int64_t>();
    // An element's source is the number of runs that have ended by its place.
    const Array sources = cumulative_sum(bincount(ends, total));
    return ops::take_trusted(x, reshape(sources, ops::along(axis, total, x.ndim())), axis);
  });
}

Array resize(const Array& x, const Shape& shape, const QueueOptions& options) {
  return ordered(options, [&] {
    const std::int64_t count = element_count(shape);
    if (x.size() == 0 || count == 0)
      return zeros(shape, {.dtype = x.dtype(), .device = x.device()});
    const Array used = reshape(x, {-1})(slice(0, count));
    return reshape(tile(used, {ceil_div(count, x.size())})(slice(0, count)), shape);
  });
}

}  // namespace striate
