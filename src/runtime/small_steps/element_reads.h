#pragma once

#include "runtime/queue/queue_state.h"

namespace striate::runtime {

/// Reads an array of one element from the queue's device, which is not a CPU. Its neighbours come
/// with it, and serve later reads until the storage is written. An element that was only taken
/// from another array is read from there, and so does not cut the tape.
///
/// Returns whether it waited for the device.
bool read_element(QueueState& queue, const Array& element, void* destination);

}  // namespace striate::runtime
