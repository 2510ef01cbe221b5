#include "runtime/devices/device_state.h"

#include "core/error.h"
#include "core/recycler.h"

namespace striate::runtime {

constexpr std::int64_t kLargeArray = 1 << 20;

void require_dtype(const DeviceState& device, DType dtype) {
  if (real_type(dtype) == DType::Float64 && !device.has_float64()) {
    fail<TypeError>("{} ({}) has no {}; use {}, or another device", device.filter(),
                    device.backend().info().name, name(dtype),
                    is_complex(dtype) ? "complex64" : "float32");
  }
}

Array make_array(DeviceState& device, LayoutRef layout, DType dtype, MemoryKind kind) {
  require_dtype(device, dtype);
  auto storage = std::allocate_shared<Storage>(Recycler<Storage>(), device,
                                               layout->size() * itemsize(dtype), kind);
  if (kind != MemoryKind::Device) {
    const DeviceLock lock(device);
    device.provide_memory(*storage, nullptr);
  }
  return {std::move(storage), std::move(layout), dtype};
}

DeviceState::DeviceState(device::Backend& backend, std::string filter, DeviceState* parent)
    : backend_(backend),
      filter_(std::move(filter)),
      parent_(parent),
      has_float64_(backend.info().has("float64")),
      pools_{device::Pool(backend, MemoryKind::Device), device::Pool(backend, MemoryKind::Shared),
             device::Pool(backend, MemoryKind::Host)},
      plans_(backend),
      default_queue_(&every_queue_.emplace_back(*this, true)),
      default_queues_{default_queue_},
      queues_{default_queue_} {
  hold_devices_across_fork();
}

device::Pool& DeviceState::pool(MemoryKind kind) {
  if (kind != MemoryKind::Device && !backend_.info().has(fmt::format("{}_memory", name(kind)))) {
    fail<ValueError>("{} ({}) has no {} memory; use the kind 'device'", filter_,
                     backend_.info().name, name(kind));
  }
  return pools_[static_cast<int>(kind)];
}

std::shared_ptr<QueueState> DeviceState::open_queue(std::unique_ptr<device::Stream> stream,
                                                    std::shared_ptr<void> owner) {
  const DeviceLock lock(*this);
  recycle_finished_queues();
  if (spare_.empty()) spare_.push_back(&every_queue_.emplace_back(*this));
  QueueState* queue = queues_.emplace_back(spare_.back());
  spare_.pop_back();
  queue->open(std::move(stream));
  std::shared_ptr<void> closer(queue, [this, queue, owner = std::move(owner)](void*) mutable {
    close_queue(*queue, std::move(owner));
  });
  return {queue, [closer = std::move(closer)](QueueState*) mutable { retire(std::move(closer)); }};
}

void DeviceState::bypass_busy_queue() {
  const DeviceLock lock(*this);
  if (default_queue().channel().idle()) return;
  auto idle = std::ranges::find_if(default_queues_,
                                   [](QueueState* queue) { return queue->channel().idle(); });
  if (idle == default_queues_.end()) {
    idle = default_queues_.insert(idle, &every_queue_.emplace_back(*this, true));
    queues_.push_back(*idle);
  }
  std::swap(queues_.front(), *std::ranges::find(queues_, *idle));
  default_queue_ = *idle;
}

void DeviceState::close_queue(QueueState& queue, std::shared_ptr<void> owner) {
  const DeviceLock lock(*this);
  queue.run();
  device::Uses uses;
  uses.read({&queue.channel(), queue.channel().close()});
  queue.channel().start();
  if (owner) retire(std::move(owner), uses);
  closed_.push_back(&queue);
  recycle_finished_queues();
}

void DeviceState::recycle_finished_queues() {
  std::erase_if(closed_, [this](QueueState* queue) {
    if (!queue->channel().reached(queue->channel().last_tick())) return false;
    queue->note_channel_failure();
    std::erase(queues_, queue);
    spare_.push_back(queue);
    return true;
  });
}

std::vector<QueueState*> DeviceState::queues() {
  const DeviceLock lock(*this);
  recycle_finished_queues();
  return queues_;
}

void DeviceState::flush() {
  default_queue().start_afresh();
  const std::vector<QueueState*> all = queues();
  for (QueueState* queue : all) {
    queue->flush();
    queue->channel().start();
  }
  for (QueueState* queue : all) queue->report_flush();
}

void DeviceState::wait() {
  default_queue().start_afresh();
  const std::vector<QueueState*> all = queues();
  for (QueueState* queue : all) {
    queue->flush();
    // This thread is about to run the default queue's tasks itself.
    if (queue != all.front()) queue->channel().start();
  }
  synchronize();
  for (QueueState* queue : all) queue->note_channel_failure();
  checks_.settle();
}

void DeviceState::synchronize() {
  for (QueueState* queue : queues()) queue->channel().wait(queue->channel().last_tick());
  const BlockingRegion blocking;
  for (device::Pool& pool : pools_) pool.collect();
  collect_retired();
}

void DeviceState::trim() {
  const BlockingRegion blocking;
  collect_retired();
  for (device::Pool& pool : pools_) pool.trim();
}

device::Uses DeviceState::all_work() {
  device::Uses uses;
  for (QueueState* queue : queues_) uses.read({&queue->channel(), queue->channel().last_tick()});
  return uses;
}

void DeviceState::run_conflicts(const Storage& storage, bool writes, const QueueState* user,
                                bool spare_user) {
  for (QueueState* queue : queues_) {
    if (storage.tapes == 0) return;
    const Recording& recording = queue->recording();
    if ((spare_user && queue == user) ||
        !(writes ? recording.find(storage) >= 0 : recording.writes(storage))) {
      continue;
    }
    queue->run();
    if (queue != user) queue->channel().start();
  }
}

QueueState* DeviceState::writing_queue(const Storage& storage) const {
  if (storage.tapes == 0) return nullptr;
  const auto found = std::ranges::find_if(
      queues_, [&](QueueState* queue) { return queue->recording().writes(storage); });
  return found != queues_.end() ? *found : nullptr;
}

bool DeviceState::provide_memory(Storage& storage, const device::Channel* user) {
  if (storage.memory != nullptr) return false;
  // The host is about to copy the value in, so no earlier work may be using the block.
  if (storage.holds_value) user = nullptr;
  // The tapes may be all that keeps some memory in use.
  const auto run_tapes = [&](bool all) {
    for (QueueState* queue : queues_) {
      if (!all && queue->recording().dropped().count == 0) continue;
      queue->run();
      queue->channel().start();
    }
    return storage.memory != nullptr;
  };
  device::Pool& source = pool(storage.kind);
  // Near the memory limit, first run the tapes that hold dropped arrays. NumPy would have done that
  // work by now, and it may not fit after this allocation.
  if (storage.bytes >= kLargeArray && source.would_be_half_full(storage.bytes) && run_tapes(false))
    return false;
  device::Block block;
  try {
    block = source.allocate(storage.bytes, user);
  } catch (const MemoryError&) {
    if (run_tapes(true)) return false;
    block = source.allocate(storage.bytes, user);
  }
  storage.adopt(std::move(block));
  return true;
}

void DeviceState::acknowledge(const std::exception_ptr& failure) {
  for (QueueState* queue : queues_) queue->note_channel_failure();
  runtime::acknowledge(failure);
}

void DeviceState::check(Storage& storage) {
  if (!storage.failure) storage.failure = storage.uses.writer().failure();
  if (!storage.failure) return;
  acknowledge(storage.failure);
  std::rethrow_exception(storage.failure);
}

Event DeviceState::event_of(Storage& storage) {
  const DeviceLock lock(*this);
  if (QueueState* queue = writing_queue(storage)) {
    Event event;
    queue->run(&event);
    storage.event = event;
    queue->channel().start();
  }
  const device::Mark& writer = storage.uses.writer();
  if (!storage.failure) storage.failure = writer.failure();
  if (storage.failure) {
    acknowledge(storage.failure);
    return Event(std::make_shared<EventState>(EventState{nullptr, nullptr, storage.failure}));
  }
  if (storage.event.state() == nullptr && !writer.passed()) {
    storage.event = Event(std::make_shared<EventState>(
        EventState{nullptr, writer.channel->fence_after(writer.tick)}));
    writer.channel->start();
  }
  return storage.event = with_checks_of(storage.event, storage);
}

void DeviceState::finish_writes(Storage& storage) {
  const BlockingRegion blocking;
  device::Mark writer;
  {
    const DeviceLock lock(*this);
    if (QueueState* queue = writing_queue(storage)) {
      queue->run();
      // This thread issues the tasks that it waits for, but only those.
      if (storage.failure || !backend_.is_host()) queue->channel().start();
    }
    writer = storage.uses.writer();
    // The write's own event ends one task later, and must be done when this returns.
    if (const EventState* event = storage.event.state().get(); event != nullptr && event->end) {
      const device::Mark end = mark_of(storage.event);
      if (end.channel == writer.channel && end.tick == writer.tick + 1) writer = end;
    }
  }
  writer.wait();
  collect_retired();
}

void DeviceState::wait_for(Storage& storage) {
  finish_writes(storage);
  const DeviceLock lock(*this);
  check(storage);
}

}  // namespace striate::runtime
