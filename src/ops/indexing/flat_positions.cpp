// Between indices into a shape and flat positions.

#include "core/error.h"
#include "ops/indexing/indexing.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"

namespace striate {
namespace {

/// The number of elements in the shape, which may be more than any array can have.
std::int64_t positions_in(std::string_view operation, const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(count, extent, &count)) {
      fail<ValueError>("{}: the shape {} needs under 2**63 elements, and no negative length",
                       operation, to_string(shape));
    }
  }
  return count;
}

Dims outermost_first(std::string_view operation, Order order, int ndim) {
  if (order != Order::C && order != Order::F)
    fail<ValueError>("{}: order must be 'C' or 'F'", operation);
  return order == Order::C ? iota(ndim) : reversed(iota(ndim));
}

}  // namespace

Array ravel_multi_index(std::span<const Array> indices, const Shape& shape, Order order,
                        const QueueOptions& options) {
  return ordered(options, [&] {
    if (indices.empty() || std::ssize(indices) != shape.size()) {
      fail<ValueError>("ravel_multi_index: the shape {} needs an array for each axis, but got {}",
                       to_string(shape), indices.size());
    }
    positions_in("ravel_multi_index", shape);
    std::optional<Array> flat;
    for (const std::int64_t axis : outermost_first("ravel_multi_index", order, shape.size())) {
      const std::string message =
          fmt::format("ravel_multi_index: index {{}} is out of bounds for axis {} with size {}",
                      axis, shape[axis]);
      const Array index = ops::checked(indices[axis], 0, shape[axis], message);
      flat = flat ? *flat * shape[axis] + index : index;
    }
    return *flat;
  });
}

std::vector<Array> unravel_index(const Array& positions, const Shape& shape, Order order,
                                 const QueueOptions& options) {
  const CallScope call(options.queue, options.depends);
  const std::int64_t size = positions_in("unravel_index", shape);
  Array rest = ops::checked(
      positions, 0, size,
      fmt::format("unravel_index: index {{}} is out of bounds for an array of size {}", size));
  std::vector<Array> indices(shape.size(), rest);
  for (const std::int64_t axis : reversed(outermost_first("unravel_index", order, shape.size()))) {
    indices[axis] = rest % shape[axis];
    rest = floor_divide(rest, shape[axis]);
  }
  return indices;
}

}  // namespace striate
