#pragma once

#include <vector>

#include "core/promotion.h"
#include "striate/creation.h"
#include "striate/reduction.h"

/// Shorthands for the functions that are formulas over other functions.
namespace striate::ops {

/// Python's `start:stop` on one axis.
inline Array part(const Array& x, int axis, std::optional<std::int64_t> start,
                  std::optional<std::int64_t> stop) {
  std::vector<Index> indices(axis, all);
  indices.push_back(slice(start, stop));
  return x.index(indices);
}

inline Array inexact(const Array& x) { return asarray(x, {.dtype = inexact_type(x.dtype())}); }

/// Waits for a condition of one element.
inline bool holds(const Array& condition) { return condition.item<bool>(); }

}  // namespace striate::ops
