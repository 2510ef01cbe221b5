#include "backends/cpu/compiler/c_compiler.h"

#include <gtest/gtest.h>

#include <atomic>
#include <csignal>

#include "backends/cpu/compiler/subprocess.h"
#include "device/counters.h"
#include "sandbox.h"
#include "striate/error.h"

namespace striate::cpu {
namespace {

namespace fs = std::filesystem;
using testing::IsSubstring;

constexpr const char* kMarch = "x86-64";

std::string returning(int value) {
  return "int answer(void) { return " + std::to_string(value) + "; }";
}
std::shared_ptr<void> compile(const std::string& source) {
  return compile_and_load(source, "answer", kMarch);
}
std::shared_ptr<void> cached(const std::string& source) {
  return load_cached(source, "answer", kMarch);
}
int call(const std::shared_ptr<void>& function) {
  return reinterpret_cast<int (*)()>(function.get())();
}
std::string error_of(const std::string& source) {
  return test::message_of<DeviceError>([&] { compile(source); });
}

class CCompilerTest : public test::Sandbox {
 protected:
  fs::path script(const std::string& text) const {
    fs::path path = root / "compiler";
    test::write_file(path, "#!/bin/sh\n" + text + "\n");
    fs::permissions(path, fs::perms::owner_all);
    return path;
  }

  /// Its child process never ends, and says who it is.
  fs::path hanging_script() const {
    // It counts as started once the parent has tied it to its lifeline, which sets O_ASYNC.
    return script(
        "until grep -q '^flags:.*20000$' /proc/$$/fdinfo/4; do sleep 0.01; done; "
        "sleep 600 & echo $! > \"$0.tmp\"; mv \"$0.tmp\" \"$0.pid\"; wait");
  }
  bool hanging_child_started() const { return fs::exists(root / "compiler.pid"); }
  bool hanging_child_ended() const {
    const std::string pid = std::to_string(std::stoi(test::read_file(root / "compiler.pid")));
    std::error_code gone;
    return fs::read_symlink("/proc/" + pid + "/exe", gone).empty();
  }
};

TEST_F(CCompilerTest, CompilesOnceAndThenHitsTheDisk) {
  const device::Counters& totals = device::counters();
  const std::int64_t runs = totals.compiler_runs;
  const std::int64_t hits = totals.disk_hits;
  EXPECT_EQ(cached(returning(1)), nullptr);
  EXPECT_EQ(call(compile(returning(1))), 1);
  EXPECT_EQ(call(compile(returning(1))), 1);
  ASSERT_NE(cached(returning(1)), nullptr);
  EXPECT_EQ(totals.compiler_runs, runs + 1);
  EXPECT_EQ(totals.disk_hits, hits + 2);
}

TEST_F(CCompilerTest, TheKeyCoversSourceTargetAndCompiler) {
  set("CC", script("exec cc \"$@\""));
  compile(returning(1));
  EXPECT_NE(cached(returning(1)), nullptr);
  EXPECT_EQ(cached(returning(2)), nullptr);
  EXPECT_EQ(load_cached(returning(1), "answer", "x86-64-v2"), nullptr);
  script("exec cc -g \"$@\"");
  EXPECT_EQ(cached(returning(1)), nullptr);
}

TEST_F(CCompilerTest, CcMayHaveArguments) {
  set("CC", " cc  -DVALUE=7");
  EXPECT_EQ(call(compile("int answer(void) { return VALUE; }")), 7);
}

TEST_F(CCompilerTest, ResolvesMemcpyAtLoad) {
  EXPECT_EQ(call(compile(R"(int answer(void) {
    volatile unsigned long size = sizeof(int);
    int from = 5, to = 0;
    __builtin_memcpy(&to, &from, size);
    return to;
  })")),
            5);
}

TEST_F(CCompilerTest, LibrariesStayApartAndLeaveNothingBehind) {
  const fs::path temporary = root / "tmp";
  fs::create_directory(temporary);
  set("TMPDIR", temporary);
  const auto mapped = [] {
    return test::read_file("/proc/self/maps").find("memfd:striate") != std::string::npos;
  };
  const std::ptrdiff_t descriptors = test::count_files("/proc/self/fd");

  std::vector<std::shared_ptr<void>> functions(60);
  for (int i = 0; i < 60; ++i) functions[i] = compile(returning(i % 3));
  for (int i = 0; i < 60; ++i) EXPECT_EQ(call(functions[i]), i % 3);
  EXPECT_EQ(test::count_files("/proc/self/fd"), descriptors);
  EXPECT_EQ(test::count_files(temporary), 0);
  EXPECT_TRUE(mapped());
  functions.clear();
  EXPECT_FALSE(mapped());
}

TEST_F(CCompilerTest, WorksWithoutACache) {
  test::write_file(cache, "a file");
  EXPECT_EQ(call(compile(returning(3))), 3);
}

TEST_F(CCompilerTest, WorksWithSigchldIgnoredAndInputClosed) {
  test::in_child([] {
    std::signal(SIGCHLD, SIG_IGN);
    close(STDIN_FILENO);
    EXPECT_EQ(call(compile(returning(4))), 4);
  });
}

TEST_F(CCompilerTest, ThreadsCompileAtOnce) {
  test::on_threads(4,
                   [](int thread) { EXPECT_EQ(call(compile(returning(thread / 2))), thread / 2); });
}

TEST_F(CCompilerTest, FailuresSayWhy) {
  EXPECT_PRED_FORMAT2(IsSubstring, "undeclared_name", error_of("int x = undeclared_name;"));
  EXPECT_PRED_FORMAT2(IsSubstring, "`answer`", error_of("int other;"));
  EXPECT_PRED_FORMAT2(IsSubstring, "absent",
                      error_of("int absent(void); int answer(void) { return absent(); }"));
  set("CC", root / "no-such-compiler");
  EXPECT_PRED_FORMAT2(IsSubstring, "no-such-compiler", error_of(returning(1)));
  set("CC", script("kill -KILL $$"));
  EXPECT_PRED_FORMAT2(IsSubstring, "signal 9", error_of(returning(1)));
  script("echo rubbish >&3");
  EXPECT_PRED_FORMAT2(IsSubstring, "cannot load", error_of(returning(1)));
  EXPECT_FALSE(fs::exists(cache));
}

TEST_F(CCompilerTest, AProgramThatHangsIsStoppedEvenIfItResists) {
  for (const char* text : {"sleep 600", "trap '' TERM; sleep 600"}) {
    test::in_child([&] {
      const std::string message = test::message_of<DeviceError>(
          [&] { run_program({script(text)}, "", std::chrono::milliseconds(100)); });
      EXPECT_PRED_FORMAT2(IsSubstring, "did not finish within 100 ms", message);
      EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child remains";
    });
  }
}

TEST_F(CCompilerTest, TheCompilerEndsWithTheProcess) {
  set("CC", hanging_script());
  test::in_child([&] {
    run_in_background([] { compile(returning(1)); });
    ASSERT_TRUE(test::eventually([&] { return hanging_child_started(); }));
  });
  EXPECT_TRUE(test::eventually([&] { return hanging_child_ended(); }));
}

TEST(Background, RunsTasksInOrderPastOneThatThrows) {
  std::vector<int> order;
  std::atomic<bool> done = false;
  run_in_background([&] { order.push_back(1); });
  run_in_background([] { throw DeviceError("dropped"); });
  run_in_background([&] { order.push_back(2); });
  run_in_background([&] { done = true; });
  ASSERT_TRUE(test::eventually([&] { return done.load(); }));
  EXPECT_EQ(order, (std::vector{1, 2}));
}

TEST(Background, WorksInAChildForkedWhileItIsBusy) {
  test::in_child([] {
    run_in_background([] { pause(); });
    test::in_child([] {
      static std::atomic<bool> done = false;
      run_in_background([] { done = true; });
      EXPECT_TRUE(test::eventually([] { return done.load(); }));
    });
  });
}

TEST(BackgroundDeathTest, ExitDoesNotWaitForATask) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto exit_while_busy = [] {
    static std::atomic<bool> started = false;
    run_in_background([] {
      started = true;
      pause();
    });
    std::exit(test::eventually([] { return started.load(); }) ? 0 : 1);
  };
  EXPECT_EXIT(exit_while_busy(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace striate::cpu
