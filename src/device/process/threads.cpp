#include "device/process/threads.h"

#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <system_error>
#include <thread>
#include <utility>

#include "device/process/exit_handler.h"

namespace striate::device {
namespace {

int forks = 0;
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { ++forks; });

/// Blocks this thread's signals while it lives. New threads inherit the mask.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    // A fault that is blocked kills the process without running its crash handler.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

 private:
  sigset_t previous_{};
};

struct ExitState {
  std::atomic<int> holds;
  std::atomic<bool> begun;
};

std::array<std::atomic<void (*)()>, 2> exit_handlers;
thread_local int own_holds = 0;

bool on_main_thread() { return gettid() == getpid(); }

void run_stage(ExitStage stage) {
  if (void (*handler)() = exit_handlers[static_cast<std::size_t>(stage)].load()) handler();
}

/// `exit` destroys its caller's thread-local objects before it runs any handler. A handler of ours
/// would come after those that a library registers in the middle of a call.
struct ExitWatch {
  ~ExitWatch() {
    if (!on_main_thread()) return;
    run_stage(ExitStage::ReportErrors);
    auto& state = per_process<ExitState>();
    state.begun = true;
    while (state.holds > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    run_stage(ExitStage::FinishDrivers);
  }
};
[[maybe_unused]] const bool kWatchingExit = (watch_exit(), true);

}  // namespace

HoldExit::HoldExit() {
  if (own_holds++ > 0) return;
  auto& state = per_process<ExitState>();
  ++state.holds;
  if (!state.begun || on_main_thread()) return;
  --state.holds;
  while (true) pause();
}

HoldExit::~HoldExit() {
  if (--own_holds == 0) --per_process<ExitState>().holds;
}

bool start_thread(const char* name, std::function<void()> body) {
  const BlockedSignals blocked;
  try {
    std::thread thread(std::move(body));
    pthread_setname_np(thread.native_handle(), name);
    thread.detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void before_exit(ExitStage stage, void (*handler)()) {
  exit_handlers[static_cast<std::size_t>(stage)] = handler;
}

void watch_exit() { thread_local const ExitWatch watch; }

int fork_depth() { return forks; }

}  // namespace striate::device
