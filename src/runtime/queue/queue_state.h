#pragma once

#include "runtime/insight/profiler.h"
#include "runtime/queue/plan_cache.h"
#include "runtime/small_steps/immediate.h"
#include "striate/insight.h"

namespace striate::runtime {

class QueueState;
class Stepper;

/// A thread that gets this many tasks ahead of the worker waits for it.
inline constexpr std::size_t kLongestBacklog = 1024;

struct EventState {
  /// Null if the start of the work was not seen.
  std::shared_ptr<device::Fence> start;
  /// Null if the work is known to be done.
  std::shared_ptr<device::Fence> end;
  std::exception_ptr failure = {};
  /// A wait raises what a read of an array with these checks would.
  SharedChecks pending_checks = {};
  SharedChecks store_checks = {};
  /// For the event of a whole queue: a wait raises the errors of its checks up to `last_check`.
  QueueState* queue = nullptr;
  std::int64_t last_check = 0;
};

/// The mark at which an event's work ends. The event must have an `end`.
device::Mark mark_of(const Event& event);
/// Uses that keep something alive until an event's work is done. The event must have an `end`.
device::Uses uses_until(const Event& event);

/// The same event, tied to the storage's checks. Needs the lock of the storage's device.
Event with_checks_of(const Event& event, const Storage& storage);

/// A storage that a task reads or writes.
struct Touch {
  Storage* storage;
  bool writes;
  /// False for the buffers that kernels report in, to which no check is tied.
  bool is_array = true;
  /// Whether the kernel has a guard of its own (runtime/errors/guard.h) for what it writes here.
  bool guarded = false;
  /// Whether the task writes all of the storage, and reads none.
  bool overwrites = false;
};

/// What a `Queue` is a handle to: a tape of lazy operations, and the channel that runs them.
/// Thread-safe, and never destroyed.
///
/// The tapes of two queues never conflict: an operation first flushes the other tapes that it
/// conflicts with. A flush then waits for the conflicting tasks of other channels.
class QueueState {
 public:
  /// Only a CPU's default queue does small operations at once.
  explicit QueueState(DeviceState& device_state, bool is_default = false);
  ~QueueState();

  DeviceState& device() const { return device_; }
  device::Channel& channel() { return channel_; }

  /// Records a node, or runs it at once as a small step. The output must not be empty, and array
  /// sources must have the node's shape.
  void record(const fusion::Node& node, std::span<const Source> sources, const Array& output,
              const fusion::FunctionRef* function = nullptr);

  /// Records these with no other thread's work between them, and with no guard.
  void record_together(std::span<const Operation> operations) {
    record_slowly(operations, Immediate::Outcome::Declined);
  }

  /// Calls `work(Immediate&)` under the device's lock, and returns its result. Returns false if the
  /// lock is taken, or if the queue does nothing at once.
  template <class Work>
  bool at_once(const Work& work) {
    if (!immediate_) return false;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    return lock && work(*immediate_);
  }
  /// Says that the program has waited, or read a whole array, and so may have left a loop.
  void start_afresh() {
    if (immediate_) immediate_->start_afresh();
  }

  /// Adds a task that is not on the tape, after all work that conflicts with it. The caller starts
  /// or finishes the channel. Kernels come here through `KernelTask`.
  ///
  /// The storages may be on two devices, and have memory when `bind` makes the work. The task is
  /// skipped if it would store the results of a failed check. Unless it is `timed`, the event costs
  /// the driver nothing until someone asks about it. A task that can fail has a `check`, whose slot
  /// is among the touches.
  Event submit(std::span<const Touch> touches, device::Channel::Pace pace,
               const std::function<device::Channel::Work()>& bind = {}, const Label& label = {},
               bool timed = true, const std::shared_ptr<Check>& check = nullptr);

  /// Whether a task that writes a storage of this device would be held back on the host. Also
  /// starts the work that the task would wait for.
  bool would_hold_back(Storage& storage);

  /// Makes later work wait for these events. Throws if one is known to have failed.
  void add_waits(std::span<const Event> events);
  /// Turns the tape into tasks; the caller starts or finishes the channel.
  void flush();
  /// Throws the first unraised failure to start this queue's work.
  void report_flush();
  /// After a wait, throws the queue's first unraised failure of any kind, up to check `last_check`.
  void report_wait(std::int64_t last_check = INT64_MAX);

  // These need the device's lock.
  Recording& recording() { return recording_; }
  /// Runs the tape. If there was any work, `event` gets its start and end.
  void run(Event* event = nullptr);
  /// Adds a new failure of the channel, if there is one, to the list of unraised failures.
  void note_channel_failure();
  /// Reuses this state for a new `Queue`, which will not raise the errors of earlier ones.
  void open(std::unique_ptr<device::Stream> stream);

 private:
  void check_types(std::span<const Source> sources) const;
  bool is_ordinary(const Storage& storage) const;
  bool pins_much_memory(std::span<const Source> sources) const;
  void record_slowly(std::span<const Operation> operations, Immediate::Outcome outcome);

  struct Shortage {
    /// The largest of the storages that were to lie in the block, or -1 if it was only scratch.
    int storage;
    std::exception_ptr failure;
  };
  /// Whether the storage might get memory if less were done at once.
  bool might_fit(int storage);
  /// Runs the tape's first nodes, and keeps the others.
  void run_first(int count);
  /// Runs what it can of the tape and returns 0, or else returns a node at which to cut the tape,
  /// so that the parts can be tried separately.
  int run_or_cut(Event* event);
  /// Runs the tape, or nothing at all if a block cannot be allocated.
  std::optional<Shortage> try_run(Event* event);
  void launch(const fusion::Placement& placement, device::Channel::Work work,
              std::vector<device::Block>& blocks, Event* event);
  /// Orders a task after all that conflicts with it, and notes it in its storages. With an `event`
  /// the task is timed, and the event's state is made from `draft`.
  device::Tick add_task(std::span<const Touch> touches, device::Channel::Work work,
                        device::Channel::Pace pace, Event* event, EventState draft);

  DeviceState& device_;
  /// The device's mutex.
  std::mutex& mutex_;
  device::Channel channel_;
  Recording recording_;
  /// While a tape runs, the parts that have been cut off it, the last part first.
  std::vector<Recording> later_;
  std::optional<Immediate> immediate_;
  const std::unique_ptr<Stepper> stepper_;
  /// The number of the newest check when the current `Queue` was made.
  std::atomic<std::int64_t> opened_at_ = 0;
};

}  // namespace striate::runtime
