#pragma once

#include <deque>

#include "runtime/errors/deferred_errors.h"

/// Tests of values that only the device knows, such as indices, made without waiting for it.
///
/// A kernel that finds a bad value leaves it in the check's slot and goes on. The host looks at the
/// slot when it needs the answer. runtime/errors/deferred_errors.h says who is then told.
namespace striate::runtime {

using ErrorMaker = std::function<std::exception_ptr(std::int64_t value)>;

/// A slot's 64-bit words. A user's kernel needs the details for the shape of an array.
enum SlotWord : std::uint8_t {
  kSlotValue,
  kSlotSerial,
  kSlotDetails,
  kSlotWords = kSlotDetails + 1 + kMaxAxes
};

/// The kind of memory in which a device's kernels leave word for the host.
MemoryKind kind_for_reports(const DeviceState& device);

/// For a check whose slot the host can reach.
const std::int64_t* slot_address(const Check& check);
/// Whether these words of its slot say so. Its kernel must have ended.
inline bool shows_failure(const Check& check, const std::int64_t* slot) {
  return slot[kSlotSerial] == check.serial();
}

/// One device's checks. Thread-safe; its members must not be called under a lock.
class Checks {
 public:
  explicit Checks(DeviceState& device) : device_(device) {}

  /// Records a check that the integers, of which there are some, lie in [low, high). Gives null if
  /// they are known to.
  SharedChecks begin(const Array& values, std::int64_t low, std::int64_t high,
                     ErrorMaker make_error);
  /// Likewise, but it throws at once if the values were made from the host's arguments to this
  /// call.
  SharedChecks begin_or_raise(const Array& values, std::int64_t low, std::int64_t high,
                              ErrorMaker make_error);
  /// A check with a slot, for a kernel of the caller's. The caller must set `recorded`.
  std::shared_ptr<Check> open(const QueueState& queue, decltype(Check::make_error) make_error);

  /// Settles those whose kernels have ended.
  void settle();
  /// Runs its kernel, and settles it.
  void wait_for(Check& check);
  void wait_for_all();
  bool all_settled() const { return unsettled_count_ == 0; }

 private:
  struct FreeSlot {
    std::int64_t offset;
    /// Its last storage, if that holds a failure which a guard may yet read.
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
  /// The last is the next to be used.
  std::deque<FreeSlot> free_slots_;
  /// Oldest first.
  std::vector<std::shared_ptr<Check>> unsettled_;
  std::atomic<std::size_t> unsettled_count_ = 0;
  std::atomic<std::uint32_t> opened_ = 0;
};

/// Gives the checks that are still open a moment to end, and prints the errors that were never
/// raised. It does so once, and a program's exit calls it.
void report_at_exit();

}  // namespace striate::runtime
