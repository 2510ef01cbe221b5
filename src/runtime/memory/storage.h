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

/// The memory behind arrays. Its device's lock guards all that changes.
///
/// Arrays and recordings share it by `shared_ptr`, so a recording that holds the only reference
/// knows that nothing will read it later.
struct Storage {
  Storage(DeviceState& device, std::int64_t bytes, MemoryKind kind = MemoryKind::Device)
      : device(&device), bytes(bytes), kind(kind) {}
  ~Storage();

  /// Whether others may touch the memory at any time, so that work on it cannot be lazy.
  bool shared() const { return exports.load(std::memory_order_relaxed) > 0; }
  bool host_reaches() const;
  /// Whether the library call in progress has made it, so that writing it changes nothing that the
  /// caller had. One that is made outside all calls counts until its first write.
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
  /// Null until a kernel or a copy must touch it. It is the block's, or else the owner's.
  void* memory = nullptr;
  device::Block block;
  std::shared_ptr<void> owner;
  /// On a CPU, one element that was computed at once lies here until it needs memory. It is written
  /// only before the flag is set, so readers need no lock.
  alignas(8) std::array<std::byte, 16> value = {};
  std::atomic<bool> holds_value = false;

  /// How many recordings hold it, and its number in the last that used it.
  int tapes = 0;
  int slot = 0;
  device::Uses uses;
  /// Why its values could not be computed, if so.
  std::exception_ptr failure;
  /// It cannot be read if one of the doubts fails, and lacks a store if one of the notices does.
  SharedChecks pending_checks;
  SharedChecks store_checks;
  /// Whether it has either, and whether it has doubts. These need no lock.
  std::atomic<bool> has_checks = false;
  std::atomic<bool> has_pending_checks = false;
  /// The library call that made it.
  const std::uint64_t call = LibraryCall::current();
  /// Counts the writes that have been recorded or submitted.
  std::atomic<std::uint32_t> version = 0;
  /// See runtime/memory/read_cache.h.
  std::shared_ptr<const ReadCache> read_cache;
  /// That of its last write, if it was asked for.
  Event event;

  /// Foreign memory counts as one export, except while it is borrowed.
  std::atomic<int> exports = 0;
  std::atomic<bool> exported_for_good = false;
  /// Whether others may have work on it in the device's default stream.
  std::atomic<bool> foreign_work = false;
  /// Whether others have been given its address, so that another storage may cover it too.
  std::atomic<bool> exposed = false;
  /// Bytes at its start that are not part of the foreign memory.
  std::int64_t padding = 0;
};

}  // namespace striate::runtime
