#include "runtime/queue/scopes.h"

#include <utility>

#include "core/error.h"

namespace striate {
namespace {

// Reaching a thread's variables takes a call, which an operation is spared while no thread has a
// scope.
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
  // Dropping the last handle runs work, which must find the list whole.
  const Queue dropped = std::move(scoped_queues.back());
  scoped_queues.pop_back();
  --scope_count;
  --scopes_anywhere;
}

const Queue* scoped_queue(const runtime::Engine& engine) {
  for (int i = scope_count - 1; i >= 0; --i) {
    if (&scoped_queues[i].lane().engine() == &engine) return &scoped_queues[i];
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

  static runtime::Lane& with_waits(runtime::Lane& lane) {
    bool any = false;
    for (const CallScope* call = current_call; call != nullptr; call = call->outer_) {
      lane.add_waits(call->depends_);
      any |= !call->depends_.empty();
    }
    if (any) lane.channel().start();
    return lane;
  }
};

namespace runtime {

Lane& current_lane(Engine& engine) {
  if (scopes_anywhere.load(std::memory_order_relaxed) == 0) return engine.default_lane();
  const Queue* scoped = scoped_queue(engine);
  Lane& lane = scoped != nullptr ? scoped->lane() : engine.default_lane();
  if (current_call == nullptr) return lane;
  const Queue* named = CallScopeAccess::named_queue();
  if (named != nullptr && &named->lane().engine() != &engine) {
    fail<ValueError>("the queue is on {}, but the array is on {}; move it with to_device",
                     named->device().filter(), engine.filter());
  }
  return CallScopeAccess::with_waits(lane);
}

Lane& calling_lane(Engine& otherwise) {
  const Queue* named = CallScopeAccess::named_queue();
  call_crossed = named != nullptr && &named->lane().engine() != &otherwise;
  return current_lane(named != nullptr ? named->lane().engine() : otherwise);
}

bool any_pending(std::span<const Event> events) {
  return std::any_of(events.begin(), events.end(),
                     [](const Event& event) { return event.status() == Event::Status::Pending; });
}

bool call_is_held() { return CallScopeAccess::held(); }

Queue unowned_queue(Lane& lane) {
  return Queue(std::shared_ptr<Lane>(std::shared_ptr<Lane>(), &lane));
}

LaneScope::LaneScope(Lane& lane) : hidden_(std::exchange(current_call, nullptr)) {
  push(unowned_queue(lane));
}

LaneScope::~LaneScope() {
  pop();
  current_call = hidden_;
}

}  // namespace runtime

Queue current_queue(Device device) {
  const Queue* scoped = scoped_queue(device.engine());
  Queue queue = scoped != nullptr ? *scoped : device.default_queue();
  CallScopeAccess::with_waits(queue.lane());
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
  runtime::Lane& lane = runtime::current_lane(*storage.engine);
  if (depends_.empty()) return;
  if (const runtime::EngineLock lock(*storage.engine); lane.recording().writes(storage)) return;
  const runtime::Touch touch{&storage, true};
  lane.submit(std::span(&touch, 1), device::Channel::Pace::Quick);
  lane.channel().start();
}

}  // namespace striate
