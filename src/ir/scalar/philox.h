#pragma once

#include <array>

#include "ir/builder.h"

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011).
namespace striate::ir {

inline constexpr int kPhiloxRounds = 10;
inline constexpr std::array<std::uint32_t, 2> kPhiloxMultipliers{0xD2511F53, 0xCD9E8D57};
inline constexpr std::array<std::uint32_t, 2> kPhiloxKeySteps{0x9E3779B9, 0xBB67AE85};

/// Four UInt32 words.
using Block = std::array<Value, 4>;

Block philox(std::array<Value, 2> key, Block counter);

/// These convert between a UInt64 and its UInt32 words, the low one first.
std::array<Value, 2> halves(Value wide);
Value joined(Value low, Value high);

/// A number in [0, 1), from as many of the top bits as the float dtype has. Only Float64 uses
/// `high`.
Value fraction(Value low, Value high, DType dtype);

}  // namespace striate::ir
