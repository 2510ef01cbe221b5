#pragma once

#include "device/backend.h"

namespace striate::opencl {

/// Lists the devices of all OpenCL platforms, or says why there are none. The first call opens the
/// ICD loader. A device's context is made when it is first used.
const device::Discovery& discover();

}  // namespace striate::opencl
