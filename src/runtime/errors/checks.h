#pragma once

#include <deque>

#include "runtime/errors/deferred_errors.h"

/// Tests of values that only the device knows, such as indices, made without waiting for it.
///
/// A kernel that finds a bad value leaves it in the check's slot and goes on. The host reads the
/// slot when it needs the answer. runtime/errors/deferred_errors.h says where the error is raised.
namespace striate::runtime {

using ErrorMaker = std::function<std::exception_ptr(std::int64_t value)>;

/// The 64-bit words of a slot. A user's kernel reports an array's shape in the details.
enum SlotWord : std::uint8_t {
  kSlotValue,
  kSlotSerial,
  kSlotDetails,
  kSlotWords = kSlotDetails + 1 + kMaxAxes
};

/// The kind of memory in which a device's kernels write reports for the host.
MemoryKind kind_for_reports(const DeviceState& device);

/// For a check whose slot the host can reach.
const std::int64_t* slot_address(const Check& check);
/// Whether `slot`, the words of the check's slot, records a failure. The kernel must have ended.
inline bool shows_failure(const Check& check, const std::int64_t* slot) {
  return slot[kSlotSerial] == check.serial();
}

/// One device's checks. Thread-safe; its members must not be called under a lock.
class Checks {
 public:
  explicit Checks(DeviceState& device) : device_(device) {}

  /// Records a check that the integers in `values`, which is not empty, lie in [low, high). Returns
  /// null if they are already known to.
  SharedChecks begin(const Array& values, std::int64_t low, std::int64_t high,
                     ErrorMaker make_error);
  /// Like `begin`, but waits and throws at once if the current library call made the values from
  /// host data, such as a list of indices.
  SharedChecks begin_or_raise(const Array& values, std::int64_t low, std::int64_t high,
                              ErrorMaker make_error);
  /// Opens a check with a slot, for a kernel that the caller launches. The caller must set
  /// `recorded`.
  std::shared_ptr<Check> open(const QueueState& queue, decltype(Check::make_error) make_error);

  /// Settles the checks whose kernels have ended.
  void settle();
  /// Runs the check's kernel, waits for it, and settles the check.
  void wait_for(Check& check);
  void wait_for_all();
  bool all_settled() const { return unsettled_count_ == 0; }

 private:
  struct FreeSlot {
    std::int64_t offset;
    /// The slot's previous storage, if it holds a failure that a guard may still read.
    std::shared_ptr<Storage> failed = {};
  };

  std::shared_ptr<Check> record(const Array& values, std::int64_t low, std::int64_t high,
                                decltype(Check::make_error) make_error);
  bool known_within(const Array& values, std::int64_t low, std::int64_t high);
  /// These need the lock.
  void make_slots();
  void conclude(const std::shared_ptr<Check>& check, const std::int64_t* slot);

  DeviceState& device_;
  // The device's lock guards these.
  std::shared_ptr<Storage> slots_;
  /// Slots are taken from the back.
  std::deque<FreeSlot> free_slots_;
  /// Oldest first.
  std::vector<std::shared_ptr<Check>> unsettled_;
  std::atomic<std::size_t> unsettled_count_ = 0;
  std::atomic<std::uint32_t> opened_ = 0;
};

/// Gives unsettled checks a moment to end, and prints the errors that were never raised. It is
/// called at exit, and only the first call does anything.
void report_at_exit();

}  // namespace striate::runtime
