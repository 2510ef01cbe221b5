#include "backends/cpu/threads/thread_pool.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <limits>
#include <mutex>
#include <set>

#include "sandbox.h"
#include "striate/error.h"

namespace striate::cpu {
namespace {

constexpr int kThreads = 5;

class ThreadPoolTest : public test::Sandbox {
 protected:
  /// A forked child reads the setting afresh, so these tests do not depend on the machine's cores.
  template <class Body>
  void with_workers(const Body& body) {
    set("STRIATE_NUM_THREADS", std::to_string(kThreads));
    test::in_child(body);
  }
};

void expect_each_index_once(std::int64_t count) {
  std::vector<int> visits(count);
  parallel_for(count, [&](std::int64_t begin, std::int64_t end) {
    EXPECT_LT(begin, end);
    for (std::int64_t i = begin; i < end; ++i) ++visits.at(i);
  });
  EXPECT_EQ(visits, std::vector<int>(count, 1));
}

/// Calls `visit(begin)` on every thread with its first range, and holds each until all have one.
template <class Visit>
void on_every_thread(std::int64_t count, const Visit& visit,
                     ThreadPool& pool = ThreadPool::whole_machine()) {
  std::mutex mutex;
  std::set<pid_t> seen;
  std::atomic<int> arrived = 0;
  pool.parallel_for(count, [&](std::int64_t begin, std::int64_t) {
    if (const std::lock_guard lock(mutex); seen.insert(gettid()).second) {
      visit(begin);
      ++arrived;
    }
    EXPECT_TRUE(test::eventually([&] { return arrived == pool.size(); }));
  });
}

TEST_F(ThreadPoolTest, CoversEachIndexOnce) {
  with_workers([] {
    for (int count = 0; count < 2000; ++count) expect_each_index_once(count);
    expect_each_index_once(1000003);
  });
}

TEST_F(ThreadPoolTest, SplitsTheLargestCountWithoutOverflow) {
  with_workers([] {
    constexpr std::int64_t kCount = std::numeric_limits<std::int64_t>::max();
    std::atomic<std::int64_t> total = 0;
    parallel_for(kCount, [&](std::int64_t begin, std::int64_t end) {
      EXPECT_LT(begin, end);
      total += end - begin;
    });
    EXPECT_EQ(total, kCount);
  });
}

TEST_F(ThreadPoolTest, EachThreadStartsOnTheSameShareEvenAfterSleeping) {
  with_workers([] {
    std::map<std::int64_t, pid_t> owners;
    for (int launch = 0; launch < 10; ++launch) {
      on_every_thread(std::int64_t{1000} * kThreads, [&](std::int64_t begin) {
        EXPECT_EQ(begin % 1000, 0);
        EXPECT_EQ(owners.try_emplace(begin, gettid()).first->second, gettid());
      });
      std::this_thread::sleep_for(std::chrono::milliseconds(launch));
    }
    EXPECT_EQ(owners.at(0), gettid());
  });
}

TEST_F(ThreadPoolTest, OthersStealFromAThreadThatIsHeldUp) {
  with_workers([] {
    std::atomic<std::int64_t> done = 0;
    parallel_for(10000, [&](std::int64_t begin, std::int64_t end) {
      done += end - begin;
      if (begin != 0) return;
      EXPECT_LT(end, 10000 / kThreads);
      EXPECT_TRUE(test::eventually([&] { return done == 10000; }));
    });
  });
}

TEST_F(ThreadPoolTest, AWorkersExceptionReachesTheCaller) {
  with_workers([] {
    const auto throw_at_the_end = [](std::int64_t, std::int64_t end) {
      if (end == 1000) throw IndexError("the end");
    };
    for (int i = 0; i < 100; ++i) {
      EXPECT_THROW(parallel_for(1000, throw_at_the_end), IndexError);
      expect_each_index_once(1000);
    }
  });
}

TEST_F(ThreadPoolTest, CallsMayBeConcurrentOrNested) {
  with_workers([] {
    test::on_threads(4, [](int thread) {
      for (int i = 0; i < 500; ++i) expect_each_index_once(100 + thread);
    });
    parallel_for(20, [](std::int64_t, std::int64_t) { expect_each_index_once(100); });
  });
}

TEST_F(ThreadPoolTest, OnlyWorkersBlockSignals) {
  with_workers([] {
    on_every_thread(kThreads, [](std::int64_t begin) {
      sigset_t blocked;
      pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
      EXPECT_EQ(sigismember(&blocked, SIGINT) == 1, begin != 0);
    });
  });
}

TEST_F(ThreadPoolTest, AForkedChildGetsItsOwnWorkers) {
  with_workers([] {
    expect_each_index_once(1000);
    test::in_child([] {
      int threads = 0;
      on_every_thread(1000, [&](std::int64_t) { ++threads; });
      EXPECT_EQ(threads, kThreads);
    });
    expect_each_index_once(1000);
  });
}

TEST_F(ThreadPoolTest, FollowsTheAffinityMask) {
  set("STRIATE_NUM_THREADS", std::nullopt);
  test::in_child([] {
    cpu_set_t mask{};
    CPU_SET(sched_getcpu(), &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
    EXPECT_EQ(thread_count(), 1);
    expect_each_index_once(100);
  });
}

TEST_F(ThreadPoolTest, RefusesABadSetting) {
  for (const char* setting : {"0", "-2", "many", "3.5", "99999999999"}) {
    set("STRIATE_NUM_THREADS", setting);
    test::in_child([&] {
      EXPECT_PRED_FORMAT2(testing::IsSubstring, setting,
                          test::message_of<ValueError>(thread_count));
    });
  }
}

TEST_F(ThreadPoolTest, EachPartHasItsOwnWorkersOnItsOwnCores) {
  with_workers([] {
    constexpr std::array kSizes = {3, 2};
    const Cores all = allowed_cores();
    const std::array shares = {share_of(all, 0, 3, kThreads), share_of(all, 3, 5, kThreads)};
    const std::vector<ThreadPool*> parts = ThreadPool::whole_machine().partition(kSizes);
    std::set<pid_t> threads;
    for (std::size_t part = 0; part < kSizes.size(); ++part) {
      EXPECT_EQ(parts.at(part)->size(), kSizes[part]);
      const auto visit = [&](std::int64_t) {
        threads.insert(gettid());
        EXPECT_TRUE(std::ranges::is_permutation(allowed_cores(), shares[part]));
      };
      on_every_thread(1000, visit, *parts[part]);
      EXPECT_EQ(allowed_cores(), all);
    }
    // Only the caller took part in both.
    EXPECT_EQ(threads.size(), kThreads - 1);
  });
}

TEST_F(ThreadPoolTest, APartGetsNewWorkersInAForkedChild) {
  with_workers([] {
    ThreadPool& part = *ThreadPool::whole_machine().partition(std::array{3}).front();
    const auto count_threads = [&] {
      int threads = 0;
      on_every_thread(
          1000, [&](std::int64_t) { ++threads; }, part);
      EXPECT_EQ(threads, 3);
    };
    count_threads();
    test::in_child(count_threads);
  });
}

TEST(Cores, SharesOverlapOnlyWhenCoresAreTooFew) {
  // No machine has these, so none is another's sibling.
  const Cores cores = {9000, 9001, 9002, 9003};
  EXPECT_EQ(share_of(cores, 0, 1, 4), Cores({9000}));
  EXPECT_EQ(share_of(cores, 1, 4, 4), Cores({9001, 9002, 9003}));
  EXPECT_EQ(share_of(cores, 1, 2, 2), Cores({9002, 9003}));
  EXPECT_EQ(share_of(cores, 6, 7, 8), Cores({9003}));
  EXPECT_EQ(share_of(cores, 7, 8, 8), Cores({9003}));
}

}  // namespace
}  // namespace striate::cpu
