#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace striate::device {

/// Threads that take tasks in order. They start with the first task and never end, so this object
/// must then last as long as the process. Thread-safe.
///
/// Device code is loaded on such threads, because NVIDIA's driver (580), its OpenCL and cuFFT keep
/// 300 to 600 bytes for good for each thread that has loaded any.
class TaskThreads {
 public:
  TaskThreads(const char* name, unsigned count) : name_(name), count_(count) {}

  /// The task's exception is dropped. Returns false, and drops the task, if the system allows no
  /// thread.
  bool submit(std::function<void()> task);
  /// Waits for the task and passes on its exception. With no thread to be had, the caller runs it.
  void call(std::function<void()> task);

 private:
  std::function<void()> next();
  [[noreturn]] void serve();

  const char* const name_;
  const unsigned count_;
  std::mutex mutex_;
  std::condition_variable submitted_;
  std::deque<std::function<void()>> tasks_;
  unsigned started_ = 0;
};

}  // namespace striate::device
