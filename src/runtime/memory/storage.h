#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>

#include "device/pool.h"
#include "runtime/errors/library_call.h"

namespace striate::runtime {

class DeviceState;
struct Check;
struct ReadCache;

/// Checks that may yet fail, or one that has; oldest first. See runtime/errors/deferred_errors.h.
using SharedChecks = std::shared_ptr<const std::vector<std::shared_ptr<Check>>>;
/// The number of the newest check.
inline std::atomic<std::int64_t> checks_begun = 0;

/// The memory behind an array and its views. Its device's lock guards every member that changes.
///
/// Arrays and recordings share it by `shared_ptr`, so a recording that holds the only reference
/// knows that nothing will read it later.
struct Storage {
  Storage(DeviceState& device, std::int64_t bytes, MemoryKind kind = MemoryKind::Device)
      : device(&device), bytes(bytes), kind(kind) {}
  ~Storage();

  /// Whether other code may touch the memory at any time, so that work on it cannot be lazy.
  bool shared() const { return exports.load(std::memory_order_acquire) > 0; }
  bool host_reaches() const;
  /// Whether the current library call made this storage, so that writing it changes nothing that
  /// the caller had. A storage made outside all calls is a result until its first write.
  bool is_result() const {
    return call != 0 ? call == LibraryCall::current() && !owner : version == 0 && memory == nullptr;
  }
  /// Needs the lock, which spares an atomic addition.
  void count_write() {
    version.store(version.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  void adopt(device::Block given) {
    block = std::move(given);
    memory = block.get();
    if (!holds_value) return;
    std::copy_n(value.begin(), bytes, static_cast<std::byte*>(memory));
    holds_value = false;
  }

  DeviceState* const device;
  const std::int64_t bytes;
  const MemoryKind kind;
  /// Null until a kernel or a copy must touch the storage. It belongs to `block`, or else to
  /// `owner`.
  void* memory = nullptr;
  device::Block block;
  std::shared_ptr<void> owner;
  /// On a CPU, a one-element result of a small step lies here until the storage needs memory.
  /// `value` is written only before `holds_value` is set, so readers need no lock.
  alignas(8) std::array<std::byte, 16> value = {};
  std::atomic<bool> holds_value = false;

  /// How many recordings hold the storage, and its number in the last one that used it.
  int tapes = 0;
  int slot = 0;
  device::Uses uses;
  /// Why its values could not be computed, if so.
  std::exception_ptr failure;
  /// If a pending check fails, the storage cannot be read. If a store check fails, a store into it
  /// was skipped.
  SharedChecks pending_checks;
  SharedChecks store_checks;
  /// Whether either list has checks, and whether the first has. Reading these needs no lock.
  std::atomic<bool> has_checks = false;
  std::atomic<bool> has_pending_checks = false;
  /// The library call that made it.
  const std::uint64_t call = LibraryCall::current();
  /// Counts the writes that have been recorded or submitted.
  std::atomic<std::uint32_t> version = 0;
  /// See runtime/memory/read_cache.h.
  std::shared_ptr<const ReadCache> read_cache;
  /// The event of the last write, if one was asked for.
  Event event;

  /// Foreign memory counts as one export, except while it is borrowed.
  std::atomic<int> exports = 0;
  std::atomic<bool> exported_for_good = false;
  /// Whether other libraries may have work on the memory in the device's default stream.
  std::atomic<bool> foreign_work = false;
  /// Whether other code knows the address, so that another storage may cover the same memory.
  std::atomic<bool> exposed = false;
  /// Bytes at its start that are not part of the foreign memory.
  std::int64_t padding = 0;
};

}  // namespace striate::runtime
