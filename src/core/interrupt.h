#pragma once

#include <pthread.h>

#include <chrono>
#include <memory>

#include "striate/error.h"

/// Lets Ctrl-C end a wait. It never ends the work, since a kernel that stopped halfway would leave
/// its arrays in no state that the program ever described.
///
/// One thread is watched. It leaves lengthy work to other threads, and polls while it waits for
/// them. It holds no lock when it polls, so a signal's handler may use the library.
namespace striate {

/// What a poll throws.
struct Interrupted : Error {
  explicit Interrupted(std::shared_ptr<void> reason)
      : Error("the wait was interrupted"), cause(std::move(reason)) {}

  /// In Python, the exception that the signal's handler raised.
  std::shared_ptr<void> cause;
};

inline constexpr std::chrono::milliseconds kPollInterval(50);

/// Call before any other thread uses the library. A forked child's one thread is its watched one.
void watch_for_interrupts(pthread_t thread, void (*poll)());

/// Whether this thread is the watched one, and outside any `Uninterruptible`.
bool interruptible();
/// Lets signals' handlers run, and may throw Interrupted. An interruptible thread calls it after
/// each `kPollInterval` of waiting.
void poll_interrupt();

/// Marks a stretch whose waits must run to their end: it holds a lock, cannot throw, or has lent
/// the caller's memory to a task. Stretches may nest.
class Uninterruptible {
 public:
  Uninterruptible();
  ~Uninterruptible();
  Uninterruptible(const Uninterruptible&) = delete;
  Uninterruptible& operator=(const Uninterruptible&) = delete;
};

}  // namespace striate
