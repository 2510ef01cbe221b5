#include "ir/scalar/philox.h"

#include <cmath>

namespace striate::ir {

Block philox(std::array<Value, 2> key, Block counter) {
  Block& x = counter;
  for (int round = 0; round < kPhiloxRounds; ++round) {
    const std::array<Value, 2> a = halves(convert(x[0], DType::UInt64) * kPhiloxMultipliers[0]);
    const std::array<Value, 2> b = halves(convert(x[2], DType::UInt64) * kPhiloxMultipliers[1]);
    x = {b[1] ^ x[1] ^ key[0], b[0], a[1] ^ x[3] ^ key[1], a[0]};
    key = {key[0] + kPhiloxKeySteps[0], key[1] + kPhiloxKeySteps[1]};
  }
  return x;
}

std::array<Value, 2> halves(Value wide) {
  return {convert(wide, DType::UInt32), convert(wide >> 32, DType::UInt32)};
}

Value joined(Value low, Value high) {
  return convert(high, DType::UInt64) << 32 | convert(low, DType::UInt64);
}

Value fraction(Value low, Value high, DType dtype) {
  if (dtype == DType::Float64)
    return convert(convert(joined(low, high) >> 11, DType::Int64), dtype) * 0x1p-53;
  const int bits = dtype == DType::Float32 ? 24 : 11;
  return convert(convert(low >> (32 - bits), DType::Int32), DType::Float32) *
         std::ldexp(1.0, -bits);
}

}  // namespace striate::ir
