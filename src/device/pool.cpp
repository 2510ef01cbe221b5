#include "device/pool.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <mutex>

#include "core/error.h"
#include "device/counters.h"
#include "device/faults.h"
#include "device/process/fork.h"
#include "device/process/threads.h"

namespace striate::device {
namespace {

/// Fewer zeros are quicker to write into a cached block, or to fuse, than fresh pages are to touch.
constexpr std::int64_t kLeastZeros = std::int64_t{1} << 29;

/// Guards all pools. It is never held over a call to a back end.
std::mutex mutex;
[[maybe_unused]] const int kForkHandlers = hold_across_fork<mutex>();

/// Needs the lock.
std::vector<Pool*>& all_pools() {
  return on_first_use([] { return new std::vector<Pool*>; });
}

/// A pool may always keep this much.
constexpr std::int64_t kSmallCache = 32 << 20;
/// On the host, a request of this size or more may get a cached block of up to twice its size.
constexpr std::int64_t kLargeBlock = 128 << 10;
constexpr int kClassesInDoubling = 8;

struct SizeClass {
  int index;
  std::int64_t capacity;
};

/// Multiples of 64 bytes up to 1 KiB, and then eight sizes for each doubling.
SizeClass size_class(std::int64_t bytes) {
  constexpr int kSmallestShift = 6;
  const std::uint64_t last = std::max<std::int64_t>(bytes, 1) - 1;
  const int shift = std::max(kSmallestShift, static_cast<int>(std::bit_width(last)) - 4);
  const auto step = static_cast<int>(last >> shift);
  return {(shift - kSmallestShift) * 8 + step, std::int64_t{step + 1} << shift};
}

/// Only the lock's holder adds to the memory counters, which spares an atomic addition.
std::int64_t add(std::atomic<std::int64_t>& counter, std::int64_t change) {
  const std::int64_t total = counter.load(std::memory_order_relaxed) + change;
  counter.store(total, std::memory_order_relaxed);
  return total;
}

std::string describe(const DeviceInfo& info) {
  return fmt::format("{}:{} ({})", info.backend, info.index, info.name);
}

}  // namespace

template <Allocation::Links Allocation::*links>
void Pool::List<links>::push(Allocation* allocation) {
  allocation->*links = {.newer = nullptr, .older = newest};
  (newest != nullptr ? (newest->*links).newer : oldest) = allocation;
  newest = allocation;
}

template <Allocation::Links Allocation::*links>
void Pool::List<links>::remove(Allocation* allocation) {
  const auto [newer, older] = allocation->*links;
  (newer != nullptr ? (newer->*links).older : newest) = older;
  (older != nullptr ? (older->*links).newer : oldest) = newer;
}

Pool::Pool(Backend& backend, MemoryKind kind, std::chrono::milliseconds period)
    : backend_(backend),
      kind_(kind),
      memory_bytes_(backend.info().memory_bytes),
      on_host_(backend.target().on_host_processor),
      period_length_(period) {
  const std::lock_guard lock(mutex);
  all_pools().push_back(this);
}

Pool::~Pool() {
  trim();
  const std::lock_guard lock(mutex);
  std::erase(all_pools(), this);
}

void trim_pools(const Backend& backend, bool wait) {
  std::unique_lock lock(mutex);
  std::vector<Pool*> pools = all_pools();
  std::erase_if(pools, [&](const Pool* pool) { return &pool->backend_ != &backend; });
  lock.unlock();
  for (Pool* pool : pools) {
    pool->evict_down_to(0);
    wait ? pool->evicted_.drain() : pool->evicted_.collect();
  }
}

Block Pool::allocate(std::int64_t bytes, const Channel* user) {
  ensure(bytes >= 0, "an allocation's size is not negative");
  // Pinned and shared memory may lie on the host, which can have more than the device.
  const std::int64_t most =
      kind_ == MemoryKind::Device ? backend_.info().max_allocation_bytes : INT64_MAX / 2;
  if (bytes > most) {
    fail<MemoryError>("cannot allocate {} bytes on {}, which takes at most {} at once", bytes,
                      describe(backend_.info()), most);
  }
  const auto [index, capacity] = size_class(bytes);

  std::unique_lock lock(mutex);
  Allocation* allocation = take_cached(index, user);
  if (allocation == nullptr && free_by_class_[index].oldest != nullptr) {
    const Uses oldest = free_by_class_[index].oldest->uses;
    lock.unlock();
    oldest.reached();
    lock.lock();
    allocation = take_cached(index, user);
  }
  // Fresh pages cost the host more than filling them does, and arrays that shrink in a loop would
  // need new ones at every turn. A limit counts capacity, which must then not be wasted.
  if (on_host_ && !limit_ && bytes >= kLargeBlock) {
    const int last = std::min<int>(index + kClassesInDoubling, kSizeClasses - 1);
    for (int larger = index + 1; allocation == nullptr && larger <= last; ++larger)
      allocation = take_cached(larger, user);
  }
  if (allocation == nullptr) {
    if (evictions_[index] > 0) {
      --evictions_[index];
      regretted_bytes_ += capacity;
    }
    const std::int64_t limit = cache_limit(lent_bytes_ + capacity);
    lock.unlock();
    evict_down_to(limit);
    allocation = allocate_fresh(bytes, capacity);
    lock.lock();
  }
  lend(allocation, bytes);
  if (cached_bytes_ > kSmallCache) age(lock);
  return Block(allocation);
}

Block Pool::allocate_zeros(std::int64_t bytes) {
  // The CPU maps each large block by itself.
  if (!backend_.is_host() || bytes < kLeastZeros || bytes > backend_.info().max_allocation_bytes)
    return {};
  const auto [index, capacity] = size_class(bytes);
  std::unique_lock lock(mutex);
  if (allocator_ || limit_) return {};
  const std::int64_t limit = cache_limit(lent_bytes_ + capacity);
  lock.unlock();
  evict_down_to(limit);
  Allocation* allocation = allocate_fresh(bytes, capacity);
  lock.lock();
  lend(allocation, bytes);
  lock.unlock();
  Block block(allocation);
  return allocation->source == nullptr ? std::move(block) : Block();
}

void Pool::collect() {
  if (std::unique_lock lock(mutex); cached_bytes_ > kSmallCache) age(lock);
  evicted_.collect();
}

void Pool::age(std::unique_lock<std::mutex>& lock) {
  const auto now = std::chrono::steady_clock::now();
  if (now < period_end_) return;
  period_end_ = now + period_length_;
  const std::int64_t ended = period_++;
  last_peak_bytes_ = std::exchange(peak_bytes_, lent_bytes_);
  evictions_ = {};
  while (cached_bytes_ > kSmallCache && free_.oldest->period < ended) {
    regretted_bytes_ = std::max<std::int64_t>(regretted_bytes_ - free_.oldest->capacity, 0);
    evict_oldest(lock);
  }
}

Block Pool::reuse(std::int64_t bytes) {
  const std::lock_guard lock(mutex);
  Allocation* allocation = take_cached(size_class(bytes).index, nullptr);
  if (allocation != nullptr) lend(allocation, bytes);
  return Block(allocation);
}

Allocation* Pool::take_cached(int size_class, const Channel* user) {
  // The newest are still in cache, and the oldest is the likeliest to be idle.
  constexpr int kTries = 8;
  const auto& list = free_by_class_[size_class];
  Allocation* allocation = list.newest;
  for (int tries = 1; allocation != nullptr && !allocation->uses.passed(user); ++tries) {
    allocation =
        tries == kTries && allocation != list.oldest ? list.oldest : allocation->in_class.older;
  }
  if (allocation != nullptr) uncache(allocation);
  return allocation;
}

void Pool::trim() {
  evict_down_to(0);
  evicted_.drain();
  const std::lock_guard lock(mutex);
  peak_bytes_ = lent_bytes_;
  last_peak_bytes_ = regretted_bytes_ = 0;
  evictions_ = {};
}

bool Pool::would_be_half_full(std::int64_t bytes) const {
  const std::lock_guard lock(mutex);
  return bytes > limit_.value_or(memory_bytes_) / 2 - lent_bytes_;
}

void Pool::set_limit(std::optional<std::int64_t> bytes) {
  std::unique_lock lock(mutex);
  limit_ = bytes;
  const std::int64_t cached = cache_limit(lent_bytes_);
  lock.unlock();
  evict_down_to(cached);
}

std::optional<std::int64_t> Pool::limit() const {
  const std::lock_guard lock(mutex);
  return limit_;
}

void Pool::set_allocator(Allocator allocator) {
  auto other = allocator ? std::make_shared<const Allocator>(std::move(allocator)) : nullptr;
  {
    const std::lock_guard lock(mutex);
    allocator_.swap(other);
  }
  trim();
}

Allocation* Pool::allocate_fresh(std::int64_t bytes, std::int64_t capacity) {
  auto allocation = std::make_unique<Allocation>(Allocation{.memory = {}, .pool = this});
  std::unique_lock lock(mutex);
  allocation->source = allocator_;
  const std::optional<std::int64_t> limit = limit_;
  const std::int64_t lent = lent_bytes_;
  lock.unlock();

  const auto attempt = [&](std::int64_t size) {
    if (limit && lent + size > *limit) return false;
    allocation->capacity = size;
    allocation->memory = obtain(size, allocation->source.get());
    return allocation->memory != nullptr;
  };
  // Blocks are evicted when memory is short. Without this wait, a host that runs ahead of its queue
  // would pile up those that are still in use.
  evicted_.drain();
  if (attempt(capacity)) return allocation.release();
  trim();
  if (attempt(capacity) || (0 < bytes && bytes < capacity && attempt(bytes))) {
    return allocation.release();
  }
  fail<MemoryError>(
      "cannot allocate {} bytes on {}: out of memory, with {} of its {} bytes held by arrays. "
      "Drop some, {}or work in smaller pieces",
      bytes, describe(backend_.info()), lent, limit.value_or(memory_bytes_),
      limit ? "raise the memory limit, " : "");
}

std::shared_ptr<void> Pool::obtain(std::int64_t bytes, const Allocator* allocator) {
  if (fails(FaultPoint::Allocation)) return nullptr;
  if (allocator != nullptr) {
    std::shared_ptr<void> memory = (*allocator)(bytes);
    if (reinterpret_cast<std::uintptr_t>(memory.get()) % 16 != 0) {
      fail<ValueError>("the allocator gave the address {}, which is not aligned to 16 bytes",
                       memory.get());
    }
    return memory;
  }
  void* block = backend_.allocate(kind_, bytes);
  if (block == nullptr) return nullptr;
  return {block, [this, bytes](void* freed) { backend_.release(kind_, freed, bytes); }};
}

void Pool::recycle(Allocation* allocation) noexcept {
  // A block that was cut to its exact size cannot serve the rest of its class.
  const bool fills_class = allocation->capacity == size_class(allocation->capacity).capacity;

  std::unique_lock lock(mutex);
  lent_bytes_ -= allocation->capacity;
  add(counters().bytes_in_use, -allocation->requested);
  const std::int64_t limit = cache_limit(lent_bytes_);
  if (!fills_class || allocation->capacity > limit || allocation->source != allocator_) {
    lock.unlock();
    release(allocation);
    return;
  }
  cache(allocation);
  if (cached_bytes_ > limit) {
    lock.unlock();
    evict_down_to(limit);
  }
}

void Pool::evict_down_to(std::int64_t cached_bytes) noexcept {
  std::unique_lock lock(mutex);
  while (cached_bytes_ > cached_bytes) evict_oldest(lock);
}

void Pool::evict_oldest(std::unique_lock<std::mutex>& lock) noexcept {
  Allocation* oldest = free_.oldest;
  ++evictions_[size_class(oldest->capacity).index];
  uncache(oldest);
  lock.unlock();
  release(oldest);
  lock.lock();
}

void Pool::release(Allocation* allocation) noexcept {
  const std::unique_ptr<Allocation> owned(allocation);
  if (!owned->uses.reached()) evicted_.add(std::move(owned->memory), std::move(owned->uses));
}

// The cache shrinks as memory fills, because a host that overcommits never refuses an allocation:
// it kills the process later.
std::int64_t Pool::cache_limit(std::int64_t lent_bytes) const {
  const std::int64_t room =
      std::min((memory_bytes_ - lent_bytes) / 2, limit_.value_or(INT64_MAX) - lent_bytes);
  // The host's other users cannot make the pool trim itself, and its allocations are cheap.
  const std::int64_t peak = std::max({peak_bytes_, last_peak_bytes_, lent_bytes});
  const std::int64_t spare = on_host_ ? std::min(regretted_bytes_, peak) : regretted_bytes_;
  const std::int64_t in_demand = peak + spare + kSmallCache - lent_bytes;
  return std::clamp<std::int64_t>(std::min(room, in_demand), 0, memory_bytes_ / 4);
}

void Pool::lend(Allocation* allocation, std::int64_t bytes) {
  allocation->requested = bytes;
  lent_bytes_ += allocation->capacity;
  peak_bytes_ = std::max(peak_bytes_, lent_bytes_);
  const std::int64_t in_use = add(counters().bytes_in_use, bytes);
  if (in_use > counters().peak_bytes) counters().peak_bytes = in_use;
}

void Pool::cache(Allocation* allocation) {
  allocation->period = period_;
  free_.push(allocation);
  free_by_class_[size_class(allocation->capacity).index].push(allocation);
  cached_bytes_ += allocation->capacity;
  add(counters().bytes_cached, allocation->capacity);
}

void Pool::uncache(Allocation* allocation) {
  free_.remove(allocation);
  free_by_class_[size_class(allocation->capacity).index].remove(allocation);
  cached_bytes_ -= allocation->capacity;
  add(counters().bytes_cached, -allocation->capacity);
}

}  // namespace striate::device
