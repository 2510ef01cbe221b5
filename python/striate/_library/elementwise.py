"""Elementwise functions: the ufuncs with their other names, clip and round."""

import operator
from typing import SupportsIndex, Unpack

from .. import _core
from .._core import ndarray, scheduled, ufunc
from .._types import ArrayLike, Casting, DTypeLike, Order, Out, Scheduling

__all__ = ["around", "clip", "round", "ufunc"]

# NumPy's names for functions that the table lists under the Array API's.
_ALIASES = {
    "absolute": "abs",
    "arccos": "acos",
    "arccosh": "acosh",
    "arcsin": "asin",
    "arcsinh": "asinh",
    "arctan": "atan",
    "arctan2": "atan2",
    "arctanh": "atanh",
    "bitwise_not": "bitwise_invert",
    "conjugate": "conj",
    "degrees": "rad2deg",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "mod": "remainder",
    "power": "pow",
    "radians": "deg2rad",
    "right_shift": "bitwise_right_shift",
    "true_divide": "divide",
}
UFUNCS = _core.ufuncs | {alias: _core.ufuncs[name] for alias, name in _ALIASES.items()}


@scheduled
def clip(
    a: ArrayLike,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: Out = None,
    *,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
    where: ArrayLike = True,
    casting: Casting = "same_kind",
    order: Order = "K",
    dtype: DTypeLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Limits `a` to a range. Either end may be absent, or be named `a_min` or `a_max`."""
    if a_min is not None or a_max is not None:
        if (min is not None and a_min is not None) or (max is not None and a_max is not None):
            raise ValueError("clip: a bound was given twice: use min and max, or a_min and a_max")
        min = a_min if min is None else min
        max = a_max if max is None else max
    return _core.clip(a, min, max, dtype, out, where, casting, order)


@scheduled
def round(
    a: ArrayLike, decimals: SupportsIndex = 0, out: Out = None, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """Rounds `a` to a number of decimal places. Halves go to the even neighbour."""
    return _core.round(a, operator.index(decimals), out)


around = round
