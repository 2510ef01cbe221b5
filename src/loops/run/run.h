#pragma once

#include <array>
#include <chrono>
#include <exception>
#include <map>

#include "core/blocking.h"
#include "loops/ir/services.h"
#include "loops/run/region.h"

namespace striate::loops {

class DeviceRun;
class Run;

/// The address from which compiled loops count all offsets. A table of the functions that they call
/// lies there, so that their code has no addresses and can be cached.
std::byte* origin();

/// What one thread needs to run a region's functions.
struct Frame {
  Frame();
  ~Frame();
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  std::int64_t* values() { return &words[frame::kWords]; }
  std::byte* block(int number) const { return origin() + words[frame::kAddresses + number]; }
  /// These throw MemoryError.
  std::int64_t next_capacity(int number, std::int64_t bytes) const;
  void grow(int number, std::int64_t bytes);
  void free_blocks();

  std::array<std::int64_t, frame::kSize> words;
  std::int64_t held_bytes = 0;
  Run* run = nullptr;
  /// The status of the launch that this frame helps with, which ends it early.
  const std::atomic<int>* launch = nullptr;
  std::int64_t fuel = 0;
  std::chrono::steady_clock::time_point last_poll;
};

/// One of the thread's spare frames, for as long as this lives.
class FrameLoan {
 public:
  FrameLoan(Run& run, const std::atomic<int>* launch);
  ~FrameLoan();
  FrameLoan(const FrameLoan&) = delete;
  FrameLoan& operator=(const FrameLoan&) = delete;

  Frame& operator*() const { return *frame_; }
  Frame* operator->() const { return frame_.get(); }

 private:
  std::unique_ptr<Frame> frame_;
};

/// One execution of a region. The caller puts the arguments in `values()`, and after `execute`
/// finds the values of the exit there.
class Run {
 public:
  /// What the caller knows and the region does not.
  class Watcher {
   public:
    virtual ~Watcher() = default;
    /// Whether another thread, or a signal's handler, has changed something that the region read
    /// once at its start.
    virtual bool inputs_changed() = 0;
    /// Does what the words of `Service::Object` ask for, on the caller's thread.
    virtual void serve(Frame& frame) = 0;
  };

  Run() : frame_(*this, nullptr) {}

  Frame& frame() const { return *frame_; }
  /// Returns the status. A long run lets go of the GIL, and may be interrupted. With a device, it
  /// takes the region's entry that offloads.
  int execute(Region& region, Watcher& watcher, DeviceRun* device = nullptr);
  DeviceRun* device() const { return device_; }
  /// What was thrown, if anything. With an exit, Python should raise it there.
  const std::exception_ptr& error() const { return error_; }

  // The services.
  std::int64_t poll(Frame& frame);
  std::int64_t launch(Frame& frame, int function);
  std::int64_t call(Frame& frame, int function);
  void touch(const std::int64_t* words);
  void serve(Frame& frame) { watcher_->serve(frame); }
  /// Takes the GIL back, until the next poll.
  void stop_blocking() { blocking_.reset(); }
  /// Keeps the current exception, unless there is an earlier one.
  void fail();

 private:
  /// Whether to go on. Only the caller's thread looks for signals.
  bool keeps_going(bool may_exit);
  void wait_for(const std::atomic<std::int64_t>& unfinished, std::atomic<int>& status);

  FrameLoan frame_;
  Region* region_ = nullptr;
  Watcher* watcher_ = nullptr;
  DeviceRun* device_ = nullptr;
  pthread_t caller_{};
  std::optional<BlockingRegion> blocking_;
  std::chrono::steady_clock::time_point next_look_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;

  /// For the race check: the turn that has written an element, and the first that has read it.
  struct Touches {
    std::optional<std::int64_t> writer;
    std::optional<std::int64_t> reader;
  };
  std::map<std::int64_t, std::unordered_map<std::int64_t, Touches>> touches_;
};

}  // namespace striate::loops
