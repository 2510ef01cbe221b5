#pragma once

#include "runtime/immediate.h"
#include "runtime/plan_cache.h"
#include "runtime/profiler.h"
#include "striate/insight.h"

namespace striate::runtime {

class Stepper;

struct EventState {
  /// Null if the start of the work was not seen.
  std::shared_ptr<device::Fence> start;
  /// Null if the work is long done.
  std::shared_ptr<device::Fence> end;
  std::exception_ptr failure = {};
};

/// The end of the work of an event that has one.
device::Mark mark_of(const Event& event);
/// For keeping something until the work of an event that has an end is done.
device::Uses uses_until(const Event& event);

/// A storage that a task reads or writes.
struct Touch {
  Storage* storage;
  bool writes;
};

/// What a `Queue` is a handle to: a tape of lazy operations, and the channel that runs them.
/// Thread-safe, and never destroyed.
///
/// The tapes of two lanes never conflict: an operation first flushes the other tapes that it
/// conflicts with. A flush then waits for the conflicting tasks of other channels.
class Lane {
 public:
  /// Only a CPU's default lane does small operations at once.
  explicit Lane(Engine& engine, bool is_default = false);
  ~Lane();

  Engine& engine() const { return engine_; }
  device::Channel& channel() { return channel_; }

  /// The output is not empty, and array sources have the node's shape.
  void record(const fusion::Node& node, std::span<const Source> sources, const Array& output,
              const fusion::FunctionRef* function = nullptr);

  /// Calls `work(Immediate&)` under the lock, if that needs no wait. Gives its result, or false.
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

  /// Adds a task that is not on the tape, after all that conflicts with it. Its storages may be on
  /// two devices, and have memory when `bind` makes its work. The caller starts or finishes the
  /// channel. An event that is not timed costs the driver nothing until someone asks about it.
  Event submit(std::span<const Touch> touches, device::Channel::Pace pace,
               const std::function<device::Channel::Work()>& bind = {}, const Label& label = {},
               bool timed = true);

  /// The same for a user's kernel; `start_kernel` must follow. It issues the kernel as a flush
  /// would, and waits for it if it touches shared memory that the host can reach.
  Event submit_kernel(const Label& label, std::span<const Touch> touches,
                      const std::function<device::Channel::Work()>& bind);
  void start_kernel(std::span<const Touch> touches, const Event& event);

  /// Whether a task that writes a storage of this device would be held back on the host. It starts
  /// the work that the task would wait for.
  bool would_hold_back(Storage& storage);

  /// Later work waits for these. Throws the failure of one.
  void add_waits(std::span<const Event> events);
  /// Turns the tape into tasks; the caller starts or finishes the channel.
  void flush();
  /// Throws the first failure that no one has been told of.
  void report();

  // These need the engine's lock.
  Recording& recording() { return recording_; }
  /// Runs the tape. If there was any work, `event` gets its start and end.
  void run(Event* event = nullptr);
  /// The first failure that no one has been told of, if there is one.
  const std::exception_ptr& unreported();
  void acknowledge(const std::exception_ptr& failure);

 private:
  void check_types(std::span<const Source> sources) const;
  bool is_ordinary(const Storage& storage) const;
  bool pins_much_memory(std::span<const Source> sources) const;
  void record_slowly(const fusion::Node& node, std::span<const Source> sources, const Array& output,
                     const fusion::FunctionRef* function, Immediate::Outcome outcome);

  using Unstored = std::vector<std::pair<int, std::exception_ptr>>;
  /// Returns false if memory ran out, after giving up on a storage that lacked it.
  bool try_run(Unstored& unstored, Event* event);
  void launch(const fusion::Placement& placement, device::Channel::Work work,
              std::vector<device::Block>& blocks, Event* event);
  /// Orders a task after all that conflicts with it, and notes it in its storages.
  device::Tick add_task(std::span<const Touch> touches, device::Channel::Work work,
                        device::Channel::Pace pace, Event* event);

  Engine& engine_;
  /// The engine's.
  std::mutex& mutex_;
  device::Channel channel_;
  Recording recording_;
  std::optional<Immediate> immediate_;
  const std::unique_ptr<Stepper> stepper_;
  std::exception_ptr unreported_;
};

}  // namespace striate::runtime
