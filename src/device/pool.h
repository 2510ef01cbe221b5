#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <utility>

#include "device/uses.h"
#include "striate/memory.h"

namespace striate::device {

class Pool;

/// One allocation from a back end, and its places in the lists of free ones.
struct Allocation {
  struct Links {
    Allocation* newer = nullptr;
    Allocation* older = nullptr;
  };
  /// Its deleter frees the memory.
  std::shared_ptr<void> memory;
  Uses uses = {};
  std::int64_t capacity = 0;
  std::int64_t requested = 0;
  Pool* pool = nullptr;
  /// The pool's period in which it was last freed.
  std::int64_t period = 0;
  /// The user's allocator that gave the memory, or null for the driver.
  std::shared_ptr<const Allocator> source = {};
  Links in_class = {};
  Links in_pool = {};
};

/// Owns device memory, and gives it back to its pool.
class Block {
 public:
  Block() = default;
  Block(Block&& other) noexcept : allocation_(std::exchange(other.allocation_, nullptr)) {}
  Block& operator=(Block&& other) noexcept {
    Block taken(std::move(other));
    std::swap(allocation_, taken.allocation_);
    return *this;
  }
  ~Block();

  void* get() const { return allocation_ != nullptr ? allocation_->memory.get() : nullptr; }
  /// The bytes that were asked for.
  std::int64_t size() const { return allocation_ != nullptr ? allocation_->requested : 0; }
  /// Tells the pool what may still be using the memory when the block is dropped.
  void set_uses(Uses uses) { allocation_->uses = std::move(uses); }
  explicit operator bool() const { return allocation_ != nullptr; }

 private:
  friend class Pool;
  explicit Block(Allocation* allocation) : allocation_(allocation) {}

  Allocation* allocation_ = nullptr;
};

/// Keeps one device's freed memory of one kind for reuse. Thread-safe, and must outlive its blocks.
///
/// The pool holds little more than its recent peak of lent bytes. It holds more only for a loop
/// that asks again for sizes that were evicted. A block that goes unused for a period is evicted
/// too.
class Pool {
 public:
  explicit Pool(Backend& backend, MemoryKind kind = MemoryKind::Device,
                std::chrono::milliseconds period = std::chrono::seconds(1));
  ~Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// A block that the channel `user` can use at once. A freed block is reused at once on the
  /// channel that used it, and elsewhere when that work is done. With no user, no work is using the
  /// block. Zero bytes also give a block with an address. Throws MemoryError.
  Block allocate(std::int64_t bytes, const Channel* user = nullptr);
  /// Fresh pages of the host, which read as zeros and take no memory until they are written. Empty
  /// if the pool has none to give.
  Block allocate_zeros(std::int64_t bytes);
  /// A cached block that no work is using, or else an empty `Block`. Calls no allocator.
  Block reuse(std::int64_t bytes);
  /// Gives all free blocks back, waiting for the work on them.
  void trim();
  /// Gives back the blocks that are no longer in demand, if their work is done.
  void collect();

  /// Whether lending `bytes` more would use over half of the pool's limit, or else of the device's
  /// memory.
  bool would_be_half_full(std::int64_t bytes) const;
  /// Caps the bytes that the pool holds, lent or free.
  void set_limit(std::optional<std::int64_t> bytes);
  std::optional<std::int64_t> limit() const;
  /// Also gives back the free blocks that came from the previous allocator.
  void set_allocator(Allocator allocator);

 private:
  friend class Block;
  friend void trim_pools(const Backend& backend, bool wait);

  /// Free allocations, in the order in which they were freed.
  template <Allocation::Links Allocation::*links>
  struct List {
    void push(Allocation* allocation);
    void remove(Allocation* allocation);

    Allocation* newest = nullptr;
    Allocation* oldest = nullptr;
  };
  static constexpr int kSizeClasses = 8 * 64;

  Allocation* take_cached(int size_class, const Channel* user);
  std::shared_ptr<void> obtain(std::int64_t bytes, const Allocator* allocator);
  Allocation* allocate_fresh(std::int64_t bytes, std::int64_t capacity);
  void recycle(Allocation* allocation) noexcept;
  void evict_down_to(std::int64_t cached_bytes) noexcept;
  void evict_oldest(std::unique_lock<std::mutex>& lock) noexcept;
  void release(Allocation* allocation) noexcept;
  /// Starts a new period if it is time, and evicts what the last one has not used.
  void age(std::unique_lock<std::mutex>& lock);

  // These need the lock.
  std::int64_t cache_limit(std::int64_t lent_bytes) const;
  void lend(Allocation* allocation, std::int64_t bytes);
  void cache(Allocation* allocation);
  void uncache(Allocation* allocation);

  Backend& backend_;
  const MemoryKind kind_;
  const std::int64_t memory_bytes_;
  const bool on_host_;
  std::optional<std::int64_t> limit_;
  std::shared_ptr<const Allocator> allocator_;
  Retired evicted_;
  std::int64_t lent_bytes_ = 0;
  std::int64_t cached_bytes_ = 0;
  const std::chrono::milliseconds period_length_;
  std::int64_t period_ = 1;
  std::chrono::steady_clock::time_point period_end_ = {};
  /// The most bytes lent at once, in this period and in the one before.
  std::int64_t peak_bytes_ = 0;
  std::int64_t last_peak_bytes_ = 0;
  /// Bytes that the pool may hold beyond its peak, because it had to allocate evicted sizes again.
  std::int64_t regretted_bytes_ = 0;
  /// For each size class, how many blocks were evicted in this period and not yet allocated again.
  std::array<std::uint16_t, kSizeClasses> evictions_ = {};
  List<&Allocation::in_pool> free_;
  std::array<List<&Allocation::in_class>, kSizeClasses> free_by_class_;
};

/// Gives back the free blocks of all the back end's pools, for a driver or a vendor's library that
/// has found no memory. With `wait`, waits for the work on them. A channel's task must not wait,
/// since that work may be queued behind it: blocks that are still in use then go back later.
void trim_pools(const Backend& backend, bool wait);

inline Block::~Block() {
  if (allocation_ != nullptr) allocation_->pool->recycle(allocation_);
}

}  // namespace striate::device
