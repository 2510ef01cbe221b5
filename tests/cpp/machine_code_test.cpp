#include "backends/cpu/compiler/machine_code.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cmath>

#include "backends/cpu/compiler/loader.h"
#include "backends/cpu/isa.h"
#include "codegen/llvm/compiler.h"
#include "device/counters.h"
#include "ir/builder.h"
#include "sandbox.h"
#include "striate/error.h"

namespace striate::cpu {
namespace {

using enum MachineCode::Effort;
using testing::IsSubstring;

/// A kernel that replaces its one number by `exp` of that, plus `offset`.
ir::Kernel exp_plus(int offset) {
  ir::Builder builder("test", 0);
  const int buffer = builder.buffer(DType::Float64);
  const ir::Value first = builder.constant(DType::Int64, 0);
  builder.store(buffer, first, math(Op::Exp, builder.load(buffer, first)) + offset);
  return std::move(builder).finish();
}

std::shared_ptr<MachineCode> loaded(int offset, MachineCode::Effort effort = Compile) {
  auto code = std::make_shared<MachineCode>(exp_plus(offset));
  code->load(effort);
  return code;
}

double offset_of(const MachineCode& code) {
  double number = 0;
  void* const buffers[] = {&number};
  code.function()(buffers, nullptr, 0, 1);
  return number - 1;
}

/// The permissions of the mapping that holds an address, or nothing if there is none.
std::string permissions_at(const void* address) {
  std::ifstream maps("/proc/self/maps");
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  char dash = 0;
  for (std::string permissions, rest; maps >> std::hex >> start >> dash >> end >> permissions;) {
    const auto wanted = reinterpret_cast<std::uintptr_t>(address);
    if (start <= wanted && wanted < end) return permissions;
    std::getline(maps, rest);
  }
  return "";
}

class MachineCodeTest : public test::Sandbox {};

TEST_F(MachineCodeTest, CompilesOnceAndThenHitsTheDisk) {
  const device::Counters& totals = device::counters();
  const std::int64_t runs = totals.compiler_runs;
  const std::int64_t hits = totals.disk_hits;
  EXPECT_EQ(loaded(1, LookUp)->function(), nullptr);
  EXPECT_EQ(offset_of(*loaded(1)), 1);
  EXPECT_EQ(offset_of(*loaded(1)), 1);
  EXPECT_EQ(offset_of(*loaded(1, LookUp)), 1);
  EXPECT_EQ(loaded(2, LookUp)->function(), nullptr);
  EXPECT_EQ(totals.compiler_runs, runs + 1);
  EXPECT_EQ(totals.disk_hits, hits + 2);
}

TEST_F(MachineCodeTest, TheKeyCoversTheProcessor) {
  codegen::Processor processor = instruction_set().processor;
  const auto key = [&] { return codegen::Compilation(exp_plus(1), processor).key(); };
  const Digest first = key();
  EXPECT_EQ(key(), first);
  processor.name = "another";
  EXPECT_NE(key(), first);
}

TEST_F(MachineCodeTest, CodeIsNeverWritableAndIsFreedWithItsKernel) {
  std::vector<std::shared_ptr<MachineCode>> kernels(30);
  for (int i = 0; i < 30; ++i) kernels[i] = loaded(i % 3);
  for (int i = 0; i < 30; ++i) EXPECT_EQ(offset_of(*kernels[i]), i % 3);
  const auto* address = reinterpret_cast<const void*>(kernels[7]->function());
  EXPECT_EQ(permissions_at(address), "r-xp");
  kernels.clear();
  EXPECT_NE(permissions_at(address), "r-xp");
}

TEST_F(MachineCodeTest, WorksWithoutACache) {
  test::write_file(cache, "a file");
  EXPECT_EQ(offset_of(*loaded(3)), 3);
}

TEST_F(MachineCodeTest, ThreadsCompileAtOnce) {
  const auto shared = std::make_shared<MachineCode>(exp_plus(9));
  test::on_threads(4, [&](int thread) {
    shared->load(Compile);
    EXPECT_EQ(offset_of(*shared), 9);
    EXPECT_EQ(offset_of(*loaded(thread / 2)), thread / 2);
  });
}

TEST_F(MachineCodeTest, TheLoaderSaysWhatIsWrong) {
  codegen::Compilation compilation(exp_plus(1), instruction_set().processor);
  const std::string symbol = compilation.imports().at(0).symbol;
  const std::string object = std::move(compilation).compile();
  const auto error_of = [](std::string_view file, const SymbolTable& imports, const char* entry) {
    return test::message_of<DeviceError>([&] { load_object(file, imports, entry); });
  };
  int anything = 0;
  EXPECT_PRED_FORMAT2(IsSubstring, "cannot read", error_of("rubbish", {}, codegen::kEntryPoint));
  EXPECT_PRED_FORMAT2(IsSubstring, symbol, error_of(object, {}, codegen::kEntryPoint));
  EXPECT_PRED_FORMAT2(IsSubstring, "`other`", error_of(object, {{symbol, &anything}}, "other"));
}

/// Gives the background thread more than it can do at once.
std::vector<std::shared_ptr<MachineCode>> keep_busy() {
  std::vector<std::shared_ptr<MachineCode>> kernels(100);
  for (int i = 0; i < std::ssize(kernels); ++i) {
    kernels[i] = std::make_shared<MachineCode>(exp_plus(100 + i));
    kernels[i]->load_in_background(Compile);
  }
  EXPECT_TRUE(test::eventually([&] { return kernels[0]->function() != nullptr; }));
  return kernels;
}

TEST_F(MachineCodeTest, WorksInAChildForkedDuringACompile) {
  const auto kernels = keep_busy();
  for (int offset = 0; offset < 5; ++offset) {
    test::in_child([&] {
      EXPECT_EQ(offset_of(*kernels[0]), 100);
      EXPECT_EQ(offset_of(*loaded(offset)), offset);
      const auto later = std::make_shared<MachineCode>(exp_plus(50 + offset));
      later->load_in_background(Compile);
      EXPECT_TRUE(test::eventually([&] { return later->function() != nullptr; }));
    });
  }
  // The folder of the cache is about to be removed.
  EXPECT_TRUE(test::eventually([&] { return kernels.back()->function() != nullptr; }));
}

TEST(MachineCodeDeathTest, ExitDuringACompileIsClean) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto exit_while_busy = [] {
    setenv("STRIATE_CACHE_DIR", "/dev/null/none", 1);
    const auto kernels = keep_busy();
    std::exit(0);
  };
  EXPECT_EXIT(exit_while_busy(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace striate::cpu
