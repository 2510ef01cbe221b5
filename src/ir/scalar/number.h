#pragma once

#include <span>

#include "ir/builder.h"

namespace striate::ir {

/// A value of any dtype. `im` is present only for complex ones. A float16 is held as the Float32
/// of the same value.
struct Number {
  DType dtype;
  Value re;
  Value im = {};
};

inline int part_count(DType dtype) { return is_complex(dtype) ? 2 : 1; }
inline Value& part(Number& number, int which) { return which == 0 ? number.re : number.im; }
inline Value part(const Number& number, int which) { return which == 0 ? number.re : number.im; }

/// The type of the values in a `Number` of this dtype.
constexpr DType register_type(DType dtype) {
  return dtype == DType::Float16 ? DType::Float32 : real_type(dtype);
}

/// The element type of a buffer that holds this dtype. A complex number takes two elements.
constexpr DType memory_type(DType dtype) {
  return dtype == DType::Bool ? DType::UInt8 : real_type(dtype);
}

Value from_memory(Value element, DType dtype);
Value to_memory(Value part, DType dtype);

/// The least or greatest value of a real type; infinite for floats.
Value lowest(Builder& builder, DType type);
Value highest(Builder& builder, DType type);

/// NumPy's `astype`. A float that does not fit an integer type saturates, and NaN becomes 0.
Number cast(const Number& x, DType dtype);

/// Emits an operation of ops.def, on operands that promotion has already cast.
Number apply(Op op, std::span<const Number> operands);

/// An absent condition holds.
Number select(Value condition, const Number& if_true, const Number& if_false);

/// The order of NumPy's `sort`, in which NaN comes last.
Value sorts_before(const Number& a, const Number& b);

}  // namespace striate::ir
