#include "ops/recording/capacity.h"

#include "core/error.h"
#include "core/layout.h"

namespace striate::ops {

void require_capacity(Device device, const Shape& shape, DType dtype) {
  const DeviceInfo& info = device.info();
  const std::int64_t count = element_count(shape);
  if (count <= info.memory_bytes / itemsize(dtype)) return;
  constexpr double gib = 1 << 30;
  fail<MemoryError>(
      "unable to allocate {:.3g} GiB for an array of shape {} and dtype {}: {} has {:.3g} GiB",
      static_cast<double>(count) * itemsize(dtype) / gib, to_string(shape), name(dtype),
      info.backend, static_cast<double>(info.memory_bytes) / gib);
}

}  // namespace striate::ops
