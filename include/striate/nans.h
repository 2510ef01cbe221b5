#pragma once

#include "striate/reduction.h"

/// Reductions that leave NaN out.
namespace striate {

/// Returns `x` with `value` in place of each NaN, or `x` itself if its dtype has no NaN. Reduce the
/// result to get NumPy's `nansum`, `nancumprod` and their kin.
Array replace_nan(const Array& x, double value, const QueueOptions& options = {});

/// The least and the greatest element. The result is NaN only for a slice that has nothing else.
Array nanmin(const Array& x, const ReduceOptions& options = {});
Array nanmax(const Array& x, const ReduceOptions& options = {});
/// Reading the result throws ValueError if a slice has only NaN.
Array nanargmin(const Array& x, const ReduceOptions& options = {});
Array nanargmax(const Array& x, const ReduceOptions& options = {});

Array nanmean(const Array& x, const ReduceOptions& options = {});
Array nanvar(const Array& x, const ReduceOptions& options = {});
Array nanstd(const Array& x, const ReduceOptions& options = {});

}  // namespace striate
