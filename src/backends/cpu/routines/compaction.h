#pragma once

#include "backends/cpu/threads/thread_pool.h"
#include "device/backend.h"
#include "device/jobs/compaction.h"

namespace striate::cpu {

device::Routine prepare(ThreadPool& pool, const device::Compaction& job);

}  // namespace striate::cpu
