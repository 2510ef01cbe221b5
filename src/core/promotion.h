#pragma once

#include <array>
#include <optional>
#include <span>

#include "striate/dtype.h"
#include "striate/op.h"

namespace striate {

/// Which dtypes an operation computes in, given the promotion of its operands.
enum class Rule : std::uint8_t {
  Any,
  NoBool,
  Number,      // bool becomes int8
  RealNumber,  // likewise, and no complex
  Integer,     // likewise, and no floats
  Whole,       // integers only
  Count,       // as for Integer, and the result is uint8
  Bits,        // bool and integers
  Real,        // no complex
  Quotient,    // bool and integers become float64
  Special,     // likewise, and no complex
  Double,      // float64 or complex128
  Scale,       // a float as for Float, then an integer
  Inexact,     // bool and integers become the smallest float that holds them
  Float,       // likewise, and no complex
  Magnitude,   // the result is real
  Compare,     // the result is bool
  Test,        // likewise
  FloatTest,   // likewise, with operands as for Float
  Logical,     // likewise, and operands become bool
  Choice,      // a bool, then two promoted operands
};

/// The most operands of a user's function. The library's own operations have five at most.
inline constexpr int kMaxOperands = 8;

struct OperandType {
  DType dtype;
  bool weak;
};

struct Signature {
  /// What each operand is cast to.
  std::array<DType, kMaxOperands> operands;
  DType result;
};

Rule rule(Op op);

/// The dtype of a mean of elements of this type.
constexpr DType inexact_type(DType type) { return is_inexact(type) ? type : DType::Float64; }

/// The dtype of a sum or product of elements of this type.
constexpr DType total_type(DType type) {
  return is_inexact(type) ? type : is_unsigned(type) ? DType::UInt64 : DType::Int64;
}

/// NumPy 2's promotion of at least one operand.
DType common_type(std::span<const OperandType> operands);

/// The loop that NumPy would pick, or the one whose result is `wanted`. Throws TypeError if there
/// is none, or if `casting` forbids the casts to it.
Signature resolve(Op op, std::span<const OperandType> operands, std::optional<DType> wanted,
                  Casting casting = Casting::SameKind);

}  // namespace striate
