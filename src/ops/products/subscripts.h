#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "striate/array.h"

namespace striate::ops {

/// What einsum's text says: a label for each axis of each operand, and of the output. A label is a
/// letter, or for an axis of an ellipsis its negative position from the ellipsis's end.
struct Subscripts {
  std::vector<Dims> inputs;
  Dims output;
};

/// Throws ValueError unless the text is well formed, and fits the operands' numbers of axes.
Subscripts parse_subscripts(std::string_view text, std::span<const Array> operands);

}  // namespace striate::ops
