// Functions of the table give the same results for arrays and in kernels.

#include <cmath>

#include "on_devices.h"

namespace striate {
namespace {

using test::Integers;
using test::integers;
using Floats = std::vector<float>;

Array array_of(const Floats& values) {
  return from_host(values.data(), DType::Float32, {std::ssize(values)});
}

using ScalarFunctions = test::OnDevices;
STRIATE_TEST_ON_DEVICES(ScalarFunctions);

TEST_P(ScalarFunctions, PartsOfFloats) {
  const Array x = array_of({-2.75F, 0, 0.125F, 96});
  const auto fraction = vectorize([](Val v) { return modf(v).first; });
  const auto whole = vectorize([](Val v) { return modf(v).second; });
  for (const auto& [first, second] : {modf(x), std::pair{fraction(x), whole(x)}}) {
    EXPECT_EQ(first.to_vector<float>(), (Floats{-0.75F, 0, 0.125F, 0}));
    EXPECT_EQ(second.to_vector<float>(), (Floats{-2, 0, 0, 96}));
  }
  const auto mantissa = vectorize([](Val v) { return frexp(v).first; });
  const auto exponent = vectorize([](Val v) { return frexp(v).second; });
  for (const auto& [first, second] : {frexp(x), std::pair{mantissa(x), exponent(x)}}) {
    EXPECT_EQ(first.to_vector<float>(), (Floats{-0.6875F, 0, 0.5F, 0.75F}));
    EXPECT_EQ(second.dtype(), DType::Int32);
    EXPECT_EQ(integers(second), (Integers{2, 0, -2, 7}));
  }
}

TEST_P(ScalarFunctions, Gamma) {
  const Floats values{0.5F, 5, -1.5F, 30};
  const Array x = array_of(values);
  const auto traced = vectorize([](Val v) { return gamma(v); });
  const auto traced_log = vectorize([](Val v) { return lgamma(v); });
  for (const auto& [plain, log] : {std::pair{gamma(x), lgamma(x)}, {traced(x), traced_log(x)}}) {
    for (int i = 0; i < std::ssize(values); ++i) {
      const double expected = std::tgamma(static_cast<double>(values[i]));
      EXPECT_NEAR(plain(i).item<float>() / expected, 1, 1e-5);
      EXPECT_NEAR(log(i).item<float>() / std::log(expected), 1, 1e-5);
    }
  }
}

}  // namespace
}  // namespace striate
