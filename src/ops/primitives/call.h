#pragma once

#include "device/backend.h"
#include "striate/array.h"

namespace striate::primitives {

/// An array that a routine reads, or may write. It is not empty.
struct Use {
  Array array;
  bool writes = false;
};

/// Runs a vendor's routine on the current queue, in order with lazy work, with a workspace from the
/// pool. Each buffer starts at its array's first element.
void call(std::string_view name, device::Routine routine, const std::vector<Use>& uses);

}  // namespace striate::primitives
