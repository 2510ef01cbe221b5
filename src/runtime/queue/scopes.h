#pragma once

#include "runtime/devices/device_state.h"

namespace striate::runtime {

/// The lane that this thread's work on a device goes to. The `depends` of the call in progress have
/// been added to it. Throws ValueError if that call names a queue of another device.
Lane& current_lane(Engine& engine);

/// The lane of the queue that the call in progress names, whatever its device; else `current_lane`.
Lane& calling_lane(Engine& otherwise);

bool any_pending(std::span<const Event> events);
/// Whether the call in progress depends on work that is not done.
bool call_is_held();

/// Sends this thread's work on a lane's device to that lane, whatever scopes there are outside.
class LaneScope {
 public:
  explicit LaneScope(Lane& lane);
  ~LaneScope();
  LaneScope(const LaneScope&) = delete;
  LaneScope& operator=(const LaneScope&) = delete;

 private:
  const CallScope* hidden_;
};

/// A handle that does not keep the lane open.
Queue unowned_queue(Lane& lane);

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
