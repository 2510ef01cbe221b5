#include "backends/cuda/nvrtc.h"

#include <gtest/gtest.h>

#include <atomic>

#include "backends/cuda/cuda.h"
#include "backends/cuda/toolkit.h"
#include "device/counters.h"
#include "device/process/threads.h"
#include "sandbox.h"
#include "striate/error.h"

namespace striate::cuda {
namespace {

using testing::IsNotSubstring;
using testing::IsSubstring;

constexpr const char* kSource = R"(extern "C" __global__ void multiply_add(float* x) {
  x[0] = x[1] * x[2] + x[3];
})";
constexpr int kFutureArchitecture = 990;

class NvrtcTest : public test::Sandbox {
 protected:
  void SetUp() override {
    Sandbox::SetUp();
    try {
      const Nvrtc present(90, kNewestMajor);
    } catch (const DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

TEST_F(NvrtcTest, CompilesToACubin) {
  const std::string cubin = compile(kSource, 90);
  EXPECT_TRUE(cubin.starts_with("\177ELF"));
  EXPECT_NE(cubin.find("multiply_add"), std::string::npos);
}

TEST_F(NvrtcTest, ANewerArchitectureGetsPtxWithNoContraction) {
  const std::string ptx = compile(kSource, kFutureArchitecture);
  EXPECT_EQ(ptx.back(), '\0');
  EXPECT_PRED_FORMAT2(IsSubstring, "mul.rn.f32", ptx);
  EXPECT_PRED_FORMAT2(IsNotSubstring, "fma", ptx);
}

TEST_F(NvrtcTest, AnErrorQuotesTheLog) {
  EXPECT_PRED_FORMAT2(IsSubstring, "undeclared_name", test::message_of<DeviceError>([] {
                        compile("__device__ int x = undeclared_name;", 90);
                      }));
}

TEST_F(NvrtcTest, RefusesAnArchitectureThatIsTooOld) {
  EXPECT_THROW(compile(kSource, 20), DeviceError);
}

TEST_F(NvrtcTest, CachesEachArchitectureApart) {
  const device::Counters& totals = device::counters();
  const std::int64_t runs = totals.compiler_runs;
  const std::int64_t hits = totals.disk_hits;
  const auto image = [](int architecture) {
    return Nvrtc(architecture, kNewestMajor).compile_cached(kSource);
  };
  const std::string first = image(90);
  EXPECT_EQ(image(90), first);
  EXPECT_NE(image(80), first);
  EXPECT_EQ(totals.compiler_runs, runs + 2);
  EXPECT_EQ(totals.disk_hits, hits + 1);
}

TEST(HoldExitDeathTest, ExitHandlersRunOnlyBetweenHolds) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto exit_during_a_hold = [] {
    static std::atomic<bool> inside = false;
    std::thread([] {
      while (true) {
        const device::HoldExit hold;
        std::atexit([] { _exit(inside ? 1 : 0); });
        inside = true;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        inside = false;
      }
    }).detach();
    test::eventually([] { return inside.load(); });
    std::exit(2);
  };
  EXPECT_EXIT(exit_during_a_hold(), testing::ExitedWithCode(0), "");
}

TEST(CudaDiscovery, FindsDevicesOrSaysWhyNot) {
  EXPECT_NE(discover().devices.empty(), discover().why_none.empty());
}

}  // namespace
}  // namespace striate::cuda
