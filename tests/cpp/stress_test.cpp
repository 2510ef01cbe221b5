// Threads that use queues, copies and drops at once. It is most telling under ThreadSanitizer.

#include <random>

#include "on_devices.h"
#include "runtime/queue/gate.h"

namespace striate {
namespace {

using test::Integers;
using test::integers;

constexpr int kThreads = 4;
constexpr int kSteps = 400;

Integers repeated(std::int64_t count, int value) { return Integers(count, value); }

/// One thread's random program, over an array of its own and one that all threads add to. The
/// elements of each are equal, so work that is torn, lost or out of order shows in its values.
class Program {
 public:
  Program(int seed, Device device, std::vector<Queue> queues, Array common)
      : random_(seed), device_(device), queues_(std::move(queues)), common_(std::move(common)) {}

  /// Returns how much it has added to the common array.
  int run() {
    for (int step = 0; step < kSteps; ++step) {
      const Queue queue = pick(4) == 0 ? Queue(device_) : queues_[pick(std::ssize(queues_))];
      const QueueScope scope(queue);
      pick(2) == 0 ? change(queue) : observe(queue);
    }
    EXPECT_EQ(integers(own_), repeated(size(), value_));
    for (const auto& [array, value] : kept_) EXPECT_EQ(integers(array), repeated(size(), value));
    return added_;
  }

 private:
  int pick(std::int64_t count) { return static_cast<int>(random_() % count); }
  std::int64_t size() const { return common_.size(); }

  void change(const Queue& queue) {
    switch (pick(7)) {
      case 0:
        common_ += 1;
        ++added_;
        break;
      case 1:
        own_ = own_ + 1;
        ++value_;
        break;
      case 2: queue.memcpy(own_, repeated(size(), ++value_)); break;
      case 3: own_ = from_host(repeated(size(), ++value_).data(), DType::Int32, {size()}); break;
      case 4: own_ = own_.to_device("cpu").to_device(device_); break;
      case 5: queue.memcpy(own_, flip(own_)); break;
      default:
        const runtime::Gate gate = runtime::gate();
        add(own_, 1, {.out = own_, .depends = {gate.event}});
        ++value_;
        gate.open();
    }
  }

  void observe(const Queue& queue) {
    Integers seen(size());
    switch (pick(8)) {
      case 0:
        seen = integers(common_);
        EXPECT_EQ(seen, repeated(size(), seen[0]));
        break;
      case 1:
        queue.memcpy(seen, own_);
        EXPECT_EQ(seen, repeated(size(), value_));
        break;
      case 2: kept_.emplace_back(copy(own_), value_); break;
      case 3: queue.barrier({(common_ + own_).event()}); break;
      case 4: pick(2) == 0 ? flush() : queue.wait(); break;
      case 5: pick(8) == 0 ? trim() : wait(own_); break;
      case 6: {
        seen = repeated(size(), 1);
        const Array shared = wrap({seen.data(), DType::Int32, {size()}, {4}, "cpu"});
        shared += own_.to_device("cpu");
        EXPECT_EQ(seen, repeated(size(), value_ + 1));
        break;
      }
      default:
        const Export exported(common_.to_device("cpu"));
        EXPECT_TRUE(is_shared(exported.array()));
    }
  }

  std::minstd_rand random_;
  Device device_;
  std::vector<Queue> queues_;
  Array common_;
  Array own_ = zeros_like(common_);
  int value_ = 0;
  int added_ = 0;
  std::vector<std::pair<Array, int>> kept_;
};

class StressTest : public test::OnDevices {};
STRIATE_TEST_ON_DEVICES(StressTest);

TEST_P(StressTest, ThreadsQueuesCopiesAndDrops) {
  const std::int64_t before = (wait(), stats().bytes_in_use);
  // The CPU copies small arrays with no task, and large ones on several threads.
  for (const std::int64_t size : {64, 70'000}) {
    const std::vector queues = {device.default_queue(), Queue(device), Queue(device)};
    const Array common = zeros({size}, {.dtype = DType::Int32});
    std::atomic<int> added = 0;
    test::on_threads(kThreads,
                     [&](int index) { added += Program(index + 1, device, queues, common).run(); });
    EXPECT_EQ(integers(common), repeated(size, added));
  }
  wait();
  EXPECT_EQ(stats().bytes_in_use, before);
}

}  // namespace
}  // namespace striate
