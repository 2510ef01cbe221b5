#pragma once

#include <array>
#include <deque>
#include <mutex>

#include "runtime/devices/lock.h"
#include "runtime/errors/checks.h"
#include "runtime/queue/queue_state.h"

namespace striate::runtime {

/// What a `Device` is a handle to: a back end with its pools, plans and lanes. Never destroyed.
class Engine {
 public:
  Engine(device::Backend& backend, std::string filter, Engine* parent = nullptr);

  device::Backend& backend() const { return backend_; }
  const std::string& filter() const { return filter_; }
  Engine* parent() const { return parent_; }
  bool has_float64() const { return has_float64_; }
  /// Throws ValueError for a kind that the device lacks.
  device::Pool& pool(MemoryKind kind = MemoryKind::Device);
  Checks& checks() { return checks_; }
  Lane& default_lane() { return *default_lane_.load(std::memory_order_acquire); }
  /// For a CPU, after an interrupt: if the default lane is busy, another takes its place. So new
  /// operations wait for the work that the user gave up on only if they conflict with it.
  void bypass_busy_lane();

  /// A lane for a new stream. Dropping the last copy flushes it, and frees it for reuse.
  std::shared_ptr<Lane> open_lane(std::unique_ptr<device::Stream> stream,
                                  std::shared_ptr<void> owner);
  /// Starts the work of all its lanes, and throws a failure to do so.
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

  /// Guards its tapes and storages. Only the recording path takes it other than by `EngineLock`.
  std::mutex& mutex() { return mutex_; }

  // These need the lock.
  PlanCache& plans() { return plans_; }
  bool has_several_lanes() const { return lanes_.size() > 1; }
  /// Runs the tapes that write the storage, or with `writes` all that hold it. It starts their
  /// channels, except that of `user`; and with `spare_user` it leaves that lane's tape alone.
  void run_conflicts(const Storage& storage, bool writes, const Lane* user,
                     bool spare_user = false);
  /// The lane whose tape writes the storage, or null. There is one at most.
  Lane* writing_lane(const Storage& storage) const;
  /// Gives a storage memory if it has none. `user` is as for the pool. Returns whether it did.
  bool provide_memory(Storage& storage, const device::Channel* user);
  /// Notes that someone has been told of a failure, so that no later wait throws it again.
  void acknowledge(const std::exception_ptr& failure);
  /// Throws the storage's failure, or that of the task that wrote it.
  void check(Storage& storage);
  /// Marks at the ends of all its channels.
  device::Uses all_work();

 private:
  std::vector<Lane*> lanes();
  void close_lane(Lane& lane, std::shared_ptr<void> owner);
  /// Needs the lock.
  void shelve_finished_lanes();

  device::Backend& backend_;
  const std::string filter_;
  Engine* const parent_;
  const bool has_float64_;
  std::array<device::Pool, 3> pools_;
  std::mutex mutex_;
  PlanCache plans_;
  Checks checks_{*this};
  /// Marks and events point to channels, so lanes are reused instead of destroyed.
  std::deque<Lane> every_lane_;
  std::atomic<Lane*> default_lane_;
  /// All that have been the default. Queues may still name them, so they stay open.
  std::vector<Lane*> default_lanes_;
  /// Those that may have work, or a failure to report. The default one comes first.
  std::vector<Lane*> lanes_;
  /// Those of `lanes_` whose queues are gone.
  std::vector<Lane*> closed_;
  std::vector<Lane*> spare_;
};

/// A new array. Device memory comes only when it is needed.
Array make_array(Engine& engine, LayoutRef layout, DType dtype,
                 MemoryKind kind = MemoryKind::Device);
/// Throws TypeError if the device lacks the dtype.
void require_dtype(const Engine& engine, DType dtype);

/// The engines of the devices that have been looked up so far.
std::vector<Engine*> known_engines();
Engine& cpu_engine();

}  // namespace striate::runtime
