#include "runtime/devices/device_state.h"

#include "core/error.h"
#include "core/recycler.h"

namespace striate::runtime {

constexpr std::int64_t kLargeArray = 1 << 20;

void require_dtype(const Engine& engine, DType dtype) {
  if (real_type(dtype) == DType::Float64 && !engine.has_float64()) {
    fail<TypeError>("{} ({}) has no {}; use {}, or another device", engine.filter(),
                    engine.backend().info().name, name(dtype),
                    is_complex(dtype) ? "complex64" : "float32");
  }
}

Array make_array(Engine& engine, LayoutRef layout, DType dtype, MemoryKind kind) {
  require_dtype(engine, dtype);
  auto storage = std::allocate_shared<Storage>(Recycler<Storage>(), engine,
                                               layout->size() * itemsize(dtype), kind);
  if (kind != MemoryKind::Device) {
    const EngineLock lock(engine);
    engine.provide_memory(*storage, nullptr);
  }
  return {std::move(storage), std::move(layout), dtype};
}

Engine::Engine(device::Backend& backend, std::string filter, Engine* parent)
    : backend_(backend),
      filter_(std::move(filter)),
      parent_(parent),
      has_float64_(backend.info().has("float64")),
      pools_{device::Pool(backend, MemoryKind::Device), device::Pool(backend, MemoryKind::Shared),
             device::Pool(backend, MemoryKind::Host)},
      plans_(backend),
      default_lane_(&every_lane_.emplace_back(*this, true)),
      default_lanes_{default_lane_},
      lanes_{default_lane_} {
  hold_engines_across_fork();
}

device::Pool& Engine::pool(MemoryKind kind) {
  if (kind != MemoryKind::Device && !backend_.info().has(fmt::format("{}_memory", name(kind)))) {
    fail<ValueError>("{} ({}) has no {} memory; use the kind 'device'", filter_,
                     backend_.info().name, name(kind));
  }
  return pools_[static_cast<int>(kind)];
}

std::shared_ptr<Lane> Engine::open_lane(std::unique_ptr<device::Stream> stream,
                                        std::shared_ptr<void> owner) {
  const EngineLock lock(*this);
  shelve_finished_lanes();
  if (spare_.empty()) spare_.push_back(&every_lane_.emplace_back(*this));
  Lane* lane = lanes_.emplace_back(spare_.back());
  spare_.pop_back();
  lane->open(std::move(stream));
  std::shared_ptr<void> closer(lane, [this, lane, owner = std::move(owner)](void*) mutable {
    close_lane(*lane, std::move(owner));
  });
  return {lane, [closer = std::move(closer)](Lane*) mutable { retire(std::move(closer)); }};
}

void Engine::bypass_busy_lane() {
  const EngineLock lock(*this);
  if (default_lane().channel().idle()) return;
  auto idle =
      std::ranges::find_if(default_lanes_, [](Lane* lane) { return lane->channel().idle(); });
  if (idle == default_lanes_.end()) {
    idle = default_lanes_.insert(idle, &every_lane_.emplace_back(*this, true));
    lanes_.push_back(*idle);
  }
  std::swap(lanes_.front(), *std::ranges::find(lanes_, *idle));
  default_lane_ = *idle;
}

void Engine::close_lane(Lane& lane, std::shared_ptr<void> owner) {
  const EngineLock lock(*this);
  lane.run();
  device::Uses uses;
  uses.read({&lane.channel(), lane.channel().close()});
  lane.channel().start();
  if (owner) retire(std::move(owner), uses);
  closed_.push_back(&lane);
  shelve_finished_lanes();
}

void Engine::shelve_finished_lanes() {
  std::erase_if(closed_, [this](Lane* lane) {
    if (!lane->channel().reached(lane->channel().last_tick())) return false;
    lane->note_channel_failure();
    std::erase(lanes_, lane);
    spare_.push_back(lane);
    return true;
  });
}

std::vector<Lane*> Engine::lanes() {
  const EngineLock lock(*this);
  shelve_finished_lanes();
  return lanes_;
}

void Engine::flush() {
  default_lane().start_afresh();
  const std::vector<Lane*> all = lanes();
  for (Lane* lane : all) {
    lane->flush();
    lane->channel().start();
  }
  for (Lane* lane : all) lane->report_flush();
}

void Engine::wait() {
  default_lane().start_afresh();
  const std::vector<Lane*> all = lanes();
  for (Lane* lane : all) {
    lane->flush();
    // This thread is about to run the default lane's tasks itself.
    if (lane != all.front()) lane->channel().start();
  }
  synchronize();
  for (Lane* lane : all) lane->note_channel_failure();
  checks_.settle();
}

void Engine::synchronize() {
  for (Lane* lane : lanes()) lane->channel().wait(lane->channel().last_tick());
  const BlockingRegion blocking;
  for (device::Pool& pool : pools_) pool.collect();
  collect_retired();
}

void Engine::trim() {
  const BlockingRegion blocking;
  collect_retired();
  for (device::Pool& pool : pools_) pool.trim();
}

device::Uses Engine::all_work() {
  device::Uses uses;
  for (Lane* lane : lanes_) uses.read({&lane->channel(), lane->channel().last_tick()});
  return uses;
}

void Engine::run_conflicts(const Storage& storage, bool writes, const Lane* user, bool spare_user) {
  for (Lane* lane : lanes_) {
    if (storage.tapes == 0) return;
    const Recording& recording = lane->recording();
    if ((spare_user && lane == user) ||
        !(writes ? recording.find(storage) >= 0 : recording.writes(storage))) {
      continue;
    }
    lane->run();
    if (lane != user) lane->channel().start();
  }
}

Lane* Engine::writing_lane(const Storage& storage) const {
  if (storage.tapes == 0) return nullptr;
  const auto found =
      std::ranges::find_if(lanes_, [&](Lane* lane) { return lane->recording().writes(storage); });
  return found != lanes_.end() ? *found : nullptr;
}

bool Engine::provide_memory(Storage& storage, const device::Channel* user) {
  if (storage.memory != nullptr) return false;
  // The host is about to copy the value in, so no earlier work may be using the block.
  if (storage.holds_value) user = nullptr;
  // The tapes may be all that keeps some memory in use.
  const auto run_tapes = [&](bool all) {
    for (Lane* lane : lanes_) {
      if (!all && lane->recording().dropped().count == 0) continue;
      lane->run();
      lane->channel().start();
    }
    return storage.memory != nullptr;
  };
  device::Pool& source = pool(storage.kind);
  // NumPy would have done their work by now, which may not fit after this.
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

void Engine::acknowledge(const std::exception_ptr& failure) {
  for (Lane* lane : lanes_) lane->note_channel_failure();
  runtime::acknowledge(failure);
}

void Engine::check(Storage& storage) {
  if (!storage.failure) storage.failure = storage.uses.writer().failure();
  if (!storage.failure) return;
  acknowledge(storage.failure);
  std::rethrow_exception(storage.failure);
}

Event Engine::event_of(Storage& storage) {
  const EngineLock lock(*this);
  if (Lane* lane = writing_lane(storage)) {
    Event event;
    lane->run(&event);
    storage.event = event;
    lane->channel().start();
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
  return storage.event = with_doubts(storage.event, storage);
}

void Engine::finish_writes(Storage& storage) {
  const BlockingRegion blocking;
  device::Mark writer;
  {
    const EngineLock lock(*this);
    if (Lane* lane = writing_lane(storage)) {
      lane->run();
      // This thread issues the tasks that it waits for, but only those.
      if (storage.failure || !backend_.is_host()) lane->channel().start();
    }
    writer = storage.uses.writer();
  }
  writer.wait();
  collect_retired();
}

void Engine::wait_for(Storage& storage) {
  finish_writes(storage);
  const EngineLock lock(*this);
  check(storage);
}

}  // namespace striate::runtime
