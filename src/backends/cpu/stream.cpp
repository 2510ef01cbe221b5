#include "backends/cpu/stream.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <tuple>
#include <utility>

#include "backends/cpu/banded_run.h"
#include "device/faults.h"

namespace striate::cpu {
namespace {

using Clock = device::Deadline::clock;

constexpr std::int64_t kCopyPiece = 1 << 20;
/// The most bytes that are copied, and elements that are sorted, in a fraction of a second.
constexpr std::int64_t kBriefCopy = 1 << 30;
constexpr std::int64_t kBriefSort = 1 << 23;

template <class T>
std::vector<T> kept(std::span<const T> items) {
  return {items.begin(), items.end()};
}

/// The CPU's signal, which records the time at which the stream reached it.
class Instant final : public device::Signal {
 public:
  void reach() {
    time_ = Clock::now();
    done_ = true;
  }

  bool done() override { return done_; }
  void wait() override {}
  double seconds_since(const device::Signal& earlier) override {
    return std::chrono::duration<double>(time_ - static_cast<const Instant&>(earlier).time_)
        .count();
  }

 private:
  Clock::time_point time_;
  std::atomic<bool> done_ = false;
};

}  // namespace

std::function<void()> Stream::run_briefly(const std::function<void(device::Stream&)>& work,
                                          device::Deadline deadline) {
  deadline_ = deadline;
  try {
    work(*this);
  } catch (const std::exception&) {
    deadline_.reset();
    put_off_.clear();
    throw;
  }
  deadline_.reset();
  if (put_off_.empty()) return nullptr;
  return [calls = std::exchange(put_off_, {})] {
    for (const std::function<void()>& call : calls) call();
  };
}

template <class Lengthy>
bool Stream::puts_off(const Lengthy& lengthy) const {
  return deadline_ && (!put_off_.empty() || lengthy() || Clock::now() > *deadline_);
}

void Stream::launch(device::Executable& kernel, std::int64_t groups,
                    std::span<const device::Pointer> buffers,
                    std::span<const std::uint64_t> words) {
  auto& executable = static_cast<Executable&>(kernel);
  if (puts_off([&] { return !executable.predictor().predicts_short(groups, words); })) {
    return put_off_.push_back([this, &kernel, groups, buffers = kept(buffers),
                               words = kept(words)] { launch(kernel, groups, buffers, words); });
  }
  device::may_fail(device::FaultPoint::Launch);
  const Clock::time_point start = Clock::now();
  executable.run(pool_, tier_, groups, buffers, words);
  executable.predictor().learn(groups, words, Clock::now() - start);
}

void Stream::launch_in_bands(std::span<const device::KernelLaunch> launches) {
  const auto lengthy = [&] {
    std::int64_t bytes = 0;
    for (const device::KernelLaunch& each : launches)
      bytes += std::min(each.footprint->bytes, kBriefCopy);
    return bytes >= kBriefCopy;
  };
  if (puts_off(lengthy)) {
    std::vector<std::pair<std::vector<device::Pointer>, std::vector<std::uint64_t>>> arguments;
    for (const device::KernelLaunch& each : launches)
      arguments.emplace_back(kept(each.buffers), kept(each.words));
    return put_off_.push_back([this, arguments, later = kept(launches)]() mutable {
      for (std::size_t i = 0; i < later.size(); ++i)
        std::tie(later[i].buffers, later[i].words) = arguments[i];
      launch_in_bands(later);
    });
  }
  device::may_fail(device::FaultPoint::Launch);
  run_in_bands(pool_, tier_, launches);
}

void Stream::sort(const device::SortJob& job) {
  if (!puts_off([&] { return job.rows * job.length > kBriefSort; })) return sort_now(job);
  put_off_.emplace_back([this, job] { sort_now(job); });
}

void Stream::call(const device::Routine& routine, std::span<const device::Pointer> buffers) {
  if (!puts_off([&] { return routine.lengthy; })) return routine.run(native_handle(), buffers);
  put_off_.emplace_back([this, routine, buffers = kept(buffers)] { call(routine, buffers); });
}

void Stream::copy(device::Pointer to, device::Pointer from, const device::Rows& rows) {
  // Pieces count bytes, not rows, so that one long row is shared out as well as many short ones.
  const std::int64_t bytes = rows.width * rows.height;
  if (puts_off([&] { return bytes > kBriefCopy; }))
    return put_off_.push_back([this, to, from, rows] { copy(to, from, rows); });
  const auto copy_pieces = [&](std::int64_t first, std::int64_t end) {
    std::int64_t row = first * kCopyPiece / rows.width;
    std::int64_t column = first * kCopyPiece % rows.width;
    std::int64_t left = std::min(end * kCopyPiece, bytes) - first * kCopyPiece;
    for (; left > 0; ++row, column = 0) {
      const std::int64_t run = std::min(rows.width - column, left);
      std::memcpy(to.address() + row * rows.to_pitch + column,
                  from.address() + row * rows.from_pitch + column, run);
      left -= run;
    }
  };
  pool_.parallel_for((bytes + kCopyPiece - 1) / kCopyPiece, std::cref(copy_pieces));
}

std::shared_ptr<device::Signal> Stream::signal(bool /*timed*/) {
  auto instant = std::make_shared<Instant>();
  put_off_.empty() ? instant->reach() : put_off_.push_back([instant] { instant->reach(); });
  return instant;
}

}  // namespace striate::cpu
