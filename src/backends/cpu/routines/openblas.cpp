#include "backends/cpu/routines/openblas.h"

#include <dlfcn.h>

#include <cctype>
#include <cstdlib>
#include <cstring>

#include "backends/cpu/machine.h"
#include "core/blocking.h"
#include "core/error.h"
#include "device/process/fork.h"
#include "device/process/libraries.h"
#include "device/shortage.h"

namespace striate::cpu {
namespace {

/// Fewer multiplications than this do not pay for waking a thread.
constexpr double kWorthThreads = 1 << 16;
/// Threads take indices in about this many runs each.
constexpr std::int64_t kRunsPerThread = 16;

/// The memory that OpenBLAS maps as it loads, and then for each concurrent caller. The wheel's
/// build has smaller buffers.
constexpr std::int64_t kLibraryBytes = 64 << 20;
constexpr std::int64_t kWheelsBufferBytes = 33 << 20;
constexpr std::int64_t kBufferBytes = 129 << 20;

void require_capacity(std::int64_t bytes) {
  if (!can_map(bytes)) {
    fail<MemoryError>(
        "OpenBLAS needs {} bytes of its own: out of memory. Drop some arrays, or set "
        "STRIATE_NUM_THREADS lower",
        bytes);
  }
}

struct InUse {
  std::mutex mutex;
};
std::mutex& in_use() { return device::per_process<InUse>().mutex; }

struct Library {
  Library() {
    const BlockingRegion region;
    require_capacity(kLibraryBytes);
    {
      // As OpenBLAS loads, it starts a thread with a buffer for each further core that it may use.
      const CoreBinding one_core({sched_getcpu()});
      handle = device::open_library({"libscipy_openblas.so", "libopenblas.so.0"});
    }
    if (handle == nullptr) {
      fail<DeviceError>(
          "OpenBLAS is missing: run `pip install scipy-openblas32`, or for C++ on Debian or Ubuntu "
          "`sudo apt-get install libopenblas0`");
    }
    // The wheel's build prefixes its names, so as not to clash with another OpenBLAS.
    if (dlsym(handle, "scipy_dgemm_") != nullptr) {
      prefix = "scipy_";
      buffer_bytes = kWheelsBufferBytes;
    }
    get_threads = reinterpret_cast<int (*)()>(find("openblas_get_num_threads"));
    set_threads = reinterpret_cast<void (*)(int)>(find("openblas_set_num_threads"));
    // A build without threads names no number, and may take only one call at a time.
    constexpr const char* key = "MAX_THREADS=";
    const char* configuration = reinterpret_cast<const char* (*)()>(find("openblas_get_config"))();
    if (const char* entry = std::strstr(configuration, key))
      most_threads = std::max(std::atoi(entry + std::strlen(key)), 1);
    // OpenBLAS's fork handler stops threads that a call would be using, so calls must end before it
    // runs.
    device::renew_fork_handlers();
  }

  void* find(const std::string& name) const {
    return device::Symbol{handle, (prefix + name).c_str()}.address();
  }

  void* handle;
  std::string prefix;
  int (*get_threads)();
  void (*set_threads)(int);
  int most_threads = 1;
  std::int64_t buffer_bytes = kBufferBytes;
  /// How many buffers there has been memory for. OpenBLAS keeps them. Guarded by `BlasTurn`.
  int buffers = 0;
};

Library& library() {
  return device::on_first_use([] { return new Library; });
}

}  // namespace

void* openblas_function(DType dtype, std::string_view name) {
  const auto letter = static_cast<char>(std::tolower(device::blas_letter(dtype)));
  return library().find(fmt::format("{}{}_", letter, name));
}

int checked_info(int info) {
  if (info < 0) fail<DeviceError>("LAPACK refused argument {} of a routine", -info);
  return info;
}

int Host::threads_for(double terms) const {
  if (terms < kWorthThreads) return 1;
  return std::min({pool.size(), thread_limit(), library().most_threads});
}

BlasTurn::BlasTurn(const Host& host, int threads)
    : lock_(in_use()), pool_(host.pool), threads_(threads) {
  Library& blas = library();
  if (threads <= blas.buffers) return;
  device::retry_after_trim(host.backend, device::Caller::Task,
                           [&] { require_capacity((threads - blas.buffers) * blas.buffer_bytes); });
  blas.buffers = threads;
}

BlasTurn::~BlasTurn() {
  if (displaced_ != 1 && library().get_threads() == 1) library().set_threads(displaced_);
}

bool BlasTurn::is_taken() { return !std::unique_lock(in_use(), std::try_to_lock); }

// The program may set the count at any time, and a build with OpenMP has one for each thread.
void BlasTurn::keep_to_one_thread() {
  if (const int count = library().get_threads(); count != 1) displaced_ = count;
  library().set_threads(1);
}

void BlasTurn::share(int threads, std::int64_t count, const Body& body) {
  const std::int64_t seats = std::min<std::int64_t>({threads, threads_, count});
  if (seats == 0) return;
  const std::int64_t run = std::max<std::int64_t>(count / (seats * kRunsPerThread), 1);
  std::atomic<std::int64_t> next = 0;
  const auto work = [&](std::int64_t seat, std::int64_t /*end*/) {
    for (std::int64_t first = 0; (first = next.fetch_add(run)) < count;) {
      keep_to_one_thread();
      for (std::int64_t i = first; i < std::min(first + run, count); ++i)
        body(static_cast<int>(seat), i);
    }
  };
  pool_.parallel_for(seats, std::cref(work));
}

}  // namespace striate::cpu
