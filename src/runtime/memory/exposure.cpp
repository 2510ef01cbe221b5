#include "runtime/memory/exposure.h"

#include <map>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "device/process/threads.h"

namespace striate::runtime {
namespace {

std::mutex mutex;
[[maybe_unused]] const int kForkHandlers = device::hold_across_fork<mutex>();

struct Lists {
  std::unordered_map<const Storage*, std::weak_ptr<Storage>> borrowed;
  std::unordered_multiset<const Storage*> watched;
  /// From the start and the holder of each range to its end.
  std::map<std::pair<std::uintptr_t, std::uintptr_t>, std::uintptr_t> pinned;
};

Lists& lists() {
  return device::on_first_use([] { return new Lists; });
}

std::uintptr_t address(const void* data) { return reinterpret_cast<std::uintptr_t>(data); }

bool overlap(const Storage& a, const Storage& b) {
  return address(a.memory) + a.padding < address(b.memory) + b.bytes &&
         address(b.memory) + b.padding < address(a.memory) + a.bytes;
}

}  // namespace

void note_exposure(Storage& storage) {
  if (!storage.exposed.exchange(true) && storage.kind == MemoryKind::Host) {
    note_pinned(&storage, storage.memory, storage.bytes);
  }
}

void forget_exposure(const Storage& storage) {
  if (storage.kind == MemoryKind::Host) forget_pinned(&storage, storage.memory);
  clear_borrowed(storage);
}

std::vector<std::shared_ptr<Storage>> borrowed_aliases(const Storage& storage) {
  std::vector<std::shared_ptr<Storage>> found;
  const std::lock_guard lock(mutex);
  for (const auto& [other, weak] : lists().borrowed) {
    if (other == &storage || !overlap(*other, storage)) continue;
    if (std::shared_ptr<Storage> alive = weak.lock()) found.push_back(std::move(alive));
  }
  return found;
}

void note_borrowed(const std::shared_ptr<Storage>& storage) {
  const std::lock_guard lock(mutex);
  lists().borrowed.emplace(storage.get(), storage);
}

bool clear_borrowed(const Storage& storage) {
  const std::lock_guard lock(mutex);
  return lists().borrowed.erase(&storage) > 0;
}

UnorderedUse::UnorderedUse(std::shared_ptr<Storage> storage) : storage_(std::move(storage)) {
  const std::lock_guard lock(mutex);
  lists().watched.insert(storage_.get());
}

UnorderedUse::~UnorderedUse() {
  const std::lock_guard lock(mutex);
  lists().watched.erase(lists().watched.find(storage_.get()));
}

bool has_unordered_use(const Storage& storage) {
  if (!storage.shared()) return false;
  if (storage.host_reaches()) return true;
  const std::lock_guard lock(mutex);
  return lists().watched.contains(&storage);
}

void note_pinned(const void* holder, const void* data, std::int64_t bytes) {
  const std::lock_guard lock(mutex);
  lists().pinned[{address(data), address(holder)}] = address(data) + bytes;
}

void forget_pinned(const void* holder, const void* data) {
  const std::lock_guard lock(mutex);
  lists().pinned.erase({address(data), address(holder)});
}

bool is_noted_pinned(const void* data, std::int64_t bytes) {
  const std::lock_guard lock(mutex);
  auto range = lists().pinned.upper_bound({address(data), UINTPTR_MAX});
  return range != lists().pinned.begin() && (--range)->second >= address(data) + bytes;
}

}  // namespace striate::runtime
