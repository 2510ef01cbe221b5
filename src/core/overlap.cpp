#include "core/overlap.h"

#include <numeric>

namespace striate {
namespace {

/// Calls `visit(stride in bytes, extent)` for each axis along which the region moves.
template <class Visit>
void for_each_axis(const Region& region, const Visit& visit) {
  for (int axis = 0; axis < region.layout->ndim(); ++axis) {
    const std::int64_t stride = std::abs(region.layout->strides()[axis]) * region.itemsize;
    const std::int64_t extent = region.layout->shape()[axis];
    if (extent > 1 && stride != 0) visit(stride, extent);
  }
}

/// The length of the window that holds all the region's addresses modulo `period`.
std::int64_t window(const Region& region, std::int64_t period) {
  std::int64_t length = region.itemsize;
  for_each_axis(region, [&](std::int64_t stride, std::int64_t extent) {
    if (stride % period != 0) length += stride * (extent - 1);
  });
  return length;
}

}  // namespace

bool disjoint(const Region& a, const Region& b) {
  if (a.end() <= b.begin() || b.end() <= a.begin()) return true;

  // Interleaved views, such as even and odd elements or two blocks of columns, fall in separate
  // windows modulo the common divisor of their larger strides.
  Dims strides;
  const auto collect = [&](std::int64_t stride, std::int64_t) { strides.push_back(stride); };
  for_each_axis(a, collect);
  for_each_axis(b, collect);
  std::sort(strides.begin(), strides.end(), std::greater());
  std::int64_t period = 0;
  for (const std::int64_t stride : strides) {
    period = std::gcd(period, stride);
    const std::int64_t gap = ((b.begin() - a.begin()) % period + period) % period;
    if (window(a, period) <= gap && gap + window(b, period) <= period) return true;
  }
  return false;
}

bool may_overlap_itself(const Layout& layout) {
  if (layout.size() == 0) return false;
  const Dims order = layout.memory_order();
  std::int64_t reach = 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    const std::int64_t stride = std::abs(layout.strides()[order[i]]);
    if (layout.shape()[order[i]] <= 1) continue;
    if (stride < reach) return true;
    reach += stride * (layout.shape()[order[i]] - 1);
  }
  return false;
}

}  // namespace striate
