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
  /// Null for the driver.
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
/// It holds little more than the most that it has lent of late, and more only for a loop that asks
/// again for sizes that it has given back. A block that goes unused for a period is given back too.
class Pool {
 public:
  explicit Pool(Backend& backend, MemoryKind kind = MemoryKind::Device,
                std::chrono::milliseconds period = std::chrono::seconds(1));
  ~Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// A block that `user` can use at once: a freed one comes back at once on the channel that used
  /// it, and elsewhere when that work is done. With no user, it is free of all work. Zero bytes
  /// also give a block with an address. Throws MemoryError.
  Block allocate(std::int64_t bytes, const Channel* user = nullptr);
  /// A cached block that is free of all work, or else an empty one. It calls no allocator.
  Block reuse(std::int64_t bytes);
  /// Gives all free blocks back, waiting for the work on them.
  void trim();
  /// Gives back the blocks that are no longer in demand, if their work is done.
  void collect();

  /// Whether it would then have lent half of the device's memory, or of its limit.
  bool would_be_half_full(std::int64_t bytes) const;
  /// Caps the bytes that it holds, lent or free.
  void set_limit(std::optional<std::int64_t> bytes);
  std::optional<std::int64_t> limit() const;
  /// Free blocks from the allocator before are given back.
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
  /// The most that it has lent, in this period and in the one before.
  std::int64_t peak_bytes_ = 0;
  std::int64_t last_peak_bytes_ = 0;
  /// What it may hold beyond its peak, having had to allocate again what it had evicted.
  std::int64_t regretted_bytes_ = 0;
  /// For each size class, the blocks evicted of late.
  std::array<std::uint16_t, kSizeClasses> evictions_ = {};
  List<&Allocation::in_pool> free_;
  std::array<List<&Allocation::in_class>, kSizeClasses> free_by_class_;
};

/// Gives back the free blocks of all the back end's pools, for a driver or a vendor's library that
/// has found no memory. With `wait` it waits for the work on them. A channel's task must not ask
/// for that, since the work may be behind it: blocks that are still in use then go back later.
void trim_pools(const Backend& backend, bool wait);

inline Block::~Block() {
  if (allocation_ != nullptr) allocation_->pool->recycle(allocation_);
}

}  // namespace striate::device
