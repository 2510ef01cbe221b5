#pragma once

#include "runtime/memory/transfer.h"
#include "striate/memory.h"

namespace striate::ops {

/// A side of a copy, with what keeps it alive if it is not ours.
struct Endpoint {
  runtime::Place place;
  /// Of the items, if they are in a storage.
  DType dtype = DType::UInt8;
  std::shared_ptr<void> owner = {};
  /// Whether the copy may go on using it after the call if it is pinned, although the host can
  /// reach it.
  bool lent = false;
};

Endpoint endpoint(const Array& array);
Endpoint endpoint(const HostBuffer& buffer);

/// Copies items between places of one shape, by whatever route joins them, in the order of `home`.
/// Host memory has been read or filled on return, unless it is lent. `held` says that the queue may
/// be waiting for something, so that ordinary memory is better read into a temporary than waited
/// with.
Event copy_items(runtime::QueueState& home, Endpoint to, Endpoint from, bool held);

/// Copies an array's items to packed host memory, in the order of the current queue.
void download(void* destination, const Array& array);

/// Fills an array from host memory of its shape and dtype, in the order of the current queue.
/// Unlike `Queue::memcpy` this flushes nothing, so an expression with host operands still fuses.
void upload(const Array& array, const HostBuffer& source);

}  // namespace striate::ops
