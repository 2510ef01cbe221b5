#pragma once

#include <atomic>
#include <chrono>
#include <unordered_set>

#include "device/channel.h"
#include "striate/profile.h"

namespace striate::runtime {

class QueueState;

/// What a profile says of a task that is not on a tape.
struct Label {
  std::string_view name;
  std::int64_t bytes = 0;
  const device::Executable* kernel = nullptr;
  bool transfer = false;
};

/// The state of a `Profile`, which tasks in flight share. Thread-safe.
class Profiler {
 public:
  explicit Profiler(std::function<int()> locate) : locate_(std::move(locate)) {}

  /// The running profiler, or null.
  static std::shared_ptr<Profiler> current() { return running_ ? find_current() : nullptr; }
  /// Throws ValueError if another profile is running.
  static void start(const std::shared_ptr<Profiler>& profiler);
  void stop();

  /// Identifies the place in the user's program that is calling, or returns 0. Must not be called
  /// under a lock.
  int locate() const { return locate_ ? locate_() : 0; }
  /// Times what `work` adds to the queue's stream. `kernel` is the executable's serial number, or
  /// 0.
  void time(const QueueState& queue, device::Stream& stream, Activity activity,
            std::uint64_t kernel, const std::function<void()>& work);
  /// The activities that have finished.
  std::vector<Activity> activities() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Entry {
    Activity activity;
    const QueueState* queue;
    Clock::time_point issued;
    std::shared_ptr<device::Signal> start, end;
  };

  static std::shared_ptr<Profiler> find_current();
  static inline std::atomic<bool> running_;

  const std::function<int()> locate_;
  const Clock::time_point began_ = Clock::now();
  const std::uint64_t older_kernels_ = device::Executable::count();
  std::unordered_set<std::uint64_t> seen_kernels_;
  std::vector<Entry> entries_;
};

}  // namespace striate::runtime
