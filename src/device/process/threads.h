#pragma once

#include <pthread.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

/// Threads and state that get along with the program's signals, `fork` and `exit`.
namespace striate::device {

/// Starts a detached thread that leaves signals to the program's own threads. `name` has at most 15
/// characters. Returns false if the system allows no more threads.
bool start_thread(const char* name, std::function<void()> body);

/// Marks a call into a library whose exit handlers would crash that call. An `exit` from the main
/// thread waits for the holds under way, and another thread that begins one after that sleeps
/// forever. Holds may nest.
class HoldExit {
 public:
  HoldExit();
  ~HoldExit();
  HoldExit(const HoldExit&) = delete;
  HoldExit& operator=(const HoldExit&) = delete;
};

/// Greater in a forked child than in its parent.
int fork_depth();

/// Returns the object that `make` allocates at the first call from this call site. It is never
/// destroyed. A local static would do, but a fork during its initialization leaves its guard locked
/// in the child forever. Racing first calls may make a spare and discard it.
template <class Make>
auto& on_first_use(const Make& make) {
  static std::atomic<decltype(make())> current;
  auto* instance = current.load(std::memory_order_acquire);
  if (instance != nullptr) return *instance;
  std::unique_ptr<std::remove_pointer_t<decltype(make())>> fresh(make());
  return *(current.compare_exchange_strong(instance, fresh.get()) ? fresh.release() : instance);
}

/// This process's `T`, which is never destroyed. A forked child gets a new one, since it has none
/// of the threads that used the old. Racing first calls may construct a spare and discard it.
template <class T>
T& per_process() {
  struct Instance {
    int depth = fork_depth();
    T value;
  };
  static std::atomic<Instance*> current;
  Instance* instance = current.load(std::memory_order_acquire);
  if (instance != nullptr && instance->depth == fork_depth()) return instance->value;
  auto fresh = std::make_unique<Instance>();
  return (current.compare_exchange_strong(instance, fresh.get()) ? fresh.release() : instance)
      ->value;
}

/// Makes `fork` wait for a mutex, so that a child finds it free and its data consistent. Its
/// holders must take no other lock of the library. Call this from a static initializer: handlers
/// that are registered first run last, after those of any outer lock.
template <std::mutex& mutex>
int hold_across_fork() noexcept {
  return pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
}

}  // namespace striate::device
