#include "striate/matrices.h"

#include "core/error.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/reduction.h"
#include "striate/views.h"

namespace striate {
namespace {

/// For each element, how far above the main diagonal it lies.
Array heights(runtime::DeviceState& device, std::int64_t rows, std::int64_t columns) {
  return ops::positions(device, columns) - ops::positions(device, rows)(all, newaxis);
}

Array pattern(Op comparison, std::int64_t rows, std::int64_t columns, std::int64_t k,
              const CreateOptions& options) {
  return ordered(options, [&] {
    Array result = empty({rows, columns}, options);
    result.assign(striate::apply(
        comparison,
        std::array<Operand, 2>{heights(ops::device_state_of(result), rows, columns), k}));
    return result;
  });
}

Array triangle(std::string_view operation, Op comparison, const Array& x, std::int64_t k) {
  if (x.ndim() == 0) fail<TypeError>("{}: needs an array that has axes", operation);
  const Array places =
      heights(ops::device_state_of(x), x.shape()[std::max(x.ndim() - 2, 0)], x.shape().back());
  return where(striate::apply(comparison, std::array<Operand, 2>{places, k}), x, false);
}

}  // namespace

Array eye(std::int64_t rows, std::int64_t columns, std::int64_t k, const CreateOptions& options) {
  return pattern(Op::Equal, rows, columns, k, options);
}
Array tri(std::int64_t rows, std::int64_t columns, std::int64_t k, const CreateOptions& options) {
  return pattern(Op::LessEqual, rows, columns, k, options);
}

Array tril(const Array& x, std::int64_t k, const QueueOptions& options) {
  return ordered(options, [&] { return triangle("tril", Op::LessEqual, x, k); });
}
Array triu(const Array& x, std::int64_t k, const QueueOptions& options) {
  return ordered(options, [&] { return triangle("triu", Op::GreaterEqual, x, k); });
}

Array diagonal(const Array& x, std::int64_t k, std::int64_t first_axis, std::int64_t second_axis,
               const QueueOptions& options) {
  return ordered(options, [&] {
    if (x.ndim() < 2)
      fail<ValueError>("diagonal: needs at least two axes, but the shape is {}",
                       to_string(x.shape()));
    const Array moved = moveaxis(x, {first_axis, second_axis}, {-2, -1});
    const Array corner = k >= 0 ? moved(ellipsis, slice(k, {}))
                                : moved(ellipsis, slice(-std::max(k, -INT64_MAX), {}), all);
    Shape shape(std::span(corner.shape().begin(), x.ndim() - 1));
    Dims strides(std::span(corner.layout()->strides().begin(), x.ndim() - 1));
    shape.back() = std::min(shape.back(), corner.shape().back());
    strides.back() += corner.layout()->strides().back();
    return ops::view(corner, shape, strides);
  });
}

}  // namespace striate
