#pragma once

#include "striate/reduction.h"

/// Reductions that leave NaN out.
namespace striate {

/// `x` itself if its dtype has no NaN. It gives NumPy's `nansum`, `nancumprod` and their kin.
Array replace_nan(const Array& x, double value, const QueueOptions& options = {});

/// NaN only where there is nothing else.
Array nanmin(const Array& x, const ReduceOptions& options = {});
Array nanmax(const Array& x, const ReduceOptions& options = {});
/// Reading the result throws ValueError if a slice has only NaN.
Array nanargmin(const Array& x, const ReduceOptions& options = {});
Array nanargmax(const Array& x, const ReduceOptions& options = {});

Array nanmean(const Array& x, const ReduceOptions& options = {});
Array nanvar(const Array& x, const ReduceOptions& options = {});
Array nanstd(const Array& x, const ReduceOptions& options = {});

}  // namespace striate
