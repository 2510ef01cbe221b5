#include "striate/queue.h"

#include "core/error.h"
#include "runtime/queue/gate.h"
#include "runtime/queue/scopes.h"

namespace striate {

using StreamKind = device::Backend::StreamKind;

Event::Status Event::status() const {
  if (state_ == nullptr) return Status::Complete;
  if (state_->failure) return Status::Failed;
  if (state_->end == nullptr) return Status::Complete;
  if (!state_->end->done()) return Status::Pending;
  return state_->end->failure() ? Status::Failed : Status::Complete;
}

void Event::wait() const {
  if (state_ == nullptr) return runtime::after_wait();
  if (state_->failure) std::rethrow_exception(state_->failure);
  try {
    if (state_->end) state_->end->wait();
  } catch (const std::exception&) {
    for (runtime::DeviceState* device : runtime::known_devices()) {
      const runtime::DeviceLock lock(*device);
      device->acknowledge(std::current_exception());
    }
    throw;
  }
  runtime::collect_retired();
  runtime::after_wait();
  runtime::resolve_checks(state_->pending_checks, state_->store_checks);
  if (state_->queue != nullptr) state_->queue->report_wait(state_->last_check);
}

double Event::seconds_since(const Event& earlier) const {
  for (const Event* event : {&earlier, this}) {
    event->wait();
    if (event->state_ == nullptr || event->state_->end == nullptr ||
        event->state_->end->signal() == nullptr) {
      fail<ValueError>(
          "seconds_since: the event has no time, because its work was done before it was asked "
          "for; use Queue.barrier or Timer");
    }
  }
  if (&state_->end->channel()->backend() != &earlier.state_->end->channel()->backend()) {
    fail<ValueError>(
        "seconds_since: the events are on different devices, which have different clocks");
  }
  return state_->end->signal()->seconds_since(*earlier.state_->end->signal());
}

std::optional<double> Event::duration() const {
  wait();
  if (state_ == nullptr || state_->start == nullptr) return std::nullopt;
  return state_->end->signal()->seconds_since(*state_->start->signal());
}

runtime::Gate runtime::gate() {
  auto fence = std::make_shared<device::Fence>();
  return {Event(std::make_shared<EventState>(EventState{nullptr, fence})),
          [fence] { fence->open(); }};
}

Queue::Queue(Device device)
    : state_(device.state().open_queue(device.state().backend().make_stream(StreamKind::Own, 0),
                                       nullptr)) {}

Queue Queue::wrap(Device device, std::uintptr_t stream, std::shared_ptr<void> owner) {
  if (!device.state().backend().target().foreign_streams) {
    fail<ValueError>("only a CUDA device can wrap a foreign stream, and {} is none",
                     device.filter());
  }
  if (stream <= 1) return device.default_queue();
  runtime::DeviceState& device_state = device.state();
  return Queue(device_state.open_queue(
      device_state.backend().make_stream(StreamKind::Foreign, stream), std::move(owner)));
}

Queue Device::default_queue() const { return runtime::unowned_queue(state_->default_queue()); }

Device Queue::device() const { return Device(state_->device()); }

std::uintptr_t Queue::native_handle() const {
  // The task outlives a wait that is interrupted.
  const auto handle = std::make_shared<std::uintptr_t>();
  device::Channel& channel = state_->channel();
  state_->flush();
  channel.finish(channel.add([handle](device::Stream& stream) { *handle = stream.native_handle(); },
                             device::Channel::Pace::Quick));
  state_->report_flush();
  return *handle;
}

void Queue::flush() const {
  state_->flush();
  state_->channel().start();
  state_->report_flush();
}

void Queue::wait() const {
  state_->flush();
  // A new tick also covers what others have put in a wrapped stream.
  state_->channel().wait(state_->channel().add_tick());
  runtime::collect_retired();
  runtime::after_wait();
  state_->report_wait();
}

Event Queue::barrier(const std::vector<Event>& depends) const {
  device::Channel& channel = state_->channel();
  state_->flush();
  channel.start();
  state_->add_waits(depends);
  const std::shared_ptr<device::Fence> fence = channel.add_fence();
  channel.start();
  return Event(std::make_shared<runtime::EventState>(runtime::EventState{
      .start = nullptr, .end = fence, .queue = state_.get(), .last_check = runtime::checks_begun}));
}

Timer::Timer(Queue queue)
    : queue_(std::move(queue)),
      start_(queue_.barrier()),
      host_start_(std::chrono::steady_clock::now()) {}

void Timer::stop() {
  end_ = queue_.barrier();
  host_end_ = std::chrono::steady_clock::now();
}

double Timer::host_seconds() const {
  if (!end_) fail<ValueError>("the timer is still running; stop it first");
  return std::chrono::duration<double>(host_end_ - host_start_).count();
}

double Timer::device_seconds() const {
  if (!end_) fail<ValueError>("the timer is still running; stop it first");
  return end_->seconds_since(start_);
}

}  // namespace striate
