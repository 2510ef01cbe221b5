#include <gtest/gtest.h>

#include "ir/builder.h"
#include "ir/lower.h"
#include "ir/passes/waits.h"
#include "ir/printer.h"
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

TEST(IrPrinter, ShowsAKernelWithItems) {
  Builder builder("items", kGroupForm);
  Kernel& kernel = builder.kernel();
  kernel.aliased = kernel.ordered_accesses = true;
  kernel.row_length = 8;
  kernel.wanted_groups = 3;
  kernel.sites = {"model.py:7"};
  const int data = builder.buffer(Float32);
  const int counts = builder.local_buffer(Int32, 16);
  kernel.buffers[data].label = "data";
  const int own = builder.local_buffer(Int8, 2);
  kernel.buffers[own].per_item = true;

  const Value limit = builder.argument(Int32);
  const Value item = builder.item_id(Int32);
  const Value index = builder.pure(Code::Add, Int32, {item, limit}, kNoWrap);
  builder.set_site(0);
  builder.when(index < limit, [&] {
    builder.store_vector(data, index, builder.load_vector(data, item, 2, {}), {});
    builder.fence(Scope::Device);
  });
  builder.atomic(AtomicKind::Max, counts, limit, builder.shuffle_xor(item, 4));

  EXPECT_EQ(to_string(std::move(builder).finish()), R"(kernel items {
  group_size 64
  row_length 8
  wanted_groups 3
  properties aliased, ordered_accesses, interleaves
  arguments int32
  buffer @0: float32, passed, written  // data
  buffer @1: int32, 16 per group, written
  buffer @2: int8, 2 per item

  %0: int32 = argument 0
  %1: varying int32 = item_id
  %2: varying int32 = add no_wrap (%1, %0)
  %3: varying bool = less (%2, %0)  // model.py:7
  varying if (%3) {
    %5: varying float32 = load_vector x2 @0 (%1, _)
    %6: varying float32 = extract 0 (%5)
    %7: varying float32 = extract 1 (%5)
    varying store_vector x2 @0 (%2, _, %6, %7)
    fence device
  }
  %10: varying int32 = shuffle 4 (%1)
  %11: varying int32 = atomic max @1 (%0, _, %10, _)
}
)");
}

TEST(IrPrinter, ShowsLanesAndLeavesOutDeadCode) {
  Draft d;
  d.builder.kernel().buffers[d.output].streamed = true;
  const Value least = d.builder.fold(FoldKind::Min, d.input, d.zero, d.count);
  d.builder.lanes(d.count,
                  [&](Value lane) { d.builder.store(d.output, lane, math(Op::Sin, least)); });

  EXPECT_EQ(to_string(d.finish()), R"(kernel test {
  properties interleaves
  arguments int32, float32
  buffer @0: float32, passed
  buffer @1: float32, passed, written, streamed

  %0: int32 = argument 0
  %2: int32 = constant 0
  %3: float32 = fold min @0 (%2, %0, _)
  %5: float32 = math sin (%3)
  %4: varying int32 = lanes (%0) {
    varying store @1 (%4, _, %5)
  }
}
)");
}

TEST(IrPrinter, ShowsConstantsExactly) {
  Builder builder("constants", 1);
  for (const Value value :
       {builder.constant(Bool, 1), builder.constant(Int8, -3),
        builder.constant_bits(UInt64, UINT64_MAX), builder.constant(Float32, 0.1),
        builder.constant(Float64, 0.1 + 0.2), builder.constant_bits(Float32, 0x7fc00001),
        builder.constant_bits(Float16, 0x3c00)}) {
    builder.kernel().results.push_back(value.id);
  }
  EXPECT_EQ(to_string(std::move(builder).finish()), R"(function constants {
  group_size 1
  properties interleaves

  %0: bool = constant true
  %1: int8 = constant -3
  %2: uint64 = constant 18446744073709551615
  %3: float32 = constant 0.1
  %4: float64 = constant 0.30000000000000004
  %5: float32 = constant nan(0x7fc00001)
  %6: float16 = constant 0x3c00
  return (%0, %1, %2, %3, %4, %5, %6)
}
)");
}

TEST(IrLowering, TurnsItemsIntoLanesAndKeepsTheProperties) {
  Draft d(kGroupForm);
  Kernel& kernel = d.builder.kernel();
  kernel.row_length = kGroupForm;
  kernel.ordered_accesses = kernel.prefetches = true;
  d.builder.local_buffer(Float32, 10);
  const int own = d.builder.local_buffer(Float32, 3);
  kernel.buffers[own].per_item = true;
  d.builder.store(d.output, d.builder.item_id(Int32), d.scale);

  const Lowered lowered = lower(std::move(d.builder).release(),
                                {.drop_unused_arguments = true, .items_as_lanes = true});
  EXPECT_EQ(lowered.used_arguments, std::vector{1});
  EXPECT_EQ(lowered.kernel.arguments, std::vector{Float32});
  EXPECT_EQ(lowered.local_bytes, 40);
  EXPECT_EQ(lowered.kernel.group_size, kLaneForm);
  EXPECT_EQ(occurrences(lowered.kernel, lowered.kernel.body, Code::Lanes), 1);
  EXPECT_TRUE(lowered.kernel.buffers[d.output].written);
  EXPECT_TRUE(lowered.kernel.ordered_accesses && lowered.kernel.prefetches);
  EXPECT_FALSE(lowered.kernel.may_unroll);
}

TEST(IrLowering, MakesAWaitResumableOnlyIfItemsTakeTurns) {
  Builder builder("wait", kGroupForm);
  const int flag = builder.buffer(Int32);
  const Value zero = builder.constant(Int32, 0);
  builder.begin_loop();
  const Value poll = builder.atomic(AtomicKind::Or, flag, zero, zero);
  builder.exit_if(zero < poll);
  builder.end();
  const Kernel kernel = std::move(builder).release();

  for (const bool turns : {false, true}) {
    const Lowered lowered = lower(kernel, {.items_take_turns = turns, .signals = {poll.id}});
    EXPECT_EQ(resume_buffers(lowered.kernel).has_value(), turns);
  }
}

}  // namespace
}  // namespace striate::ir
