#pragma once

#include "runtime/devices/device_state.h"

/// Keeps the results of a failed check out of arrays that existed before, with no wait by the host.
/// None of these may be called under a lock.
namespace striate::runtime {

using CheckList = std::vector<std::shared_ptr<Check>>;

/// The unsettled checks that must guard a store: the pending checks of its inputs, leaving out an
/// input that is the only destination. The result is short, and on the queue's device; otherwise
/// this waits for the checks and returns none. Throws if one has failed.
CheckList checks_before_store(const QueueState& queue, std::span<Storage* const> inputs,
                              std::span<Storage* const> destinations);

/// A 0-d bool that is true if all the checks pass, for a kernel that writes `elements` elements.
Array all_pass(QueueState& queue, const CheckList& checks, std::int64_t elements);

/// Records a node so that it leaves its output as it was, should one of the checks fail.
void record_guarded(QueueState& queue, const CheckList& checks, const fusion::Node& node,
                    std::span<const Source> sources, const Array& output,
                    const fusion::FunctionRef* function);

/// Guards a task whose kernels have no guard of their own. The returned work reads the slots on the
/// host, which stalls a GPU, and runs `work` only if every check passed. The task must be ordered
/// as a reader of the slots.
device::Channel::Work guarded_work(CheckList checks, device::Channel::Work work);

}  // namespace striate::runtime
