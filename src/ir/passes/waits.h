#pragma once

#include <map>
#include <optional>
#include <set>

#include "ir/kernel.h"

/// Loops in which an item may wait for another, and how a device that runs items in turn keeps
/// such a kernel going.
namespace striate::ir {

/// For each Loop that may wait: its polls, the reads of shared memory that decide when it ends.
using Waits = std::map<Id, std::set<Id>>;

/// `signals` has the results of the user's atomics, and the user's fences. A plain load can be a
/// poll only in a loop that has a fence.
Waits find_waits(const Kernel& kernel, const std::set<Id>& signals);

/// What an item of a resumable kernel is doing between two runs of its group.
enum class Status : std::int32_t {
  /// The next run starts it, or takes it past its barrier. Only the host sets this.
  Ready,
  /// In a loop, where its polls gave the same values twice.
  Stalled,
  /// In a loop, but it made progress in the last run.
  Advancing,
  AtBarrier,
  Finished,
};

/// Rewrites a kernel with items so that an item stops in a wait that does not end soon, and resumes
/// there when its group is run again. All of its saved state is in the group's local buffers.
/// Barriers become stops too, unless `may_keep_barriers` is set and the kernel's form allows it.
Kernel make_resumable(const Kernel& kernel, const Waits& waits, bool may_keep_barriers);

/// The buffers of a resumable kernel that the host must clear before a group's first run.
struct ResumeBuffers {
  /// The stop at which each item, or the whole group, will resume.
  int places;
  /// A `Status` for each item.
  int statuses;
};
/// Absent unless the kernel is resumable.
std::optional<ResumeBuffers> resume_buffers(const Kernel& kernel);

}  // namespace striate::ir
