#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include "backends/cuda/context.h"
#include "device/backend.h"

namespace striate::cuda {

/// The spare events of one context, kept because recording an event is cheaper than making one.
/// Recording it again does not disturb the streams that wait for its earlier state. Thread-safe.
class EventPool {
 public:
  explicit EventPool(Context& context) : context_(context) {}

  Context& context() const { return context_; }
  /// Returns a spare event, or makes one. The context must be current.
  CUevent take(bool timed);
  void give_back(CUevent event, bool timed);

 private:
  Context& context_;
  std::mutex mutex_;
  /// Events without timing, and events with it, which are slower to record and to wait for.
  std::array<std::vector<CUevent>, 2> spare_;
};

/// A `device::Signal` that is a CUDA event, borrowed from a pool for the signal's life.
class Signal final : public device::Signal {
 public:
  /// Marks the work that `stream` has been given so far. The stream must be of the pool's context.
  Signal(EventPool& pool, CUstream stream, bool timed);
  ~Signal() override { pool_.give_back(event_, timed_); }
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;

  bool done() override;
  void wait() override;
  double seconds_since(const device::Signal& earlier) override;

  CUevent event() const { return event_; }

 private:
  EventPool& pool_;
  const Driver& driver_;
  CUevent event_ = nullptr;
  const bool timed_;
  std::atomic<bool> done_ = false;
};

}  // namespace striate::cuda
