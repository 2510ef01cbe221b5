#pragma once

#include "fusion/steps.h"
#include "runtime/queue/queue_state.h"

namespace striate::runtime {

/// Runs a queue's tapes as lists of steps, where that is quicker than their plans.
/// Its device's lock guards it.
class Stepper {
 public:
  explicit Stepper(QueueState& queue) : queue_(queue) {}

  /// The tape's step list, if the tape is a *walk*: a loop that works its way through an array.
  /// Such a tape seldom comes again, and planning it would take longer than running it.
  std::optional<fusion::StepList> list_for_walk();
  /// Whether the last tape was a walk. If so, a full tape runs whole, with no search for a good
  /// cut.
  bool walking() const { return walking_; }
  /// The tape's step list, if running it is quicker than this many launches.
  std::optional<fusion::StepList> list_in_place_of(std::int64_t launches) const;

  /// Makes the task that runs a list in these blocks. Appends the pinned block that holds the
  /// steps.
  device::Channel::Work bind(const fusion::StepList& list, std::vector<device::Block>& blocks);

 private:
  std::optional<fusion::StepList> list() const;
  std::optional<fusion::StepList> walk() const;
  void cover(std::span<const fusion::StepForm> forms);
  device::Executable& kernel();

  QueueState& queue_;
  /// The forms of step that the kernel supports, sorted. They include those of the latest list.
  std::vector<fusion::StepForm> forms_;
  bool walking_ = false;
};

}  // namespace striate::runtime
