// The public API for memory, copies and sharing, as a user calls it.

#include <numeric>

#include "on_devices.h"

namespace striate {
namespace {

using test::counting;
using test::Integers;
using test::integers;

constexpr std::int64_t kMebibyte = 1 << 20;

class MemoryTest : public test::OnDevices {
 protected:
  void TearDown() override {
    set_memory_limit(device, std::nullopt);
    set_allocator(device, {});
    OnDevices::TearDown();
  }

  std::vector<MemoryKind> kinds() const {
    std::vector<MemoryKind> result = {MemoryKind::Device};
    if (device.info().has("shared_memory")) result.push_back(MemoryKind::Shared);
    if (device.info().has("host_memory")) result.push_back(MemoryKind::Host);
    return result;
  }

  const Queue queue{device};
};
STRIATE_TEST_ON_DEVICES(MemoryTest);

TEST_P(MemoryTest, SlicesAndViewsShareMemoryOfEveryKind) {
  for (const MemoryKind kind : kinds()) {
    const Memory memory(24, DType::UInt8, {.kind = kind});
    EXPECT_EQ(memory.kind(), kind);
    queue.memset(memory, 0);
    queue.memset(memory[slice(4, 8)], 0xFF);
    queue.mem_advise(memory, Advice::PreferDevice);
    queue.prefetch(memory);
    memory.view(DType::Int32, Shape{2, -1})(1) += 5;
    EXPECT_EQ(integers(memory.view(DType::Int32)), Integers({0, -1, 0, 5, 5, 5}));
    EXPECT_THROW(memory[slice(1, 5)].view(DType::Int32), ValueError);
    EXPECT_THROW(memory.view(DType::Int32, Shape{7}), ValueError);
  }
}

TEST_P(MemoryTest, OrdinaryHostMemoryIsFreeWhenACopyReturns) {
  // Several staging buffers and a part of one.
  Integers host(5 * kMebibyte + 3);
  std::iota(host.begin(), host.end(), 0);
  const Integers original = host;
  const Memory memory(std::ssize(host), DType::Int32);
  queue.memcpy(memory, host);
  std::ranges::fill(host, -1);
  queue.memcpy(host, memory);
  EXPECT_TRUE(host == original);
}

TEST_P(MemoryTest, ArraysAreCopiedByElementBetweenAnyDevices) {
  for (const Device other : devices()) {
    const Array target = full({2, 4}, -1, {.dtype = DType::Int32, .device = other});
    queue.memcpy(target(all, slice(1, 3)), counting({2, 3})(all, slice(1, {})));
    EXPECT_EQ(integers(target), Integers({-1, 1, 2, -1, -1, 4, 5, -1}));
    queue.memcpy(flip(target), transpose(counting({4, 2})));
    EXPECT_EQ(integers(target), Integers({7, 5, 3, 1, 6, 4, 2, 0}));
  }
}

TEST_P(MemoryTest, CopiesAStridedHostBlockBothWays) {
  Integers host = {0, 1, 2, 3, 4, 5};
  const HostBuffer columns{
      .data = &host[1], .itemsize = 4, .shape = {2, 2}, .strides = {12, 4}, .type = "int32"};
  const Array array = empty({2, 2}, {.dtype = DType::Int32});
  queue.memcpy(array, columns);
  queue.memcpy(columns, transpose(array * 10));
  EXPECT_EQ(host, Integers({0, 10, 40, 3, 20, 50}));
}

TEST_P(MemoryTest, AnOverlappingCopyReadsFirst) {
  const Array a = counting({5});
  queue.memcpy(a(slice(1, {})), a, {.nbytes = 12});
  EXPECT_EQ(integers(a), Integers({0, 0, 1, 2, 4}));
}

TEST_P(MemoryTest, ARefusedCopyMovesNothing) {
  const Array a = counting({4});
  const Integers four(4, -1);
  EXPECT_THROW(queue.memcpy(a, Integers(3)), ValueError);
  EXPECT_THROW(queue.memcpy(a, four, {.nbytes = 17}), ValueError);
  EXPECT_THROW(queue.memcpy(a, zeros({4}, {.dtype = DType::Float32})), ValueError);
  EXPECT_THROW(queue.memcpy(flip(a), four), ValueError);
  EXPECT_THROW(queue.memcpy(four, a), ValueError);
  EXPECT_EQ(integers(a), Integers({0, 1, 2, 3}));
  EXPECT_EQ(four, Integers(4, -1));
}

TEST_P(MemoryTest, CopiesFromAndToPinnedMemory) {
  if (!device.info().has("pinning")) GTEST_SKIP() << "it pins nothing";
  Integers host(kMebibyte, 3);
  const Pin pin(host.data(), std::ssize(host) * 4);
  const Array a = empty({std::ssize(host)}, {.dtype = DType::Int32});
  queue.memcpy(a, host);
  queue.memcpy(host, a + 1).wait();
  EXPECT_EQ(std::ranges::count(host, 4), std::ssize(host));
}

TEST_P(MemoryTest, ThePoolKeepsToItsLimit) {
  trim();
  // Earlier kernels may have left their mebibyte of reports in the pool.
  set_memory_limit(device, 12 * kMebibyte);
  EXPECT_EQ(memory_limit(device), 12 * kMebibyte);
  {
    const Memory held(8 * kMebibyte);
    EXPECT_THROW(Memory(8 * kMebibyte), MemoryError);
  }
  // The block that was just freed must make room.
  EXPECT_EQ(Memory(10 * kMebibyte).nbytes(), 10 * kMebibyte);
  trim();
  EXPECT_EQ(stats().bytes_cached, 0);
}

class HostMemoryTest : public test::Sandbox {
 protected:
  void TearDown() override {
    set_allocator(cpu, {});
    Sandbox::TearDown();
  }

  ForeignMemory foreign(std::shared_ptr<void> owner = {}) {
    return {host.data(), DType::Int32, {4}, {4}, cpu, MemoryKind::Device, true, std::move(owner)};
  }

  const Device cpu = "cpu";
  const DeviceScope scope{cpu};
  Integers host = {1, 2, 3, 4};
};

TEST_F(HostMemoryTest, AnOutsideAllocatorServesThePoolUntilItRunsOut) {
  alignas(64) static std::int32_t arena[1024];
  static bool lent = false;
  trim();
  set_allocator(cpu, [](std::int64_t nbytes) -> std::shared_ptr<void> {
    if (lent || nbytes > std::ssize(arena) * 4) return nullptr;
    lent = true;
    return {arena, [](void*) { lent = false; }};
  });
  {
    const Array a = full({100}, 7, {.dtype = DType::Int32});
    wait(a);
    EXPECT_EQ(arena[99], 7);
    EXPECT_THROW(Memory(100), MemoryError);
  }
  trim();
  EXPECT_FALSE(lent);
}

TEST_F(HostMemoryTest, LargeBlocksAreAlignedForHugePages) {
  const Export shared(Memory(5 * kMebibyte + 1).elements());
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(shared.data()) % (2 * kMebibyte), 0);
}

TEST_F(HostMemoryTest, WorkOnWrappedMemoryIsDoneAtOnce) {
  const auto owner = std::make_shared<int>();
  {
    const Array a = wrap(foreign(owner));
    const Array doubled = a * 2;
    host[0] = 100;
    a += 1;
    EXPECT_EQ(host, Integers({101, 3, 4, 5}));
    EXPECT_EQ(integers(doubled), Integers({2, 4, 6, 8}));
    EXPECT_GT(owner.use_count(), 1);
  }
  wait();
  EXPECT_EQ(owner.use_count(), 1);
}

TEST_F(HostMemoryTest, WrappingChecksTheStrides) {
  ForeignMemory memory = foreign();
  memory.strides = {3};
  EXPECT_THROW(wrap(memory), BufferError);
  memory.strides = {0};
  EXPECT_FALSE(wrap(memory).writeable());
}

TEST_F(HostMemoryTest, WorkOnBorrowedMemoryFuses) {
  wait();
  const std::int64_t before = stats().launches;
  // The immediate tier would do shorter operations at once.
  host.resize(1 << 15);
  ForeignMemory memory = foreign();
  memory.shape = {std::ssize(host)};
  Borrow borrow(memory);
  borrow.array() += 1;
  borrow.array() *= 10;
  EXPECT_EQ(stats().launches, before);
  borrow.end();
  EXPECT_EQ(stats().launches, before + 1);
  Integers expected = {20, 30, 40, 50};
  expected.resize(host.size(), 10);
  EXPECT_EQ(host, expected);
  EXPECT_TRUE(is_shared(borrow.array()));
}

TEST_F(HostMemoryTest, AnExportFinishesReadersAndWritersAndSharesWhileItLives) {
  const Array a = counting({3}) + 1;
  const Array reader = -a;
  {
    const Export shared(a);
    EXPECT_TRUE(is_shared(a));
    static_cast<std::int32_t*>(shared.data())[2] *= 10;
  }
  EXPECT_FALSE(is_shared(a));
  EXPECT_EQ(integers(a), Integers({1, 2, 30}));
  EXPECT_EQ(integers(reader), Integers({-1, -2, -3}));
}

}  // namespace
}  // namespace striate
