#include "striate/creation.h"

#include "core/error.h"
#include "ops/recording/capacity.h"
#include "ops/recording/record.h"
#include "ops/transfer/copier.h"

namespace striate {
namespace {

Array create(runtime::DeviceState& device, LayoutRef layout, DType dtype, MemoryKind kind) {
  if (kind == MemoryKind::Device) ops::require_capacity(Device(device), layout->shape(), dtype);
  return make_array(device, std::move(layout), dtype, kind);
}

Array converted(const Array& array, DType dtype, Order order, MemoryKind kind) {
  Array result =
      make_array(ops::device_state_of(array), ops::layout_like(array, order), dtype, kind);
  ops::record_copy(array, result);
  return result;
}

Array filled(Array array, const Operand& value) {
  if (value.array() != nullptr) {
    array.assign(value.array()->to_device(array.device()));
  } else if (is_inexact(value.dtype()) && !is_inexact(array.dtype())) {
    // NumPy casts a fill value, where an assignment would refuse NaN or a number out of range.
    array.assign(value.scalar().with_dtype(value.dtype()));
  } else {
    array.assign(value);
  }
  return array;
}

bool has_order(const Array& array, Order order) {
  const Flags flags = array.flags();
  return order == Order::C ? flags.c_contiguous : order != Order::F || flags.f_contiguous;
}

}  // namespace

Array from_host(const void* data, DType dtype, const Shape& shape, const CreateOptions& options) {
  return ordered(options, [&]() -> Array {
    const Array array =
        empty(shape, {.dtype = dtype, .device = options.device, .memory = options.memory});
    ops::upload(array, {const_cast<void*>(data), itemsize(dtype), shape, array.strides()});
    return asarray(array, {.dtype = options.dtype, .order = options.order});
  });
}

Array asarray(const Array& array, const CreateOptions& options) {
  return ordered(options, [&]() -> Array {
    Array moved = options.device ? array.to_device(*options.device) : array;
    const DType dtype = options.dtype.value_or(array.dtype());
    const MemoryKind kind = options.memory.value_or(moved.memory_kind());
    if (dtype == array.dtype() && has_order(moved, options.order) && kind == moved.memory_kind())
      return moved;
    return converted(moved, dtype, options.order, kind);
  });
}

Array astype(const Array& array, DType dtype, Order order, const QueueOptions& options) {
  return ordered(options, [&] { return converted(array, dtype, order, array.memory_kind()); });
}

Array copy(const Array& array, Order order, const QueueOptions& options) {
  return astype(array, array.dtype(), order, options);
}

Array empty(const Shape& shape, const CreateOptions& options) {
  return ordered(options, [&]() -> Array {
    return create(ops::device_state_for(options.device),
                  options.order == Order::F ? Layout::f_order(shape) : Layout::c_order(shape),
                  options.dtype.value_or(DType::Float64),
                  options.memory.value_or(MemoryKind::Device));
  });
}
Array zeros(const Shape& shape, const CreateOptions& options) {
  return ordered(options, [&]() -> Array {
    Array array = empty(shape, {options.dtype, options.device, options.order, options.memory});
    runtime::Storage& storage = *array.storage();
    if (storage.memory == nullptr) {
      if (device::Block block = storage.device->pool(storage.kind).allocate_zeros(storage.bytes))
        return storage.adopt(std::move(block)), array;
    }
    return filled(std::move(array), 0);
  });
}
Array ones(const Shape& shape, const CreateOptions& options) {
  return filled(empty(shape, options), 1);
}

Array full(const Shape& shape, const Operand& value, const CreateOptions& options) {
  return ordered(options, [&]() -> Array {
    CreateOptions settled = options;
    if (!settled.device && value.array() != nullptr) settled.device = value.array()->device();
    if (!settled.dtype) settled.dtype = ops::own_dtype(value);
    return filled(empty(shape, {settled.dtype, settled.device, settled.order, settled.memory}),
                  value);
  });
}

Array empty_like(const Array& like, const CreateOptions& options) {
  return ordered(options, [&]() -> Array {
    return create(options.device.value_or(like.device()).state(),
                  ops::layout_like(like, options.order), options.dtype.value_or(like.dtype()),
                  options.memory.value_or(options.device.value_or(like.device()) == like.device()
                                              ? like.memory_kind()
                                              : MemoryKind::Device));
  });
}
Array zeros_like(const Array& like, const CreateOptions& options) {
  return full_like(like, 0, options);
}
Array ones_like(const Array& like, const CreateOptions& options) {
  return full_like(like, 1, options);
}
Array full_like(const Array& like, const Operand& value, const CreateOptions& options) {
  return ordered(options, [&]() -> Array {
    return filled(empty_like(like, {options.dtype, options.device, options.order, options.memory}),
                  value);
  });
}

}  // namespace striate
