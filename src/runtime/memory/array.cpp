#include "striate/array.h"

#include "core/error.h"
#include "runtime/devices/device_state.h"

namespace striate {

const Shape& Array::shape() const { return layout_->shape(); }
std::int64_t Array::size() const { return layout_->size(); }
Device Array::device() const { return Device(*storage_->device); }
MemoryKind Array::memory_kind() const { return storage_->kind; }
Event Array::event() const { return storage_->device->event_of(*storage_); }

Dims Array::strides() const {
  Dims bytes = layout_->strides();
  for (std::int64_t& stride : bytes) stride *= itemsize(dtype_);
  return bytes;
}

Flags Array::flags() const {
  return {layout_->c_contiguous(), layout_->f_contiguous(), writeable_};
}

void Array::require_one_element() const {
  if (size() != 1) {
    fail<ValueError>("item: needs an array of size 1, but the shape is {}", to_string(shape()));
  }
}

void flush() {
  for (runtime::DeviceState* device : runtime::known_devices()) device->flush();
}

void wait() {
  const std::vector<runtime::DeviceState*> devices = runtime::known_devices();
  // Other devices work while this thread runs the CPU's share.
  for (runtime::DeviceState* device : devices) {
    if (!device->backend().is_host()) device->flush();
  }
  for (runtime::DeviceState* device : devices) device->wait();
  runtime::after_wait();
  runtime::raise_unraised([&](const runtime::Check& check) {
    return std::ranges::count(devices, &check.queue->device()) > 0;
  });
}

void wait(std::span<const Array> arrays) {
  for (const Array& array : arrays) {
    array.storage()->device->default_queue().start_afresh();
    array.storage()->device->wait_for(*array.storage());
  }
  runtime::after_wait();
  for (const Array& array : arrays) runtime::resolve_checks(*array.storage());
}

}  // namespace striate
