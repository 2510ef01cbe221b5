#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "device/process/threads.h"

/// Support for `fork`, which lets a child go on with the CPU's work from where its parent was.
namespace striate::device {

/// Makes `fork` wait while this object lives, so that a child finds no task half done. If a fork is
/// already waiting, the object holds nothing and converts to false.
class HoldFork {
 public:
  HoldFork();
  ~HoldFork();
  HoldFork(const HoldFork&) = delete;
  HoldFork& operator=(const HoldFork&) = delete;

  explicit operator bool() const { return held_; }

 private:
  bool held_ = true;
};

/// Returns once a `HoldFork` may succeed.
void await_fork();

/// For the handlers of a fork. The first waits for every `HoldFork`, and refuses new ones until
/// the parent calls the second.
void stop_host_work();
void resume_host_work();

struct ForkHandlers {
  void (*before)();
  void (*in_parent)();
  void (*in_child)();
};
/// Registers the handlers; only the first call counts. Each runs once for a fork, however often
/// they are renewed.
void set_fork_handlers(ForkHandlers handlers);
/// Registers the handlers again, to put them ahead of those of a library that has just been loaded.
void renew_fork_handlers();

/// Runs the `before` handler now, for a fork that this thread is sure to make next.
void prepare_fork();

/// A mutex that a child finds free, whichever thread of its parent held it.
template <class Mutex = std::mutex>
class FreedByFork {
 public:
  void lock() {
    if (depth_.load(std::memory_order_acquire) != fork_depth()) renew();
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  void renew() {
    const std::lock_guard lock(per_process<std::mutex>());
    if (depth_ == fork_depth()) return;
    std::construct_at(&mutex_);
    depth_ = fork_depth();
  }

  Mutex mutex_;
  std::atomic<int> depth_ = fork_depth();
};

}  // namespace striate::device
