#pragma once

#include <mutex>

#include "backends/cpu/threads/thread_pool.h"
#include "device/jobs/linear_algebra.h"
#include "device/process/threads.h"

/// OpenBLAS and its LAPACK, which are loaded at the first call.
///
/// Its own threads would round differently for each count of them. So every call runs on one
/// thread, and striate's threads share out pieces whose sizes do not depend on how many they are.
namespace striate::cpu {

/// One of its functions, by the dtype and the rest of a name such as "gemm".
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

/// Calls one that ends with LAPACK's `info`, and gives that. Throws DeviceError if it is negative,
/// which means that an argument was refused.
int checked_info(int info);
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

  /// How many threads to give to this many multiplications. It is never more than OpenBLAS was
  /// built to take calls from.
  int threads_for(double terms) const;
};

/// The right to call OpenBLAS, which one routine has at a time.
class BlasTurn {
 public:
  /// Throws MemoryError if OpenBLAS would find no room for its buffers, and end the process.
  BlasTurn(const Host& host, int threads);
  ~BlasTurn();
  BlasTurn(const BlasTurn&) = delete;
  BlasTurn& operator=(const BlasTurn&) = delete;

  /// Whether a new one would have to wait, however long that takes.
  static bool is_taken();

  /// Calls `body` for each index below `count`, the first ones first, on up to `threads` threads.
  /// Calls that overlap have different seats, which are below `threads`.
  using Body = std::function<void(int seat, std::int64_t index)>;
  void share(int threads, std::int64_t count, const Body& body);

 private:
  void keep_to_one_thread();

  const device::HoldExit hold_;
  const std::lock_guard<std::mutex> lock_;
  ThreadPool& pool_;
  const int threads_;
  /// The library's own count of threads, which is put back since others may use it too.
  std::atomic<int> displaced_ = 1;
};

std::optional<device::Routine> prepare(const Host& host, const device::Gemm& job);
/// For double precision.
device::Routine prepare(const Host& host, const device::Factorisation& job);

}  // namespace striate::cpu
