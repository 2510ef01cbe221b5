#include "backends/cpu/threads/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "backends/cpu/cgroup.h"
#include "core/error.h"
#include "core/settings.h"
#include "device/process/threads.h"

namespace striate::cpu {
namespace {

constexpr int kMaxThreads = 4096;
constexpr int kSlicesPerThread = 64;
/// How long a thread spins before it sleeps: longer than the gap between a Python loop's launches.
constexpr std::chrono::microseconds kSpinTime(100);
/// Two cache lines, because processors fetch them in pairs.
constexpr std::size_t kUnsharedBytes = 128;

std::atomic<int> limit = kMaxThreads;

/// The threads that another library's environment variable allows. As those libraries do, this
/// reads the number at its start and ignores any other text.
int allowed_by(const char* variable) {
  const long count = std::strtol(setting(variable).c_str(), nullptr, 10);
  return count > 0 && count < kMaxThreads ? static_cast<int>(count) : kMaxThreads;
}

int choose_thread_count() {
  if (const std::string text = setting("STRIATE_NUM_THREADS"); !text.empty()) {
    int count = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
    if (*end != 0 || count < 1 || count > kMaxThreads) {
      fail<ValueError>("STRIATE_NUM_THREADS is \"{}\": set it to a whole number from 1 to {}", text,
                       kMaxThreads);
    }
    return count;
  }
  const int cores = static_cast<int>(allowed_cores().size());
  return std::min({std::max(cores, 1), cpu_quota().value_or(kMaxThreads),
                   allowed_by("OMP_NUM_THREADS"), allowed_by("OPENBLAS_NUM_THREADS")});
}

void pause_spinning() {
#if defined(__aarch64__)
  // `yield` takes no time on cores that run one thread.
  asm volatile("isb");
#else
  __builtin_ia32_pause();
#endif
}

/// A run of the slices into which a job's range is cut. Both ends fit one atomic word.
struct alignas(8) Slices {
  int begin = 0;
  int end = 0;

  int size() const { return end - begin; }
};

/// One thread's state: the unclaimed slices of its share, and the flag on which it sleeps.
class alignas(kUnsharedBytes) Seat {
 public:
  void assign(Slices share) { unclaimed_ = share; }
  bool has_work() const { return unclaimed_.load().size() > 0; }

  /// Claims a quarter of the slices that are left. Pieces thus shrink, so that threads finish
  /// together. Other threads steal from the back, which leaves the owner one unbroken run of
  /// memory.
  Slices claim(bool as_owner) {
    Slices left = unclaimed_.load();
    while (left.size() > 0) {
      const int size = (left.size() + 3) / 4;
      const int cut = as_owner ? left.begin + size : left.end - size;
      const Slices front{left.begin, cut};
      const Slices back{cut, left.end};
      if (unclaimed_.compare_exchange_weak(left, as_owner ? back : front)) {
        return as_owner ? front : back;
      }
    }
    return {};
  }

  /// Spins and then sleeps until `ready()`. Whoever makes that true must then call `wake`. Each
  /// side writes before it reads, in sequentially consistent order, so one of them sees the other.
  template <class Ready>
  void await(const Ready& ready) {
    while (!ready()) {
      const auto bedtime = std::chrono::steady_clock::now() + kSpinTime;
      while (std::chrono::steady_clock::now() < bedtime) {
        if (ready()) return;
        pause_spinning();
      }
      asleep_ = 1;
      if (!ready()) asleep_.wait(1);
      asleep_ = 0;
    }
  }

  void wake() {
    if (asleep_ != 0 && asleep_.exchange(0) != 0) asleep_.notify_one();
  }

 private:
  std::atomic<Slices> unclaimed_;
  std::atomic<int> asleep_;  // an int, as a futex is
};

}  // namespace

/// The workers, and the one job that they share with its caller, who has seat 0.
///
/// A job ends when all its slices are reported, not when all workers are back. So a thread may read
/// the job only while it holds slices that it has not reported, and a worker that comes late finds
/// either nothing or the slices of a later job.
class ThreadPool::Workers {
 public:
  explicit Workers(int size) : seats_(size) {}

  /// Whether the threads were left behind in a parent process by `fork`.
  bool inherited() const { return fork_depth_ != device::fork_depth(); }
  int size() const { return static_cast<int>(seats_.size()); }

  /// Runs a job to its end. Returns false, with nothing done, if another job is running.
  bool try_run(std::int64_t count, int threads, const RangeBody& body) {
    if (taken_.exchange(true, std::memory_order_acquire)) return false;
    const Release release{taken_};
    // A worker that cannot be started only has its share stolen.
    while (started_ < threads && start_worker(started_)) ++started_;

    publish(count, threads, body);
    work(0);
    seats_[0].await([&] { return unreported_ == 0; });
    if (failed_) {
      failed_ = false;
      std::rethrow_exception(std::exchange(error_, nullptr));
    }
    return true;
  }

 private:
  struct Release {
    std::atomic<bool>& flag;
    ~Release() { flag.store(false, std::memory_order_release); }
  };

  bool start_worker(int index) {
    return device::start_thread("striate-worker", [this, index] {
      Seat& seat = seats_[index];
      while (true) {
        seat.await([&] { return seat.has_work(); });
        work(index);
      }
    });
  }

  void publish(std::int64_t count, std::int64_t threads, const RangeBody& body) {
    body_ = &body;
    count_ = count;
    slices_ = std::min(count, threads * kSlicesPerThread);
    unreported_ = slices_;
    for (int index = 0; index < threads; ++index) {
      seats_[index].assign({static_cast<int>(slices_ * index / threads),
                            static_cast<int>(slices_ * (index + 1) / threads)});
    }
    for (int index = 1; index < threads; ++index) seats_[index].wake();
  }

  void work(int self) {
    for (int distance = 0; distance < size(); ++distance) {
      Seat& seat = seats_[(self + distance) % size()];
      int finished = 0;
      for (Slices piece; (piece = seat.claim(distance == 0)).size() > 0; finished += piece.size()) {
        run(piece);
      }
      if (finished > 0 && (unreported_ -= finished) == 0) {
        seats_[0].wake();
        return;
      }
    }
  }

  void run(Slices piece) {
    if (failed_) return;
    try {
      (*body_)(start_of(piece.begin), start_of(piece.end));
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  /// `count_ * slice / slices_`, without overflow.
  std::int64_t start_of(int slice) const {
    return count_ / slices_ * slice + count_ % slices_ * slice / slices_;
  }

  const int fork_depth_ = device::fork_depth();
  std::vector<Seat> seats_;

  alignas(kUnsharedBytes) std::atomic<bool> taken_;
  int started_ = 1;

  alignas(kUnsharedBytes) const RangeBody* body_ = nullptr;
  std::int64_t count_ = 0;
  std::int64_t slices_ = 0;
  std::atomic<bool> failed_;
  std::exception_ptr error_;

  alignas(kUnsharedBytes) std::atomic<std::int64_t> unreported_;
};

int thread_limit() { return limit.load(std::memory_order_relaxed); }
void set_thread_limit(int threads) { limit = threads > 0 ? threads : kMaxThreads; }

ThreadPool& ThreadPool::whole_machine() {
  return device::on_first_use([] { return new ThreadPool; });
}

ThreadPool::Workers& ThreadPool::workers() {
  Workers* current = workers_.load(std::memory_order_acquire);
  if (current != nullptr && !current->inherited()) return *current;
  auto fresh = std::make_unique<Workers>(is_bound() ? size_ : choose_thread_count());
  return workers_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

int ThreadPool::size() { return workers().size(); }

void ThreadPool::parallel_for(std::int64_t count, const RangeBody& body) {
  if (count <= 0) return;
  if (count == 1) return body(0, 1);
  // The workers are started under this binding, and inherit it.
  std::optional<CoreBinding> binding;
  if (is_bound()) binding.emplace(cores_);
  Workers& helpers = workers();
  const auto threads =
      static_cast<int>(std::min<std::int64_t>({helpers.size(), thread_limit(), count}));
  if (threads == 1 || !helpers.try_run(count, threads, body)) body(0, count);
}

std::vector<ThreadPool*> ThreadPool::partition(std::span<const int> sizes) {
  const Cores cores = is_bound() ? cores_ : allowed_cores();
  std::vector<ThreadPool*> parts;
  int begin = 0;
  for (const int part : sizes) {
    parts.push_back(new ThreadPool(part, share_of(cores, begin, begin + part, size())));
    begin += part;
  }
  return parts;
}

}  // namespace striate::cpu
