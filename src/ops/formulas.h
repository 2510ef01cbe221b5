#pragma once

#include <vector>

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

inline Array inexact(const Array& x) {
  return is_inexact(x.dtype()) ? x : astype(x, DType::Float64);
}

/// Waits for a condition of one element.
inline bool holds(const Array& condition) { return condition.item<bool>(); }

/// The order in which NumPy makes an edited copy of x.
inline Order order_of(const Array& x) {
  return x.flags().f_contiguous && !x.flags().c_contiguous ? Order::F : Order::C;
}

}  // namespace striate::ops
