// How work gets on to a queue. run_tape.cpp turns its tape into tasks.

#include "runtime/queue/queue_state.h"

#include <utility>

#include "device/counters.h"
#include "fusion/cuts.h"
#include "runtime/devices/device_state.h"
#include "runtime/errors/guard.h"
#include "runtime/memory/exposure.h"
#include "runtime/small_steps/stepper.h"

namespace striate::runtime {
namespace {

using device::Channel;
using Outcome = Immediate::Outcome;

static_assert(kTapeLength <= fusion::kMostSteps);
/// Dropped arrays that only the tape keeps in memory force a flush when there are `kManyPinned` of
/// them with `kMuchPinned` bytes in all, or when they fill 1 / `kPinnedShare` of the device.
/// `kFewPinned` are enough if they outweigh all the other arrays.
constexpr int kManyPinned = 8;
constexpr int kFewPinned = 2;
constexpr std::int64_t kMuchPinned = 32 << 20;
constexpr int kPinnedShare = 8;

template <class Visit>
void for_each_storage(std::span<const Source> sources, const Array& output, const Visit& visit) {
  for (const Source& source : sources) {
    if (source.array != nullptr) visit(*source.array->storage(), false);
  }
  visit(*output.storage(), true);
}

/// Whether a node would put what may be the result of a failed check into an existing array.
bool may_need_guard(std::span<const Source> sources, const Storage& output) {
  const auto has_checks = [&](const Source& source) {
    const Storage* input = source.array != nullptr ? source.array->storage().get() : nullptr;
    return input != nullptr && input->has_pending_checks && input != &output;
  };
  return std::ranges::any_of(sources, has_checks) && !output.is_result();
}

/// The checks that must guard a task, because it stores into existing arrays.
CheckList checks_before(const QueueState& queue, std::span<const Touch> touches) {
  if (std::ranges::none_of(
          touches, [](const Touch& touch) { return touch.storage->has_pending_checks.load(); }))
    return {};
  std::vector<Storage*> inputs;
  std::vector<Storage*> destinations;
  for (const Touch& touch : touches) {
    if (!touch.is_array) continue;
    if (!touch.overwrites) inputs.push_back(touch.storage);
    if (touch.writes && !touch.guarded && !touch.storage->is_result())
      destinations.push_back(touch.storage);
  }
  return destinations.empty() ? CheckList() : checks_before_store(queue, inputs, destinations);
}

/// Ties what a task writes to the checks of what it uses, and to its own.
void pass_on_checks(std::span<const Touch> touches, std::span<const char> is_result,
                    const std::shared_ptr<Check>& check) {
  for (std::size_t i = 0; i < touches.size(); ++i) {
    if (!touches[i].writes || !touches[i].is_array) continue;
    Storage& written = *touches[i].storage;
    for (const Touch& read : touches) {
      if (read.is_array && read.storage->has_checks)
        inherit_pending_checks(written, is_result[i] != 0, *read.storage);
    }
    if (check) tie(written, is_result[i] != 0, check);
  }
}

}  // namespace

Event with_checks_of(const Event& event, const Storage& storage) {
  const EventState* known = event.state().get();
  if (!storage.has_checks || (known != nullptr && known->pending_checks == storage.pending_checks &&
                              known->store_checks == storage.store_checks))
    return event;
  auto state = std::make_shared<EventState>(known != nullptr ? *known : EventState{});
  state->pending_checks = storage.pending_checks;
  state->store_checks = storage.store_checks;
  return Event(std::move(state));
}

device::Mark mark_of(const Event& event) {
  return {event.state()->end->channel(), event.state()->end->tick()};
}

device::Uses uses_until(const Event& event) {
  device::Uses uses;
  uses.read(mark_of(event));
  return uses;
}

QueueState::QueueState(DeviceState& device, bool is_default)
    : device_(device),
      mutex_(device.mutex()),
      channel_(device.backend()),
      stepper_(std::make_unique<Stepper>(*this)) {
  if (is_default && device.backend().is_host()) immediate_.emplace(device, recording_, channel_);
}

QueueState::~QueueState() = default;

void QueueState::check_types(std::span<const Source> sources) const {
  for (const Source& source : sources) {
    require_dtype(device_, source.type);
    require_dtype(device_, source.array != nullptr ? source.array->dtype() : source.constant.dtype);
  }
}

bool QueueState::is_ordinary(const Storage& storage) const {
  return !storage.shared() && !storage.holds_value.load(std::memory_order_relaxed) &&
         (storage.tapes == 0 || (storage.tapes == 1 && recording_.find(storage) >= 0));
}

void QueueState::record(const fusion::Node& node, std::span<const Source> sources,
                        const Array& output, const fusion::FunctionRef* function) {
  if (const std::shared_ptr<Profiler> profiler = node.origin == 0 ? Profiler::current() : nullptr) {
    fusion::Node located = node;
    located.origin = profiler->locate();
    if (located.origin == 0) located.origin = -1;
    return record(located, sources, output, function);
  }
  if (!device_.has_float64()) check_types(sources);
  Outcome outcome = Outcome::Declined;
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
    if (immediate_) outcome = immediate_->attempt(node, sources, output);
    if (outcome == Outcome::Done) return;
    bool quick = outcome == Outcome::Declined && recording_.tape.nodes.size() < kTapeLength &&
                 !pins_much_memory(sources);
    bool has_checks = false;
    for_each_storage(sources, output, [&](const Storage& storage, bool) {
      quick &= is_ordinary(storage);
      has_checks |= storage.pending_checks != nullptr;
    });
    if (quick && !(has_checks && may_need_guard(sources, *output.storage())))
      return recording_.append(node, sources, output, function);
  }
  if (may_need_guard(sources, *output.storage())) {
    std::vector<Storage*> inputs;
    for_each_storage(sources, output, [&](Storage& storage, bool) { inputs.push_back(&storage); });
    const CheckList checks = checks_before_store(*this, inputs, std::span(inputs).last(1));
    if (!checks.empty()) return record_guarded(*this, checks, node, sources, output, function);
  }
  const Operation operation{node, sources, output, function};
  record_slowly({&operation, 1}, outcome);
}

void QueueState::record_slowly(std::span<const Operation> operations, Outcome outcome) {
  const auto each_storage = [&](const auto& visit) {
    for (const Operation& each : operations) for_each_storage(each.sources, each.output, visit);
  };
  const Array& output = operations.back().output;
  const auto& first = operations.front();
  const BlockingRegion blocking;
  each_storage([](const Storage& storage, bool) {
    if (storage.shared()) end_borrows_over(storage);
  });
  bool shared = false;
  bool on_host = false;
  bool was_full = true;
  const std::size_t backlog = channel_.backlog();
  {
    const DeviceLock lock(device_);
    if (outcome == Outcome::NeedsMemory) {
      device_.provide_memory(*output.storage(), nullptr);
      if (immediate_ && immediate_->attempt(first.node, first.sources, output) == Outcome::Done)
        return;
    }
    each_storage([&](Storage& storage, bool) {
      if (storage.holds_value) device_.provide_memory(storage, nullptr);
    });
    const bool full = recording_.tape.nodes.size() + operations.size() > kTapeLength;
    if (pins_much_memory(first.sources) || (full && stepper_->walking())) {
      run();
    } else if (full) {
      recording_.update_facts();
      run_first(choose_cut(recording_.tape));
    } else {
      was_full = outcome == Outcome::Stalled;
    }
    each_storage([&](const Storage& storage, bool writes) {
      device_.run_conflicts(storage, writes, this, true);
      shared |= storage.shared();
      on_host |= has_unordered_use(storage);
    });
    for (const Operation& each : operations)
      recording_.append(each.node, each.sources, each.output, each.function);
    if (shared || outcome == Outcome::Stalled) run();
  }
  if (!shared && !(was_full && backlog > kLongestBacklog)) {
    // A thread that only records would otherwise leave its CPU's default queue ever further behind.
    const bool issue_here = was_full && backlog == 0 && this == &device_.default_queue();
    return channel_.start(issue_here ? Channel::Pace::Slow : Channel::Pace::Quick);
  }
  const device::Tick tick = channel_.last_tick();
  on_host ? channel_.wait(tick) : channel_.finish(tick);
  if (!shared) return;
  // Code that shares the memory reads it directly, so this is the only chance to raise an error.
  if (has_unordered_use(*output.storage())) resolve_checks(*output.storage());
  const DeviceLock lock(device_);
  device_.check(*output.storage());
}

bool QueueState::pins_much_memory(std::span<const Source> sources) const {
  // The total can only have grown much if another large array is about to join the tape.
  const auto large_and_new = [&](const Source& source) {
    const Storage* storage = source.array != nullptr ? source.array->storage().get() : nullptr;
    return storage != nullptr && storage->bytes >= kMuchPinned / std::int64_t{kTapeLength} &&
           recording_.find(*storage) < 0;
  };
  if (std::none_of(sources.begin(), sources.end(), large_and_new)) return false;
  const auto [count, bytes] = recording_.dropped();
  const int most = 2 * bytes >= device::counters().bytes_in_use ? kFewPinned : kManyPinned;
  return (count >= most && bytes >= kMuchPinned) ||
         bytes >= device_.backend().info().memory_bytes / kPinnedShare;
}

Event QueueState::submit(std::span<const Touch> touches, Channel::Pace pace,
                         const std::function<Channel::Work()>& bind, const Label& label, bool timed,
                         const std::shared_ptr<Check>& check) {
  CheckList guards = bind ? checks_before(*this, touches) : CheckList();
  std::vector<Touch> with_slots;
  if (!guards.empty()) {
    with_slots.assign(touches.begin(), touches.end());
    for (const std::shared_ptr<Check>& guard : guards)
      with_slots.push_back(
          {.storage = guard->slot->storage().get(), .writes = false, .is_array = false});
    touches = with_slots;
    pace = std::max(pace, Channel::Pace::Slow);
  }
  std::shared_ptr<Profiler> profiler = label.name.empty() ? nullptr : Profiler::current();
  const int origin = profiler ? profiler->locate() : 0;
  DeviceState* other = nullptr;
  for (const Touch& touch : touches) {
    if (touch.storage->shared()) end_borrows_over(*touch.storage);
    if (touch.storage->device != &device_) other = touch.storage->device;
  }
  const DeviceLock lock(device_, other);
  std::string is_result;
  for (const Touch& touch : touches) is_result.push_back(touch.storage->is_result() ? 1 : 0);
  try {
    for (const Touch& touch : touches) {
      DeviceState& owner = *touch.storage->device;
      owner.run_conflicts(*touch.storage, touch.writes, this);
      if (!touch.overwrites || !guards.empty()) owner.check(*touch.storage);
      // A reused block may still be in use on this channel, which a write mark covers.
      if (owner.provide_memory(*touch.storage, &channel_))
        touch.storage->uses.write({&channel_, channel_.last_tick()});
    }
  } catch (const std::exception&) {
    channel_.start();
    throw;
  }
  for (std::size_t i = 0; i < touches.size(); ++i) {
    if (!touches[i].overwrites || is_result[i] != 0 || !guards.empty()) continue;
    touches[i].storage->failure = nullptr;
    if (touches[i].storage->pending_checks) demote_to_store_checks(*touches[i].storage);
  }
  pass_on_checks(touches, is_result, check);
  for (const Touch& touch : touches) {
    if (touch.writes) touch.storage->count_write();
  }
  Event event;
  Channel::Work work = bind ? bind() : nullptr;
  if (!guards.empty()) work = guarded_work(std::move(guards), std::move(work));
  if (profiler) {
    work = [this, profiler = std::move(profiler), plain = std::move(work),
            activity = Activity{std::string(label.name), {}, origin, label.bytes, label.transfer},
            kernel = label.kernel != nullptr ? label.kernel->serial() : 0](device::Stream& stream) {
      profiler->time(*this, stream, activity, kernel, [&] { plain(stream); });
    };
  }
  EventState draft;
  for (const Touch& touch : touches) {
    if (touch.writes && touch.is_array && touch.storage->has_checks)
      collect_checks(draft.pending_checks, draft.store_checks, *touch.storage);
  }
  // A kernel that writes no array may still fail an assertion.
  if (check && !draft.pending_checks && !draft.store_checks)
    draft.store_checks = std::make_shared<const CheckList>(1, check);
  if (timed) {
    add_task(touches, std::move(work), pace, &event, std::move(draft));
  } else {
    const device::Tick tick = add_task(touches, std::move(work), pace, nullptr, {});
    draft.end = std::make_shared<device::Fence>(channel_, tick);
    event = Event(std::make_shared<EventState>(std::move(draft)));
  }
  if (check) check->recorded = true;
  return event;
}

device::Tick QueueState::add_task(std::span<const Touch> touches, Channel::Work work,
                                  Channel::Pace pace, Event* event, EventState draft) {
  // Other libraries work in the default stream, so shared memory is ordered against all of it.
  Channel* awaits_us = nullptr;
  for (const Touch& touch : touches) {
    Storage* const storage = touch.storage;
    storage->uses.order_before(channel_, touch.writes);
    if (!storage->foreign_work) continue;
    Channel& common = storage->device->default_queue().channel();
    if (&common != &channel_ && &common != awaits_us) {
      const std::shared_ptr<device::Fence> fence = common.add_fence();
      common.start();
      channel_.add_wait(fence);
      if (storage->shared()) awaits_us = &common;
    }
  }

  if (event != nullptr && draft.start == nullptr) draft.start = channel_.add_fence();
  const device::Tick tick = channel_.add(std::move(work), pace);
  // With several queues, a fence here spares the others from waiting for this one's later work too.
  if (event != nullptr || awaits_us != nullptr || device_.has_several_queues()) {
    const std::shared_ptr<device::Fence> end = channel_.add_fence();
    draft.end = end;
    if (event != nullptr) *event = Event(std::make_shared<EventState>(std::move(draft)));
    if (awaits_us != nullptr) {
      channel_.start();
      awaits_us->add_wait(end);
      awaits_us->start();
    }
  }
  for (const Touch& touch : touches) {
    if (!touch.writes) touch.storage->uses.read({&channel_, tick});
  }
  for (const Touch& touch : touches) {
    if (!touch.writes) continue;
    Storage* const storage = touch.storage;
    storage->uses.write({&channel_, tick});
    // The event owns its checks, which own their slots, so a slot that held it would form a cycle.
    storage->event = event != nullptr && touch.is_array ? *event : Event();
    // The last export is gone, and this write follows whatever its holder did.
    if (!storage->shared() && !storage->owner) storage->foreign_work = false;
  }
  return tick;
}

bool QueueState::would_hold_back(Storage& storage) {
  const DeviceLock lock(device_);
  if (storage.tapes > 0) {
    device_.run_conflicts(storage, true, this);
    channel_.start();
  }
  return channel_.backlog() > 0 || !storage.uses.issued();
}

void QueueState::add_waits(std::span<const Event> events) {
  for (const Event& event : events) {
    if (event.state() == nullptr) continue;
    if (event.state()->failure) std::rethrow_exception(event.state()->failure);
    if (event.state()->end) channel_.add_wait(event.state()->end);
  }
}

void QueueState::flush() {
  const DeviceLock lock(device_);
  run();
}

void QueueState::open(std::unique_ptr<device::Stream> stream) {
  channel_.open(std::move(stream));
  opened_at_ = checks_begun.load();
}

void QueueState::note_channel_failure() {
  if (const std::exception_ptr failure = channel_.take_failure()) add_unraised(*this, failure);
}

void QueueState::report_flush() {
  note_channel_failure();
  raise_unraised([&](const Check& check) {
    return check.queue == this && check.number > opened_at_ && !check.slot;
  });
}

void QueueState::report_wait(std::int64_t last_check) {
  note_channel_failure();
  device_.checks().settle();
  raise_unraised([&](const Check& check) {
    return check.queue == this && check.number > opened_at_ && check.number <= last_check;
  });
}

}  // namespace striate::runtime
