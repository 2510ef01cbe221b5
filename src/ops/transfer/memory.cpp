#include "striate/memory.h"

#include <cstring>

#include "core/error.h"
#include "ops/recording/record.h"
#include "runtime/memory/exposure.h"
#include "striate/sharing.h"
#include "striate/views.h"

namespace striate {
namespace {

Array allocate(std::int64_t length, DType dtype, const MemoryOptions& options) {
  runtime::DeviceState& device = options.device.value_or(default_device()).state();
  Array array = make_array(device, Layout::c_order({length}), dtype, options.kind);
  const runtime::DeviceLock lock(device);
  device.provide_memory(*array.storage(), nullptr);
  return array;
}

Array in_memory_order(const Array& array) {
  if (!array.layout()->dense()) {
    fail<ValueError>("Memory: the array must be contiguous, but has shape {} and strides {}",
                     to_string(array.shape()), to_string(array.strides()));
  }
  return ops::view(array, {array.size()}, {1});
}

void require_capability(std::string_view operation, Device device, std::string_view capability) {
  if (!device.info().has(capability)) {
    fail<DeviceError>("{}: {} ({}) lacks the capability '{}'", operation, device.filter(),
                      device.info().name, capability);
  }
}

/// What an IPC handle holds before the driver's own.
struct IpcHeader {
  std::int64_t length;
  std::int64_t dtype;
};

}  // namespace

Memory::Memory(std::int64_t length, DType dtype, const MemoryOptions& options)
    : elements_(allocate(length, dtype, options)) {}

Memory::Memory(const Array& array) : elements_(in_memory_order(array)) {}

Memory Memory::operator[](const Index& range) const {
  if (range.kind != Index::Kind::Slice || range.step != 1) {
    fail<ValueError>("Memory takes only slices with step 1; index one of its views instead");
  }
  return Memory(elements_(range));
}

Array Memory::view(DType dtype, const std::optional<Shape>& shape) const {
  require_dtype(ops::device_state_of(elements_), dtype);
  const int size = itemsize(dtype);
  if (nbytes() > 0 && elements_.offset() % size != 0) {
    fail<ValueError>("view: the memory starts at byte {}, which is not aligned for {}",
                     elements_.offset(), name(dtype));
  }
  const bool covers_all = !shape || std::find(shape->begin(), shape->end(), -1) != shape->end();
  if (covers_all && nbytes() % size != 0) {
    fail<ValueError>("view: {} bytes are not a whole number of {} elements", nbytes(), name(dtype));
  }
  const std::int64_t count = covers_all ? nbytes() / size : element_count(*shape);
  if (count > nbytes() / size) {
    fail<ValueError>("view: shape {} of {} needs {} bytes, but the memory has {}",
                     to_string(*shape), name(dtype), count * size, nbytes());
  }
  const Array flat(elements_.storage(), Layout::c_order({count}), dtype, elements_.offset(),
                   elements_.writeable());
  return shape ? reshape(flat, *shape) : flat;
}

std::string Memory::ipc_handle() const {
  require_capability("ipc_handle", device(), "ipc");
  if (kind() != MemoryKind::Device || size() == 0) {
    fail<ValueError>(
        "ipc_handle: needs device memory that is not empty, not {} bytes of the kind '{}'",
        nbytes(), name(kind()));
  }
  void* address = raw_pointer(elements_);
  device().default_queue().wait();
  const IpcHeader header{size(), static_cast<int>(dtype())};
  return std::string(reinterpret_cast<const char*>(&header), sizeof(header)) +
         device().state().backend().ipc_handle({address, 0});
}

Memory Memory::open_ipc(const std::string& handle, Device device) {
  require_capability("open_ipc", device, "ipc");
  IpcHeader header{};
  if (handle.size() > sizeof(header)) std::memcpy(&header, handle.data(), sizeof(header));
  if (header.length <= 0 || header.dtype < 0 || header.dtype >= kDTypeCount) {
    fail<ValueError>("open_ipc: these {} bytes are not a handle from ipc_handle", handle.size());
  }
  const auto dtype = static_cast<DType>(header.dtype);
  std::shared_ptr<void> opened = device.state().backend().open_ipc(
      handle.substr(sizeof(header)), element_count({header.length}) * itemsize(dtype));
  return Memory(wrap({.data = opened.get(),
                      .dtype = dtype,
                      .shape = {header.length},
                      .strides = {itemsize(dtype)},
                      .device = device,
                      .owner = opened}));
}

Pin::Pin(void* data, std::int64_t nbytes, Device device) : data_(data), device_(device) {
  require_capability("pin", device, "pinning");
  if (data == nullptr || nbytes <= 0) fail<ValueError>("pin: the buffer is empty");
  const BlockingRegion blocking;
  device.state().backend().pin(data, nbytes);
  runtime::note_pinned(this, data, nbytes);
}

Pin::~Pin() {
  const Uninterruptible uninterruptible;
  runtime::forget_pinned(this, data_);
  // A copy on any device may still rely on the memory being pinned.
  for (runtime::DeviceState* device : runtime::known_devices()) device->synchronize();
  device_.state().backend().unpin(data_);
}

void trim() {
  for (runtime::DeviceState* device : runtime::known_devices()) device->trim();
}

void set_memory_limit(Device device, std::optional<std::int64_t> nbytes) {
  if (nbytes && *nbytes < 0)
    fail<ValueError>("set_memory_limit: the limit, {}, is negative", *nbytes);
  const BlockingRegion blocking;
  device.state().pool().set_limit(nbytes);
}

std::optional<std::int64_t> memory_limit(Device device) { return device.state().pool().limit(); }

void set_allocator(Device device, Allocator allocator) {
  if (allocator && !device.state().backend().target().foreign_memory) {
    fail<DeviceError>("set_allocator: {} can only use memory of its own context", device.filter());
  }
  const BlockingRegion blocking;
  device.state().pool().set_allocator(std::move(allocator));
}

}  // namespace striate
