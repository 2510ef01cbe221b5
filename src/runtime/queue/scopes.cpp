#include "runtime/queue/scopes.h"

#include <utility>

#include "core/error.h"

namespace striate {
namespace {

// Reaching a thread-local variable takes a function call. Operations skip that while no thread has
// a scope.
std::atomic<int> scopes_anywhere = 0;
thread_local int scope_count = 0;
thread_local const CallScope* current_call = nullptr;
/// Whether the call in progress has used its queue for a copy between devices.
thread_local bool call_crossed = false;
thread_local std::vector<Queue> scoped_queues;

void push(Queue queue) {
  scoped_queues.push_back(std::move(queue));
  ++scope_count;
  ++scopes_anywhere;
}

void pop() {
  // Dropping the last handle runs work, which must find `scoped_queues` in a consistent state.
  const Queue dropped = std::move(scoped_queues.back());
  scoped_queues.pop_back();
  --scope_count;
  --scopes_anywhere;
}

const Queue* scoped_queue(const runtime::DeviceState& device) {
  for (int i = scope_count - 1; i >= 0; --i) {
    if (&scoped_queues[i].state().device() == &device) return &scoped_queues[i];
  }
  return nullptr;
}

}  // namespace

struct CallScopeAccess {
  static const Queue* named_queue() {
    for (const CallScope* call = current_call; call != nullptr; call = call->outer_) {
      if (call->queue_) return &*call->queue_;
    }
    return nullptr;
  }

  static bool held() {
    const CallScope* call = current_call;
    while (call != nullptr && !runtime::any_pending(call->depends_)) call = call->outer_;
    return call != nullptr;
  }

  static runtime::QueueState& with_waits(runtime::QueueState& queue) {
    bool any = false;
    for (const CallScope* call = current_call; call != nullptr; call = call->outer_) {
      queue.add_waits(call->depends_);
      any |= !call->depends_.empty();
    }
    if (any) queue.channel().start();
    return queue;
  }
};

namespace runtime {

QueueState& current_queue_state(DeviceState& device) {
  if (scopes_anywhere.load(std::memory_order_relaxed) == 0) return device.default_queue();
  const Queue* scoped = scoped_queue(device);
  QueueState& queue = scoped != nullptr ? scoped->state() : device.default_queue();
  if (current_call == nullptr) return queue;
  const Queue* named = CallScopeAccess::named_queue();
  if (named != nullptr && &named->state().device() != &device) {
    fail<ValueError>("the queue is on {}, but the array is on {}; move it with to_device",
                     named->device().filter(), device.filter());
  }
  return CallScopeAccess::with_waits(queue);
}

QueueState& calling_queue_state(DeviceState& otherwise) {
  const Queue* named = CallScopeAccess::named_queue();
  call_crossed = named != nullptr && &named->state().device() != &otherwise;
  return current_queue_state(named != nullptr ? named->state().device() : otherwise);
}

bool any_pending(std::span<const Event> events) {
  return std::any_of(events.begin(), events.end(),
                     [](const Event& event) { return event.status() == Event::Status::Pending; });
}

bool call_is_held() { return CallScopeAccess::held(); }

Queue unowned_queue(QueueState& queue) {
  return Queue(std::shared_ptr<QueueState>(std::shared_ptr<QueueState>(), &queue));
}

QueueStateScope::QueueStateScope(QueueState& queue)
    : hidden_(std::exchange(current_call, nullptr)) {
  push(unowned_queue(queue));
}

QueueStateScope::~QueueStateScope() {
  pop();
  current_call = hidden_;
}

}  // namespace runtime

Queue current_queue(Device device) {
  const Queue* scoped = scoped_queue(device.state());
  Queue queue = scoped != nullptr ? *scoped : device.default_queue();
  CallScopeAccess::with_waits(queue.state());
  return queue;
}

QueueScope::QueueScope(Queue queue) : device_(queue.device()) { push(std::move(queue)); }
QueueScope::~QueueScope() { pop(); }

CallScope::CallScope(const std::optional<Queue>& queue, const std::vector<Event>& depends)
    : queue_(queue), depends_(depends), outer_(current_call) {
  if (queue) scope_.emplace(*queue);
  current_call = this;
  runtime::LibraryCall::enter();
  ++scopes_anywhere;
}

CallScope::~CallScope() {
  --scopes_anywhere;
  runtime::LibraryCall::leave();
  current_call = outer_;
  if (outer_ == nullptr) call_crossed = false;
}

void CallScope::cover(const Array& result) const {
  if (call_crossed) return;
  runtime::Storage& storage = *result.storage();
  runtime::QueueState& queue = runtime::current_queue_state(*storage.device);
  if (depends_.empty()) return;
  if (const runtime::DeviceLock lock(*storage.device); queue.recording().writes(storage)) return;
  const runtime::Touch touch{&storage, true};
  queue.submit(std::span(&touch, 1), device::Channel::Pace::Quick);
  queue.channel().start();
}

}  // namespace striate
