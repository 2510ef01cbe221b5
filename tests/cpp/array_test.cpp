// The public API for arrays, as a user calls it. The Python suite compares values with NumPy's.

#include <sstream>

#include "on_devices.h"

namespace striate {
namespace {

using test::counting;
using test::Integers;
using test::integers;
using test::message_of;
using testing::IsSubstring;
using Floats = std::vector<float>;

class ArrayTest : public test::OnDevices {};
STRIATE_TEST_ON_DEVICES(ArrayTest);

std::string printed(const Array& array) { return (std::ostringstream() << array).str(); }

TEST_P(ArrayTest, CreationTakesItsOptions) {
  const Array a = zeros({2, 3}, {.dtype = DType::Float32, .order = Order::F});
  EXPECT_EQ(a.device(), device);
  EXPECT_EQ(a.shape(), Shape({2, 3}));
  EXPECT_EQ(a.strides(), Dims({4, 8}));
  EXPECT_EQ(a.nbytes(), 24);
  EXPECT_TRUE(a.flags().f_contiguous && !a.flags().c_contiguous);
  EXPECT_EQ(ones_like(a).to_vector<float>(), Floats(6, 1));
  EXPECT_EQ(integers(full({2}, 7)), Integers({7, 7}));
  EXPECT_EQ(integers(arange(10, 0, -4)), Integers({10, 6, 2}));
  EXPECT_EQ(asarray(std::vector{true, false}).to_vector<bool>(), std::vector({true, false}));
}

TEST_P(ArrayTest, OperatorsBroadcastAndFollowPython) {
  const Array a = asarray({-7, 7});
  EXPECT_EQ(integers(a(all, newaxis) * 10 + a), Integers({-77, -63, 63, 77}));
  EXPECT_EQ(integers(a % 3), Integers({2, 1}));
  EXPECT_EQ(integers(1 - ~a), Integers({-5, 9}));
  EXPECT_EQ(integers(where(a > 0, a << 1, -a)), Integers({7, 14}));
  EXPECT_EQ((asarray({1.0F, 3.0F}) / 2).to_vector<float>(), Floats({0.5, 1.5}));
}

TEST_P(ArrayTest, LiteralsAreWeak) {
  const Array bytes = asarray<std::uint8_t>({250});
  EXPECT_EQ((bytes + 10).dtype(), DType::UInt8);
  EXPECT_EQ((bytes + 10).item<int>(), 4);
  EXPECT_EQ((bytes + Scalar(10).with_dtype(DType::Int16)).item<int>(), 260);
  EXPECT_THROW(bytes + 300, OverflowError);
  EXPECT_EQ((asarray({1.0F}) * 0.1).dtype(), DType::Float32);
  EXPECT_EQ((asarray({1.0F}) * std::complex(0.0, 1.0)).dtype(), DType::Complex64);
}

TEST_P(ArrayTest, AssigningToAViewStoresAndToANameRebinds) {
  const Array a = counting({4, 2});
  a(slice(1, -1), all) = a(slice(2, {}), all) * 10;
  a(0, -1) = 9;
  EXPECT_EQ(integers(a), Integers({0, 9, 40, 50, 60, 70, 6, 7}));

  Array name = a;
  name += 1;
  name = name * 0;
  EXPECT_EQ(integers(a(0)), Integers({1, 10}));
  EXPECT_EQ(integers(name(0)), Integers({0, 0}));
}

TEST_P(ArrayTest, AnOverlappingStoreReadsFirst) {
  const Array a = counting({5});
  a(slice(1, {})) += a(slice({}, -1));
  EXPECT_EQ(integers(a), Integers({0, 1, 3, 5, 7}));
}

TEST_P(ArrayTest, ALazyResultDoesNotSeeALaterStore) {
  const Array a = counting({3});
  const Array doubled = a * 2;
  a.assign(-1);
  EXPECT_EQ(integers(doubled), Integers({0, 2, 4}));
}

TEST_P(ArrayTest, Reductions) {
  const Array a = counting({2, 3});
  EXPECT_EQ(sum(a).item<int>(), 15);
  EXPECT_EQ(sum(a).dtype(), DType::Int64);
  EXPECT_EQ(integers(max(a, {.axis = 0})), Integers({3, 4, 5}));
  EXPECT_EQ(ptp(a, {.axis = -1, .keepdims = true}).shape(), Shape({2, 1}));
  EXPECT_EQ(argmin(-a, {.axis = {0, 1}}).item<int>(), 5);
  EXPECT_EQ(all(a > 0, {.axis = 1}).to_vector<bool>(), std::vector({false, true}));
  EXPECT_EQ(var(asarray({1.0F, 2.0F, 6.0F}), {.ddof = 1}).item<float>(), 7);
}

TEST_P(ArrayTest, ViewsShareTheirStorage) {
  const Array a = counting({2, 3});
  EXPECT_EQ(integers(transpose(a)), Integers({0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(integers(a(ellipsis, slice({}, {}, -2))), Integers({2, 0, 5, 3}));
  flip(reshape(a, {-1}))(0) = 50;
  reshape(transpose(a), {6})(0) = -1;  // a copy
  EXPECT_EQ(integers(a), Integers({0, 1, 2, 3, 4, 50}));
  EXPECT_THROW(reshape(transpose(a), {6}, {.copy = false}), ValueError);
  EXPECT_THROW(broadcast_to(a, {2, 2, 3}).assign(0), ValueError);
}

TEST_P(ArrayTest, Printing) {
  EXPECT_EQ(printed(counting({2, 2})), "[[0, 1],\n [2, 3]]");
  EXPECT_EQ(printed(counting({2000})), "[0, 1, 2, ..., 1997, 1998, 1999]");
}

TEST_P(ArrayTest, ErrorsAreTypedAndGiveTheValues) {
  const Array a = counting({2, 3});
  EXPECT_PRED_FORMAT2(IsSubstring, "(2, 3)", message_of<ValueError>([&] { a + counting({4}); }));
  EXPECT_PRED_FORMAT2(IsSubstring, "17", message_of<IndexError>([&] { a(0, 17); }));
  EXPECT_THROW(a(0, std::size_t{0} - 1), IndexError);
  EXPECT_THROW(sum(a, {.axis = 2}), AxisError);
  EXPECT_THROW(a += 0.5, TypeError);
  EXPECT_THROW(a.item<int>(), ValueError);
  EXPECT_THROW(min(a(slice(0, 0))), ValueError);
}

TEST_P(ArrayTest, ExplainShowsTheOneKernelThatThenRuns) {
  const Array x = astype(counting({4, 8}), DType::Float32);
  wait();
  const Array p = [&] {
    const Array e = exp(x - max(x, {.axis = -1, .keepdims = true}));
    return e / sum(e, {.axis = -1, .keepdims = true});
  }();
  const std::int64_t before = stats().launches;

  const std::vector<KernelReport> kernels = explain(p);
  ASSERT_EQ(kernels.size(), 1);
  EXPECT_EQ(kernels[0].device, device.filter());
  EXPECT_PRED_FORMAT2(IsSubstring, "exp", to_string(kernels));
  EXPECT_EQ(stats().launches, before);

  wait(p);
  EXPECT_EQ(stats().launches, before + 1);
  EXPECT_NEAR(sum(p).item<float>(), 4, 1e-5);
}

TEST_P(ArrayTest, MovesToEveryDeviceButDoesNotMixThem) {
  const Array a = transpose(counting({2, 2}) + 1);
  for (const Device other : devices()) {
    const Array moved = a.to_device(other);
    EXPECT_EQ(moved.device(), other);
    EXPECT_EQ(integers(moved), Integers({1, 3, 2, 4}));
    if (other == device) continue;
    EXPECT_PRED_FORMAT2(IsSubstring, "to_device", message_of<ValueError>([&] { a + moved; }));
  }
}

}  // namespace
}  // namespace striate
