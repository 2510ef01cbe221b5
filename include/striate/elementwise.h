#pragma once

#include <optional>
#include <span>
#include <utility>

#include "striate/creation.h"
#include "striate/op.h"

/// Elementwise functions and operators on arrays. They promote and broadcast as NumPy's ufuncs do.
namespace striate {

struct ApplyOptions {
  /// Receives the result, and is returned. It may overlap the operands.
  std::optional<Array> out = {};
  /// The dtype of the result, and so of the arithmetic.
  std::optional<DType> dtype = {};
  /// A mask. Where it is false, `out` keeps its elements.
  std::optional<Array> where = {};
  /// Which casts of the operands, and of the result to `out`, are allowed.
  Casting casting = Casting::SameKind;
  /// The layout of a new result.
  Order order = Order::K;
  STRIATE_QUEUE_OPTIONS
};

/// Promotes and broadcasts the operands, and records `op` on them.
Array apply(Op op, std::span<const Operand> operands, const ApplyOptions& options = {});

/// NumPy's `result_type`.
DType result_type(std::span<const Operand> operands);

// One function for each row of ops.def: add, sin, where and so on.
#define STRIATE_FUNCTION_1(Name, name)                                    \
  inline Array name(const Operand& x, const ApplyOptions& options = {}) { \
    return apply(Op::Name, std::span(&x, 1), options);                    \
  }
#define STRIATE_FUNCTION_2(Name, name)                                                        \
  inline Array name(const Operand& x1, const Operand& x2, const ApplyOptions& options = {}) { \
    const Operand operands[] = {x1, x2};                                                      \
    return apply(Op::Name, operands, options);                                                \
  }
#define STRIATE_FUNCTION_3(Name, name)                                              \
  inline Array name(const Operand& condition, const Operand& x1, const Operand& x2, \
                    const ApplyOptions& options = {}) {                             \
    const Operand operands[] = {condition, x1, x2};                                 \
    return apply(Op::Name, operands, options);                                      \
  }
#define STRIATE_OP(Name, name, arity, ...) STRIATE_FUNCTION_##arity(Name, name)
#define STRIATE_MATH STRIATE_OP
#define STRIATE_PART(...)
#include "striate/ops.def"
#undef STRIATE_FUNCTION_1
#undef STRIATE_FUNCTION_2
#undef STRIATE_FUNCTION_3

/// Limits `x` to a range. Either end may be absent.
Array clip(const Array& x, const std::optional<Operand>& low, const std::optional<Operand>& high,
           const ApplyOptions& options = {});
/// NumPy's `round`: halves go to the even neighbour.
Array round(const Array& x, int decimals = 0, const ApplyOptions& options = {});
/// The fractional and the whole part, both with the sign of x.
std::pair<Array, Array> modf(const Array& x, const QueueOptions& options = {});
/// A mantissa from 0.5 up to 1 in size, and the int32 exponent of two that scales it to x.
std::pair<Array, Array> frexp(const Array& x, const QueueOptions& options = {});

// `/` is true division and `%` takes the divisor's sign, as in Python.
#define STRIATE_OPERATOR(symbol, name)                                                 \
  inline Array operator symbol(const Array& a, const Array& b) { return name(a, b); }  \
  inline Array operator symbol(const Array& a, const Scalar& b) { return name(a, b); } \
  inline Array operator symbol(const Scalar& a, const Array& b) { return name(a, b); }
#define STRIATE_UPDATE(symbol, update, name) \
  STRIATE_OPERATOR(symbol, name)             \
  inline Array operator update(const Array& a, const Operand& b) { return name(a, b, {.out = a}); }
STRIATE_UPDATE(+, +=, add)
STRIATE_UPDATE(-, -=, subtract)
STRIATE_UPDATE(*, *=, multiply)
STRIATE_UPDATE(/, /=, divide)
STRIATE_UPDATE(%, %=, remainder)
STRIATE_UPDATE(&, &=, bitwise_and)
STRIATE_UPDATE(|, |=, bitwise_or)
STRIATE_UPDATE(^, ^=, bitwise_xor)
STRIATE_UPDATE(<<, <<=, bitwise_left_shift)
STRIATE_UPDATE(>>, >>=, bitwise_right_shift)
STRIATE_OPERATOR(==, equal)
STRIATE_OPERATOR(!=, not_equal)
STRIATE_OPERATOR(<, less)
STRIATE_OPERATOR(<=, less_equal)
STRIATE_OPERATOR(>, greater)
STRIATE_OPERATOR(>=, greater_equal)
#undef STRIATE_UPDATE
#undef STRIATE_OPERATOR

inline Array operator-(const Array& x) { return negative(x); }
inline Array operator+(const Array& x) { return positive(x); }
inline Array operator~(const Array& x) { return bitwise_invert(x); }

}  // namespace striate
