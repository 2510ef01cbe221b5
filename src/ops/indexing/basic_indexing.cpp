#include "core/error.h"
#include "ops/recording/elements.h"
#include "ops/recording/record.h"

namespace striate {
namespace {

struct Range {
  std::int64_t start, count, step;
};

/// Python's rule: ends wrap once, and are then clamped.
Range resolve(const Index& slice, std::int64_t extent) {
  if (slice.step == 0) fail<ValueError>("slice step cannot be zero");
  const bool forwards = slice.step > 0;
  const std::int64_t low = forwards ? 0 : -1;
  const std::int64_t high = low + extent;
  const auto end = [&](std::optional<std::int64_t> given, std::int64_t open) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, low, high) : open;
  };
  const std::int64_t start = end(slice.start, forwards ? low : high);
  const std::int64_t distance = end(slice.stop, forwards ? high : low) - start;
  if (forwards ? distance <= 0 : distance >= 0) return {0, 0, 1};
  const std::int64_t count = (distance - (forwards ? 1 : -1)) / slice.step + 1;
  // A step longer than the axis could overflow the stride.
  return {start, count, std::clamp(slice.step, -extent, extent)};
}

void store(const Array& target, const Operand& value) {
  ops::require_writeable("assignment", target);
  if (value.array() == nullptr) return ops::record_copy(value, target);
  ops::require_same_device("assignment", target, *value.array());
  if (value.array()->ndim() == 0 || value.array()->shape() == target.shape())
    return ops::record_copy(value, target);
  Array source = *value.array();
  while (source.ndim() > target.ndim() && source.shape()[0] == 1) source = source(0);
  if (broadcast(source.shape(), target.shape()) != target.shape()) {
    fail<ValueError>("could not broadcast input array from shape {} into shape {}",
                     to_string(value.array()->shape()), to_string(target.shape()));
  }
  ops::record_copy(source, target);
}

}  // namespace

Array Array::index(std::span<const Index> indices) const {
  int consumed = 0;
  int ellipses = 0;
  for (const Index& entry : indices) {
    consumed += entry.kind == Index::Kind::Integer || entry.kind == Index::Kind::Slice ? 1 : 0;
    ellipses += entry.kind == Index::Kind::Ellipsis ? 1 : 0;
  }
  if (ellipses > 1) fail<IndexError>("an index can only have a single ellipsis ('...')");
  if (consumed > ndim()) {
    fail<IndexError>("too many indices for array: array is {}-dimensional, but {} were indexed",
                     ndim(), consumed);
  }

  Shape extents;
  Dims steps;
  std::int64_t shift = 0;
  int axis = 0;
  const auto add = [&](std::int64_t extent, std::int64_t stride) {
    extents.push_back(extent);
    steps.push_back(stride);
  };
  const auto keep = [&](int count) {
    for (; count > 0; --count, ++axis) add(shape()[axis], layout_->strides()[axis]);
  };
  for (const Index& entry : indices) {
    if (entry.kind == Index::Kind::NewAxis) {
      add(1, 0);
    } else if (entry.kind == Index::Kind::Ellipsis) {
      keep(ndim() - consumed);
    } else if (entry.kind == Index::Kind::Slice) {
      const Range range = resolve(entry, shape()[axis]);
      shift += range.start * layout_->strides()[axis];
      add(range.count, range.step * layout_->strides()[axis++]);
    } else {
      shift += ops::wrap_position(entry.start.value_or(0), axis, shape()[axis]) *
               layout_->strides()[axis];
      ++axis;
    }
  }
  keep(ndim() - axis);
  if (extents.size() > kMaxAxes) {
    fail<IndexError>("the index would give {} axes, but an array has at most {}", extents.size(),
                     kMaxAxes);
  }
  return ops::view(*this, extents, steps, shift);
}

void Array::assign(const Operand& value, const QueueOptions& options) const {
  if (!options.queue && options.depends.empty()) return store(*this, value);
  ordered(options, [&] {
    store(*this, value);
    return *this;
  });
}

// NOLINTNEXTLINE(misc-unconventional-assign-operator): a store has nothing to chain
void Array::operator=(const Operand& value) && { assign(value); }

}  // namespace striate
