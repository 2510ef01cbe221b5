#include "striate/sharing.h"

#include "core/error.h"
#include "core/interrupt.h"
#include "runtime/devices/device_state.h"
#include "runtime/memory/exposure.h"

namespace striate {
namespace {

using runtime::DeviceLock;
using runtime::DeviceState;
using runtime::Storage;

/// Plans assume that a storage's start is aligned to this.
constexpr std::uintptr_t kBaseAlignment = 16;

LayoutRef layout_of(const ForeignMemory& memory) {
  if (memory.strides.size() != memory.shape.size()) {
    fail<ValueError>("wrap: the strides {} do not fit the shape {}", to_string(memory.strides),
                     to_string(memory.shape));
  }
  if (element_count(memory.shape) == 0) return Layout::c_order(memory.shape);
  const int size = itemsize(memory.dtype);
  // A GPU loads both parts of a complex number at once.
  const int alignment =
      memory.device.state().backend().is_host() ? itemsize(real_type(memory.dtype)) : size;
  bool fits =
      memory.data != nullptr && reinterpret_cast<std::uintptr_t>(memory.data) % alignment == 0;
  Dims strides = memory.strides;
  double span = 0;
  for (int axis = 0; axis < strides.size(); ++axis) {
    fits &= memory.shape[axis] == 1 || strides[axis] % size == 0;
    span +=
        std::abs(static_cast<double>(strides[axis])) * static_cast<double>(memory.shape[axis] - 1);
    strides[axis] /= size;
  }
  if (!fits || span > 0x1p56) {
    fail<BufferError>(
        "cannot share memory at {} with byte strides {} as {}: it is not aligned; copy it",
        memory.data, to_string(memory.strides), name(memory.dtype));
  }
  return Layout::make(memory.shape, strides);
}

/// Makes all recorded work on a storage visible to other libraries, which may then write it.
void hand_over(Storage& storage, bool wait) {
  DeviceState& device = *storage.device;
  device::Channel& common = device.default_queue().channel();
  const BlockingRegion blocking;
  device::Uses uses;
  {
    const DeviceLock lock(device);
    device.run_conflicts(storage, true, &device.default_queue());
    uses = storage.uses;
    if (storage.foreign_work) uses.read({&common, common.add_tick()});
    if (!wait) uses.order_before(common, true);
  }
  if (!wait) {
    common.finish(common.last_tick());
  } else {
    uses.wait();
    common.start();
  }
  const DeviceLock lock(device);
  device.check(storage);
}

void share_borrowed(Storage& storage) {
  if (runtime::clear_borrowed(storage)) ++storage.exports;
}

void end_borrow(Storage& storage) {
  share_borrowed(storage);
  hand_over(storage, true);
}

bool used_by_streams(const Storage& storage) {
  return storage.device->backend().target().foreign_streams && storage.kind != MemoryKind::Host;
}

enum class Terms : std::uint8_t { Shared, Borrowed, Adopted };

Array import(ForeignMemory memory, Terms terms) {
  DeviceState& device = memory.device.state();
  const device::Target target = device.backend().target();
  // A device that is the processor itself takes the host's addresses.
  const bool host_addresses = target.on_host_processor && device.backend().has_addresses() &&
                              memory.kind == MemoryKind::Shared;
  if (!target.foreign_memory && !host_addresses) {
    fail<BufferError>("cannot share foreign memory with {}; copy it", device.filter());
  }
  LayoutRef layout = layout_of(memory);
  const bool writeable = memory.writeable && !may_overlap_itself(*layout);
  if (layout->size() == 0) {
    return {std::make_shared<Storage>(device, 0, memory.kind), std::move(layout), memory.dtype, 0,
            writeable};
  }
  const Region region{layout.get(), reinterpret_cast<std::int64_t>(memory.data),
                      itemsize(memory.dtype)};
  const std::int64_t base = region.begin() - region.begin() % std::int64_t{kBaseAlignment};
  auto storage = std::make_shared<Storage>(device, region.end() - base, memory.kind);
  storage->memory = static_cast<std::byte*>(memory.data) - (region.offset - base);
  storage->padding = region.begin() - base;
  storage->owner = memory.owner ? std::move(memory.owner) : std::make_shared<bool>();
  storage->foreign_work = used_by_streams(*storage);
  if (terms != Terms::Adopted) runtime::note_exposure(*storage);

  runtime::end_borrows_over(*storage);
  if (terms == Terms::Borrowed) runtime::note_borrowed(storage);
  if (terms == Terms::Shared) storage->exports = 1;
  return {std::move(storage), std::move(layout), memory.dtype, region.offset - base, writeable};
}

/// Counts one export, and gives the address of the first element.
void* expose(const Array& array) {
  Storage& storage = *array.storage();
  DeviceState& device = *storage.device;
  if (!storage.host_reaches() && !device.backend().has_addresses()) {
    fail<BufferError>("the memory of {} has no address that could be shared; copy it",
                      device.filter());
  }
  // Counted first, so that no other thread can record lazy work after the flush.
  ++storage.exports;
  if (array.size() == 0) return nullptr;
  try {
    runtime::end_borrows_over(storage);
    const bool watched = runtime::has_unordered_use(storage);
    hand_over(storage, watched);
    if (watched) runtime::after_wait();
    runtime::resolve_checks(storage);
    const DeviceLock lock(device);
    device.provide_memory(storage, nullptr);
    storage.foreign_work = used_by_streams(storage);
    runtime::note_exposure(storage);
    return static_cast<std::byte*>(storage.memory) + array.offset();
  } catch (const std::exception&) {
    --storage.exports;
    throw;
  }
}

}  // namespace

void runtime::end_borrows_over(const Storage& storage) {
  if (!storage.exposed) return;
  for (const auto& alias : borrowed_aliases(storage)) end_borrow(*alias);
}

Array wrap(ForeignMemory memory) { return import(std::move(memory), Terms::Shared); }
Array adopt(ForeignMemory memory) { return import(std::move(memory), Terms::Adopted); }

Borrow::Borrow(ForeignMemory memory) : array_(import(std::move(memory), Terms::Borrowed)) {}

Borrow::~Borrow() {
  if (!waits_) return;
  const Uninterruptible uninterruptible;
  try {
    end_borrow(*array_.storage());
  } catch (const std::exception&) {
    // The array keeps the failure, for whoever reads it.
  }
}

void Borrow::end() {
  try {
    end_borrow(*array_.storage());
  } catch (const Interrupted&) {
    end_without_waiting();
    throw;
  }
  runtime::after_wait();
  runtime::resolve_checks(*array_.storage());
}

void Borrow::end_without_waiting() {
  waits_ = false;
  Storage& storage = *array_.storage();
  share_borrowed(storage);
  const DeviceLock lock(*storage.device);
  storage.device->run_conflicts(storage, true, nullptr);
  storage.device->default_queue().channel().start();
}

Export::Export(Array array) : array_(std::move(array)), data_(expose(array_)) {}
Export::~Export() { --array_.storage()->exports; }

void* raw_pointer(const Array& array) {
  void* data = expose(array);
  // One count is enough, however often the address is asked for.
  if (array.storage()->exported_for_good.exchange(true)) --array.storage()->exports;
  return data;
}

bool host_can_reach(const Array& array) { return array.storage()->host_reaches(); }
bool is_shared(const Array& array) { return array.storage()->shared(); }

}  // namespace striate
