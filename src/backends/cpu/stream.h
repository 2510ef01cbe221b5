#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "backends/cpu/executable.h"
#include "backends/cpu/threads/thread_pool.h"
#include "device/backend.h"

namespace striate::cpu {

/// The CPU's stream, which is synchronous: the thread that submits work takes part in it, and
/// returns when it is done. The exception is `run_briefly`, which hands back the calls that may
/// take long. One thread at a time may use a stream.
class Stream final : public device::Stream {
 public:
  Stream(ThreadPool& pool, const std::atomic<Tier>& tier) : pool_(pool), tier_(tier) {}

  void launch(device::Executable& kernel, std::int64_t groups,
              std::span<const device::Pointer> buffers,
              std::span<const std::uint64_t> words) override;
  void launch_in_bands(std::span<const device::KernelLaunch> launches) override;
  void copy(device::Pointer to, device::Pointer from, const device::Rows& rows) override;
  void sort(const device::SortJob& job) override;
  void call(const device::Routine& routine, std::span<const device::Pointer> buffers) override;
  std::function<void()> run_briefly(const std::function<void(device::Stream&)>& work,
                                    device::Deadline deadline) override;

  std::shared_ptr<device::Signal> signal(bool timed) override;
  void wait_for(device::Signal& /*signal*/) override {}

  std::uintptr_t native_handle() const override { return 0; }

 private:
  /// Whether `run_briefly` must put off the next call. `lengthy()` says whether that may take long.
  template <class Lengthy>
  bool puts_off(const Lengthy& lengthy) const;
  void sort_now(const device::SortJob& job);

  ThreadPool& pool_;
  const std::atomic<Tier>& tier_;
  /// Set only within `run_briefly`.
  std::optional<device::Deadline> deadline_;
  std::vector<std::function<void()>> put_off_;
};

}  // namespace striate::cpu
