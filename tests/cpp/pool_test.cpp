#include "device/pool.h"

#include <gtest/gtest.h>

#include <limits>
#include <map>
#include <mutex>
#include <random>
#include <vector>

#include "backends/cpu/cpu.h"
#include "device/counters.h"
#include "sandbox.h"
#include "striate/error.h"

namespace striate::device {
namespace {

using testing::IsSubstring;

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMemory = 1024 * kKiB;

/// Host memory with a quota, which checks that each block comes back once and with its size.
class CountingBackend final : public Backend {
 public:
  explicit CountingBackend(std::int64_t memory = kMemory) : available(memory) {
    info_.memory_bytes = info_.max_allocation_bytes = memory;
  }

  const DeviceInfo& info() const override { return info_; }
  Target target() const override { return {}; }
  std::optional<std::int64_t> free_memory() const override { return available - held; }
  std::unique_ptr<Stream> make_stream(StreamKind, std::uintptr_t) override {
    throw InternalError("a pool needs no stream");
  }
  std::string source(const ir::Kernel&) const override { return ""; }
  std::vector<std::unique_ptr<Executable>> build(std::vector<ir::Kernel>) override { return {}; }

  void* allocate(MemoryKind, std::int64_t bytes) override {
    const std::lock_guard lock(mutex_);
    if (held + bytes > available) return nullptr;
    held += bytes;
    ++allocations;
    return sizes.emplace(operator new(bytes), bytes).first->first;
  }

  void release(MemoryKind, void* block, std::int64_t bytes) noexcept override {
    const std::lock_guard lock(mutex_);
    EXPECT_EQ(sizes[block], bytes);
    sizes.erase(block);
    held -= bytes;
    operator delete(block);
  }

  std::map<void*, std::int64_t> sizes;
  std::int64_t held = 0;
  std::int64_t available;
  int allocations = 0;

 private:
  DeviceInfo info_ = [] {
    DeviceInfo info;
    info.backend = "mock";
    info.index = 3;
    info.name = "Counter";
    return info;
  }();
  std::mutex mutex_;
};

class PoolTest : public testing::Test {
 protected:
  void TearDown() override {
    pool.trim();
    EXPECT_EQ(backend.held, 0);
  }

  CountingBackend backend;
  Pool pool{backend};
};

TEST_F(PoolTest, MovingABlockMovesItsOwnership) {
  Block first = pool.allocate(100);
  void* address = first.get();
  Block second = pool.allocate(100);
  void* replaced = second.get();
  second = std::exchange(first, Block());
  EXPECT_FALSE(first);
  EXPECT_EQ(first.get(), nullptr);
  EXPECT_EQ(first.size(), 0);
  EXPECT_EQ(second.get(), address);
  EXPECT_EQ(second.size(), 100);
  EXPECT_EQ(pool.allocate(100).get(), replaced);
}

TEST_F(PoolTest, EvictedBlocksThatAreInUseDoNotPileUp) {
  // Nothing starts it, so its tasks stay pending until someone waits for them.
  Channel channel(cpu::backend());
  for (int i = 0; i < 3; ++i) {
    Block block = pool.allocate(kMemory / 4 + 1);
    EXPECT_EQ(backend.sizes.size(), 1);
    Uses uses;
    uses.write({&channel, channel.add([](Stream&) {}, Channel::Pace::Slow)});
    block.set_uses(uses);
  }
  pool.trim();
}

TEST_F(PoolTest, ZeroBytesHaveAnAddress) { EXPECT_NE(pool.allocate(0).get(), nullptr); }

TEST_F(PoolTest, ADoublingHasEightClassesThatFitTheirRequests) {
  for (std::int64_t bytes = 4 * kKiB + 1; bytes <= 8 * kKiB; ++bytes) {
    const std::int64_t capacity = backend.sizes.at(pool.allocate(bytes).get());
    ASSERT_GE(capacity, bytes);
    ASSERT_LE(capacity, bytes + bytes / 8);
  }
  EXPECT_EQ(backend.allocations, 8);
}

TEST_F(PoolTest, ReusesTheMostRecentlyFreedFirst) {
  Block older = pool.allocate(1000);
  Block newer = pool.allocate(1000);
  const std::vector<void*> expected = {newer.get(), older.get()};
  older = {};
  newer = {};
  const Block first = pool.allocate(990);
  const Block second = pool.allocate(1010);
  EXPECT_EQ((std::vector{first.get(), second.get()}), expected);
}

TEST_F(PoolTest, EvictsTheOldestBeyondAQuarterOfMemory) {
  std::vector<Block> blocks;
  std::vector<void*> addresses;
  for (const int size : {64, 80, 96, 72}) {
    addresses.push_back(blocks.emplace_back(pool.allocate(size * kKiB)).get());
  }
  for (Block& block : blocks) block = {};
  EXPECT_FALSE(backend.sizes.contains(addresses[0]));
  EXPECT_EQ(backend.held, (80 + 96 + 72) * kKiB);
}

TEST_F(PoolTest, ABlockTooLargeToCacheEvictsNothing) {
  pool.allocate(kKiB);
  pool.allocate(kMemory / 2);
  EXPECT_EQ(backend.held, kKiB);
}

TEST_F(PoolTest, TheCacheMakesRoomBeforeTheBackEndRefuses) {
  backend.available = 2 * kMemory;
  pool.allocate(kMemory / 4);
  const Block large = pool.allocate(kMemory * 7 / 8);
  EXPECT_EQ(backend.held, large.size());
}

constexpr std::int64_t kMiB = 1024 * kKiB;

TEST(PoolDemand, SizesThatNeverComeBackAreNotKept) {
  CountingBackend backend(8192 * kMiB);
  Pool pool(backend);
  for (std::int64_t size = 8; size <= 64; size += 4) pool.allocate(size * kMiB);
  EXPECT_LE(backend.held, (64 + 32) * kMiB);
}

TEST(PoolDemand, ALoopOverSeveralSizesStopsAllocating) {
  CountingBackend backend(8192 * kMiB);
  Pool pool(backend);
  const auto turn = [&] {
    for (const int size : {40, 48, 56, 64}) pool.allocate(size * kMiB);
    return std::exchange(backend.allocations, 0);
  };
  turn();
  turn();
  turn();
  EXPECT_EQ(turn(), 0);
}

TEST(PoolDemand, ABlockThatGoesUnusedForAPeriodIsGivenBack) {
  CountingBackend backend(8192 * kMiB);
  Pool pool(backend, MemoryKind::Device, std::chrono::milliseconds(0));
  {
    const Block unused = pool.allocate(64 * kMiB);
    pool.allocate(40 * kMiB);
  }
  for (int i = 0; i < 4; ++i) pool.allocate(40 * kMiB);
  EXPECT_EQ(backend.held, 40 * kMiB);
  EXPECT_EQ(backend.allocations, 2);
}

TEST_F(PoolTest, ABackEndCanTrimItsOwnPoolsAlone) {
  CountingBackend other;
  Pool others(other);
  others.allocate(kKiB);
  pool.allocate(kKiB);
  trim_pools(backend, true);
  EXPECT_EQ(backend.held, 0);
  EXPECT_EQ(other.held, kKiB);
}

TEST_F(PoolTest, TrimsAndRetries) {
  backend.available = 100 * kKiB;
  pool.allocate(64 * kKiB);
  const Block block = pool.allocate(80 * kKiB);
  EXPECT_EQ(backend.held, 80 * kKiB);
}

TEST_F(PoolTest, LastTriesTheExactSizeAndDoesNotCacheIt) {
  backend.available = 65 * kKiB;
  Block block = pool.allocate(65 * kKiB);
  EXPECT_EQ(backend.held, 65 * kKiB);
  block = {};
  EXPECT_EQ(backend.held, 0);
}

TEST_F(PoolTest, RunningOutNamesTheSizeAndDeviceAndLeavesThePoolUsable) {
  backend.available = 4096;
  const std::string message = test::message_of<MemoryError>([&] { pool.allocate(5000); });
  EXPECT_PRED_FORMAT2(IsSubstring, "5000 bytes on mock:3", message);
  EXPECT_TRUE(pool.allocate(4096));
}

TEST_F(PoolTest, AnImpossibleSizeIsRefusedWithoutTrimming) {
  pool.allocate(kKiB);
  EXPECT_THROW(pool.allocate(kMemory + 1), MemoryError);
  EXPECT_THROW(pool.allocate(std::numeric_limits<std::int64_t>::max()), MemoryError);
  EXPECT_EQ(backend.held, kKiB);
}

TEST_F(PoolTest, CountsRequestedAndCachedBytes) {
  Counters& totals = counters();
  const std::int64_t in_use = totals.peak_bytes = totals.bytes_in_use.load();
  const std::int64_t cached = totals.bytes_cached;
  const Block kept = pool.allocate(10);
  pool.allocate(1000);
  EXPECT_EQ(totals.bytes_in_use, in_use + 10);
  EXPECT_EQ(totals.peak_bytes, in_use + 1010);
  EXPECT_EQ(totals.bytes_cached, cached + 1024);
  pool.trim();
  EXPECT_EQ(totals.bytes_cached, cached);
}

TEST_F(PoolTest, ThreadsNeverShareABlock) {
  test::on_threads(4, [&](int thread) {
    std::mt19937 random(thread);
    std::vector<Block> blocks(8);
    for (int step = 0; step < 20000; ++step) {
      Block& block = blocks[random() % blocks.size()];
      if (block) {
        ASSERT_EQ(*static_cast<int*>(block.get()), thread);
      }
      block = pool.allocate(4 + static_cast<int>(random() % 16000));
      *static_cast<int*>(block.get()) = thread;
      if (step % 1000 == 0) pool.trim();
    }
  });
}

TEST_F(PoolTest, WorksInAChildForkedWhileAnotherThreadUsesIt) {
  // With two blocks cached, neither side reaches the back end's own lock.
  Block held = pool.allocate(64);
  pool.allocate(64);
  held = {};
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) pool.allocate(64);
  });
  for (int i = 0; i < 20; ++i) test::in_child([&] { EXPECT_TRUE(pool.allocate(64)); });
}

}  // namespace
}  // namespace striate::device
