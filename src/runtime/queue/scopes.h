#pragma once

#include "runtime/devices/device_state.h"

namespace striate::runtime {

/// The queue that this thread's work on a device goes to. The `depends` of the call in progress
/// have been added to it. Throws ValueError if that call names a queue of another device.
QueueState& current_queue_state(DeviceState& device);

/// The queue that the call in progress names, whatever its device, or else
/// `current_queue_state(otherwise)`.
QueueState& calling_queue_state(DeviceState& otherwise);

bool any_pending(std::span<const Event> events);
/// Whether the call in progress depends on work that is not done.
bool call_is_held();

/// Sends this thread's work on a queue's device to that queue, whatever scopes there are outside.
class QueueStateScope {
 public:
  explicit QueueStateScope(QueueState& queue);
  ~QueueStateScope();
  QueueStateScope(const QueueStateScope&) = delete;
  QueueStateScope& operator=(const QueueStateScope&) = delete;

 private:
  const CallScope* hidden_;
};

/// A handle that does not keep the queue open.
Queue unowned_queue(QueueState& queue);

/// Runs a function that gives an array, under the `queue` and `depends` of its options.
template <class Options, class Function>
Array ordered(const Options& options, const Function& function) {
  const LibraryCall library_call;
  if (!options.queue && options.depends.empty()) return function();
  const CallScope call(options.queue, options.depends);
  Array result = function();
  call.cover(result);
  return result;
}

}  // namespace striate::runtime
