#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "backends/cuda/context.h"
#include "device/jobs/fourier.h"

namespace striate::cuda {

/// Fourier transforms by cuFFT on one device, with a cache of plans. The library is loaded at the
/// first job. Thread-safe.
class Cufft {
 public:
  Cufft(Context& context, int toolkit_major);
  ~Cufft();

  /// A routine for the job, or null for a size that cuFFT refuses. The context must be current,
  /// here and when the routine runs. Throws MemoryError if the plan's own tables do not fit.
  std::optional<device::Routine> prepare(const device::Fourier& job);

 private:
  struct Api;
  class Plan;

  /// The cached plan for the job, or null. The first call loads the library.
  std::shared_ptr<Plan> find(const device::Fourier& job);
  /// Destroys the least recently used plans beyond `kept`, except those that routines still hold.
  void evict(std::size_t kept);

  Context& context_;
  const int toolkit_major_;
  std::mutex mutex_;
  std::unique_ptr<const Api> api_;
  /// The most recently used comes first.
  std::list<std::shared_ptr<Plan>> plans_;
};

}  // namespace striate::cuda
