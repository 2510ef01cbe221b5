#include <cmath>
#include <numeric>

#include "backends/cuda/nvrtc.h"
#include "backends/cuda/toolkit.h"
#include "codegen/printer.h"
#include "ir/builder.h"
#include "on_devices.h"
#include "runtime/devices/device_state.h"

namespace striate {
namespace {

using test::counting;
using test::Integers;
using test::integers;
using test::message_of;
using testing::IsSubstring;

template <class T>
concept Decides = requires(T value) {
  static_cast<bool>(value);
};
static_assert(!Decides<Val> && !Decides<Var> && !Decides<View> && Decides<int>);
static_assert(!std::is_assignable_v<Val&, Val>, "a Val cannot carry a value out of a loop");
static_assert(!std::is_assignable_v<View&, int>, "a named element is a copy");
static_assert(std::is_same_v<decltype(sin(1.0)), Array>, "literals go to the array functions");
static_assert(std::is_same_v<decltype(slice(1, {})), Index>);

template <Element T>
Array array_of(const std::vector<T>& values) {
  return from_host(values.data(), dtype_of<T>(), {std::ssize(values)});
}

Array blank(const Shape& shape, DType dtype = DType::Int32) {
  return zeros(shape, {.dtype = dtype});
}

using Kernels = test::OnDevices;
STRIATE_TEST_ON_DEVICES(Kernels);

TEST_P(Kernels, AreGenericAndTakeEveryKindOfArgument) {
  const auto axpy = kernel([](Item item, Val a, View x, View y) {
    const auto i = item.global_id(0);
    y(i) += a * x(i);
  });
  const Array y = counting({4}) + 1;
  axpy.launch({4}, 2, Memory(counting({4})), y, {.queue = Queue()});
  EXPECT_EQ(integers(y * 2), (Integers{2, 8, 14, 20}));
  EXPECT_EQ(axpy.inspect({4}, 2, y, y, {.group = Shape{2}}).group, Shape{2});
  EXPECT_THROW(axpy.launch({4}, 2, y, broadcast_to(y, {4})), ValueError);

  const std::vector<float> constant = {1, 2, 3};
  std::vector<float> host = {1, 1, 1};
  if (device.info().type != "cpu") {
    EXPECT_THROW(axpy.launch({3}, 0.5, constant, host), ValueError);
    return;
  }
  axpy.launch({3}, 0.5, constant, host);
  EXPECT_EQ(host, (std::vector<float>{1.5, 2, 2.5}));
}

TEST_P(Kernels, FollowControlFlow) {
  const auto collatz = helper([](Val start) {
    if_(start < 1, [] { return_(-1); });
    Var n = start;
    Var steps = 0;
    while_([&] { return n != 1; },
           [&] {
             if_(n % 2 == 0, [&] { n >>= 1; }).else_([&] { n = 3 * n + 1; });
             ++steps;
           });
    return steps;
  });
  const auto flow = kernel([&](Item item, View x, View out) {
    const auto i = item.global_id(0);
    const View row = out(i);
    row(0) = collatz(x(i));
    Var sum = 0;
    for_(10, 0, -1, [&](Val k) {
      if_(k % 3 == 0, [] { continue_(); });
      if_(k < i, [] { break_(); });
      sum += k;
    });
    row(1) = sum;
    row(2) = i + 1 < x.size() && [&] { return x(i + 1) > 2; };
    Var total = 0;
    const View tail = x(slice(i, {}));
    for_(tail.shape(0), [&](Val k) { total += tail(k); });
    row(3) = total;
    const auto first = row(0);
    row(0) = row(1);
    row(1) = first;
    if_(i == 2, [] { return_(); });
    row(-1) = 7;
  });
  const Array out = blank({4, 5});
  flow.launch({4}, counting({4}), out);
  EXPECT_EQ(integers(out),
            (Integers{37, -1, 0, 6, 7, 37, 0, 0, 6, 7, 36, 1, 1, 5, 0, 34, 7, 0, 3, 7}));
}

TEST_P(Kernels, GiveVariablesTheTypesThatReachThem) {
  std::vector<DType> seen;
  const auto retype = kernel([&](Item, Val n, View out) {
    seen.clear();
    Var x = n;
    const auto look = [&] { seen.push_back(Val(x).dtype()); };
    const auto half = [] { return cast(0.5, DType::Float32); };
    if_(n < 0, [&] { x = half(); }).else_([&] {
      look();
      out(0) = x % 2;
    });
    look();
    x = n;
    for_(3, [&](Val i) {
      look();
      out(1) += x % 2;
      if_(i == 1, [&] {
        x = half();
        break_();
      });
    });
    look();
    out(2) = x * 4;
    x = cast(1, DType::Int8);
    for_(2, [&](Val) {
      look();
      x = cast(x, DType::Int16) * 100;
    });
    out(3) = x;
  });
  const Array out = blank({4});
  retype.launch({1}, (std::int64_t{1} << 53) + 1, out);
  EXPECT_EQ(integers(out), (Integers{1, 2, 2, 10000}));
  using enum DType;
  EXPECT_EQ(seen, (std::vector{Int64, Float32, Int64, Float32, Int16}));
}

TEST_P(Kernels, RunNothingAfterAJump) {
  const auto leave = kernel([](Item, View out) {
    for_(3, [&](Val) {
      out(0) += 1;
      break_();
      out(1) = 7;
    });
    out(2) = helper([] {
      return_(1);
      return Val(2);
    })();
    return_();
    out(3) = 7;
  });
  const Array out = blank({4});
  leave.launch({1}, out);
  EXPECT_EQ(integers(out), (Integers{1, 0, 1, 0}));
}

TEST_P(Kernels, LetItemsWaitForLaterOnes) {
  if (device.info().backend == "opencl") GTEST_SKIP() << "OpenCL promises no progress";
  const auto relay = kernel([](Item item, View turn, View order) {
    const auto i = item.global_id(0);
    const auto mine = order.shape(0) - 1 - i;
    while_([&] { return atomic::load(turn(0)) != mine; }, [] {});
    order(i) = atomic::add(turn(0), 1);
  });
  const Array order = blank({6});
  relay.launch({6}, blank({1}), order, {.group = Shape{2}});
  EXPECT_EQ(integers(order), (Integers{5, 4, 3, 2, 1, 0}));
}

TEST_P(Kernels, ComputeWithBitsAndFunctions) {
  const auto compute = kernel([](Item, View x, View whole, View real_numbers) {
    const Val twelve = x(12);
    const View scratch = private_array({4}, DType::Int32);
    for_(4, [&](Val k) { scratch(k) = k * k; });
    const Val results[] = {popcount(twelve),
                           clz(twelve),
                           clz(cast(twelve, DType::UInt64)),
                           popcount(cast(-twelve, DType::Int64)),
                           floor_divide(-twelve, 5),
                           -twelve % 5,
                           ~twelve ^ 1,
                           where(!twelve || twelve >= 12, scratch(x(3)), 0)};
    for (int k = 0; k < std::ssize(results); ++k) whole(k) = results[k];
    const Val near_one = 1 + cast(x(1), DType::Float32) / 4096;
    real_numbers(0) = fma(near_one, near_one, -1);
    real_numbers(1) = near_one * near_one - 1;
    real_numbers(2) = imag(square(make_complex(near_one, 2)));
  });
  const Array whole = blank({8});
  const Array reals = blank({3}, DType::Float32);
  compute.launch({1}, counting({13}), whole, reals);
  EXPECT_EQ(integers(whole), (Integers{2, 28, 60, 61, -3, 3, -14, 9}));
  EXPECT_EQ(reals.to_vector<float>(), (std::vector{0x1p-11F + 0x1p-24F, 0x1p-11F, 4 + 0x1p-10F}));
}

TEST_P(Kernels, StayCloseWithFastMath) {
  const auto quick = kernel(
      [](Item, View in, View out) {
        const Val x = in(0);
        const Val results[] = {1 / x,  sqrt(x), 3 / sqrt(x),   exp(x),        log(x),
                               sin(x), cos(x),  pow(x, in(1)), pow(-x, in(2))};
        for (int k = 0; k < std::ssize(results); ++k) out(k) = results[k];
      },
      {.fastmath = true});
  const std::vector<double> expected = {0.5,         std::sqrt(2),     3 / std::sqrt(2),
                                        std::exp(2), std::log(2),      std::sin(2),
                                        std::cos(2), std::pow(2, 1.5), -8};
  const Array out = blank({std::ssize(expected)}, DType::Float32);
  quick.launch({1}, array_of<float>({2, 1.5, 3}), out);
  const std::vector<double> results = out.to_vector<double>();
  for (std::size_t k = 0; k < expected.size(); ++k) EXPECT_NEAR(results[k], expected[k], 1e-4) << k;
}

TEST_P(Kernels, CooperateInGroups) {
  constexpr int kGroup = 40;
  constexpr int kItems = 2 * kGroup;
  const auto cooperate = kernel([](Item item, View x, View out) {
    const auto i = item.global_id(0);
    const auto local = item.local_id(0);
    const SubGroup sub_group = item.sub_group();
    const View tile = local_array({item.local_size(0)}, x.dtype());
    tile(local) = x(i);
    item.barrier();
    out(i, 0) = tile(-1 - local);
    out(i, 1) = item.group().reduce(x(i), Op::Maximum);
    out(i, 2) = item.group().exclusive_scan(x(i));
    out(i, 3) = sub_group.shuffle(x(i), 3);
    out(i, 4) = sub_group.shuffle_xor(x(i), 1);
    out(i, 5) = sub_group.ballot(sub_group.lane() < 3 + sub_group.id());
    out(i, 6) = item.group().any(i == 50);
  });
  const Array out = blank({kItems, 7});
  cooperate.launch({kItems}, counting({kItems}), out, {.group = Shape{kGroup}});
  Integers expected;
  for (int i = 0; i < kItems; ++i) {
    const int local = i % kGroup;
    const int first = i - local;
    expected.insert(expected.end(),
                    {first + kGroup - 1 - local, first + kGroup - 1, local * (first + i - 1) / 2,
                     first + local / 32 * 32 + 3, i ^ 1, local < 32 ? 7 : 15, i / kGroup});
  }
  EXPECT_EQ(integers(out), expected);
  EXPECT_THROW(cooperate.launch({kItems - 1}, counting({kItems}), out, {.group = Shape{kGroup}}),
               ValueError);
}

TEST_P(Kernels, UpdateAtomically) {
  const auto update = kernel(
      [](Item item, View whole, View wide, View floats) {
        const auto i = item.global_id(0);
        const View count = local_array({1}, DType::Int32);
        if_(item.local_id(0) == 0, [&] { count(0) = 0; });
        item.barrier();
        atomic::add(count(0), 1, {.scope = MemoryScope::Group});
        item.barrier();
        for (const View& x : {whole, wide}) {
          atomic::sub(x(0), count(0));
          atomic::min(x(1), 5 - i);
          atomic::max(x(2), i - 5);
          atomic::or_(x(3), 1 << i % 4);
          atomic::xor_(x(4), i);
          atomic::and_(x(3), 15);
          if_(atomic::compare_exchange(x(5), 0, 9) == 0, [&] { atomic::add(x(6), 1); });
        }
        atomic::add(floats(0), 0.5, {.order = MemoryOrder::AcqRel});
        atomic::add(floats(1), 0x1p-149);
        atomic::exchange(floats(2), 1.5);
      },
      {.masked = true});
  if (!device.info().has("atomic64")) GTEST_SKIP() << "the device has no 64-bit atomics";
  const Array whole = blank({7});
  const Array wide = blank({7}, DType::Int64);
  const Array floats = blank({3}, DType::Float32);
  update.launch({50}, whole, wide, floats, {.group = Shape{32}});
  const Integers expected = {-(32 * 32 + 18 * 18), -44, 44, 15, 1, 9, 1};
  EXPECT_EQ(integers(whole), expected);
  EXPECT_EQ(integers(wide), expected);
  EXPECT_EQ(floats.to_vector<float>(), (std::vector{25.0F, 50 * 0x1p-149F, 1.5F}));
}

TEST_P(Kernels, MeetAtAGridBarrierWhereThereIsOne) {
  const auto reverse = kernel([](Item item, View x) {
    const auto i = item.global_id(0);
    const auto opposite = x(-1 - i);
    item.grid_barrier();
    x(i) = opposite;
    item.grid_barrier();
    if_(i == 0, [&] { x(-1) += 1000; });
  });
  const Array x = counting({128});
  const auto launch = [&] { reverse.launch({128}, x, {.group = Shape{64}}); };
  if (!device.info().has("grid_barrier")) {
    EXPECT_THROW(launch(), Error);
    return;
  }
  launch();
  Integers expected(128);
  std::iota(expected.rbegin(), expected.rend(), 0);
  expected.back() = 1000;
  EXPECT_EQ(integers(x), expected);
}

TEST_P(Kernels, DrawRandomNumbers) {
  const auto draw = kernel([](Item item, Val seed, View out) {
    const auto i = item.global_id(0);
    out(0, i) = random_uniform(seed, i);
    out(1, i) = random_normal(seed, i, 1);
  });
  const Array out = blank({2, 4096}, DType::Float32);
  draw.launch({4096}, 7, out);
  for (const int row : {0, 1}) {
    double sum = 0;
    double squares = 0;
    for (const double x : out(row).to_vector<double>()) {
      sum += x;
      squares += x * x;
    }
    EXPECT_NEAR(sum / 4096, row == 0 ? 0.5 : 0, 0.06);
    EXPECT_NEAR(squares / 4096, row == 0 ? 1.0 / 3 : 1, 0.09);
  }
}

TEST_P(Kernels, ReportAtTheNextWait) {
  const int line = Site::current().line;
  const auto report = kernel("report", [](Item, Val position, View x) {
    x(position) = 5;
    assert_(position != 1, "one is not allowed");
    if_(position == 2, [&] { print("at", position, 0.5); });
  });
  const Array x = blank({3});
  const std::string message = message_of<IndexError>([&] { report.launch({1}, 3, x).wait(); });
  EXPECT_PRED_FORMAT2(IsSubstring, "kernel_test.cpp", message);
  EXPECT_PRED_FORMAT2(IsSubstring, std::to_string(line + 2), message);
  EXPECT_PRED_FORMAT2(IsSubstring, "one is not allowed",
                      message_of<AssertionError>([&] { report.launch({1}, 1, x).wait(); }));
  testing::internal::CaptureStdout();
  report.launch({1}, 2, x).wait();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "at 2 0.5\n");
  EXPECT_EQ(integers(x), (Integers{0, 5, 5}));
}

TEST_P(Kernels, VectorizeAndReduce) {
  const auto gcd = vectorize([](Val x, Val y) {
    if_(y == 0, [&] { return_(x); });
    Var a = x;
    Var b = y;
    while_([&] { return b != 0; },
           [&] {
             const Val rest = a % b;
             a = b;
             b = rest;
           });
    return a;
  });
  EXPECT_EQ(integers(gcd(12, counting({6})) + 1), (Integers{13, 2, 3, 4, 5, 2}));
  const Array columns = gcd(12, counting({2, 3}), {.order = Order::F});
  EXPECT_EQ(integers(columns), (Integers{12, 1, 2, 3, 4, 1}));
  EXPECT_LT(columns.strides()[0], columns.strides()[1]);

  const Array multiples = array_of<int>({24, 36, 90});
  const Array narrow = empty({3}, {.dtype = DType::Int8});
  EXPECT_THROW(gcd(12, multiples, {.out = narrow, .casting = Casting::Safe}), TypeError);
  EXPECT_EQ(integers(gcd(12, multiples, {.out = narrow})), (Integers{12, 12, 6}));
  EXPECT_EQ(gcd.reduce(multiples).item<int>(), 6);
  EXPECT_EQ(gcd.reduce(multiples, {.initial = 4}).item<int>(), 2);
  EXPECT_THROW(gcd.reduce(multiples, {.where = multiples > 24}), ValueError);
}

struct Span {
  std::int16_t low;
  std::int16_t high;
  friend bool operator==(const Span&, const Span&) = default;
};
struct Body {
  bool alive;
  float position[2];
  Span span;
  std::int64_t id;
  friend bool operator==(const Body&, const Body&) = default;
};
using Cell = std::variant<std::monostate, std::int16_t, float>;
using Maybe = std::optional<std::int64_t>;

TEST_P(Kernels, TakeStructsAndUnions) {
  const auto step = kernel([](Item item, const ViewOf<Body>& bodies, const ViewOf<Cell>& cells,
                              const ViewOf<Maybe>& maybes) {
    const auto i = item.global_id(0);
    const auto body = bodies(i);
    body.entry(&Body::position, 1) += body.entry(&Body::position, 0);
    body[&Body::span][&Span::high] = body[&Body::id] + bodies.size();
    body[&Body::alive] = !body[&Body::alive];

    const auto cell = cells(i);
    if_(cell.holds<std::int16_t>(), [&] {
      cell.emplace<float>(cell.get<std::int16_t>() * 0.5F);
    }).else_([&] {
      if_(cell.has_value(), [&] { cell.reset(); }).else_([&] { cell.emplace<std::int16_t>(-i); });
    });
    if_(maybes(i).has_value(),
        [&] { maybes(i).emplace<std::int64_t>(-maybes(i).get<std::int64_t>()); });
  });
  const MemoryOf<Body> bodies(std::vector<Body>(4, {true, {1, 2}, {3, 4}, 5}));
  const MemoryOf<Cell> cells(std::vector<Cell>{std::int16_t{-3}, 2.5F, {}});
  const MemoryOf<Maybe> maybes(std::vector<Maybe>{1, {}, -(std::int64_t{1} << 40)});
  step.launch({3}, bodies[slice(1, {})], cells, maybes);

  std::vector<Body> expected(4, {false, {1, 3}, {3, 8}, 5});
  expected[0] = {true, {1, 2}, {3, 4}, 5};
  EXPECT_TRUE(bodies.to_vector() == expected);
  EXPECT_EQ(integers(bodies.field(&Body::alive)), (Integers{1, 0, 0, 0}));
  EXPECT_TRUE(cells.to_vector() == (std::vector<Cell>{-1.5F, {}, std::int16_t{-2}}));
  EXPECT_TRUE(maybes.to_vector() == (std::vector<Maybe>{-1, {}, std::int64_t{1} << 40}));
  EXPECT_THROW(maybes.assign({1}), ValueError);
  EXPECT_TRUE(MemoryOf<Maybe>(std::vector<Maybe>()).to_vector().empty());
}

TEST_P(Kernels, RefuseMisuseAtTheFirstLaunch) {
  const auto refusal = [](const std::function<void(Item)>& body) {
    return message_of<KernelError>([&] { kernel(body).launch({64}, {.group = Shape{64}}); });
  };
  const int line = Site::current().line;
  const auto shifts_a_float = [](Item item) { item.global_id(0) * 0.5 << 1; };
  EXPECT_PRED_FORMAT2(IsSubstring, std::to_string(line + 1), refusal(shifts_a_float));
  EXPECT_PRED_FORMAT2(IsSubstring, "only a helper", refusal([](Item) { return_(1); }));

  std::optional<Val> kept;
  kernel([&](Item item) { kept.emplace(item.global_id(0)); }).launch({1}).wait();
  EXPECT_PRED_FORMAT2(IsSubstring, "another run", refusal([&](Item) { *kept + 1; }));
  EXPECT_THROW(*kept + 1, KernelError);
}

TEST_P(Kernels, RaiseOnTheCpuIfAnItemSkipsOneBarrierAndReachesTheNext) {
  const auto parting = [](int staying) {
    kernel([staying](Item item) {
      if_(item.local_id(0) < staying, [&] { item.barrier(); });
      item.barrier();
    })
        .launch({64}, {.group = Shape{64}})
        .wait();
  };
  EXPECT_NO_THROW(parting(64));
  if (device.info().backend != "cpu") return;
  EXPECT_PRED_FORMAT2(IsSubstring, "skipped one", message_of<ValueError>([&] { parting(3); }));
}

constexpr const char* kCuda = R"(
template <class T> __global__ void reverse(const T* x, T* y, T offset) {
  extern __shared__ T tile[];
  const int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = x[i] * SCALE + offset;
  __syncthreads();
  y[i] = tile[blockDim.x - 1 - threadIdx.x];
})";
constexpr const char* kOpencl = R"(
__kernel void reverse(__global const int* x, __global int* y, __local int* tile, int offset) {
  const int i = get_global_id(1) * get_global_size(0) + get_global_id(0);
  tile[get_local_id(0)] = x[i] * SCALE + offset;
  barrier(CLK_LOCAL_MEM_FENCE);
  y[i] = tile[get_local_size(0) - 1 - get_local_id(0)];
})";

TEST_P(Kernels, RunRawSource) {
  const bool cuda = device.info().backend == "cuda";
  const auto make = [&] {
    return RawKernel(cuda ? kCuda : kOpencl, cuda ? "reverse<int>" : "reverse", {"-DSCALE=2"});
  };
  const RawKernel raw = make();
  const Array x = counting({2, 3});
  const Array y = blank({2, 3});
  const Scalar one = Scalar(1).with_dtype(DType::Int32);
  const RawLaunchOptions options = {.group = Shape{1, 3}, .local_bytes = 12};
  using Arguments = std::vector<Argument>;
  if (device.info().backend == "cpu") {
    EXPECT_THROW(raw.launch({2, 3}, Arguments{x, y, one}), ValueError);
    return;
  }
  raw.launch({0, 3}, Arguments{x, y, one}, options).wait();
  EXPECT_EQ(integers(y), Integers(6));
  raw.launch({2, 3}, Arguments{x + 1, y, one}, options);
  EXPECT_EQ(integers(y), (Integers{7, 5, 3, 13, 11, 9}));
  const std::int64_t runs = stats().compiler_runs;
  make().launch({2, 3}, Arguments{x, y, one}, options);
  EXPECT_EQ(stats().compiler_runs, runs);
  EXPECT_EQ(integers(y), (Integers{5, 3, 1, 11, 9, 7}));

  const auto launch_on_a_row = [&] {
    raw.launch({3}, Arguments{x(0), y(1), one}, {.local_bytes = 12});
  };
  if (device.state().backend().has_addresses()) {
    launch_on_a_row();
    EXPECT_EQ(integers(y), (Integers{5, 3, 1, 5, 3, 1}));
  } else {
    EXPECT_THROW(launch_on_a_row(), ValueError);
  }

  EXPECT_THROW(raw.launch({2, 3}, Arguments{x, y}, options), TypeError);
  EXPECT_THROW(raw.launch({2, 3}, Arguments{x, y, Scalar(1)}, options), TypeError);
  EXPECT_THROW(raw.launch({2, 3}, Arguments{x, y, y}, options), TypeError);
  EXPECT_THROW(raw.launch({2, 3}, Arguments{flip(x), y, one}, options), ValueError);
  EXPECT_THROW(raw.launch({2, 3}, Arguments{x.to_device("cpu"), y, one}, options), ValueError);
  EXPECT_THROW(raw.launch({2, 3}, Arguments{x, y, one}, {.group = Shape{512, 512}}), ValueError);
  EXPECT_PRED_FORMAT2(IsSubstring, "nonsense", message_of<KernelError>([] {
                        RawKernel("nonsense f() {}", "f").launch({1}, {});
                      }));
}

/// These need NVRTC, but no GPU.
class CudaText : public test::Sandbox {
 protected:
  void SetUp() override {
    Sandbox::SetUp();
    try {
      // It is newer than any compiler, so the output is PTX.
      nvrtc.emplace(990, cuda::kNewestMajor);
    } catch (const DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  std::optional<cuda::Nvrtc> nvrtc;
};

TEST_F(CudaText, HasTheInstructionsOfUsersKernels) {
  using ir::AtomicKind;
  ir::Builder builder("all", 40);
  builder.kernel().ordered_accesses = builder.kernel().fast_math = true;
  const DType types[] = {DType::Int32,  DType::UInt32,  DType::Int64,
                         DType::UInt64, DType::Float32, DType::Float64};
  for (const DType type : types) builder.buffer(type);
  const ir::Value i = builder.item_id(DType::Int32);
  for (int buffer = 0; buffer < std::ssize(types); ++buffer) {
    const DType type = types[buffer];
    ir::Value x = builder.shuffle_from(builder.load(buffer, i), i ^ 3);
    for (const int target : {buffer, builder.local_buffer(type, 40)}) {
      x = builder.atomic(AtomicKind::CompareExchange, target, i, x + 1, i < 7, x);
      x = builder.atomic(AtomicKind::Exchange, target, i, x);
      x = builder.atomic(AtomicKind::Add, target, i, x);
      if (is_float(type)) continue;
      for (const AtomicKind kind :
           {AtomicKind::Min, AtomicKind::Max, AtomicKind::And, AtomicKind::Or, AtomicKind::Xor}) {
        x = builder.atomic(kind, target, i, x);
      }
    }
    if (is_unsigned(type))
      x = builder.pure(ir::Code::Clz, type, {x}) + builder.pure(ir::Code::Popcount, type, {x});
    if (is_float(type)) x = fma(1 / sqrt(x), sqrt(x + 1), x / math(Op::Pow, x, math(Op::Sin, x)));
    builder.store(buffer, i, x);
  }
  builder.fence(ir::Scope::System);
  builder.grid_barrier();
  const std::string ptx = nvrtc->compile(codegen::print_cuda(std::move(builder).finish()));
  for (const char* instruction : {"shfl.sync.idx", "atom.global.min.s64", "atom.shared.max.u32",
                                  "atom.global.add.f64", "clz.b64", "popc.b32", "fma.rn.f64",
                                  "rsqrt.approx", "div.approx", "sin.approx", "%envreg1"}) {
    EXPECT_PRED_FORMAT2(IsSubstring, instruction, ptx);
  }
}

TEST_F(CudaText, FromAUserHasCppNamesAndFusedMultiplyAdd) {
  const std::string source =
      "template <class T> __global__ void step(T* x) { x[0] += x[1] * x[2]; }";
  const std::int64_t runs = stats().compiler_runs;
  for (int turn = 0; turn < 2; ++turn) {
    const cuda::Nvrtc::Output output = nvrtc->compile_users(source, "step<float>", {});
    EXPECT_EQ(output.symbol, "_Z4stepIfEvPT_");
    EXPECT_PRED_FORMAT2(IsSubstring, "fma.rn.f32", output.image);
  }
  EXPECT_EQ(stats().compiler_runs, runs + 1);
  EXPECT_THROW(nvrtc->compile_users(source, "absent", {}), KernelError);
}

}  // namespace
}  // namespace striate
