// How work gets on to a lane. lane_run.cpp turns its tape into tasks.

#include "runtime/lane.h"

#include <utility>

#include "device/counters.h"
#include "runtime/engine.h"
#include "runtime/exposure.h"
#include "runtime/stepper.h"

namespace striate::runtime {
namespace {

using device::Channel;
using Outcome = Immediate::Outcome;

constexpr std::size_t kTapeLength = 256;
static_assert(kTapeLength <= fusion::kMostSteps);
/// Dropped arrays that only the tape keeps in memory force a flush when there are this many, of
/// this size together, or when they fill this share of the device.
constexpr int kManyPinned = 8;
constexpr std::int64_t kMuchPinned = 32 << 20;
constexpr int kPinnedShare = 8;
/// A thread that gets this many tasks ahead of the worker waits for it.
constexpr std::size_t kLongestBacklog = 1024;

template <class Visit>
void for_each_storage(std::span<const Source> sources, const Array& output, const Visit& visit) {
  for (const Source& source : sources) {
    if (source.array != nullptr) visit(*source.array->storage(), false);
  }
  visit(*output.storage(), true);
}

}  // namespace

device::Mark mark_of(const Event& event) {
  return {event.state()->end->channel(), event.state()->end->tick()};
}

device::Uses uses_until(const Event& event) {
  device::Uses uses;
  uses.read(mark_of(event));
  return uses;
}

Lane::Lane(Engine& engine, bool is_default)
    : engine_(engine),
      mutex_(engine.mutex()),
      channel_(engine.backend()),
      stepper_(std::make_unique<Stepper>(*this)) {
  if (is_default && engine.backend().is_host()) immediate_.emplace(engine, recording_, channel_);
}

Lane::~Lane() = default;

void Lane::check_types(std::span<const Source> sources) const {
  for (const Source& source : sources) {
    require_dtype(engine_, source.type);
    require_dtype(engine_, source.array != nullptr ? source.array->dtype() : source.constant.dtype);
  }
}

bool Lane::is_ordinary(const Storage& storage) const {
  return !storage.shared() && !storage.holds_value.load(std::memory_order_relaxed) &&
         (storage.tapes == 0 || (storage.tapes == 1 && recording_.find(storage) >= 0));
}

void Lane::record(const fusion::Node& node, std::span<const Source> sources, const Array& output,
                  const fusion::FunctionRef* function) {
  if (const std::shared_ptr<Profiler> profiler = node.origin == 0 ? Profiler::current() : nullptr) {
    fusion::Node located = node;
    located.origin = profiler->locate();
    if (located.origin == 0) located.origin = -1;
    return record(located, sources, output, function);
  }
  if (!engine_.has_float64()) check_types(sources);
  Outcome outcome = Outcome::Declined;
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
    if (immediate_) outcome = immediate_->attempt(node, sources, output);
    if (outcome == Outcome::Done) return;
    bool quick = outcome == Outcome::Declined && recording_.tape.nodes.size() < kTapeLength &&
                 !pins_much_memory(sources);
    for_each_storage(sources, output,
                     [&](const Storage& storage, bool) { quick &= is_ordinary(storage); });
    if (quick) return recording_.append(node, sources, output, function);
  }
  record_slowly(node, sources, output, function, outcome);
}

void Lane::record_slowly(const fusion::Node& node, std::span<const Source> sources,
                         const Array& output, const fusion::FunctionRef* function,
                         Outcome outcome) {
  const BlockingRegion blocking;
  for_each_storage(sources, output, [](const Storage& storage, bool) {
    if (storage.shared()) end_borrows_over(storage);
  });
  bool shared = false;
  bool on_host = false;
  bool was_full = true;
  const std::size_t backlog = channel_.backlog();
  {
    const EngineLock lock(engine_);
    if (outcome == Outcome::NeedsMemory) {
      engine_.provide_memory(*output.storage(), nullptr);
      if (immediate_ && immediate_->attempt(node, sources, output) == Outcome::Done) return;
    }
    for_each_storage(sources, output, [&](Storage& storage, bool) {
      if (storage.holds_value) engine_.provide_memory(storage, nullptr);
    });
    const bool full = recording_.tape.nodes.size() >= kTapeLength;
    if (pins_much_memory(sources) || (full && stepper_->walking())) {
      run();
    } else if (full) {
      recording_.update_facts();
      Recording rest = recording_.split(choose_cut(recording_.tape));
      run();
      recording_ = std::move(rest);
    } else {
      was_full = outcome == Outcome::Stalled;
    }
    for_each_storage(sources, output, [&](const Storage& storage, bool writes) {
      engine_.run_conflicts(storage, writes, this, true);
      shared |= storage.shared();
      on_host |= is_watched(storage);
    });
    recording_.append(node, sources, output, function);
    if (shared || outcome == Outcome::Stalled) run();
  }
  if (!shared && !(was_full && backlog > kLongestBacklog)) {
    // A thread that only records would otherwise leave its CPU's default queue ever further behind.
    const bool issue_here = was_full && backlog == 0 && this == &engine_.default_lane();
    return channel_.start(issue_here ? Channel::Pace::Slow : Channel::Pace::Quick);
  }
  const device::Tick tick = channel_.last_tick();
  on_host ? channel_.wait(tick) : channel_.finish(tick);
  if (!shared) return;
  const EngineLock lock(engine_);
  engine_.check(*output.storage());
}

bool Lane::pins_much_memory(std::span<const Source> sources) const {
  // The total can only have grown much if another large array is about to join the tape.
  const auto large_and_new = [&](const Source& source) {
    const Storage* storage = source.array != nullptr ? source.array->storage().get() : nullptr;
    return storage != nullptr && storage->bytes >= kMuchPinned / std::int64_t{kTapeLength} &&
           recording_.find(*storage) < 0;
  };
  if (std::none_of(sources.begin(), sources.end(), large_and_new)) return false;
  int count = 0;
  std::int64_t bytes = 0;
  for (const std::shared_ptr<Storage>& storage : recording_.storages) {
    if (!storage->block || storage.use_count() > 1) continue;
    ++count;
    bytes += storage->bytes;
  }
  return (count >= kManyPinned && bytes >= kMuchPinned) ||
         bytes >= engine_.backend().info().memory_bytes / kPinnedShare;
}

Event Lane::submit_kernel(const Label& label, std::span<const Touch> touches,
                          const std::function<Channel::Work()>& bind) {
  ++device::counters().launches;
  // On a GPU, timing a launch would take the host longer than the launch does.
  const bool host = engine_.backend().is_host();
  return submit(touches, host ? Channel::Pace::Slow : Channel::Pace::Quick, bind, label,
                host || this != &engine_.default_lane());
}

void Lane::start_kernel(std::span<const Touch> touches, const Event& event) {
  bool shared = false;
  for (const Touch& touch : touches) {
    if (is_watched(*touch.storage)) return event.wait();
    shared |= touch.storage->shared();
  }
  const std::size_t backlog = engine_.backend().is_host() ? channel_.backlog() : 0;
  if (shared || backlog > kLongestBacklog) return channel_.finish(mark_of(event).tick);
  if (backlog == 0 || this != &engine_.default_lane()) return channel_.start();
  const BlockingRegion blocking;
  channel_.start(Channel::Pace::Slow);
}

Event Lane::submit(std::span<const Touch> touches, Channel::Pace pace,
                   const std::function<Channel::Work()>& bind, const Label& label, bool timed) {
  std::shared_ptr<Profiler> profiler = label.name.empty() ? nullptr : Profiler::current();
  const int origin = profiler ? profiler->locate() : 0;
  Engine* other = nullptr;
  for (const Touch& touch : touches) {
    if (touch.storage->shared()) end_borrows_over(*touch.storage);
    if (touch.storage->engine != &engine_) other = touch.storage->engine;
  }
  const EngineLock lock(engine_, other);
  try {
    for (const Touch& touch : touches) {
      Engine& owner = *touch.storage->engine;
      owner.run_conflicts(*touch.storage, touch.writes, this);
      owner.check(*touch.storage);
      // A reused block may still be in use on this channel, which a write mark covers.
      if (owner.provide_memory(*touch.storage, &channel_))
        touch.storage->uses.write({&channel_, channel_.last_tick()});
    }
  } catch (const std::exception&) {
    channel_.start();
    throw;
  }
  for (const Touch& read : touches) {
    if (read.writes) read.storage->count_write();
    for (const Touch& touch : touches.first(read.storage->doubts ? touches.size() : 0)) {
      if (touch.writes) inherit_doubts(*touch.storage, *read.storage);
    }
  }
  Event event;
  Channel::Work work = bind ? bind() : nullptr;
  if (profiler) {
    work = [this, profiler = std::move(profiler), plain = std::move(work),
            activity = Activity{std::string(label.name), {}, origin, label.bytes, label.transfer},
            kernel = label.kernel != nullptr ? label.kernel->serial() : 0](device::Stream& stream) {
      profiler->time(*this, stream, activity, kernel, [&] { plain(stream); });
    };
  }
  const device::Tick tick = add_task(touches, std::move(work), pace, timed ? &event : nullptr);
  if (timed) return event;
  return Event(std::make_shared<EventState>(
      EventState{nullptr, std::make_shared<device::Fence>(channel_, tick)}));
}

device::Tick Lane::add_task(std::span<const Touch> touches, Channel::Work work, Channel::Pace pace,
                            Event* event) {
  // Other libraries work in the default stream, so shared memory is ordered against all of that.
  Channel* awaits_us = nullptr;
  for (const auto& [storage, writes] : touches) {
    storage->uses.order_before(channel_, writes);
    if (!storage->foreign_work) continue;
    Channel& common = storage->engine->default_lane().channel();
    if (&common != &channel_ && &common != awaits_us) {
      const std::shared_ptr<device::Fence> fence = common.add_fence();
      common.start();
      channel_.add_wait(fence);
      if (storage->shared()) awaits_us = &common;
    }
  }

  const std::shared_ptr<device::Fence> start = event != nullptr ? channel_.add_fence() : nullptr;
  const device::Tick tick = channel_.add(std::move(work), pace);
  // With other lanes about, a fence now spares them from waiting for this one's later work too.
  if (event != nullptr || awaits_us != nullptr || engine_.has_several_lanes()) {
    const std::shared_ptr<device::Fence> end = channel_.add_fence();
    if (event != nullptr) *event = Event(std::make_shared<EventState>(EventState{start, end}));
    if (awaits_us != nullptr) {
      channel_.start();
      awaits_us->add_wait(end);
      awaits_us->start();
    }
  }
  for (const auto& [storage, writes] : touches) {
    if (!writes) storage->uses.read({&channel_, tick});
  }
  for (const auto& [storage, writes] : touches) {
    if (!writes) continue;
    storage->uses.write({&channel_, tick});
    storage->event = event != nullptr ? *event : Event();
    // The last export is gone, and this write follows whatever its holder did.
    if (!storage->shared() && !storage->owner) storage->foreign_work = false;
  }
  return tick;
}

bool Lane::would_hold_back(Storage& storage) {
  const EngineLock lock(engine_);
  if (storage.tapes > 0) {
    engine_.run_conflicts(storage, true, this);
    channel_.start();
  }
  return channel_.backlog() > 0 || !storage.uses.issued();
}

void Lane::add_waits(std::span<const Event> events) {
  for (const Event& event : events) {
    if (event.state() == nullptr) continue;
    if (event.state()->failure) std::rethrow_exception(event.state()->failure);
    if (event.state()->end) channel_.add_wait(event.state()->end);
  }
}

void Lane::flush() {
  const EngineLock lock(engine_);
  run();
}

const std::exception_ptr& Lane::unreported() {
  if (!unreported_) unreported_ = channel_.take_failure();
  return unreported_;
}

void Lane::acknowledge(const std::exception_ptr& failure) {
  if (failure == unreported()) unreported_ = nullptr;
}

void Lane::report() {
  const EngineLock lock(engine_);
  if (unreported()) std::rethrow_exception(std::exchange(unreported_, nullptr));
}

}  // namespace striate::runtime
