#pragma once

#include "runtime/queue/queue_state.h"

namespace striate::runtime {

/// One launch that is not on a tape: of a primitive, a vendor's routine or a user's kernel. It runs
/// after all the work that conflicts with its arrays, lazy work included.
///
/// Add its buffers in the order that the kernel takes them, and then `run` it once. The arrays and
/// the name must outlive it.
class KernelTask {
 public:
  /// A profile shows it under this name, with the source of `kernel`.
  KernelTask(QueueState& queue, std::string_view name, const device::Executable* kernel = nullptr);

  /// The buffer starts at the array's first element. `guarded` is as for a `Touch`.
  void add_array(const Array& array, bool writes, bool guarded = false);
  /// Memory from the pool for this launch alone, or a null pointer if there are no bytes. A task
  /// has one workspace at most.
  void add_workspace(std::int64_t bytes);
  /// Adds a buffer to which the kernel writes prints or faults. No check is tied to it.
  void add_report(Storage& storage, std::int64_t offset = 0);
  /// Memory that already exists, and by which the launch need not be ordered.
  void add_unordered(device::Pointer pointer) { buffers_.push_back(pointer); }

  /// Makes the work from the buffers, once they have memory. It is called under the device's lock.
  using Bind = std::function<device::Channel::Work(std::vector<device::Pointer> buffers)>;

  Event run(const Bind& bind);

  // The two halves of `run`, for a caller that must note the launch before it starts.
  /// A kernel that can fail has a `check`, whose slot has been added as a report.
  Event submit(const Bind& bind, const std::shared_ptr<Check>& check = nullptr);
  /// Issues the work as a flush would, and waits for it if it touches shared memory that the host
  /// can reach.
  void start(const Event& event);

 private:
  void add(const Touch& touch, std::int64_t offset);

  QueueState& queue_;
  Label label_;
  std::vector<device::Pointer> buffers_;
  std::vector<Touch> touches_;
  /// For each touch, the number of its buffer.
  Dims touched_buffers_;
  std::optional<Array> workspace_;
};

/// Keeps a kernel's code alive until the device has finished the work submitted so far.
void retire_code(DeviceState& device, std::shared_ptr<device::Executable> code);

}  // namespace striate::runtime
