#pragma once

#include <mutex>

#include "backends/cpu/threads/thread_pool.h"
#include "device/jobs/linear_algebra.h"
#include "device/process/threads.h"

/// OpenBLAS and its LAPACK, which are loaded at the first call.
///
/// OpenBLAS's own threading would round differently for each number of threads. So every call runs
/// on one thread, and striate's threads share out pieces whose sizes do not depend on their number.
namespace striate::cpu {

/// Looks up a function by its dtype and the rest of its name, such as "gemm". Throws DeviceError,
/// saying what to install, if OpenBLAS is missing.
void* openblas_function(DType dtype, std::string_view name);

/// Calls a Fortran routine, which takes everything by address. Strings are single characters.
template <class... Arguments>
void call_fortran(void* routine, const Arguments&... arguments) {
  const auto address = []<class T>(const T& value) -> const void* {
    if constexpr (std::is_pointer_v<T>) {
      return value;
    } else {
      static_assert(sizeof value <= sizeof(int) || std::is_floating_point_v<T>);
      return &value;
    }
  };
  // The lengths of up to four strings come last.
  using Length = std::size_t;
  using Routine = void(decltype(address(arguments))..., Length, Length, Length, Length);
  reinterpret_cast<Routine*>(routine)(address(arguments)..., 1, 1, 1, 1);
}

/// Returns LAPACK's `info`. Throws DeviceError if it is negative, which means that an argument was
/// refused.
int checked_info(int info);
/// Calls a routine whose last parameter is `info`, and returns that through `checked_info`.
template <class... Arguments>
int call_lapack(void* routine, const Arguments&... arguments) {
  int info = 0;
  call_fortran(routine, arguments..., &info);
  return checked_info(info);
}

/// The CPU device, or a part of it.
struct Host {
  const device::Backend& backend;
  ThreadPool& pool;

  /// How many threads to use for `terms` multiplications. The result is never more than the number
  /// of concurrent callers that OpenBLAS was built for.
  int threads_for(double terms) const;
};

/// A lock on OpenBLAS for the whole process. A routine holds it while its threads call the library.
class BlasTurn {
 public:
  /// Waits for the lock. Throws MemoryError if there is no memory for the buffers of `threads`
  /// threads, since OpenBLAS itself would end the process.
  BlasTurn(const Host& host, int threads);
  ~BlasTurn();
  BlasTurn(const BlasTurn&) = delete;
  BlasTurn& operator=(const BlasTurn&) = delete;

  /// Whether the lock is held now, so that a new turn would have to wait for an unknown time.
  static bool is_taken();

  /// `share` calls `body` for each index below `count`, starting with the lowest, on up to
  /// `threads` threads. Concurrent calls get different values of `seat`, all below `threads`.
  using Body = std::function<void(int seat, std::int64_t index)>;
  void share(int threads, std::int64_t count, const Body& body);

 private:
  void keep_to_one_thread();

  const device::HoldExit hold_;
  const std::lock_guard<std::mutex> lock_;
  ThreadPool& pool_;
  const int threads_;
  /// OpenBLAS's earlier thread count, which is restored since other libraries may use it too.
  std::atomic<int> displaced_ = 1;
};

/// A routine for a matrix product, or null for a tiny one, which a generated kernel does faster.
std::optional<device::Routine> prepare(const Host& host, const device::Gemm& job);
/// A routine for a factorisation, which must be in double precision.
device::Routine prepare(const Host& host, const device::Factorisation& job);

}  // namespace striate::cpu
