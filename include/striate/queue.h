#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "striate/device.h"

namespace striate {

namespace runtime {
class QueueState;
struct EventState;
}  // namespace runtime
class Array;
class Buffer;

/// The end of some work, on any device. Copies refer to the same one. Thread-safe.
class Event {
 public:
  /// One that is complete.
  Event() = default;
  explicit Event(std::shared_ptr<const runtime::EventState> state) : state_(std::move(state)) {}

  enum class Status : std::uint8_t { Pending, Complete, Failed };
  /// Does not block.
  Status status() const;
  /// Throws what made the work fail.
  void wait() const;

  /// Seconds on the device from an earlier event of the same device to this one. Waits for both.
  double seconds_since(const Event& earlier) const;
  /// Seconds that the device took for the work, once it could start. Waits for it. Null if the work
  /// had been submitted before the event was asked for, or if there was none.
  std::optional<double> duration() const;

  const std::shared_ptr<const runtime::EventState>& state() const { return state_; }

 private:
  std::shared_ptr<const runtime::EventState> state_;
};

enum class Advice : std::uint8_t {
  ReadMostly,
  UnsetReadMostly,
  PreferDevice,
  PreferHost,
  UnsetPreference,
  AccessedByDevice,
  UnsetAccessedByDevice,
};

struct CopyOptions {
  std::optional<std::int64_t> nbytes = {};
  std::vector<Event> depends = {};
};

/// Runs work in order on one device. Copies refer to the same queue, and any thread may use it.
/// Work on different queues that touches one array is ordered automatically.
class Queue {
 public:
  /// A new queue. Its work goes on after its last handle is dropped.
  explicit Queue(Device device = default_device());
  /// Submits to someone else's CUDA stream, which must outlive the queue. Handles 0 and 1 give the
  /// default queue. `owner` is kept for as long as the stream is needed.
  static Queue wrap(Device device, std::uintptr_t stream, std::shared_ptr<void> owner = {});
  explicit Queue(std::shared_ptr<runtime::QueueState> state) : state_(std::move(state)) {}

  Device device() const;
  /// Hands all its work so far to the driver, and gives the CUstream or the cl_command_queue. The
  /// legacy default stream is 1, and a CPU's queue is 0.
  std::uintptr_t native_handle() const;

  /// Starts its recorded work.
  void flush() const;
  void wait() const;
  /// Later work on this queue, and the event, wait for its earlier work and for `depends`.
  Event barrier(const std::vector<Event>& depends = {}) const;

  /// Copies between any two buffers, on any devices. Two arrays of one shape and dtype are copied
  /// element by element, whatever their strides. Otherwise, or with `nbytes`, both must be
  /// contiguous and bytes are copied in memory order. The two may overlap.
  ///
  /// Ordinary host memory has been read or filled when this returns. Pinned memory belongs to the
  /// copy until the event completes.
  Event memcpy(const Buffer& destination, const Buffer& source,
               const CopyOptions& options = {}) const;
  /// Sets every byte of a contiguous buffer, or the first `nbytes`.
  Event memset(const Buffer& destination, std::uint8_t value,
               const CopyOptions& options = {}) const;

  /// Hints for shared memory; other kinds ignore them. `prefetch` moves it to this queue's device,
  /// or to the host.
  Event prefetch(const Buffer& buffer, bool to_host = false, const CopyOptions& options = {}) const;
  void mem_advise(const Buffer& buffer, Advice advice) const;

  runtime::QueueState& state() const { return *state_; }
  friend bool operator==(const Queue&, const Queue&) = default;

 private:
  std::shared_ptr<runtime::QueueState> state_;
};

/// The last two fields of every function's options. The function runs on `queue`, whose device its
/// arrays must be on, after `depends`. The host does not wait for those.
#define STRIATE_QUEUE_OPTIONS      \
  std::optional<Queue> queue = {}; \
  std::vector<Event> depends = {};

struct QueueOptions {
  STRIATE_QUEUE_OPTIONS
};

/// The queue that this thread's operations on `device` go to.
Queue current_queue(Device device = default_device());

/// While it lives, this thread's operations on the queue's device go to the queue, and that device
/// is the default. Scopes nest, and must end in reverse order on their own thread.
class QueueScope {
 public:
  explicit QueueScope(Queue queue);
  ~QueueScope();
  QueueScope(const QueueScope&) = delete;
  QueueScope& operator=(const QueueScope&) = delete;

 private:
  DeviceScope device_;
};

/// Applies `queue` and `depends` to all that this thread does while it lives. Every function, in
/// both languages, takes these options through one of these.
class CallScope {
 public:
  /// Both must outlive the scope.
  CallScope(const std::optional<Queue>& queue, const std::vector<Event>& depends);
  ~CallScope();
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

  /// Makes the event of a result cover the dependences, also if it is a view and took no work.
  void cover(const Array& result) const;

 private:
  friend struct CallScopeAccess;
  const std::optional<Queue>& queue_;
  const std::vector<Event>& depends_;
  const CallScope* outer_;
  std::optional<QueueScope> scope_;
};

/// Times the work that a queue is given between construction and `stop`, lazy work included.
class Timer {
 public:
  explicit Timer(Queue queue = current_queue());
  /// Does not wait for the device.
  void stop();

  /// How long the host took to submit the work.
  double host_seconds() const;
  /// Waits for the work.
  double device_seconds() const;

 private:
  Queue queue_;
  Event start_;
  std::optional<Event> end_;
  std::chrono::steady_clock::time_point host_start_;
  std::chrono::steady_clock::time_point host_end_;
};

}  // namespace striate
