"""Reductions that leave NaN out."""

from __future__ import annotations

from typing import SupportsIndex, Unpack

from .. import _core
from .._core import ndarray, scheduled
from .._types import ArrayLike, Axes, DTypeLike, Number, Out, Scheduling
from .arguments import to_array_beside
from .cumulative import cumprod, cumsum
from .reductions import NO_VALUE, ddof_of, one_axis

__all__ = [
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
]


@scheduled
def nansum(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Number | None = NO_VALUE,
    where: ArrayLike = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `sum`, with NaN as zero."""
    x = to_array_beside(a, where, out)
    return _core.replace_nan(x, 0).sum(axis, dtype, out, keepdims, initial, where)


@scheduled
def nanprod(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Number | None = NO_VALUE,
    where: ArrayLike = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `prod`, with NaN as one."""
    x = to_array_beside(a, where, out)
    return _core.replace_nan(x, 1).prod(axis, dtype, out, keepdims, initial, where)


@scheduled
def nancumsum(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `cumsum`, with NaN as zero."""
    return cumsum(_core.replace_nan(a, 0), axis, dtype, out)


@scheduled
def nancumprod(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `cumprod`, with NaN as one."""
    return cumprod(_core.replace_nan(a, 1), axis, dtype, out)


@scheduled
def nanmax(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Number | None = None,
    where: ArrayLike = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `max`. It is NaN only where there is nothing else."""
    return _core.nanmax(a, axis, bool(keepdims), out, None, where, initial)


@scheduled
def nanmin(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Number | None = None,
    where: ArrayLike = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `min`. It is NaN only where there is nothing else."""
    return _core.nanmin(a, axis, bool(keepdims), out, None, where, initial)


@scheduled
def nanargmax(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
    *,
    keepdims: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `argmax`. Reading it raises ValueError if a slice has only NaN."""
    return _core.nanargmax(a, one_axis(axis), bool(keepdims), out, None, True, None)


@scheduled
def nanargmin(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
    *,
    keepdims: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `argmin`. Reading it raises ValueError if a slice has only NaN."""
    return _core.nanargmin(a, one_axis(axis), bool(keepdims), out, None, True, None)


@scheduled
def nanmean(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The mean of the elements that are not NaN."""
    return _core.nanmean(a, axis, bool(keepdims), out, dtype, where, None)


@scheduled
def nanvar(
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
    """The variance of the elements that are not NaN."""
    lost = ddof_of("nanvar", ddof, correction)
    return _core.nanvar(a, axis, bool(keepdims), out, dtype, where, lost, mean)


@scheduled
def nanstd(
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
    """The standard deviation of the elements that are not NaN."""
    lost = ddof_of("nanstd", ddof, correction)
    return _core.nanstd(a, axis, bool(keepdims), out, dtype, where, lost, mean)
