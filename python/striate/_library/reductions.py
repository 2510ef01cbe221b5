"""Reductions.

`axis` is an axis or a tuple of them, and None means all. `where` is a mask of the elements that
count, and `initial` is one more element for each result. Without it, sums and products start from
0 and 1; with `initial=None`, from their first elements.
"""

import inspect
import operator
from typing import Any, SupportsIndex, Unpack

import numpy as np

from .. import _core
from .._core import ndarray, scheduled, ufunc
from .._types import ArrayLike, Axes, DTypeLike, Number, Out, Scheduling
from .arguments import op

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "max",
    "mean",
    "min",
    "prod",
    "ptp",
    "std",
    "sum",
    "var",
]

# NumPy's mark for an argument that was not given, where None has a meaning of its own.
NO_VALUE: Any = inspect.signature(np.sum).parameters["initial"].default


@scheduled
def sum(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Number | None = NO_VALUE,
    where: ArrayLike = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The sum over the axes. Small integers are widened to 64 bits."""
    if initial is NO_VALUE:
        return _core.sum(a, axis, bool(keepdims), out, dtype, where, None)
    return reduce_from(initial, op.add, a, axis, keepdims, out, dtype, where)


@scheduled
def prod(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Number | None = NO_VALUE,
    where: ArrayLike = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The product over the axes. Small integers are widened to 64 bits."""
    if initial is NO_VALUE:
        return _core.prod(a, axis, bool(keepdims), out, dtype, where, None)
    return reduce_from(initial, op.multiply, a, axis, keepdims, out, dtype, where)


@scheduled
def mean(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The arithmetic mean over the axes."""
    return _core.mean(a, axis, bool(keepdims), out, dtype, where, None)


@scheduled
def var(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The variance over the axes. `correction` is another name for `ddof`."""
    return _core.var(
        a, axis, bool(keepdims), out, dtype, where, ddof_of("var", ddof, correction), mean
    )


@scheduled
def std(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The standard deviation over the axes. `correction` is another name for `ddof`."""
    return _core.std(
        a, axis, bool(keepdims), out, dtype, where, ddof_of("std", ddof, correction), mean
    )


@scheduled
def min(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Number | None = None,
    where: ArrayLike = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The smallest element over the axes. NaN wins."""
    return _core.min(a, axis, bool(keepdims), out, None, where, initial)


@scheduled
def max(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Number | None = None,
    where: ArrayLike = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The largest element over the axes. NaN wins."""
    return _core.max(a, axis, bool(keepdims), out, None, where, initial)


@scheduled
def ptp(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Out = None,
    keepdims: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The largest element less the smallest, over the axes."""
    return _core.ptp(a, axis, bool(keepdims), out, None, True, None)


@scheduled
def any(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Whether any element over the axes is non-zero."""
    return _core.any(a, axis, bool(keepdims), out, None, where, None)


@scheduled
def all(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Whether every element over the axes is non-zero."""
    return _core.all(a, axis, bool(keepdims), out, None, where, None)


@scheduled
def argmin(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
    *,
    keepdims: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The first position of the smallest element, along the axis or in C order."""
    return _core.argmin(a, one_axis(axis), bool(keepdims), out, None, True, None)


@scheduled
def argmax(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
    *,
    keepdims: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The first position of the largest element, along the axis or in C order."""
    return _core.argmax(a, one_axis(axis), bool(keepdims), out, None, True, None)


amin = min
amax = max


def reduce_from(
    initial: Number | None,
    function: ufunc,
    a: ArrayLike,
    axis: Axes | None,
    keepdims: bool,
    out: Out,
    dtype: DTypeLike | None,
    where: ArrayLike,
) -> ndarray:
    """Starts from a number, the identity for `NO_VALUE`, or the first element for None."""
    if initial is None:
        return _core.reduce_from_first(function, a, axis, bool(keepdims), out, dtype, where)
    start = None if initial is NO_VALUE else initial
    return _core.reduce(function, a, axis, bool(keepdims), out, dtype, where, start)


def one_axis(axis: SupportsIndex | None) -> int | None:
    return None if axis is None else operator.index(axis)


def ddof_of(function: str, ddof: float, correction: float | None) -> float:
    if correction is None:
        return float(ddof)
    if ddof != 0:
        raise ValueError(f"{function}: got ddof={ddof} and correction={correction}: give only one")
    return float(correction)
