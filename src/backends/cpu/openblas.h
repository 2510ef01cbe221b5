#pragma once

#include "backends/cpu/thread_pool.h"
#include "device/routines.h"

/// OpenBLAS and its LAPACK, which are loaded at the first call.
namespace striate::cpu {

/// One of its functions, by a name such as "dgemm_".
void* openblas_function(const std::string& name);

/// Calls a Fortran routine, which takes everything by address. Strings are single characters.
template <class... Arguments>
void call_fortran(void* routine, const Arguments&... arguments) {
  const auto address = []<class T>(const T& value) -> const void* {
    if constexpr (std::is_pointer_v<T>) {
      return value;
    } else {
      return &value;
    }
  };
  // The lengths of up to two strings come last.
  using Routine = void(decltype(address(arguments))..., std::size_t, std::size_t);
  reinterpret_cast<Routine*>(routine)(address(arguments)..., 1, 1);
}

/// Runs `body` on ranges of a batch, each of which takes about `work` multiplications. Either the
/// pool's threads share the batch or OpenBLAS's share each call, and one batch runs at a time.
void for_batch(ThreadPool& pool, std::int64_t batch, double work, const RangeBody& body);
/// Whether a call of `for_batch` would have to wait for another, however long that takes.
bool batch_is_running();

std::optional<device::Routine> prepare(ThreadPool& pool, const device::Gemm& job);
/// For double precision.
device::Routine prepare(ThreadPool& pool, const device::Factorisation& job);

}  // namespace striate::cpu
