#pragma once

#include "striate/device.h"
#include "striate/dims.h"
#include "striate/dtype.h"

namespace striate::ops {

/// Throws MemoryError if the device could never hold such an array.
///
/// Results of operations may exceed memory, since fusion may never store them. An array that is
/// asked for by its size, or that is sure to be stored, is refused before any work is done.
void require_capacity(Device device, const Shape& shape, DType dtype);

}  // namespace striate::ops
