#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "backends/cpu/threads/cores.h"

namespace striate::cpu {

using RangeBody = std::function<void(std::int64_t begin, std::int64_t end)>;

/// A pool of worker threads that help the caller of `parallel_for`. Thread-safe, and never
/// destroyed. The workers start when they are first needed, and again in a forked child.
class ThreadPool {
 public:
  /// The pool of the whole CPU device. It has `STRIATE_NUM_THREADS` threads, else as many as the
  /// affinity mask, the cgroup's CPU quota, `OMP_NUM_THREADS` and `OPENBLAS_NUM_THREADS` allow.
  /// Using it throws ValueError for a bad setting.
  static ThreadPool& whole_machine();

  /// The number of threads, the caller included.
  int size();

  /// Calls `body` on disjoint ranges that cover [0, count), from several threads, and returns when
  /// all have ended. If one throws, ranges not yet begun are skipped and the exception is rethrown.
  ///
  /// Each thread begins with the same part of the range on every call, which its cache may still
  /// hold. A call that finds the workers taken, by another thread or an enclosing call, runs alone.
  void parallel_for(std::int64_t count, const RangeBody& body);

  /// Makes pools of these sizes, whose sum is at most this pool's size. Each gets a share of this
  /// pool's cores. It binds its workers to those, and also its caller during a `parallel_for` with
  /// a count above 1.
  std::vector<ThreadPool*> partition(std::span<const int> sizes);

 private:
  class Workers;

  ThreadPool() = default;
  ThreadPool(int size, Cores cores) : size_(size), cores_(std::move(cores)) {}

  bool is_bound() const { return !cores_.empty(); }
  Workers& workers();

  const int size_ = 0;
  const Cores cores_ = {};
  std::atomic<Workers*> workers_ = nullptr;
};

/// The most threads that any pool gives to one call from now on. Setting 0 lifts the limit.
int thread_limit();
void set_thread_limit(int threads);

inline int thread_count() { return ThreadPool::whole_machine().size(); }

inline void parallel_for(std::int64_t count, const RangeBody& body) {
  ThreadPool::whole_machine().parallel_for(count, body);
}

}  // namespace striate::cpu
