#pragma once

#include "runtime/devices/device_state.h"

/// Keeps the results of a failed check out of arrays that existed before, with no wait by the host.
/// None of these may be called under a lock.
namespace striate::runtime {

using CheckList = std::vector<std::shared_ptr<Check>>;

/// The open checks that a store must not outrun: those that its inputs doubt, and not all of its
/// destinations. They are on the queue's device, and few: it waits for others. Throws a known
/// failure.
CheckList checks_before_store(const QueueState& queue, std::span<Storage* const> inputs,
                              std::span<Storage* const> destinations);

/// A 0-d bool that is true if they all pass, for a kernel that writes `elements`.
Array all_pass(QueueState& queue, const CheckList& checks, std::int64_t elements);

/// Records a node so that it leaves its output as it was, should one of the checks fail.
void record_guarded(QueueState& queue, const CheckList& checks, const fusion::Node& node,
                    std::span<const Source> sources, const Array& output,
                    const fusion::FunctionRef* function);

/// For a task whose kernels know of no guard: work that looks at the slots, which stalls a GPU, and
/// goes on only if all is well. The task must be ordered as a reader of the slots.
device::Channel::Work guarded_work(CheckList checks, device::Channel::Work work);

}  // namespace striate::runtime
