#pragma once

#include "runtime/small_steps/host_number.h"
#include "striate/op.h"

/// Single elements of a CPU's arrays, which loops read, combine and write too often to make an
/// array of each. The functions that give a bool return false, having done nothing, where the
/// general operation is needed. A position has an integer for every axis.
namespace striate::ops {

using runtime::HostNumber;

bool try_read(const Array& x, std::span<const std::int64_t> position, HostNumber& number);
bool try_write(const Array& x, std::span<const std::int64_t> position, const HostNumber& number);

/// Exactly one of the two pointers is not null.
struct NumberOperand {
  const HostNumber* number;
  const Scalar* scalar;
};
/// At least one operand is a `HostNumber`.
bool try_apply(Op op, std::span<const NumberOperand> operands, HostNumber& result);

/// A new 0-d array.
Array to_array(const HostNumber& number);

[[noreturn]] void refuse_position(std::int64_t position, int axis, std::int64_t extent);
/// A position on an axis, counted from its start. Throws IndexError.
inline std::int64_t wrap_position(std::int64_t position, int axis, std::int64_t extent) {
  if (position < -extent || position >= extent) refuse_position(position, axis, extent);
  return position < 0 ? position + extent : position;
}

}  // namespace striate::ops
