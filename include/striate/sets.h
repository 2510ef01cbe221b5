#pragma once

#include <optional>
#include "striate/array.h"

/// Membership and distinct values. Arrays count as flat, and results are sorted.
namespace striate {

/// Whether each element of `x` equals one of `members`.
Array isin(const Array& x, const Array& members, const QueueOptions& options = {});

struct UniqueOptions {
  /// Compares whole slices along this axis, instead of elements.
  std::optional<std::int64_t> axis = {};
  bool indices = false;
  bool inverse = false;
  bool counts = false;
  bool equal_nan = true;
  STRIATE_QUEUE_OPTIONS
};
/// The result of `unique`. The optional parts are present if they were asked for.
struct Unique {
  /// The distinct values, sorted.
  Array values;
  /// Where each value first occurs in the input.
  std::optional<Array> indices = {};
  /// For each element or slice of the input, its place among the values.
  std::optional<Array> inverse = {};
  std::optional<Array> counts = {};
};
/// Finds the distinct values, and waits for the device to count them.
Unique unique(const Array& x, const UniqueOptions& options = {});

Array union1d(const Array& a, const Array& b, const QueueOptions& options = {});

struct Intersection {
  Array values;
  /// If they were asked for: where each value first occurs in either array.
  std::optional<std::pair<Array, Array>> indices = {};
};
Intersection intersect1d(const Array& a, const Array& b, bool indices = false,
                         const QueueOptions& options = {});

/// The distinct elements of `a` that `b` lacks. With `assume_unique` they keep their order.
Array setdiff1d(const Array& a, const Array& b, bool assume_unique = false,
                const QueueOptions& options = {});

/// The distinct elements that are in just one of the arrays.
Array setxor1d(const Array& a, const Array& b, const QueueOptions& options = {});

}  // namespace striate
