#include "backends/cpu/openblas.h"

#include <dlfcn.h>

#include <cctype>
#include <cstdlib>

#include "core/blocking.h"
#include "core/error.h"
#include "device/fork.h"
#include "device/libraries.h"
#include "device/threads.h"

namespace striate::cpu {
namespace {

/// A generated kernel is quicker than a call for each product of up to this many terms.
constexpr double kTinyProduct = 64;
/// One core takes about a quarter of a second for this many terms.
constexpr double kBriefProduct = 1LL << 32;
/// Less work than this does not pay for waking a thread.
constexpr double kWorthThreads = 1 << 16;

/// OpenBLAS's idle threads spin for 2^26 cycles, on the cores that our kernels need next. It reads
/// this variable as it loads, and 2^18 cycles are about as long as our own threads spin.
constexpr const char* kSpinVariable = "OPENBLAS_THREAD_TIMEOUT";
constexpr const char* kSpinExponent = "18";

struct InUse {
  std::mutex mutex;
};
std::mutex& in_use() { return device::per_process<InUse>().mutex; }

struct Library {
  Library() {
    const BlockingRegion region;
    const bool unset = std::getenv(kSpinVariable) == nullptr;
    if (unset) setenv(kSpinVariable, kSpinExponent, 0);
    handle = device::open_library({"libscipy_openblas.so", "libopenblas.so.0"});
    if (unset) unsetenv(kSpinVariable);
    if (handle == nullptr) {
      fail<DeviceError>(
          "OpenBLAS is missing: run `pip install scipy-openblas32`, or for C++ on Debian or Ubuntu "
          "`sudo apt-get install libopenblas0`");
    }
    // The wheel's build marks its names, so as not to clash with another.
    if (dlsym(handle, "scipy_dgemm_") != nullptr) prefix = "scipy_";
    set_threads = reinterpret_cast<void (*)(int)>(find("openblas_set_num_threads"));
    // Its own handler stops threads that a call would be using, so the calls must end before that.
    device::renew_fork_handlers();
  }

  void* find(const std::string& name) const {
    return device::Symbol{handle, (prefix + name).c_str()}.address();
  }

  void* handle;
  std::string prefix;
  void (*set_threads)(int);
};

const Library& library() {
  return device::on_first_use([] { return new Library; });
}

}  // namespace

void* openblas_function(const std::string& name) { return library().find(name); }

void for_batch(ThreadPool& pool, std::int64_t batch, double work, const RangeBody& body) {
  const device::HoldExit hold;
  const std::lock_guard lock(in_use());
  const bool shared = batch >= pool.size() && static_cast<double>(batch) * work >= kWorthThreads &&
                      (batch % pool.size() == 0 || batch >= 4 * std::int64_t{pool.size()});
  library().set_threads(shared ? 1 : pool.size());
  shared ? pool.parallel_for(batch, body) : body(0, batch);
}

bool batch_is_running() { return !std::unique_lock(in_use(), std::try_to_lock); }

std::optional<device::Routine> prepare(ThreadPool& pool, const device::Gemm& job) {
  if (job.terms() <= kTinyProduct) return {};
  const auto letter = static_cast<char>(std::tolower(device::blas_letter(job.dtype)));
  void* gemm = openblas_function(fmt::format("{}gemm_", letter));
  const auto run = [&pool, job, gemm](std::uintptr_t, std::span<const device::Pointer> buffers) {
    const device::Factors factors(job.dtype);
    for_batch(pool, job.batch, job.terms(), [&](std::int64_t begin, std::int64_t end) {
      const auto& [a, b, c] = job.operands;
      for (std::int64_t i = begin; i < end; ++i) {
        const auto matrix = [&](int number) {
          return buffers[number].address() + i * job.operands[number].stride * itemsize(job.dtype);
        };
        call_fortran(gemm, a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', job.rows,
                     job.columns, job.depth, factors.one(), matrix(0), a.pitch, matrix(1), b.pitch,
                     factors.zero(), matrix(2), c.pitch);
      }
    });
  };
  const bool lengthy = static_cast<double>(job.batch) * job.terms() > kBriefProduct;
  return device::Routine{.run = run, .lengthy = lengthy || batch_is_running()};
}

}  // namespace striate::cpu
