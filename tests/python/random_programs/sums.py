"""Float reductions for the oracle: exact where every order gives one result, else with a bound."""

from dataclasses import dataclass

import numpy as np


class Unspecified(Exception):
    """More than one result would be right."""


@dataclass
class Estimate:
    """A result that is checked within a tolerance, and that later steps therefore cannot use."""

    value: np.ndarray
    tolerance: np.ndarray


def checked_sum(x, **options):
    result = np.sum(x, **options)
    if result.dtype.kind in "biu" or _sums_exactly(x, result.dtype, options):
        return result
    return _estimate(np.sum, x, result, options, error_scale=np.abs)


def checked_mean(x, **options):
    _require_samples(x, 0, options)
    result = np.mean(x, **options)
    # NumPy rounds a float16 or complex mean more than once.
    if result.dtype in (np.float32, np.float64) and _sums_exactly(x, result.dtype, options):
        return result
    return _estimate(np.mean, x, result, options, error_scale=np.abs)


def checked_prod(x, **options):
    result = np.prod(x, **options)
    if result.dtype.kind in "biu":
        return result
    if result.dtype.kind == "c":
        raise Unspecified("the signs of zeros in a complex product depend on the order")
    sizes = _finite_sizes(x)
    largest = np.prod(np.maximum(sizes, 1), axis=options["axis"])
    if np.any(sizes % 1 != 0) or np.any(largest > 2 ** np.finfo(result.dtype).nmant):
        raise Unspecified("a rounded product")
    return result


def checked_spread(function, x, ddof=0, **options):
    _require_samples(x, ddof, options)
    if not np.all(np.isfinite(x)):
        raise Unspecified("the spread of infinities")
    result = function(x, ddof=ddof, **options)
    variance = _estimate(np.var, x, result, options, lambda x: 4 * np.abs(x) ** 2, ddof=ddof)
    if function is np.var:
        return variance
    return Estimate(np.sqrt(variance.value), np.sqrt(variance.tolerance))


def _estimate(function, x, result, options, error_scale, **extra):
    """The result in high precision, with the error bound of a sum taken in the worst order."""
    info = np.finfo(result.dtype)
    wide = np.asarray(x, np.promote_types(x.dtype, np.longdouble))
    where = {"axis": options["axis"], "keepdims": options["keepdims"]}
    sizes = error_scale(np.nan_to_num(wide, posinf=0, neginf=0))
    if np.any(np.sum(sizes, **where) > info.max / 2):
        raise Unspecified("whether a partial sum overflows depends on the order")
    scale = (np.sum if function is np.sum else np.mean)(sizes, **where)
    # Sums of float16 accumulate in float32.
    step = np.minimum(info.eps, np.finfo(np.float32).eps).astype(np.float64)
    relative = x.size / max(result.size, 1) * step + 4 * float(info.eps)
    value = np.empty_like(result)
    value[...] = function(wide, **where, **extra)
    return Estimate(value, relative * scale + 4 * info.smallest_subnormal)


def _require_samples(x, ddof, options):
    count = np.sum(np.ones(x.shape, bool), axis=options["axis"])
    if x.size == 0 or np.any(count <= ddof):
        raise Unspecified("NumPy warns that there are too few samples")


def _sums_exactly(x, dtype, options):
    """Whether all terms are multiples of a unit, so few of which fit that no sum is rounded."""
    for part in (np.real(x), np.imag(x)):
        sizes = _finite_sizes(part)
        unit = next((unit for unit in (1, 1 / 4, 1 / 64) if np.all(sizes % unit == 0)), None)
        total = np.sum(sizes, axis=options["axis"])
        if unit is None or np.any(total > unit * 2 ** np.finfo(dtype).nmant):
            return False
    return True


def _finite_sizes(x):
    sizes = np.abs(np.asarray(x, np.float64))
    return np.where(np.isfinite(sizes), sizes, 0)
