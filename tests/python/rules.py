"""NumPy's functions, with striate's documented rule wherever NumPy's own result varies.

Casts from float to integer saturate and turn NaN into 0, and -0 orders below +0.
"""

import numpy as np


def astype(x, dtype):
    dtype = np.dtype(dtype)
    if x.dtype.kind == "c" and dtype.kind in "iuf":
        x = x.real
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        with np.errstate(all="ignore"):
            return x.astype(dtype)
    info = np.iinfo(dtype)
    wide = np.asarray(x, np.float64)
    low, high = wide <= info.min, wide >= float(info.max)
    result = np.empty_like(x, dtype)
    result[...] = np.where(low | high | np.isnan(wide), 0, wide)
    result[low], result[high] = info.min, info.max
    return result if isinstance(x, np.ndarray) else result[()]


def maximum(x1, x2):
    return _sign_zeros(np.maximum(x1, x2), _signbit(x1) & _signbit(x2))


def minimum(x1, x2):
    return _sign_zeros(np.minimum(x1, x2), _signbit(x1) | _signbit(x2))


def clip(x, low, high):
    result = np.clip(x, low, high)
    # All three are promoted together, so neither step may round to a narrower dtype.
    return _with_values(result, minimum(maximum(np.asarray(x, result.dtype), low), high))


def max(x, **options):
    return _sign_zeros(np.max(x, **options), np.all(_signbit(x), **options))


def min(x, **options):
    return _sign_zeros(np.min(x, **options), np.any(_signbit(x), **options))


def ptp(x, **options):
    return np.subtract(max(x, **options), min(x, **options))


def _signbit(x):
    return np.signbit(np.real(x))


def _sign_zeros(result, negative):
    if result.dtype.kind != "f":
        return result
    return _with_values(result, np.where(result == 0, np.where(negative, -0.0, 0.0), result))


def _with_values(result, values):
    """Keeps the layout that NumPy chose for `result`."""
    if isinstance(result, np.generic):
        return result.dtype.type(values)
    result[...] = values
    return result
