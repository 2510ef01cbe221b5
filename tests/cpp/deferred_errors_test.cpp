// Errors that are found after their call, as a C++ user meets them.

#include <thread>

#include "on_devices.h"

namespace striate {
namespace {

using test::counting;
using test::Integers;
using test::integers;

class DeferredErrorTest : public test::OnDevices {};
STRIATE_TEST_ON_DEVICES(DeferredErrorTest);

Array gathered_badly() { return take(counting({3}), counting({3}) + 1, 0); }

TEST_P(DeferredErrorTest, AFailedStoreIsRaisedOnceAndWritesNothing) {
  const Array a = counting({3});
  add(a, gathered_badly(), {.out = a});
  a(0) = 7;
  EXPECT_EQ(integers(counting({2}) + 1), Integers({1, 2}));
  EXPECT_THROW(integers(a), IndexError);
  EXPECT_EQ(integers(a), Integers({7, 1, 2}));
}

TEST_P(DeferredErrorTest, AResultRaisesAtEveryRead) {
  const Array joined = concat(std::array{counting({3}), gathered_badly()});
  EXPECT_THROW(integers(joined), IndexError);
  EXPECT_THROW(integers(joined), IndexError);
}

TEST_P(DeferredErrorTest, AnErrorFollowsItsArrayToAnotherThreadsQueue) {
  const Array a = counting({3});
  std::thread([&] {
    const QueueScope scope{Queue(device)};
    a.assign(gathered_badly());
  }).join();
  EXPECT_THROW(integers(a * 2), IndexError);
  EXPECT_EQ(integers(a), Integers({0, 1, 2}));
}

}  // namespace
}  // namespace striate
