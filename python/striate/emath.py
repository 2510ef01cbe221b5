"""Functions that turn to complex numbers if an element lies outside their real domain.

The values decide the result's dtype, so each waits for the device.
"""

from __future__ import annotations

from typing import Unpack

import numpy as np

from ._core import ndarray, scheduled
from ._library.arguments import op, to_array, to_arrays
from ._types import ArrayLike, Scheduling

__all__ = ["arccos", "arcsin", "arctanh", "log", "log2", "log10", "logn", "power", "sqrt"]


@scheduled
def sqrt(x: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The square root, which is imaginary for a negative number."""
    return op.sqrt(_complex_if_negative(x))


@scheduled
def log(x: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The natural logarithm, which is complex for a negative number."""
    return op.log(_complex_if_negative(x))


@scheduled
def log2(x: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """As `log`, to the base 2."""
    return op.log2(_complex_if_negative(x))


@scheduled
def log10(x: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """As `log`, to the base 10."""
    return op.log10(_complex_if_negative(x))


@scheduled
def logn(n: ArrayLike, x: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """As `log`, to the base n."""
    base, number = to_arrays(n, x)
    return log(number) / log(base)


@scheduled
def power(x: ArrayLike, p: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """`x**p`. It is complex if a base is negative, and inexact if an exponent is."""
    base, exponent = to_arrays(x, p)
    if exponent.dtype.kind == "i" and (exponent < 0).any():
        exponent = exponent * 1.0
    return op.pow(_complex_if_negative(base), exponent)


@scheduled
def arccos(x: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The inverse cosine, which is complex outside [-1, 1]."""
    return op.acos(_complex_if_beyond_one(x))


@scheduled
def arcsin(x: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The inverse sine, which is complex outside [-1, 1]."""
    return op.asin(_complex_if_beyond_one(x))


@scheduled
def arctanh(x: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The inverse hyperbolic tangent, which is complex outside [-1, 1]."""
    return op.atanh(_complex_if_beyond_one(x))


def _complex_if_negative(x: ArrayLike) -> ndarray:
    array = to_array(x)
    return _complex(array) if array.dtype.kind != "c" and (array < 0).any() else array


def _complex_if_beyond_one(x: ArrayLike) -> ndarray:
    array = to_array(x)
    return _complex(array) if array.dtype.kind != "c" and (abs(array) > 1).any() else array


def _complex(x: ndarray) -> ndarray:
    # NumPy takes float16 to complex128 here, unlike in its promotion.
    return x.astype(np.complex128 if x.dtype == np.float16 else np.promote_types(x.dtype, "c8"))
