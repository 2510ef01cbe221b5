#pragma once

#include "backends/cpu/threads/thread_pool.h"
#include "device/backend.h"
#include "device/jobs/compaction.h"

namespace striate::cpu {

/// A routine that runs the compaction on the pool's threads. It needs no workspace.
device::Routine prepare(ThreadPool& pool, const device::Compaction& job);

}  // namespace striate::cpu
