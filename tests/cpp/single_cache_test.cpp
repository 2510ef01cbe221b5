#include "runtime/small_steps/single_cache.h"

#include <gtest/gtest.h>

#include <vector>

#include "backends/cpu/cpu.h"

namespace striate::runtime {
namespace {

using fusion::Single;

constexpr std::array kIntegers = {DType::Int8,  DType::Int16,  DType::Int32,  DType::Int64,
                                  DType::UInt8, DType::UInt16, DType::UInt32, DType::UInt64};

/// A kernel that applies `op` to two constants in Int64.
Single on_constants(Op op, DType first = DType::Int64, DType second = DType::Int64,
                    DType output = DType::Int64) {
  Single single{fusion::Node::Kind::Apply, op, {}, DType::Int64, 1, Single::Form::Repeated, output};
  single.inputs[0] = {Single::Form::Constant, first, DType::Int64};
  single.inputs[1] = {Single::Form::Constant, second, DType::Int64};
  return single;
}

/// More kernels than a cache keeps, none of which subtracts.
std::vector<Single> many_kernels() {
  std::vector<Single> singles;
  for (const Op op : {Op::Add, Op::Multiply, Op::Minimum, Op::Maximum, Op::BitwiseAnd,
                      Op::BitwiseOr, Op::BitwiseXor, Op::Fmin, Op::Fmax}) {
    for (const DType first : kIntegers) {
      for (const DType second : kIntegers) {
        for (const DType output : kIntegers)
          singles.push_back(on_constants(op, first, second, output));
      }
    }
  }
  return singles;
}

std::int64_t run(device::Executable& kernel, std::uint64_t a, std::uint64_t b) {
  Single::Words words{};
  words[Single::kSizeWords] = a;
  words[Single::kSizeWords + 1] = b;
  std::int64_t result = 0;
  void* const output = &result;
  kernel.run_here(std::span(&output, 1), words.data());
  return result;
}

TEST(SingleCache, BuildsEachKernelOnce) {
  SingleCache cache(cpu::backend());
  const std::vector<Single> singles = many_kernels();
  const std::uint64_t before = device::Executable::count();
  for (int pass = 0; pass < 2; ++pass) {
    for (const Single& single : std::span(singles).first(500)) cache.get(single);
  }
  EXPECT_EQ(device::Executable::count() - before, 500U);
}

TEST(SingleCache, KernelThatWasCopiedOutlivesAFullCache) {
  SingleCache cache(cpu::backend());
  const SingleCache::Kernel kept = cache.get(on_constants(Op::Subtract));
  for (const Single& single : many_kernels()) cache.get(single);
  EXPECT_EQ(kept.use_count(), 1);
  EXPECT_EQ(run(*kept, 2, 7), -5);
  EXPECT_EQ(run(*cache.get(on_constants(Op::Subtract)), 9, 1), 8);
}

}  // namespace
}  // namespace striate::runtime
