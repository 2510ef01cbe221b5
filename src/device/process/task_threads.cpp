#include "device/process/task_threads.h"

#include <future>
#include <memory>
#include <utility>

#include "device/process/threads.h"

namespace striate::device {

bool TaskThreads::submit(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  while (started_ < count_ && start_thread(name_, [this] { serve(); })) ++started_;
  if (started_ == 0) return false;
  tasks_.push_back(std::move(task));
  submitted_.notify_one();
  return true;
}

void TaskThreads::call(std::function<void()> task) {
  const auto shared = std::make_shared<std::packaged_task<void()>>(std::move(task));
  std::future<void> done = shared->get_future();
  if (!submit([shared] { (*shared)(); })) (*shared)();
  done.get();
}

std::function<void()> TaskThreads::next() {
  std::unique_lock lock(mutex_);
  submitted_.wait(lock, [&] { return !tasks_.empty(); });
  std::function<void()> task = std::move(tasks_.front());
  tasks_.pop_front();
  return task;
}

void TaskThreads::serve() {
  while (true) {
    try {
      next()();
    } catch (const std::exception&) {
      // Nobody waits for the task, so there is nobody to tell.
      continue;
    }
  }
}

}  // namespace striate::device
