#pragma once

#include <optional>

#include "core/strided_copy.h"
#include "runtime/devices/device_state.h"

/// The tasks that move bytes. The caller starts or finishes the queue's channel.
namespace striate::runtime {

/// One side of a copy: items in a storage, or in host memory that is not ours.
struct Place {
  /// Null for host memory that is not ours.
  std::shared_ptr<Storage> storage;
  /// Bytes from the start of the storage, or the address itself if there is no storage.
  std::int64_t offset;
  std::int64_t itemsize;
  Shape shape;
  /// In bytes.
  Dims strides;

  std::int64_t bytes() const { return element_count(shape) * itemsize; }
  /// Whether the items lie in C order with no gaps.
  bool packed() const;
  /// Whether it is ordinary memory of the host.
  bool on_host() const { return storage == nullptr || storage->device->backend().is_host(); }
};

/// The pitched copy between two places of one shape, if there is one.
std::optional<device::Rows> as_rows(const Place& to, const Place& from);

/// One copy by the queue's driver, which must reach both places.
Event copy_rows(QueueState& queue, const Place& to, const Place& from, const device::Rows& rows);

/// Between two places on the host that do not overlap, on a CPU's queue.
Event copy_on_host(QueueState& queue, const Place& to, const Place& from);
/// Like `copy_on_host`, but on this thread and at once. The places have memory that nothing else is
/// using.
void copy_now(const Place& to, const Place& from);

/// Copies a few bytes between a storage on a CPU's queue and foreign memory, with no task, if no
/// earlier work is in the way. A read first waits for the writer. Returns whether it copied.
bool try_copy_directly(QueueState& queue, const Place& to, const Place& from);

/// Host memory that the queue's driver can read and write quickly: pinned, if the device has that.
device::Block allocate_staging(QueueState& queue, std::int64_t bytes);

/// Copies between any place on the host and a packed one on the queue's device. All threads fill or
/// drain one staging buffer while the driver moves another. With `in_order`, the host's side is
/// read only once the stream's earlier work is done.
Event copy_staged(QueueState& queue, const Place& to, const Place& from, bool in_order);

}  // namespace striate::runtime
