#pragma once

#include <cstdint>
#include <memory>

#include "backends/cuda/context.h"
#include "backends/cuda/signal.h"
#include "device/backend.h"

namespace striate::cuda {

/// Makes and owns a new stream, which does not synchronise with the legacy default one.
std::unique_ptr<device::Stream> create_stream(Context& context, EventPool& events);

/// Wraps an existing stream without owning it: the legacy default, the calling thread's, or another
/// library's. Throws ValueError if it belongs to another context.
std::unique_ptr<device::Stream> wrap_stream(Context& context, EventPool& events,
                                            std::uintptr_t handle);

}  // namespace striate::cuda
