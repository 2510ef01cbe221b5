#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <span>

#include "device/backend.h"
#include "ir/passes/waits.h"

namespace striate::cpu {

/// Runs one launch of a resumable kernel (ir/passes/waits.h), whose items may wait for each other.
///
/// Groups start in order, as on a GPU. A thread runs its group again and again until it finishes.
/// When no thread gets anywhere, more groups are started beside the unfinished ones, each with
/// local buffers of its own.
class ResidentGroups {
 public:
  /// How the caller executes the kernel.
  struct Runner {
    /// Runs each item of the group to its next stop. The buffers include the local ones.
    std::function<void(std::int64_t group, std::span<void* const> buffers)> run;
    /// An optional callback, for when the group that has just run passes a barrier or ends.
    std::function<void(bool ends)> meet = {};
  };

  ResidentGroups(const ir::Kernel& kernel, std::int64_t groups,
                 std::span<const device::Pointer> buffers);

  /// Runs groups until none is left to start. Any number of threads may call this, at any time. If
  /// one throws, the others give up too.
  void work(const Runner& runner);

 private:
  struct Group;
  /// What one run of a group, or of all of a thread's groups, has achieved. The values ascend, so
  /// they may be compared.
  enum class Progress : std::uint8_t { None, Barrier, Some, Finished };

  bool start(std::vector<Group>& groups, std::vector<Group>& spare);
  Progress run(Group& group, const Runner& runner) const;
  void take_turns(std::vector<Group>& groups, std::vector<Group>& spare, const Runner& runner);
  bool is_last_to_stall(std::uint64_t epoch, std::uint64_t& reported);
  void note_progress(int joining_threads = 0);

  const std::int64_t group_count_;
  const ir::ResumeBuffers resume_;
  std::int64_t group_size_;
  std::vector<void*> passed_;
  /// The offset of each local buffer in a group's memory, and then the total size, in cache lines.
  std::vector<std::int64_t> offsets_ = {0};

  std::atomic<std::int64_t> next_group_ = 0;
  std::atomic<bool> failed_ = false;
  std::mutex mutex_;
  /// The epoch grows with any progress. The mutex guards its changes, and the two counts below.
  std::atomic<std::uint64_t> epoch_ = 1;
  int threads_ = 0;
  /// The threads that have run all of their groups without progress during this epoch.
  int stalled_ = 0;
};

}  // namespace striate::cpu
