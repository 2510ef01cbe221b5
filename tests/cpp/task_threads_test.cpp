#include "device/process/task_threads.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <latch>
#include <set>
#include <thread>

#include "device/process/threads.h"
#include "striate/error.h"

namespace striate::device {
namespace {

TaskThreads& pair_of_threads() {
  return on_first_use([] { return new TaskThreads("test", 2); });
}

TEST(TaskThreads, ServeAnyNumberOfCallers) {
  std::set<pid_t> seen;
  for (int i = 0; i < 20; ++i)
    std::thread([&] { pair_of_threads().call([&] { seen.insert(gettid()); }); }).join();
  EXPECT_GE(seen.size(), 1);
  EXPECT_LE(seen.size(), 2);
}

TEST(TaskThreads, RunTasksSideBySide) {
  std::latch both(2);
  const auto meet = [&] { pair_of_threads().call([&] { both.arrive_and_wait(); }); };
  std::thread other(meet);
  meet();
  other.join();
  EXPECT_TRUE(both.try_wait());
}

TEST(TaskThreads, PassAnExceptionToTheCaller) {
  EXPECT_THROW(pair_of_threads().call([] { throw ValueError("passed on"); }), ValueError);
  bool ran = false;
  pair_of_threads().call([&] { ran = true; });
  EXPECT_TRUE(ran);
}

}  // namespace
}  // namespace striate::device
