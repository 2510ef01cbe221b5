#pragma once

#include "fusion/steps.h"
#include "runtime/queue/queue_state.h"

namespace striate::runtime {

/// Runs a queue's tapes as lists of steps, where that is quicker than their plans.
/// Its device's lock guards it.
class Stepper {
 public:
  explicit Stepper(QueueState& queue) : queue_(queue) {}

  /// The tape's list, if it is a loop that works its way through an array. Such a tape seldom comes
  /// again, and planning it would take longer than running it.
  std::optional<fusion::StepList> list_for_walk();
  /// Whether the last tape was one. The next then needs no cut that would help a plan.
  bool walking() const { return walking_; }
  /// The tape's list, if that is quicker than this many launches.
  std::optional<fusion::StepList> list_in_place_of(std::int64_t launches) const;

  /// The task for a list with these blocks, to which it adds one that the task reads.
  device::Channel::Work bind(const fusion::StepList& list, std::vector<device::Block>& blocks);

 private:
  std::optional<fusion::StepList> list() const;
  std::optional<fusion::StepList> walk() const;
  void cover(std::span<const fusion::StepForm> forms);
  device::Executable& kernel();

  QueueState& queue_;
  /// Sorted. The kernel has these, which include those of the latest list.
  std::vector<fusion::StepForm> forms_;
  bool walking_ = false;
};

}  // namespace striate::runtime
