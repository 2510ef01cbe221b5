#pragma once

#include <memory>
#include <vector>

#include "runtime/memory/storage.h"

/// Tracks the memory whose addresses other libraries know. Different storages may cover the same
/// addresses. Thread-safe.
namespace striate::runtime {

/// The storage must have memory, and its device's lock must be held.
void note_exposure(Storage& storage);
void forget_exposure(const Storage& storage);

/// The other storages that are being borrowed, and share an address with this one.
std::vector<std::shared_ptr<Storage>> borrowed_aliases(const Storage& storage);
/// Ends the borrows of other storages over the same memory. Lazy work is ordered by storage, so a
/// borrow must end when its memory is used through another one. Call it with no lock held.
void end_borrows_over(const Storage& storage);
void note_borrowed(const std::shared_ptr<Storage>& storage);
/// Ends a borrow. Returns whether there was one.
bool clear_borrowed(const Storage& storage);

/// While it lives, declares that other code uses a storage with no regard to any stream, as MPI
/// does. It must be made before the storage is exported.
class UnorderedUse {
 public:
  explicit UnorderedUse(std::shared_ptr<Storage> storage);
  ~UnorderedUse();
  UnorderedUse(const UnorderedUse&) = delete;
  UnorderedUse& operator=(const UnorderedUse&) = delete;

 private:
  std::shared_ptr<Storage> storage_;
};

/// Whether other code may use the storage without waiting, so that work on it must be complete when
/// a call returns.
bool has_unordered_use(const Storage& storage);

/// Registers pinned host memory, which a copy may go on using after its call has returned. `holder`
/// distinguishes ranges that start at the same address.
void note_pinned(const void* holder, const void* data, std::int64_t bytes);
void forget_pinned(const void* holder, const void* data);
bool is_noted_pinned(const void* data, std::int64_t bytes);

}  // namespace striate::runtime
