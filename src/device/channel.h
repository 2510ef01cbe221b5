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
  /// A fence with no channel is done when `open` is called.
  explicit Fence(Channel* channel = nullptr) : channel_(channel) {}
  /// An *implied* fence, which stands for a task. It has no signal, and costs the driver nothing
  /// until someone asks about it.
  Fence(Channel& channel, Tick tick) : channel_(&channel), tick_(tick), implied_(true) {}
  void open();

  /// Whether the work has ended, in success or failure. Does not block.
  bool done();
  /// Throws `failure()`, or Interrupted.
  void wait();
  /// Once the fence is done: the failure of the work just before it, or null.
  std::exception_ptr failure() const;

  Channel* channel() const { return channel_; }
  Tick tick() const { return tick_; }
  /// Once the fence is done without failure, this is null only if it has no channel, or is implied.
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
  /// The channel must be idle, and either new or closed.
  void open(std::unique_ptr<Stream> stream) { stream_ = std::move(stream); }
  /// Drops the stream after the tasks so far.
  Tick close();

  Backend& backend() const { return backend_; }

  Tick add(Work work, Pace pace);
  /// A tick that follows all the stream's work so far, including that of other libraries.
  Tick add_tick() { return add({}, Pace::Quick); }
  std::shared_ptr<Fence> add_fence();
  /// Later tasks wait for the fence: on the device if it can, and otherwise on the worker.
  void add_wait(const std::shared_ptr<Fence>& fence);

  /// Issues tasks on this thread, up to the first that is slower than `slowest`, and leaves the
  /// rest to a worker.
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
  /// Like `passed`, but asks the driver. Does not block.
  bool reached(Tick tick);
  /// Does not throw the failures of tasks; see `failure`.
  void wait(Tick tick);

  /// The failure of this task, or null. A task that fails also fails all the later ones that were
  /// added before it ended.
  std::exception_ptr failure(Tick tick);
  /// The first failure since the previous call, or null.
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
  /// With a deadline, stops at lengthy work and leaves that as a blocked task.
  void issue(Lock& lock, Tick until, Pace slowest, std::optional<Deadline> deadline = {});
  void hand_over(Lock& lock);
  /// Notes that the tasks up to `tick` are done. Returns their fences, to be dropped without the
  /// lock.
  std::vector<std::shared_ptr<Fence>> complete(Tick tick);
  void add_failure(Tick first, std::exception_ptr error);
  std::exception_ptr find_failure(Tick tick) const;

  /// Whether a thread had taken the channel when the process forked, and this is the child.
  bool abandoned() const;
  bool can_wait_on_device(const Fence& fence) const;
  /// Returns the work that the deadline deferred, or null.
  std::function<void()> perform(const Task& task, bool doomed, std::optional<Deadline> deadline);

  Backend& backend_;
  /// Used only by the thread that has taken the channel.
  std::unique_ptr<Stream> stream_;
  std::deque<Task> tasks_;
  /// The fences that are not known to be done, oldest first.
  std::deque<std::shared_ptr<Fence>> fences_;
  /// For each other channel, the last tick that this one has been told to wait for.
  std::vector<std::pair<const Channel*, Tick>> awaited_;
  std::vector<Failure> failures_;
  std::size_t failures_taken_ = 0;
  std::atomic<bool> has_failures_ = false;
  std::atomic<Tick> added_ = 0;
  Tick issued_ = 0;
  std::atomic<Tick> completed_ = 0;
  /// The fork depth at which a thread took the channel to issue tasks, or -1.
  std::atomic<int> taken_at_ = -1;
};

}  // namespace striate::device
