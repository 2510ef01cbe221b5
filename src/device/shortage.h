#pragma once

#include "device/pool.h"
#include "striate/error.h"

namespace striate::device {

/// Who makes a call. A channel's task cannot wait for the work on free blocks, which may be queued
/// behind it.
enum class Caller : std::uint8_t { Submitter, Task };

/// Calls a driver or a vendor's library. If that fails, it gives back the pools' free blocks and
/// calls once more, so `attempt` must be safe to repeat. The caller holds no lock that a task
/// takes.
///
/// Any failure counts, because a lack of memory also shows as "not initialized", as "internal
/// error", or as a library that cannot be loaded.
template <class Attempt>
auto retry_after_trim(const Backend& backend, Caller caller, const Attempt& attempt) {
  try {
    return attempt();
  } catch (const MemoryError&) {
    trim_pools(backend, caller == Caller::Submitter);
  } catch (const DeviceError&) {
    trim_pools(backend, caller == Caller::Submitter);
  }
  return attempt();
}

}  // namespace striate::device
