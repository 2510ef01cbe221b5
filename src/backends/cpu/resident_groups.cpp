#include "backends/cpu/resident_groups.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <thread>
#include <utility>

namespace striate::cpu {
namespace {

using ir::Status;

/// The most items that a thread keeps at once: about twice as many as the largest GPUs do.
constexpr std::int64_t kMostResidentItems = 1 << 19;
/// Items can wait in ways that look like progress. So after `kPatience` rounds in which no group
/// has finished, a thread starts more groups in any case. Passing a barrier is weaker evidence of
/// progress, so such a round counts as `kBarrierWeight` rounds.
constexpr int kPatience = 1 << 13;
constexpr int kBarrierWeight = 16;

struct alignas(64) Line {
  std::byte bytes[64];
};

bool are_all_alike(std::span<const Status> statuses) {
  return std::memcmp(statuses.data(), statuses.data() + 1,
                     statuses.size_bytes() - sizeof(Status)) == 0;
}

}  // namespace

struct ResidentGroups::Group {
  std::unique_ptr<Line[]> memory;
  std::vector<void*> buffers;
  std::int64_t number = 0;
  /// How many of the group's items the last run left waiting in a loop.
  std::int64_t waiting = 0;
};

ResidentGroups::ResidentGroups(const ir::Kernel& kernel, std::int64_t groups,
                               std::span<const device::Pointer> buffers)
    : group_count_(groups), resume_(ir::resume_buffers(kernel).value()) {
  // The split into lanes has already multiplied the sizes of its buffers by the group's size.
  const auto length = [&](const ir::Buffer& buffer) {
    return buffer.local_size * (buffer.per_item ? kernel.group_size : 1);
  };
  group_size_ = length(kernel.buffers[resume_.statuses]);
  for (const device::Pointer& pointer : buffers) passed_.push_back(pointer.address());
  for (const ir::Buffer& buffer : std::span(kernel.buffers).subspan(kernel.passed_buffers)) {
    constexpr std::int64_t line = sizeof(Line);
    offsets_.push_back(offsets_.back() + length(buffer) * itemsize(buffer.type) / line + 1);
  }
}

/// Adds the launch's next group to `groups`, in the memory of a spare one if possible. Returns
/// false if all groups have started.
bool ResidentGroups::start(std::vector<Group>& groups, std::vector<Group>& spare) {
  const std::int64_t number = next_group_++;
  if (number >= group_count_) return false;
  if (spare.empty()) {
    Group& fresh =
        spare.emplace_back(Group{std::make_unique_for_overwrite<Line[]>(offsets_.back()), passed_});
    for (std::size_t i = 0; i + 1 < offsets_.size(); ++i)
      fresh.buffers.push_back(&fresh.memory[offsets_[i]]);
  }
  Group& group = groups.emplace_back(std::move(spare.back()));
  spare.pop_back();
  group.number = number;
  group.waiting = 0;
  for (const int buffer : {resume_.places, resume_.statuses}) {
    const std::size_t local = buffer - passed_.size();
    std::memset(group.buffers[buffer], 0, (offsets_[local + 1] - offsets_[local]) * sizeof(Line));
  }
  return true;
}

ResidentGroups::Progress ResidentGroups::run(Group& group, const Runner& runner) const {
  runner.run(group.number, group.buffers);
  const std::span statuses(static_cast<Status*>(group.buffers[resume_.statuses]), group_size_);
  const auto count = [&](Status status) { return std::ranges::count(statuses, status); };
  if (statuses[0] == Status::Finished && are_all_alike(statuses)) {
    if (runner.meet) runner.meet(true);
    return Progress::Finished;
  }
  const std::int64_t advancing = count(Status::Advancing);
  const std::int64_t before = std::exchange(group.waiting, advancing + count(Status::Stalled));
  if (group.waiting > 0)
    return advancing > 0 || group.waiting != before ? Progress::Some : Progress::None;
  std::ranges::replace(statuses, Status::AtBarrier, Status::Ready);
  if (runner.meet) runner.meet(false);
  return Progress::Barrier;
}

void ResidentGroups::note_progress(int joining_threads) {
  const std::lock_guard lock(mutex_);
  ++epoch_;
  stalled_ = 0;
  threads_ += joining_threads;
}

/// Records a round without progress that began in `epoch`, and returns whether all other threads
/// had stalled already. `reported` is the last epoch in which this thread did so.
bool ResidentGroups::is_last_to_stall(std::uint64_t epoch, std::uint64_t& reported) {
  const std::lock_guard lock(mutex_);
  return epoch == epoch_ && std::exchange(reported, epoch) != epoch && ++stalled_ == threads_;
}

/// Runs the groups in turn until all have finished.
void ResidentGroups::take_turns(std::vector<Group>& groups, std::vector<Group>& spare,
                                const Runner& runner) {
  std::uint64_t reported = 0;
  int rounds = 0;
  while (!groups.empty() && !failed_) {
    const std::uint64_t epoch = epoch_;
    Progress best = Progress::None;
    for (Group& group : groups) {
      const Progress progress = run(group, runner);
      best = std::max(best, progress);
      if (progress == Progress::Finished) spare.push_back(std::move(group));
    }
    std::erase_if(groups, [](const Group& group) { return !group.memory; });

    if (best == Progress::Finished) rounds = 0;
    if (best != Progress::None) rounds += best == Progress::Barrier ? kBarrierWeight : 1;
    const bool stuck = best == Progress::None && is_last_to_stall(epoch, reported);
    if (stuck || rounds > kPatience) {
      rounds = 0;
      // Doubling keeps the rounds few if the last group is the one that all wait for.
      const std::int64_t capacity = kMostResidentItems / group_size_ - std::ssize(groups);
      std::int64_t wanted = std::min(std::ssize(groups), capacity);
      while (wanted > 0 && start(groups, spare)) --wanted;
    }
    if (stuck || best >= Progress::Some) note_progress();
    if (best == Progress::None) std::this_thread::yield();
  }
}

void ResidentGroups::work(const Runner& runner) {
  std::vector<Group> groups;
  std::vector<Group> spare;
  note_progress(1);
  try {
    while (!failed_ && start(groups, spare)) {
      // Most groups finish in their first run.
      if (run(groups[0], runner) != Progress::Finished) {
        take_turns(groups, spare, runner);
      } else {
        spare.push_back(std::move(groups[0]));
        groups.clear();
      }
    }
  } catch (const std::exception&) {
    failed_ = true;
    throw;
  }
  note_progress(-1);
}

}  // namespace striate::cpu
