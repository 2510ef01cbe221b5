// The interpreter and compiled code give the same bits where processors tend to differ.

#include <cmath>
#include <limits>

#include "backends/cpu/cpu.h"
#include "core/settings.h"
#include "on_devices.h"

namespace striate {
namespace {

using enum DType;
using Bytes = std::vector<std::uint8_t>;

constexpr DType kRealTypes[] = {Bool,   Int8,   Int16,  Int32,   Int64,   UInt8,
                                UInt16, UInt32, UInt64, Float16, Float32, Float64};

template <Element T>
Array array_of(const std::vector<T>& values) {
  return from_host(values.data(), dtype_of<T>(), {std::ssize(values)});
}

/// Each power of two with its neighbours, and integers just beside a tie between two Float32.
std::vector<std::int64_t> hard_integers() {
  std::vector<std::int64_t> values;
  for (int bit = 0; bit < 64; ++bit) {
    const std::uint64_t power = std::uint64_t{1} << bit;
    for (const std::uint64_t x : {power, power + (power >> 24), power + 3 * (power >> 24)}) {
      for (const std::uint64_t near : {x - 1, x, x + 1}) {
        values.push_back(static_cast<std::int64_t>(near));
        values.push_back(static_cast<std::int64_t>(-near));
      }
    }
  }
  return values;
}

Array special_values(DType dtype) {
  std::vector<double> values;
  for (const double x : {0.0,      5e-324,
                         1e-40,    6e-8,
                         0.1,      0.5,
                         1.0,      1.5,
                         2.5,      7.0,
                         88.5,     128.0,
                         255.5,    709.785,
                         65520.0,  0x1p31,
                         0x1p32,   0x1p63,
                         0x1p64,   1e300,
                         HUGE_VAL, std::numeric_limits<double>::quiet_NaN()}) {
    values.insert(values.end(), {x, -x});
  }
  return astype(array_of(values), dtype);
}

/// The sign of a NaN is unspecified.
Bytes bytes_of(const Array& x) {
  const Array plain = is_float(x.dtype()) ? where(isnan(x), NAN, x) : x;
  Bytes bytes(plain.nbytes());
  plain.copy_to_host(bytes.data());
  return bytes;
}

class Tiers : public test::Sandbox {
 protected:
  ~Tiers() override { cpu::set_tier(setting("STRIATE_CPU_TIER")); }

  template <class Compute>
  static bool agree(const Compute& compute) {
    cpu::set_tier("compiled");
    const Array compiled = compute();
    wait(compiled);
    cpu::set_tier("interpreter");
    return bytes_of(compute()) == bytes_of(compiled);
  }

 private:
  const DeviceScope scope_{Device("cpu")};
};

TEST_F(Tiers, AgreeOnCasts) {
  for (const DType from : kRealTypes) {
    const Array x = is_float(from) ? special_values(from) : astype(array_of(hard_integers()), from);
    wait(x);
    for (const DType to : kRealTypes)
      EXPECT_TRUE(agree([&] { return astype(x, to); })) << name(from) << " to " << name(to);
  }
}

TEST_F(Tiers, AgreeOnEveryOperation) {
  for (const DType dtype : {Int8, UInt32, Int64, Float32, Float64}) {
    const Array x = special_values(dtype);
    const Array column = reshape(x, {-1, 1});
    wait(x);
    for (int row = 0; row < kOpCount; ++row) {
      const auto op = static_cast<Op>(row);
      // A negative exponent is an error for integers.
      const Array y = op == Op::Pow && is_integer(dtype) ? x & 63 : x;
      const Operand operands[] = {column, y, y};
      const auto compute = [&] { return apply(op, std::span(operands).first(arity(op))); };
      try {
        // For integers, a function of floats is only a cast and then the same code.
        if (is_integer(dtype) && is_float(compute().dtype())) continue;
        EXPECT_TRUE(agree(compute)) << name(op) << " of " << name(dtype);
      } catch (const TypeError&) {
        continue;
      }
    }
  }
}

template <class T>
void expect_one_rounding() {
  const std::vector<std::int64_t> bits = hard_integers();
  const std::vector<T> values(bits.begin(), bits.end());
  std::vector<float> expected;
  for (const T value : values) expected.push_back(static_cast<float>(value));
  const Array x = array_of(values);
  const Array out = zeros(x.shape(), {.dtype = Float32});
  const auto in_a_loop = kernel([&](Item, View from, View to) {
    for_(x.size(), [&](Val i) { to(i) = cast(from(i), Float32); });
  });
  in_a_loop.launch({1}, x, out);
  EXPECT_EQ(out.to_vector<float>(), expected);
  EXPECT_EQ(astype(x, Float32).to_vector<float>(), expected);
}

TEST_F(Tiers, RoundWideIntegersOnce) {
  for (const char* tier : {"interpreter", "compiled"}) {
    SCOPED_TRACE(tier);
    cpu::set_tier(tier);
    expect_one_rounding<std::int64_t>();
    expect_one_rounding<std::uint64_t>();
  }
}

}  // namespace
}  // namespace striate
