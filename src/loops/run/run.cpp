#include "loops/run/run.h"

#include <algorithm>
#include <bit>
#include <thread>
#include <utility>

#include "backends/cpu/threads/thread_pool.h"
#include "core/error.h"
#include "core/interrupt.h"
#include "runtime/devices/device_state.h"
#include "runtime/insight/profiler.h"

namespace striate::loops {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

/// The fuel is set so that polls come about this far apart.
constexpr microseconds kShortestPollGap(200);
constexpr microseconds kLongestPollGap(4000);
constexpr std::int64_t kLeastFuel = 16;
constexpr std::int64_t kMostFuel = 1 << 16;

/// The most cycles that a thread works without looking up.
constexpr double kMostWorkAtOnce = 3e7;
constexpr microseconds kSpinTime(200);

}  // namespace

int Run::execute(Region& region, Watcher& watcher, DeviceRun* device) {
  region_ = &region;
  watcher_ = &watcher;
  device_ = device;
  caller_ = pthread_self();
  int status = kAborted;
  const auto run = [&] {
    status = static_cast<int>(
        call(*frame_, device != nullptr ? Region::kDeviceEntry : Region::kHostEntry));
  };
  // On a device, each launch has a row of its own.
  if (const auto profiler = runtime::Profiler::current(); profiler && device == nullptr) {
    runtime::DeviceState& cpu = runtime::cpu_device_state();
    const auto clock = cpu.backend().make_stream(device::Backend::StreamKind::Own, 0);
    profiler->time(cpu.default_queue(), *clock, {.name = "loop", .origin = profiler->locate()}, 0,
                   run);
  } else {
    run();
  }
  blocking_.reset();
  return status;
}

void Run::fail() {
  if (!failed_.exchange(true)) error_ = std::current_exception();
}

std::int64_t Run::call(Frame& frame, int function) {
  try {
    return region_->call(function, frame, frame.values());
  } catch (const std::exception&) {
    fail();
    return frame.words[frame::kStatus] = kAborted;
  }
}

bool Run::keeps_going(bool may_exit) {
  if (failed_) return false;
  if (pthread_equal(caller_, pthread_self()) == 0) return true;
  const Clock::time_point now = Clock::now();
  if (!blocking_) blocking_.emplace();
  if (next_look_ == Clock::time_point()) next_look_ = now + kPollInterval;
  if (now < next_look_) return true;
  next_look_ = now + kPollInterval;
  try {
    if (interruptible()) poll_interrupt();
    return !may_exit || !watcher_->inputs_changed();
  } catch (const std::exception&) {
    fail();
    return false;
  }
}

std::int64_t Run::poll(Frame& frame) {
  const bool helps = frame.launch != nullptr;
  if ((helps && *frame.launch != kDone) || !keeps_going(!helps)) return 0;
  const Clock::time_point now = Clock::now();
  const Clock::duration gap = now - std::exchange(frame.last_poll, now);
  if (frame.fuel == 0) return frame.fuel = kFirstFuel;
  if (gap < kShortestPollGap) frame.fuel = std::min(4 * frame.fuel, kMostFuel);
  if (gap > kLongestPollGap) frame.fuel = std::max(frame.fuel / 16, kLeastFuel);
  return frame.fuel;
}

/// The pool's own wait could not be interrupted.
void Run::wait_for(const std::atomic<std::int64_t>& unfinished, std::atomic<int>& status) {
  const Clock::time_point bedtime = Clock::now() + kSpinTime;
  while (unfinished > 0) {
    if (Clock::now() < bedtime) continue;
    if (!keeps_going(false)) status = kAborted;
    std::this_thread::sleep_for(kSpinTime / 4);
  }
}

std::int64_t Run::launch(Frame& frame, int function) {
  const std::int64_t* words = frame.values();
  const std::int64_t units = words[0];
  const auto work = std::bit_cast<double>(words[1]);
  if (units <= 0) return kDone;
  const Region::Signature signature = region_->signature(function);
  const auto most_at_once = static_cast<std::int64_t>(
      std::clamp(static_cast<double>(units) * kMostWorkAtOnce / work, 1.0, 0x1p62));
  const bool is_shared = work >= kLeastSharedWork && frame.launch == nullptr;

  std::atomic<int> status = kDone;
  std::atomic<std::int64_t> unbegun = units;
  std::atomic<std::int64_t> unfinished = units;
  const auto run_units = [&](std::int64_t first, std::int64_t end) {
    const std::int64_t count = end - first;
    const bool waits = signature.cancellable && is_shared;
    if (waits) unbegun -= count;
    const FrameLoan own(*this, &status);
    while (first < end && status == kDone) {
      std::int64_t* arguments = own->values();
      std::copy_n(words, signature.words, arguments);
      arguments[0] = first;
      arguments[1] = first += std::min(end - first, most_at_once);
      // A lane that fails only notes that, and its function goes on.
      own->words[frame::kStatus] = kDone;
      auto result = static_cast<int>(call(*own, function));
      if (signature.cancellable && work > kMostWorkAtOnce && !keeps_going(false)) result = kAborted;
      int expected = kDone;
      if (result != kDone) status.compare_exchange_strong(expected, result);
    }
    if (!waits) return;
    unfinished -= count;
    if (unbegun == 0 && pthread_equal(caller_, pthread_self()) != 0) wait_for(unfinished, status);
  };
  if (is_shared) {
    if (!blocking_ && work > kMostWorkAtOnce / 100) keeps_going(false);
    cpu::parallel_for(units, std::cref(run_units));
  } else {
    run_units(0, units);
  }
  return failed_ ? kAborted : status.load();
}

void Run::touch(const std::int64_t* words) {
  const auto kind = static_cast<Touch>(words[0]);
  auto& touched = touches_[words[1]];
  if (kind == Touch::Begin) return touched.clear();
  const std::int64_t turn = words[2];
  Touches& byte = touched[words[3]];
  const auto is_other = [&](const std::optional<std::int64_t>& earlier) {
    return earlier && *earlier != turn;
  };
  const bool overwrites_read = kind == Touch::Write && is_other(byte.reader);
  if (is_other(byte.writer) || overwrites_read) {
    striate::fail<CheckError>(
        "{}: the turns of this prange are not independent: turn {} {} an element that turn {} {}",
        region_->reports()[words[1]].place, turn, kind == Touch::Write ? "writes" : "reads",
        is_other(byte.writer) ? byte.writer.value_or(0) : byte.reader.value_or(0),
        is_other(byte.writer) ? "has written" : "has read");
  }
  if (kind == Touch::Write) byte.writer = turn;
  if (kind == Touch::Read && !byte.reader) byte.reader = turn;
}

}  // namespace striate::loops
