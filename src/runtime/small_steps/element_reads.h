#pragma once

#include "runtime/queue/queue_state.h"

namespace striate::runtime {

/// Reads an array of one element from the queue's device, which is not a CPU. Its neighbours are
/// downloaded too, and serve later reads until the storage is written. If the tape only copies the
/// element from another array, it is read from there, so that the tape need not run.
///
/// Returns whether it waited for the device.
bool read_element(QueueState& queue, const Array& element, void* destination);

}  // namespace striate::runtime
