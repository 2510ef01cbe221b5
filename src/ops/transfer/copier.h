#pragma once

#include "runtime/memory/transfer.h"
#include "striate/memory.h"

namespace striate::ops {

/// The source or the destination of a copy, with what keeps it alive if striate does not own it.
struct Endpoint {
  runtime::Place place;
  /// The dtype of the items, if they are in a storage.
  DType dtype = DType::UInt8;
  std::shared_ptr<void> owner = {};
  /// Whether the copy may go on using this memory after the call returns, if it is pinned, although
  /// the host can reach it.
  bool lent = false;
};

Endpoint endpoint(const Array& array);
Endpoint endpoint(const HostBuffer& buffer);

/// Copies items between places of one shape, by whatever route joins them, ordered on the queue
/// `home`. Host memory has been read or filled on return, unless it is lent. `held` says that the
/// queue may be waiting for something, so a source in unpinned memory is copied to a temporary
/// rather than making the caller wait too.
Event copy_items(runtime::QueueState& home, Endpoint to, Endpoint from, bool held);

/// Copies an array's items to packed host memory, in the order of the current queue.
void download(void* destination, const Array& array);

/// Fills an array from host memory of its shape and dtype, in the order of the current queue.
/// Unlike `Queue::memcpy` this flushes nothing, so an expression with host operands still fuses.
void upload(const Array& array, const HostBuffer& source);

}  // namespace striate::ops
