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
/// - A result *doubts* them. If one fails, the array would never have existed in NumPy, and every
///   read of it raises the error.
/// - An array that was stored into has *notices* of them. If one fails, the store is skipped, and a
///   read raises the error unless someone has been told of it already.
/// Both pass on to whatever is computed from the array. A failure that no one has been told of is
/// also raised by a wait for its queue, and is printed at exit.
namespace striate::runtime {

class QueueState;

/// The upper half of every check's serial.
inline constexpr std::uint32_t kSerialMark = 0x5d1c'e7a3;

/// Work that may fail. It is *settled* once the host knows whether it has.
struct Check {
  /// What its kernel leaves in the slot's second word if it fails. Slots are never cleared, so this
  /// must not look like the memory's earlier contents.
  std::int64_t serial() const {
    return std::int64_t{kSerialMark} << 32 | static_cast<std::uint32_t>(number + 0x9e37'79b9);
  }
  /// A forked child lacks the thread that was about to record it.
  bool is_recorded() const { return recorded || fork_depth != device::fork_depth(); }
  bool failed() const { return settled && failure; }

  const std::int64_t number = ++checks_begun;
  const QueueState* queue;
  /// Where its kernel says that it has failed, in a storage that no other check shares. A failure
  /// that the host found itself has none. See runtime/errors/checks.h.
  std::optional<Array> slot = {};
  /// Makes the error from the slot's words. Without it, a failure is no one's error.
  std::function<std::exception_ptr(const std::int64_t* slot)> make_error = {};
  const std::thread::id author = std::this_thread::get_id();
  const int fork_depth = device::fork_depth();
  /// Whether its work is on a tape or a channel.
  std::atomic<bool> recorded = false;
  std::atomic<bool> settled = false;
  std::exception_ptr failure = {};
  /// The number of the newest check when its failure was first raised, or 0.
  std::atomic<std::int64_t> raised_at = 0;
};

// The failures that no one has been told of. These may be called under a device's lock.

/// For a check that has just been settled as failed.
void add_unraised(const std::shared_ptr<Check>& check);
/// A failed check that stands for an error of the host's, such as a lack of memory at a flush.
std::shared_ptr<Check> add_unraised(const QueueState& queue, const std::exception_ptr& failure);
/// Notes that someone is being told of this error.
void acknowledge(const std::exception_ptr& failure);
/// Throws the first that passes the test. The later ones of its thread are then left to the reads
/// of their arrays, since NumPy would have stopped before them.
void raise_unraised(const std::function<bool(const Check&)>& test);
/// A line for each of them, or nothing. They count as raised from then on.
std::string describe_unraised();

// These need the locks of their storages' devices.

/// Makes a result, which no other thread has seen, doubt these checks alone.
void set_pending_checks(Storage& result, SharedChecks pending_checks);
/// Ties an array to the check of an operation that writes it.
void tie(Storage& written, bool is_result, const std::shared_ptr<Check>& check);
/// Ties an array to the checks of one that its new values come from.
void inherit_pending_checks(Storage& written, bool is_result, const Storage& read);
void inherit_store_checks(Storage& written, const Storage& read);
/// Adds those of a storage to the lists of an event.
void collect_checks(SharedChecks& pending_checks, SharedChecks& store_checks,
                    const Storage& storage);
/// Turns its doubts into notices, once its values no longer depend on their passing.
void demote_to_store_checks(Storage& result);
/// Drops the checks that no longer matter to it. Returns whether none is left.
bool drop_settled_checks(Storage& storage);

// These must not be called under a lock.

/// Those of its doubts that are not known to have passed.
std::vector<std::shared_ptr<Check>> unsettled_checks(Storage& storage);
/// Waits for the checks, and throws what a read must.
void resolve_checks(const SharedChecks& pending_checks, const SharedChecks& store_checks);
void resolve_checks(Storage& storage);

}  // namespace striate::runtime
