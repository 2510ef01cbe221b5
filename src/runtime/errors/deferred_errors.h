#pragma once

#include <functional>
#include <optional>
#include <span>
#include <thread>

#include "device/process/threads.h"
#include "runtime/memory/storage.h"
#include "striate/array.h"

/// Errors that are found after their call has returned, and the arrays that they belong to.
///
/// An array is tied to the checks of the work that it came from, in one of two ways:
/// - A result has them as *pending checks*. If one fails, the array would never have existed in
///   NumPy, and every read of it raises the error.
/// - An array that was stored into has them as *store checks*. If one fails, the store is skipped,
///   and a read raises the error unless it has been raised already.
/// Both kinds pass on to whatever is computed from the array. A failure that has not been raised is
/// also raised by a wait for its queue, or else printed at exit.
namespace striate::runtime {

class QueueState;

/// The upper half of every check's serial.
inline constexpr std::uint32_t kSerialMark = 0x5d1c'e7a3;

/// Work that may fail. It is *settled* once the host knows whether it has.
struct Check {
  /// What the kernel writes to the slot's second word if the check fails. Slots are never cleared,
  /// so the serial must not look like the memory's earlier contents.
  std::int64_t serial() const {
    return std::int64_t{kSerialMark} << 32 | static_cast<std::uint32_t>(number + 0x9e37'79b9);
  }
  /// Also true of a check inherited across a fork: the child lacks the thread that would record it.
  bool is_recorded() const { return recorded || fork_depth != device::fork_depth(); }
  bool failed() const { return settled && failure; }

  const std::int64_t number = ++checks_begun;
  const QueueState* queue;
  /// Where the kernel reports a failure, in a storage that no other check shares. A failure that
  /// the host found itself has no slot. See runtime/errors/checks.h.
  std::optional<Array> slot = {};
  /// Makes the error from the slot's words. If this is empty, a failure is never raised.
  std::function<std::exception_ptr(const std::int64_t* slot)> make_error = {};
  const std::thread::id author = std::this_thread::get_id();
  const int fork_depth = device::fork_depth();
  /// Whether the check's work is on a tape or a channel.
  std::atomic<bool> recorded = false;
  std::atomic<bool> settled = false;
  std::exception_ptr failure = {};
  /// The number of the newest check at the time when this failure was first raised, or 0.
  std::atomic<std::int64_t> raised_at = 0;
};

// The list of failures that have not been raised. These may be called under a device's lock.

/// Lists a check that has just been settled as failed.
void add_unraised(const std::shared_ptr<Check>& check);
/// Lists a host error, such as a lack of memory at a flush. Returns a failed check that stands for
/// it.
std::shared_ptr<Check> add_unraised(const QueueState& queue, const std::exception_ptr& failure);
/// Notes that this error is being raised, which takes it off the list.
void acknowledge(const std::exception_ptr& failure);
/// Throws the first listed failure that passes `test`. Later failures of the same thread are then
/// raised only by reads of their arrays, since NumPy would have stopped before them.
void raise_unraised(const std::function<bool(const Check&)>& test);
/// Describes the listed failures, a line for each distinct message, and empties the list.
std::string describe_unraised();

// These need the locks of their storages' devices.

/// Replaces the pending checks of a result that no other thread has seen.
void set_pending_checks(Storage& result, SharedChecks pending_checks);
/// Ties an array to the check of an operation that writes it.
void tie(Storage& written, bool is_result, const std::shared_ptr<Check>& check);
/// Ties `written` to the checks of `read`, which its new values come from. The first passes on both
/// kinds of check, and the second only store checks.
void inherit_pending_checks(Storage& written, bool is_result, const Storage& read);
void inherit_store_checks(Storage& written, const Storage& read);
/// Adds a storage's checks to the lists of an event.
void collect_checks(SharedChecks& pending_checks, SharedChecks& store_checks,
                    const Storage& storage);
/// Turns a storage's pending checks into store checks, once its values no longer depend on their
/// passing.
void demote_to_store_checks(Storage& result);
/// Drops the checks that no longer matter to the storage. Returns whether none is left.
bool drop_settled_checks(Storage& storage);

// These must not be called under a lock.

/// The storage's pending checks that are not known to have passed.
std::vector<std::shared_ptr<Check>> unsettled_checks(Storage& storage);
/// Waits for the checks, and throws the error that a read of their array must raise, if any.
void resolve_checks(const SharedChecks& pending_checks, const SharedChecks& store_checks);
void resolve_checks(Storage& storage);

}  // namespace striate::runtime
