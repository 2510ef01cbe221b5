#pragma once

#include "core/promotion.h"
#include "striate/array.h"

namespace striate::ops {

/// The dtype that a fold computes in: the one that its options ask for, or else `usual`, widened so
/// that a floating `out` gets all of its digits.
template <class Options>
DType fold_type(DType usual, const Options& options) {
  if (options.dtype) return *options.dtype;
  const bool widens = options.out && is_inexact(options.out->dtype());
  return widens ? promote(usual, options.out->dtype()) : usual;
}

}  // namespace striate::ops
