#pragma once

#include <array>
#include <deque>
#include <mutex>

#include "runtime/devices/lock.h"
#include "runtime/errors/checks.h"
#include "runtime/queue/queue_state.h"

namespace striate::runtime {

/// What a `Device` is a handle to: a back end with its pools, plans and queues. Never destroyed.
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
  /// Starts the work of all its queues, and throws a failure to do so.
  void flush();
  /// Finishes that work, and settles its checks. It throws none of its failures.
  void wait();
  /// Waits for what has been submitted, and throws none of its failures.
  void synchronize();
  void trim();

  /// Runs the work that writes a storage, and gives its end.
  Event event_of(Storage& storage);
  /// Waits for that work. The second also throws the storage's failure.
  void finish_writes(Storage& storage);
  void wait_for(Storage& storage);
  /// The kernels that lead to these storages; all of them if there are none.
  std::vector<KernelReport> explain(std::span<const Storage* const> wanted);

  /// Guards its tapes and storages. Only the recording path takes it other than by `DeviceLock`.
  std::mutex& mutex() { return mutex_; }

  // These need the lock.
  PlanCache& plans() { return plans_; }
  bool has_several_queues() const { return queues_.size() > 1; }
  /// Runs the tapes that write the storage, or with `writes` all that hold it. It starts their
  /// channels, except that of `user`; and with `spare_user` it leaves that queue's tape alone.
  void run_conflicts(const Storage& storage, bool writes, const QueueState* user,
                     bool spare_user = false);
  /// The queue whose tape writes the storage, or null. There is one at most.
  QueueState* writing_queue(const Storage& storage) const;
  /// Gives a storage memory if it has none. `user` is as for the pool. Returns whether it did.
  bool provide_memory(Storage& storage, const device::Channel* user);
  /// Notes that someone has been told of a failure, so that no later wait throws it again.
  void acknowledge(const std::exception_ptr& failure);
  /// Throws the storage's failure, or that of the task that wrote it.
  void check(Storage& storage);
  /// Marks at the ends of all its channels.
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
  /// All that have been the default. Queues may still name them, so they stay open.
  std::vector<QueueState*> default_queues_;
  /// Those that may have work, or a failure to report. The default one comes first.
  std::vector<QueueState*> queues_;
  /// Those of `lanes_` whose queues are gone.
  std::vector<QueueState*> closed_;
  std::vector<QueueState*> spare_;
};

/// A new array. Device memory comes only when it is needed.
Array make_array(DeviceState& device, LayoutRef layout, DType dtype,
                 MemoryKind kind = MemoryKind::Device);
/// Throws TypeError if the device lacks the dtype.
void require_dtype(const DeviceState& device, DType dtype);

/// The devices of the devices that have been looked up so far.
std::vector<DeviceState*> known_devices();
DeviceState& cpu_device_state();

}  // namespace striate::runtime
