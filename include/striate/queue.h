#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "striate/device.h"

/// Queues and events, which control where work runs and in what order.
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
  /// An event that is already complete.
  Event() = default;
  explicit Event(std::shared_ptr<const runtime::EventState> state) : state_(std::move(state)) {}

  enum class Status : std::uint8_t { Pending, Complete, Failed };
  /// Returns the current status without blocking.
  Status status() const;
  /// Blocks until the work is done, and throws the error if it failed.
  void wait() const;

  /// Seconds on the device from an earlier event of the same device to this one. Waits for both.
  double seconds_since(const Event& earlier) const;
  /// Seconds that the device took for the work, once it could start. Waits for the work. Returns
  /// null if the work had been submitted before the event was asked for, or if there was none.
  std::optional<double> duration() const;

  const std::shared_ptr<const runtime::EventState>& state() const { return state_; }

 private:
  std::shared_ptr<const runtime::EventState> state_;
};

/// Hints for `Queue::mem_advise` on how shared memory will be used.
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
  /// Hands all the queue's work so far to the driver, and gives the CUstream or the
  /// cl_command_queue. The legacy default stream is 1, and a CPU's queue is 0.
  std::uintptr_t native_handle() const;

  /// Starts the queue's recorded work.
  void flush() const;
  void wait() const;
  /// Makes later work on this queue, and the returned event, wait for the queue's earlier work and
  /// for `depends`.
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

  /// Hints for shared memory; other kinds ignore them. `prefetch` moves the buffer to this queue's
  /// device, or to the host.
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

/// While the scope lives, this thread's operations on the queue's device go to the queue, and that
/// device is the default. Scopes nest, and must end in reverse order on their own thread.
class QueueScope {
 public:
  explicit QueueScope(Queue queue);
  ~QueueScope();
  QueueScope(const QueueScope&) = delete;
  QueueScope& operator=(const QueueScope&) = delete;

 private:
  DeviceScope device_;
};

/// Applies `queue` and `depends` to all that this thread does while the scope lives. Every
/// function, in both languages, applies these options through a `CallScope`.
class CallScope {
 public:
  /// Both arguments must outlive the scope.
  CallScope(const std::optional<Queue>& queue, const std::vector<Event>& depends);
  ~CallScope();
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

  /// Makes the event of a result wait for `depends`, even if the result is a view and took no work.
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
  /// Ends the timed span, without waiting for the device.
  void stop();

  /// How long the host took to submit the work.
  double host_seconds() const;
  /// Waits for the work, and returns how long the device took.
  double device_seconds() const;

 private:
  Queue queue_;
  Event start_;
  std::optional<Event> end_;
  std::chrono::steady_clock::time_point host_start_;
  std::chrono::steady_clock::time_point host_end_;
};

}  // namespace striate
