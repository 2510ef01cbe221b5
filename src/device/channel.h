#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "device/backend.h"

namespace striate::device {

class Channel;

/// Counts a channel's tasks, from 1.
using Tick = std::uint64_t;

/// A signal that may not have reached its driver yet. Thread-safe.
class Fence {
 public:
  /// With no channel it is done when `open` is called.
  explicit Fence(Channel* channel = nullptr) : channel_(channel) {}
  /// Stands for a task, and costs the driver nothing until someone asks about it. It has no signal.
  Fence(Channel& channel, Tick tick) : channel_(&channel), tick_(tick), implied_(true) {}
  void open();

  /// Whether its work has ended, well or badly. Does not block.
  bool done();
  /// Throws `failure()`, or Interrupted.
  void wait();
  /// Once it is done: what made the work just before it fail.
  std::exception_ptr failure() const;

  Channel* channel() const { return channel_; }
  Tick tick() const { return tick_; }
  /// Once it is done without failure: null only if it has no channel, or is implied.
  Signal* signal() const { return signal_.get(); }

 private:
  friend class Channel;
  void wait_until_issued();
  void settle(std::exception_ptr failure);

  Channel* const channel_;
  Tick tick_ = 0;
  const bool implied_ = false;
  std::atomic<bool> issued_ = false;
  std::atomic<bool> done_ = false;
  std::shared_ptr<Signal> signal_;
  std::exception_ptr failure_;
};

/// Feeds one stream with tasks, in order, without making the submitter wait.
///
/// A quick task, such as a launch on a GPU, is issued on the submitter's thread. A slow one, such
/// as a CPU's kernel or a wait for another back end, is issued by a thread that needs its result or
/// else by a worker, and holds back the tasks behind it. Whoever adds tasks then calls `start` or
/// `finish`. An interruptible thread (core/interrupt.h) leaves what may take long to the worker,
/// and its waits may throw Interrupted. Thread-safe, and never destroyed.
class Channel {
 public:
  /// A scale, from the shortest task to the longest, so paces may be compared. A slow task keeps a
  /// thread busy. A blocked one may take any length of time.
  enum class Pace : std::uint8_t { Quick, Slow, Blocked };
  using Work = std::function<void(Stream&)>;

  /// Until `open`, it uses the back end's default stream, which is made on first use.
  explicit Channel(Backend& backend) : backend_(backend) {}
  /// Only while it is new or closed, and idle.
  void open(std::unique_ptr<Stream> stream) { stream_ = std::move(stream); }
  /// Drops the stream after the tasks so far.
  Tick close();

  Backend& backend() const { return backend_; }

  Tick add(Work work, Pace pace);
  /// A tick after all that the stream has been given, also by other libraries.
  Tick add_tick() { return add({}, Pace::Quick); }
  std::shared_ptr<Fence> add_fence();
  /// Later tasks wait for the fence: on the device if it can, and otherwise on the worker.
  void add_wait(const std::shared_ptr<Fence>& fence);

  /// Issues the tasks that it can, as far as the first that is too slow, and leaves the rest to a
  /// worker.
  void start(Pace slowest = Pace::Quick);
  /// Returns when the tasks up to `tick` have been issued.
  void finish(Tick tick);
  /// Tasks not yet issued.
  std::size_t backlog() const;
  Tick last_tick() const;
  bool issued(Tick tick) const;

  /// The earliest fence at or after `tick`, added if need be. Null if that work is known to be
  /// done.
  std::shared_ptr<Fence> fence_after(Tick tick);
  /// Whether the device is known to be past `tick`. This asks no driver.
  bool passed(Tick tick) const { return completed_.load(std::memory_order_acquire) >= tick; }
  bool idle() const { return passed(added_.load(std::memory_order_relaxed)); }
  /// This one asks, but does not block.
  bool reached(Tick tick);
  /// Does not throw the failures of tasks; see `failure`.
  void wait(Tick tick);

  /// A task that fails takes with it all that were added before it ended.
  std::exception_ptr failure(Tick tick);
  /// The first failure that has not been asked for in this way.
  std::exception_ptr take_failure();

 private:
  friend class Fence;
  struct Task {
    Work work;
    Pace pace;
    std::shared_ptr<Fence> fence = {};
    bool closes = false;
    std::shared_ptr<Fence> awaited = {};
  };
  struct Failure {
    Tick first, last;
    std::exception_ptr error;
  };
  using Lock = std::unique_lock<std::mutex>;

  // These need the lock.
  Tick push(Task task);
  std::shared_ptr<Fence> push_fence(bool closes = false);
  void notice_fork();
  bool taken();
  /// With a deadline it stops at lengthy work, which it leaves as a blocked task.
  void issue(Lock& lock, Tick until, Pace slowest, std::optional<Deadline> deadline = {});
  void hand_over(Lock& lock);
  /// Returns the fences that it no longer needs, to be dropped without the lock.
  std::vector<std::shared_ptr<Fence>> complete(Tick tick);
  void add_failure(Tick first, std::exception_ptr error);
  std::exception_ptr find_failure(Tick tick) const;

  /// Whether the thread that has taken it stayed in the parent of this process.
  bool abandoned() const;
  bool can_wait_on_device(const Fence& fence) const;
  /// Returns what it has put off, if anything.
  std::function<void()> perform(const Task& task, bool doomed, std::optional<Deadline> deadline);

  Backend& backend_;
  /// Used only by the thread that has taken the channel.
  std::unique_ptr<Stream> stream_;
  std::deque<Task> tasks_;
  /// Not known to be done, oldest first.
  std::deque<std::shared_ptr<Fence>> fences_;
  /// For each other channel, the last tick that this one has been told to wait for.
  std::vector<std::pair<const Channel*, Tick>> awaited_;
  std::vector<Failure> failures_;
  std::size_t failures_taken_ = 0;
  std::atomic<bool> has_failures_ = false;
  std::atomic<Tick> added_ = 0;
  Tick issued_ = 0;
  std::atomic<Tick> completed_ = 0;
  /// The fork depth at which a thread took it to issue tasks, or -1.
  std::atomic<int> taken_at_ = -1;
};

}  // namespace striate::device
