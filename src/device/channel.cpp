#include "device/channel.h"

#include <algorithm>
#include <condition_variable>
#include <thread>
#include <utility>

#include "core/blocking.h"
#include "core/error.h"
#include "core/interrupt.h"
#include "device/faults.h"
#include "device/process/fork.h"
#include "device/process/threads.h"

namespace striate::device {
namespace {

/// Guards all channels and fences. It is never held over a call to a back end.
std::mutex mutex;
[[maybe_unused]] const int kForkHandlers = hold_across_fork<mutex>();

std::condition_variable& progress() { return per_process<std::condition_variable>(); }

/// With this many fences outstanding, adding one first forgets those that are done.
constexpr std::size_t kManyFences = 32;

/// How long an interruptible thread computes, or spins, before it would rather sleep.
constexpr std::chrono::milliseconds kPatience(100);
/// How long it then sleeps at a time, which adds at most a thousandth to such a wait.
constexpr std::chrono::microseconds kNap(50);

Deadline after(std::chrono::milliseconds time) { return Deadline::clock::now() + time; }

/// Returns, with the lock, after some progress or a poll.
void await_progress(std::unique_lock<std::mutex>& lock, Deadline& next_poll) {
  if (progress().wait_until(lock, next_poll) != std::cv_status::timeout) return;
  lock.unlock();
  poll_interrupt();
  next_poll = after(kPollInterval);
  lock.lock();
}

/// No driver's wait can be interrupted, so the interruptible thread polls the signal instead.
void await_signal(Signal& signal) {
  if (!interruptible()) return signal.wait();
  if (signal.wait_until(after(kPatience))) return;
  while (true) {
    poll_interrupt();
    for (const Deadline next_poll = after(kPollInterval); Deadline::clock::now() < next_poll;) {
      if (signal.done()) return;
      std::this_thread::sleep_for(kNap);
    }
  }
}

}  // namespace

void Fence::open() {
  const std::lock_guard lock(mutex);
  issued_ = true;
  progress().notify_all();
}

bool Fence::done() {
  if (implied_) return channel_->reached(tick_);
  if (done_ || !issued_) return done_;
  try {
    if (signal_ == nullptr || signal_->done()) settle(nullptr);
  } catch (const DeviceError&) {
    settle(std::current_exception());
  }
  return done_;
}

void Fence::wait() {
  if (implied_) {
    channel_->wait(tick_);
  } else if (!done_) {
    const BlockingRegion blocking;
    wait_until_issued();
    try {
      if (signal_ != nullptr) await_signal(*signal_);
      settle(nullptr);
    } catch (const DeviceError&) {
      settle(std::current_exception());
    }
  }
  if (const std::exception_ptr error = failure()) std::rethrow_exception(error);
}

void Fence::wait_until_issued() {
  if (channel_ != nullptr) return channel_->finish(tick_);
  std::unique_lock lock(mutex);
  if (!interruptible()) return progress().wait(lock, [&] { return issued_.load(); });
  for (Deadline next_poll = after(kPollInterval); !issued_;) await_progress(lock, next_poll);
}

void Fence::settle(std::exception_ptr failure) {
  std::vector<std::shared_ptr<Fence>> forgotten;
  const std::lock_guard lock(mutex);
  done_ = true;
  if (!failure_) failure_ = failure;
  if (channel_ == nullptr) return;
  // The driver does not say which work failed: it is any that was not known to be done.
  if (failure) channel_->add_failure(channel_->completed_ + 1, std::move(failure));
  forgotten = channel_->complete(tick_);
}

std::exception_ptr Fence::failure() const {
  if (implied_) return channel_->failure(tick_);
  const std::lock_guard lock(mutex);
  return failure_;
}

std::vector<std::shared_ptr<Fence>> Channel::complete(Tick tick) {
  completed_ = std::max(completed_.load(), tick);
  std::vector<std::shared_ptr<Fence>> forgotten;
  for (; !fences_.empty() && fences_.front()->tick_ <= tick; fences_.pop_front()) {
    forgotten.push_back(std::move(fences_.front()));
  }
  return forgotten;
}

Tick Channel::push(Task task) {
  notice_fork();
  tasks_.push_back(std::move(task));
  return ++added_;
}

std::shared_ptr<Fence> Channel::push_fence(bool closes) {
  auto fence = std::make_shared<Fence>(this);
  fence->tick_ = push({{}, Pace::Quick, fence, closes});
  fences_.push_back(fence);
  return fence;
}

Tick Channel::add(Work work, Pace pace) {
  const std::lock_guard lock(mutex);
  return push({std::move(work), pace});
}

std::shared_ptr<Fence> Channel::add_fence() {
  Lock lock(mutex);
  if (fences_.size() >= kManyFences) {
    const std::shared_ptr<Fence> middle = fences_[fences_.size() / 2];
    lock.unlock();
    middle->done();
    lock.lock();
  }
  return push_fence();
}

Tick Channel::close() {
  const std::lock_guard lock(mutex);
  return push_fence(true)->tick_;
}

bool Channel::can_wait_on_device(const Fence& fence) const {
  return fence.channel_ != nullptr && !backend_.is_host() &&
         backend_.copies_from(fence.channel_->backend_);
}

void Channel::add_wait(const std::shared_ptr<Fence>& fence) {
  Channel* source = fence->channel_;
  if (fence->implied_ && source != this) {
    const std::shared_ptr<Fence> real = source->fence_after(fence->tick_);
    source->start();
    if (real) add_wait(real);
    return;
  }
  if (source == this || (fence->done() && !fence->failure())) return;
  const Pace pace = can_wait_on_device(*fence) && fence->issued_ ? Pace::Quick : Pace::Blocked;

  const std::lock_guard lock(mutex);
  notice_fork();
  if (source != nullptr) {
    auto known = std::find_if(awaited_.begin(), awaited_.end(),
                              [&](const auto& entry) { return entry.first == source; });
    if (known == awaited_.end()) known = awaited_.emplace(known, source, 0);
    if (known->second >= fence->tick_) return;
    known->second = fence->tick_;
  }
  // Whoever asks later about the work so far must not be held up by this wait.
  if (!passed(added_) && (fences_.empty() || fences_.back()->tick_ != added_)) push_fence();
  push({.work = {}, .pace = pace, .awaited = fence});
}

bool Channel::abandoned() const {
  const int depth = taken_at_;
  return depth >= 0 && depth != fork_depth();
}

void Channel::notice_fork() {
  if (!abandoned()) return;
  taken_at_ = -1;
  // Only a driver's task can have been cut in two.
  if (issued_ + tasks_.size() == added_) return;
  add_failure(++issued_, std::make_exception_ptr(DeviceError(
                             "the process forked while its device was being given this work; use "
                             "multiprocessing's \"spawn\" start method")));
}

bool Channel::taken() {
  notice_fork();
  return taken_at_ >= 0;
}

void Channel::add_failure(Tick first, std::exception_ptr error) {
  if (failures_.empty() || failures_.back().last < added_) {
    failures_.push_back({first, added_, std::move(error)});
  }
  has_failures_ = true;
}

std::function<void()> Channel::perform(const Task& task, bool doomed,
                                       std::optional<Deadline> deadline) {
  if (stream_ == nullptr) stream_ = backend_.make_stream(Backend::StreamKind::Default, 0);
  // Even a doomed task waits: the marks after it stand for the other channel's work too.
  if (Fence* fence = task.awaited.get()) {
    const Uninterruptible uninterruptible;
    fence->wait_until_issued();
    can_wait_on_device(*fence) && !fence->failure() ? stream_->wait_for(*fence->signal_)
                                                    : fence->wait();
  }
  if (task.work && !doomed) {
    may_fail(FaultPoint::Launch);
    if (deadline) return stream_->run_briefly(task.work, *deadline);
    task.work(*stream_);
  }
  if (task.fence) task.fence->signal_ = stream_->signal(true);
  if (task.closes) stream_.reset();
  return nullptr;
}

void Channel::issue(Lock& lock, Tick until, Pace slowest, std::optional<Deadline> deadline) {
  taken_at_ = fork_depth();
  while (!tasks_.empty() && issued_ < until && tasks_.front().pace <= slowest) {
    // A fork lets the host's work end first. A wait keeps its place, so that a child can repeat it.
    const bool waits = tasks_.front().awaited != nullptr;
    std::optional<HoldFork> hold;
    if (!waits && backend_.is_host() && !hold.emplace()) {
      // This thread may have the GIL, which the fork needs.
      if (slowest == Pace::Quick) break;
      lock.unlock();
      await_fork();
      lock.lock();
      continue;
    }
    Task task = waits ? tasks_.front() : std::move(tasks_.front());
    if (!waits) tasks_.pop_front();
    const bool doomed = find_failure(issued_ + 1) != nullptr;
    lock.unlock();
    std::exception_ptr error;
    try {
      if (std::function<void()> rest = perform(task, doomed, deadline)) {
        // The original work owns the kernels that `rest` launches, so it is kept too.
        Task lengthy{[rest = std::move(rest), first = std::move(task.work)](Stream&) { rest(); },
                     Pace::Blocked};
        lock.lock();
        tasks_.push_front(std::move(lengthy));
        break;
      }
    } catch (const std::exception&) {
      error = std::current_exception();
      if (lock) lock.unlock();
    }
    task.work = nullptr;
    lock.lock();
    if (waits) tasks_.pop_front();
    ++issued_;
    if (error) add_failure(issued_, error);
    if (backend_.is_host()) complete(issued_);
    if (task.fence) {
      task.fence->failure_ = find_failure(issued_);
      task.fence->issued_ = true;
    }
    progress().notify_all();
    if (!waits) continue;
    lock.unlock();
    task.awaited = nullptr;
    lock.lock();
  }
  taken_at_ = -1;
}

void Channel::hand_over(Lock& lock) {
  if (taken()) return;
  issue(lock, UINT64_MAX, Pace::Quick);
  if (tasks_.empty()) return;
  taken_at_ = fork_depth();
  lock.unlock();
  const auto work = [this] {
    Lock own(mutex);
    issue(own, UINT64_MAX, Pace::Blocked);
  };
  if (!start_thread("striate-queue", work)) work();
}

void Channel::start(Pace slowest) {
  Lock lock(mutex);
  if (taken()) return;
  if (slowest != Pace::Quick && interruptible()) {
    const auto too_slow = [&](const Task& task) { return task.pace > slowest; };
    const Tick last = issued_ + (std::ranges::find_if(tasks_, too_slow) - tasks_.begin());
    lock.unlock();
    return finish(last);
  }
  issue(lock, added_, slowest);
  hand_over(lock);
}

void Channel::finish(Tick tick) {
  const BlockingRegion blocking;
  Lock lock(mutex);
  if (issued_ < tick && interruptible()) {
    if (!taken()) issue(lock, tick, Pace::Slow, after(kPatience));
    for (Deadline next_poll = after(kPollInterval); issued_ < tick;) {
      taken() ? await_progress(lock, next_poll) : hand_over(lock);
      if (!lock) lock.lock();
    }
  }
  while (issued_ < tick) taken() ? progress().wait(lock) : issue(lock, tick, Pace::Blocked);
  hand_over(lock);
}

std::size_t Channel::backlog() const {
  const std::lock_guard lock(mutex);
  return added_ - issued_;
}

Tick Channel::last_tick() const {
  const std::lock_guard lock(mutex);
  return added_;
}

bool Channel::issued(Tick tick) const {
  const std::lock_guard lock(mutex);
  return issued_ >= tick;
}

std::shared_ptr<Fence> Channel::fence_after(Tick tick) {
  const std::lock_guard lock(mutex);
  if (passed(tick)) return nullptr;
  const auto found = std::ranges::lower_bound(fences_, tick, {}, &Fence::tick);
  return found != fences_.end() ? *found : push_fence();
}

bool Channel::reached(Tick tick) {
  if (passed(tick) || backend_.is_host()) return passed(tick);
  const std::shared_ptr<Fence> fence = fence_after(tick);
  start();
  return fence == nullptr || fence->done();
}

void Channel::wait(Tick tick) {
  if (passed(tick)) return;
  if (backend_.is_host()) return finish(tick);
  try {
    if (const std::shared_ptr<Fence> fence = fence_after(tick)) fence->wait();
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception&) {
    // The channel keeps the failure, and callers get it from `failure`.
  }
}

std::exception_ptr Channel::find_failure(Tick tick) const {
  for (const Failure& failure : failures_) {
    if (failure.first <= tick && tick <= failure.last) return failure.error;
  }
  return nullptr;
}

std::exception_ptr Channel::failure(Tick tick) {
  if (!has_failures_ && !abandoned()) return nullptr;
  const std::lock_guard lock(mutex);
  notice_fork();
  return find_failure(tick);
}

std::exception_ptr Channel::take_failure() {
  if (!has_failures_) return nullptr;
  const std::lock_guard lock(mutex);
  const std::size_t first = std::exchange(failures_taken_, failures_.size());
  return first < failures_.size() ? failures_[first].error : nullptr;
}

}  // namespace striate::device
