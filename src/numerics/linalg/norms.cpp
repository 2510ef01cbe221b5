#include <cmath>

#include "core/error.h"
#include "numerics/linalg/solving.h"
#include "numerics/linalg/stack.h"
#include "ops/formulas.h"

namespace striate::linalg {
namespace {

using ops::inexact;

/// The largest of no lengths is 0, and the smallest is an error.
Array extreme(bool largest, const Array& lengths, ReduceOptions options) {
  if (!largest) return min(lengths, options);
  if (lengths.size() == 0) options.initial = 0;
  return max(lengths, options);
}

}  // namespace

Array vector_norm(const Array& given, double order, const NormOptions& options) {
  return ordered(options, [&] {
    const Array x = inexact(given);
    const ReduceOptions over{.axis = options.axis, .keepdims = options.keepdims};
    if (std::isinf(order)) return extreme(order > 0, abs(x), over);
    if (order == 0) return astype(sum(x != 0, over), real_type(x.dtype()));
    if (order == 1) return sum(abs(x), over);
    if (order != 2) return pow(sum(pow(abs(x), order), over), 1 / order);
    // The squares of small float16 numbers would vanish.
    if (x.dtype() == DType::Float16)
      return astype(sqrt(sum(square(astype(x, DType::Float32)), over)), x.dtype());
    return sqrt(sum(is_complex(x.dtype()) ? square(real(x)) + square(imag(x)) : square(x), over));
  });
}

Array matrix_norm(const Array& given, MatrixNorm order, const NormOptions& options) {
  return ordered(options, [&] {
    using enum MatrixNorm;
    const Dims axes =
        normalize_axes("matrix_norm", options.axis.list.value_or(Dims{-2, -1}), given.ndim());
    if (axes.size() != 2) fail<ValueError>("matrix_norm: needs two axes, not {}", to_string(axes));
    const Array x = moveaxis(inexact(given), axes, {-2, -1});
    const Array norms = [&] {
      if (order == Frobenius) return vector_norm(x, 2, {.axis = {-2, -1}});
      if (order == Nuclear) return sum(svdvals(x), {.axis = -1});
      const bool by_rows = order == LargestRow || order == SmallestRow;
      const Array lengths = order == LargestSingular || order == SmallestSingular
                                ? svdvals(x)
                                : sum(abs(x), {.axis = by_rows ? -1 : -2});
      return extreme(order == LargestColumn || order == LargestSingular || order == LargestRow,
                     lengths, {.axis = -1});
    }();
    return options.keepdims ? expand_dims(norms, axes) : norms;
  });
}

Array cond(const Array& a, MatrixNorm order, const QueueOptions& options) {
  return ordered(options, [&] {
    require_matrices("cond", a);
    if (shorter_side(a) == 0) fail<LinAlgError>("cond: is not defined for empty matrices");
    const Array ratio = [&] {
      if (order == MatrixNorm::LargestSingular || order == MatrixNorm::SmallestSingular) {
        const Array s = svdvals(a);
        return order == MatrixNorm::LargestSingular ? s(ellipsis, 0) / s(ellipsis, -1)
                                                    : s(ellipsis, -1) / s(ellipsis, 0);
      }
      const auto [inverse, singular] = try_inverse("cond", a);
      const Array usable = where(singular(ellipsis, newaxis, newaxis), 0, inverse);
      return where(singular, NAN, matrix_norm(a, order) * matrix_norm(usable, order));
    }();
    return where(isnan(ratio) & ~any(isnan(a), {.axis = {-2, -1}}), INFINITY, ratio);
  });
}

}  // namespace striate::linalg
