#pragma once

#include <optional>
#include <span>

#include "striate/array.h"

/// Functions that join, shift and repeat arrays.
namespace striate {

struct JoinOptions {
  std::int64_t axis = 0;
  std::optional<Array> out = {};
  std::optional<DType> dtype = {};
  Casting casting = Casting::SameKind;
  STRIATE_QUEUE_OPTIONS
};
/// Joins arrays along an axis that they have, or along a new one.
Array concat(std::span<const Array> arrays, const JoinOptions& options = {});
Array stack(std::span<const Array> arrays, const JoinOptions& options = {});

/// Shifts each of the axes, with wrap-around.
Array roll(const Array& x, const Dims& shifts, const Dims& axes, const QueueOptions& options = {});
/// Repeats the whole array this often along each axis, counted from the last.
Array tile(const Array& x, const Dims& counts, const QueueOptions& options = {});
/// Repeats each slice along an axis. With an array of counts, the call waits for their total.
Array repeat(const Array& x, const Operand& counts, std::int64_t axis,
             const QueueOptions& options = {});

/// A new array of this shape, filled with the elements over and over.
Array resize(const Array& x, const Shape& shape, const QueueOptions& options = {});

}  // namespace striate
