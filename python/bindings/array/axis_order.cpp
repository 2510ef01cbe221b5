#include "bindings/array/axis_order.h"

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "core/layout.h"

namespace striate::python {

Dims memory_order(const Dims& strides, Flags flags, Order order) {
  Dims axes = iota(strides.size());
  if (order == Order::C || (order != Order::F && flags.c_contiguous)) return axes;
  if (order == Order::F || flags.f_contiguous) {
    std::ranges::reverse(axes);
  } else if (order == Order::K) {
    std::ranges::stable_sort(axes, std::greater(),
                             [&](std::int64_t axis) { return std::abs(strides[axis]); });
  }
  return axes;
}

Dims inverse(const Dims& axes) {
  Dims result = axes;
  for (int i = 0; i < axes.size(); ++i) result[axes[i]] = i;
  return result;
}

}  // namespace striate::python
