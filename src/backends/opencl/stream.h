#pragma once

#include <memory>

#include "backends/opencl/context.h"

namespace striate::opencl {

/// Makes a stream on a new in-order command queue with profiling. The process waits for its work
/// before it exits.
std::unique_ptr<device::Stream> make_stream(const Context& context);

}  // namespace striate::opencl
