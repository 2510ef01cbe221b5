#include "device/process/fork.h"

#include <chrono>
#include <thread>
#include <utility>

namespace striate::device {
namespace {

/// Each side adds to its own count before it reads the other's, so one of them sees the other.
struct Counts {
  std::atomic<int> holds;
  std::atomic<int> forks;
};

void await_zero(const std::atomic<int>& count) {
  while (count > 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

std::atomic<const ForkHandlers*> handlers;
/// How many registrations of the handlers have begun for this thread's fork.
thread_local int begun = 0;
thread_local bool prepared = false;

}  // namespace

HoldFork::HoldFork() {
  auto& counts = per_process<Counts>();
  ++counts.holds;
  if (counts.forks == 0) return;
  --counts.holds;
  held_ = false;
}

HoldFork::~HoldFork() {
  if (held_) --per_process<Counts>().holds;
}

void await_fork() { await_zero(per_process<Counts>().forks); }

void stop_host_work() {
  ++per_process<Counts>().forks;
  await_zero(per_process<Counts>().holds);
}

void resume_host_work() { --per_process<Counts>().forks; }

void set_fork_handlers(ForkHandlers given) {
  if (handlers != nullptr) return;
  handlers = &on_first_use([&] { return new ForkHandlers(given); });
  renew_fork_handlers();
}

void prepare_fork() {
  if (handlers == nullptr) return;
  handlers.load()->before();
  prepared = true;
}

void renew_fork_handlers() {
  if (handlers == nullptr) return;
  const auto before = [] {
    if (begun++ == 0 && !std::exchange(prepared, false)) handlers.load()->before();
  };
  const auto in_parent = [] {
    if (--begun == 0) handlers.load()->in_parent();
  };
  const auto in_child = [] {
    if (--begun == 0) handlers.load()->in_child();
  };
  pthread_atfork(before, in_parent, in_child);
}

}  // namespace striate::device
