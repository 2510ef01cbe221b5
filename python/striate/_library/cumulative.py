"""Running sums and products, and sums that cannot overflow."""

from __future__ import annotations

from typing import SupportsIndex, Unpack, cast

from .. import _core
from .._core import deliver, ndarray, scheduled, ufunc
from .._types import ArrayLike, Axes, DTypeLike, Out, Scheduling
from .arguments import (
    flat_or_axis,
    op,
    to_array,
    to_array_beside,
)
from .joining import concat

__all__ = [
    "cumlogsumexp",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "logsumexp",
    "reduce_hypot",
]


@scheduled
def cumsum(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The running sums along the axis, or along the flattened array."""
    return _core.accumulate(op.add, *flat_or_axis(to_array_beside(a, out), axis), dtype, out)


@scheduled
def cumprod(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The running products along the axis, or along the flattened array."""
    return _core.accumulate(op.multiply, *flat_or_axis(to_array_beside(a, out), axis), dtype, out)


@scheduled
def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The running sums along the axis. With `include_initial` they start with 0."""
    return _cumulative("cumulative_sum", op.add, to_array(x), axis, dtype, out, include_initial)


@scheduled
def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The running products along the axis. With `include_initial` they start with 1."""
    return _cumulative(
        "cumulative_prod", op.multiply, to_array(x), axis, dtype, out, include_initial
    )


@scheduled
def cumlogsumexp(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The logarithms of the running sums of exp(x), without overflow."""
    return _cumulative("cumlogsumexp", op.logaddexp, to_array(x), axis, dtype, out, include_initial)


@scheduled
def logsumexp(
    x: ArrayLike,
    /,
    *,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The logarithm of the sum of exp(x) over the axes, without overflow."""
    return _core.logsumexp(x, axis, bool(keepdims), out, dtype, True, None)


@scheduled
def reduce_hypot(
    x: ArrayLike,
    /,
    *,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The root of the sum of squares over the axes, without overflow."""
    return op.hypot.reduce(x, axis, dtype, out, keepdims)


def _cumulative(
    function: str,
    step: ufunc,
    x: ndarray,
    axis: SupportsIndex | None,
    dtype: DTypeLike | None,
    out: Out,
    include_initial: bool,
) -> ndarray:
    if axis is None and x.ndim > 1:
        raise ValueError(f"{function}: give an axis for an array of shape {x.shape}")
    x, axis = flat_or_axis(x, axis)
    if not include_initial:
        return _core.accumulate(step, x, axis, dtype, out)
    results = _core.accumulate(step, x, axis, dtype, None)
    first = _core.full(
        (*x.shape[:axis], 1, *x.shape[axis + 1 :]),
        cast(float, step.identity),
        results.dtype,
        x.device,
        None,
        None,
    )
    return deliver(function, concat((first, results), axis), out)
