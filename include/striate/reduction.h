#pragma once

#include <optional>

#include "striate/array.h"

/// Reductions over axes, as in NumPy.
namespace striate {

/// Which axes to reduce: one, a list, or by default all.
struct Axes {
  Axes() = default;
  template <std::integral T>
  Axes(T axis) : list(Dims{static_cast<std::int64_t>(axis)}) {}
  Axes(std::initializer_list<std::int64_t> axes) : list(Dims(axes)) {}
  Axes(const Dims& axes) : list(axes) {}
  Axes(const std::optional<Dims>& axes) : list(axes) {}

  std::optional<Dims> list;
};

struct ReduceOptions {
  Axes axis = {};
  bool keepdims = false;
  /// The dtype to compute in. Taken by sum, prod, mean, var and stddev.
  std::optional<DType> dtype = {};
  /// Subtracted from the count that var and stddev divide by.
  double ddof = 0;
  std::optional<Array> out = {};
  /// A mask of the elements that count. For min and max it needs `initial`.
  std::optional<Array> where = {};
  /// One more element for each result. Taken by sum, prod, min, max, any and all.
  std::optional<Scalar> initial = {};
  /// For var and stddev: the mean, with the reduced axes kept, if it is known.
  std::optional<Array> mean = {};
  STRIATE_QUEUE_OPTIONS
};

Array sum(const Array& x, const ReduceOptions& options = {});
Array prod(const Array& x, const ReduceOptions& options = {});
Array min(const Array& x, const ReduceOptions& options = {});
Array max(const Array& x, const ReduceOptions& options = {});
Array ptp(const Array& x, const ReduceOptions& options = {});
/// The first position of the extreme, counted in C order over the reduced axes.
Array argmin(const Array& x, const ReduceOptions& options = {});
Array argmax(const Array& x, const ReduceOptions& options = {});
Array any(const Array& x, const ReduceOptions& options = {});
Array mean(const Array& x, const ReduceOptions& options = {});
Array var(const Array& x, const ReduceOptions& options = {});
/// NumPy's `std`, renamed because C++ has taken that name.
Array stddev(const Array& x, const ReduceOptions& options = {});

/// `all(x)` is the reduction, and `a(all, 0)` is Python's `a[:, 0]`.
struct All : Index {
  constexpr All() : Index(Kind::Slice) {}
  Array operator()(const Array& x, const ReduceOptions& options = {}) const;
};
inline constexpr All all;

}  // namespace striate
