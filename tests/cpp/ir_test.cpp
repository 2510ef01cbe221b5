#include <gtest/gtest.h>

#include "ir/builder.h"
#include "ir/passes/passes.h"
#include "sandbox.h"
#include "striate/error.h"

namespace striate::ir {
namespace {

using enum DType;

constexpr int kLaneForm = 0;
constexpr int kGroupForm = 64;

/// A builder with a buffer of floats to read and one to write.
struct Draft {
  explicit Draft(int group_size = kLaneForm) : builder("test", group_size) {}

  Kernel finish() { return std::move(builder).finish(); }

  Builder builder;
  const int input = builder.buffer(Float32);
  const int output = builder.buffer(Float32);
  const Value count = builder.argument(Int32);
  const Value scale = builder.argument(Float32);
  const Value zero = count.like(0);
};

/// How many times the block reaches an instruction of this kind.
int occurrences(const Kernel& kernel, const std::vector<Id>& block, Code code) {
  int count = 0;
  walk(kernel, block, [&](Id id) { count += kernel[id].code == code; });
  return count;
}

TEST(IrBuilder, SharesOnlyEqualPureInstructions) {
  Draft d;
  const int local = d.builder.local_buffer(Float32, 4);
  EXPECT_EQ((d.scale * 2).id, (d.scale * 2).id);
  EXPECT_EQ(d.builder.load(d.input, d.count).id, d.builder.load(d.input, d.count).id);
  EXPECT_NE(d.scale.like(0.0).id, d.scale.like(-0.0).id);
  EXPECT_NE(d.builder.load(local, d.count).id, d.builder.load(local, d.count).id);
}

TEST(IrBuilder, HoistsWhatDoesNotDependOnTheCounter) {
  Draft d;
  Value loop;
  d.builder.loop(d.zero, d.count, [&](Value i) {
    loop = i;
    d.builder.store(d.output, i, d.builder.load(d.input, i) + sqrt(d.scale));
  });
  const Kernel kernel = d.finish();
  EXPECT_EQ(occurrences(kernel, kernel.body, Code::Sqrt), 1);
  EXPECT_EQ(occurrences(kernel, kernel[loop.id].body, Code::Sqrt), 0);
  EXPECT_EQ(occurrences(kernel, kernel[loop.id].body, Code::Add), 1);
}

TEST(IrBuilder, AValueVariesIfAnOperandDoes) {
  Draft d(kGroupForm);
  const Value first = d.builder.group_id(Int32) * d.count;
  const Value index = first + d.builder.item_id(Int32);
  EXPECT_FALSE(d.builder[first].varying);
  EXPECT_TRUE(d.builder[index].varying);
}

TEST(IrBuilder, KeepsOnlyWhatAStoreNeedsEvenAcrossIterations) {
  Draft d;
  const Value result = d.builder.variable(d.scale);
  const Value carried = d.builder.variable(d.scale);
  const Value unused = d.builder.variable(d.scale);
  d.builder.loop(d.zero, d.count, [&](Value) {
    d.builder.assign(result, d.builder.read(carried));
    d.builder.assign(carried, d.builder.read(carried) * 2);
    d.builder.assign(unused, sqrt(d.builder.read(result)));
  });
  d.builder.store(d.output, d.zero, d.builder.read(result));

  const Kernel kernel = d.finish();
  EXPECT_EQ(occurrences(kernel, kernel.body, Code::Mul), 1);
  EXPECT_EQ(occurrences(kernel, kernel.body, Code::Assign), 2);
  EXPECT_EQ(occurrences(kernel, kernel.body, Code::Sqrt), 0);
  EXPECT_FALSE(kernel.buffers[d.input].written);
  EXPECT_TRUE(kernel.buffers[d.output].written);
}

void expect_refused(const char* rule, int group_size, void (*build)(Draft&)) {
  EXPECT_PRED_FORMAT2(testing::IsSubstring, rule, test::message_of<InternalError>([&] {
                        Draft draft(group_size);
                        build(draft);
                        draft.finish();
                      }));
}

TEST(IrVerifier, RefusesWrongTypes) {
  expect_refused("operands have one type", kLaneForm, [](Draft& d) {
    d.builder.store(d.output, d.zero, d.builder.pure(Code::Add, Float32, {d.scale, d.count}));
  });
  expect_refused("stored values have the buffer's type", kLaneForm,
                 [](Draft& d) { d.builder.store(d.output, d.zero, d.count); });
  expect_refused("indices are integers", kLaneForm,
                 [](Draft& d) { d.builder.store(d.output, d.scale, d.scale); });
  expect_refused("a bitcast keeps the size", kLaneForm,
                 [](Draft& d) { d.builder.store(d.output, bitcast(d.scale, Int64), d.scale); });
}

TEST(IrVerifier, RefusesTheWrongForm) {
  expect_refused("group instructions have a group", kLaneForm,
                 [](Draft& d) { d.builder.store(d.output, d.builder.item_id(Int32), d.scale); });
  expect_refused("barriers stand between lane loops", kLaneForm,
                 [](Draft& d) { d.builder.lanes(d.count, [&](Value) { d.builder.barrier(); }); });
  expect_refused("loops are uniform", kGroupForm, [](Draft& d) {
    d.builder.loop(d.zero, d.builder.item_id(Int32), [&](Value) { d.builder.barrier(); });
  });
  expect_refused("a uniform variable takes uniform values", kLaneForm, [](Draft& d) {
    const Value last = d.builder.variable(d.scale);
    d.builder.lanes(d.count, [&](Value i) { d.builder.assign(last, d.builder.load(d.input, i)); });
    d.builder.store(d.output, d.zero, d.builder.read(last));
  });
}

TEST(IrVerifier, RefusesAValueOutsideItsLoop) {
  expect_refused("operands are in scope", kLaneForm, [](Draft& d) {
    Value escaped;
    d.builder.loop(d.zero, d.count, [&](Value i) { escaped = d.builder.load(d.input, i); });
    d.builder.store(d.output, d.zero, escaped);
  });
}

}  // namespace
}  // namespace striate::ir
