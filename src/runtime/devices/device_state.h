#pragma once

#include <array>
#include <deque>
#include <mutex>

#include "runtime/devices/lock.h"
#include "runtime/errors/checks.h"
#include "runtime/queue/queue_state.h"

namespace striate::runtime {

/// What a `Device` is a handle to: a back end with its pools, plans and queues. Never destroyed.
/// Thread-safe, except for the members that are marked as needing the lock.
class DeviceState {
 public:
  DeviceState(device::Backend& backend, std::string filter, DeviceState* parent = nullptr);

  device::Backend& backend() const { return backend_; }
  const std::string& filter() const { return filter_; }
  DeviceState* parent() const { return parent_; }
  bool has_float64() const { return has_float64_; }
  /// Throws ValueError for a kind that the device lacks.
  device::Pool& pool(MemoryKind kind = MemoryKind::Device);
  Checks& checks() { return checks_; }
  QueueState& default_queue() { return *default_queue_.load(std::memory_order_acquire); }
  /// For a CPU, after an interrupt: if the default queue is busy, another takes its place. So new
  /// operations wait for the work that the user gave up on only if they conflict with it.
  void bypass_busy_queue();

  /// A queue for a new stream. Dropping the last copy flushes it, and frees it for reuse.
  std::shared_ptr<QueueState> open_queue(std::unique_ptr<device::Stream> stream,
                                         std::shared_ptr<void> owner);
  /// Starts the work of all the device's queues, and throws if some could not be started.
  void flush();
  /// Finishes the work of all the queues, and settles its checks. Does not throw the work's
  /// failures.
  void wait();
  /// Waits for the submitted tasks, but runs no tape. Does not throw the tasks' failures.
  void synchronize();
  void trim();

  /// Starts the work that writes a storage, and returns an event for its end.
  Event event_of(Storage& storage);
  /// Both wait for the work that writes a storage. `wait_for` also throws the storage's failure.
  void finish_writes(Storage& storage);
  void wait_for(Storage& storage);
  /// The pending kernels that these storages depend on, or all pending kernels if `wanted` is
  /// empty.
  std::vector<KernelReport> explain(std::span<const Storage* const> wanted);

  /// Guards the device's tapes and storages. Only recording and small steps take it directly; other
  /// code uses `DeviceLock`.
  std::mutex& mutex() { return mutex_; }

  // These need the lock.
  PlanCache& plans() { return plans_; }
  bool has_several_queues() const { return queues_.size() > 1; }
  /// Runs the tapes that write the storage, or with `writes` all that use it. Starts their
  /// channels, except that of `user`. With `spare_user`, the tape of `user` is not run.
  void run_conflicts(const Storage& storage, bool writes, const QueueState* user,
                     bool spare_user = false);
  /// The queue whose tape writes the storage, or null. There is one at most.
  QueueState* writing_queue(const Storage& storage) const;
  /// Gives a storage memory if it has none, and returns whether this call allocated a block for it.
  /// `user` is as for `Pool::allocate`.
  bool provide_memory(Storage& storage, const device::Channel* user);
  /// Notes that a failure has been raised, so that no later wait throws it again.
  void acknowledge(const std::exception_ptr& failure);
  /// Throws the storage's failure, or that of the task that wrote it.
  void check(Storage& storage);
  /// A mark for the last task of each of the device's channels.
  device::Uses all_work();

 private:
  std::vector<QueueState*> queues();
  void close_queue(QueueState& queue, std::shared_ptr<void> owner);
  /// Needs the lock.
  void recycle_finished_queues();

  device::Backend& backend_;
  const std::string filter_;
  DeviceState* const parent_;
  const bool has_float64_;
  std::array<device::Pool, 3> pools_;
  std::mutex mutex_;
  PlanCache plans_;
  Checks checks_{*this};
  /// Marks and events point to channels, so queues are reused instead of destroyed.
  std::deque<QueueState> every_queue_;
  std::atomic<QueueState*> default_queue_;
  /// Every queue that has been the default. `Queue` handles may still refer to one, so they stay
  /// open.
  std::vector<QueueState*> default_queues_;
  /// The queues that may have work, or a failure to report. The default one comes first.
  std::vector<QueueState*> queues_;
  /// The members of `queues_` whose handles are gone. Each moves to `spare_` when its work is done.
  std::vector<QueueState*> closed_;
  std::vector<QueueState*> spare_;
};

/// A new array. Device memory comes only when it is needed.
Array make_array(DeviceState& device, LayoutRef layout, DType dtype,
                 MemoryKind kind = MemoryKind::Device);
/// Throws TypeError if the device lacks the dtype.
void require_dtype(const DeviceState& device, DType dtype);

/// The devices that have been discovered so far, with their sub-devices. Loads no driver.
std::vector<DeviceState*> known_devices();
DeviceState& cpu_device_state();

}  // namespace striate::runtime
