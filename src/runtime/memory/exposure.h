#pragma once

#include <memory>
#include <vector>

#include "runtime/memory/storage.h"

/// The addresses that other code knows. Different storages may cover the same ones. Thread-safe.
namespace striate::runtime {

/// The storage has memory, and its device's lock is held.
void note_exposure(Storage& storage);
void forget_exposure(const Storage& storage);

/// The other storages that are being borrowed, and share an address with this one.
std::vector<std::shared_ptr<Storage>> borrowed_aliases(const Storage& storage);
/// Lazy work is ordered by storage, so a borrow ends when its memory is used through another. Call
/// it with no lock held.
void end_borrows_over(const Storage& storage);
void note_borrowed(const std::shared_ptr<Storage>& storage);
/// Ends a borrow. Returns whether there was one.
bool clear_borrowed(const Storage& storage);

/// Says, for as long as it lives, that others use a storage with no regard to any stream, as MPI
/// does. It must be made before their export.
class UnorderedUse {
 public:
  explicit UnorderedUse(std::shared_ptr<Storage> storage);
  ~UnorderedUse();
  UnorderedUse(const UnorderedUse&) = delete;
  UnorderedUse& operator=(const UnorderedUse&) = delete;

 private:
  std::shared_ptr<Storage> storage_;
};

/// Whether others may use it with no wait, so that work on it must be complete on return.
bool has_unordered_use(const Storage& storage);

/// Host memory that a copy may go on using after its call has returned. `holder` tells apart
/// the ranges that start at one address.
void note_pinned(const void* holder, const void* data, std::int64_t bytes);
void forget_pinned(const void* holder, const void* data);
bool is_noted_pinned(const void* data, std::int64_t bytes);

}  // namespace striate::runtime
