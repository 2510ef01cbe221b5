"""Running sums and products, differences, and integrals."""

from __future__ import annotations

import math
import operator
from typing import Any, SupportsIndex, cast

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _core
from .._core import Queue, deliver, ndarray, scheduled, ufunc
from .._types import ArrayLike, Axes, Depends, DTypeLike, Out
from .arguments import (
    flat_or_axis,
    inexact,
    op,
    part,
    shape_of,
    to_array,
    to_array_beside,
    to_arrays,
    to_shape,
)
from .joining import concat

__all__ = [
    "cumlogsumexp",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "diff",
    "ediff1d",
    "gradient",
    "logsumexp",
    "reduce_hypot",
    "trapezoid",
    "unwrap",
]


@scheduled
def cumsum(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    *,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The running sums along the axis, or along the flattened array."""
    return _core.accumulate(op.add, *flat_or_axis(to_array_beside(a, out), axis), dtype, out)


@scheduled
def cumprod(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    *,
    queue: Queue | None = None,
    depends: Depends = (),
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
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The running sums along the axis. With `include_initial` they start with 0."""
    return _running("cumulative_sum", op.add, to_array(x), axis, dtype, out, include_initial)


@scheduled
def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The running products along the axis. With `include_initial` they start with 1."""
    return _running("cumulative_prod", op.multiply, to_array(x), axis, dtype, out, include_initial)


@scheduled
def cumlogsumexp(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The logarithms of the running sums of exp(x), without overflow."""
    return _running("cumlogsumexp", op.logaddexp, to_array(x), axis, dtype, out, include_initial)


@scheduled
def logsumexp(
    x: ArrayLike,
    /,
    *,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    out: Out = None,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The logarithm of the sum of exp(x) over the axes, without overflow."""
    values = op.copysign(x, x, dtype=dtype)
    peak = values.max(axis, keepdims=True, initial=-math.inf)
    shift = op.where(op.isfinite(peak), peak, 0)
    total = op.exp(values - shift).sum(axis, keepdims=keepdims)
    return op.add(op.log(total), shift.reshape(total.shape), out=out)


@scheduled
def reduce_hypot(
    x: ArrayLike,
    /,
    *,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    out: Out = None,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The root of the sum of squares over the axes, without overflow."""
    return op.hypot.reduce(x, axis, dtype, out, keepdims)


@scheduled
def diff(
    a: ArrayLike,
    n: SupportsIndex = 1,
    axis: SupportsIndex = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
    *,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The differences between neighbours along the axis, taken n times."""
    x, count = to_array_beside(a, prepend, append), operator.index(n)
    if count < 0 or x.ndim == 0:
        raise ValueError(
            f"diff: needs an axis and an order of 0 or more, not shape {x.shape} and {count}"
        )
    axis = normalize_axis_index(operator.index(axis), x.ndim)
    if count > 0 and (prepend is not None or append is not None):
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = to_arrays(*(each for each in (prepend, x, append) if each is not None))
        x = concat(
            [_core.broadcast_to(each, edge) if each.ndim == 0 else each for each in parts], axis
        )
    for _ in range(min(count, x.shape[axis])):
        x = (op.not_equal if x.dtype == bool else op.subtract)(
            part(x, axis, 1), part(x, axis, 0, -1)
        )
    return x


@scheduled
def ediff1d(
    ary: ArrayLike,
    to_end: ArrayLike | None = None,
    to_begin: ArrayLike | None = None,
    *,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The differences between neighbours of the flattened array, with values before and after."""
    x = to_array_beside(ary, to_end, to_begin).reshape(-1)
    parts = [each for each in (to_begin, x[1:] - x[:-1], to_end) if each is not None]
    return concat(to_arrays(*parts), None, dtype=x.dtype)


@scheduled
def trapezoid(
    y: ArrayLike,
    x: ArrayLike | None = None,
    dx: Any = 1.0,
    axis: SupportsIndex = -1,
    *,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The integral along the axis by the trapezoidal rule, at the places x or steps of dx."""
    values = to_array_beside(y, x, dx)
    # Counted from the end, it names the same axis after broadcasting.
    axis = normalize_axis_index(operator.index(axis), values.ndim) - values.ndim
    if x is not None:
        places = to_array(x, device=values.device)
        if places.ndim == 1:
            places = places[(slice(None), *[None] * (-axis - 1))]
        dx = diff(places, axis=axis)
    sums = part(values, axis + values.ndim, 1) + part(values, axis + values.ndim, 0, -1)
    return (op.multiply(dx, sums) / 2.0).sum(axis)


@scheduled
def unwrap(
    p: ArrayLike,
    discont: float | None = None,
    axis: SupportsIndex = -1,
    *,
    period: float = math.tau,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """Adds whole periods, so that no step along the axis is above half of one, or `discont`."""
    x = to_array(p)
    steps = diff(x, axis=axis)
    dtype = _core.result_type(steps, period)
    half = period // 2 if dtype.kind in "iu" else period / 2
    wrapped = (steps + half) % period - half
    if 2 * half == period:
        wrapped = op.where((wrapped == -half) & (steps > 0), half, wrapped)
    jumps = op.where(abs(steps) < (period / 2 if discont is None else discont), 0, wrapped - steps)
    result, axis = x.astype(dtype), normalize_axis_index(operator.index(axis), x.ndim)
    part(result, axis, 1)[...] = part(x, axis, 1) + cumsum(jumps, axis)
    return result


@scheduled
def gradient(
    f: ArrayLike,
    *varargs: ArrayLike,
    axis: Axes | None = None,
    edge_order: int = 1,
    queue: Queue | None = None,
    depends: Depends = (),
) -> Any:
    """The slope along each axis, by central differences, and one-sided ones at the edges.

    `varargs` are a spacing for all axes, or for each a spacing or the places of its samples.
    """
    x = inexact(to_array_beside(f, *varargs))
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(to_shape(axis), x.ndim)
    spacings = list(varargs or [1.0])
    if len(spacings) == 1 and shape_of(spacings[0]) == ():
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient: got {len(spacings)} spacings for {len(axes)} axes")
    if edge_order not in (1, 2):
        raise ValueError(f"gradient: edge_order must be 1 or 2, not {edge_order}")
    slopes = tuple(
        _slope(x, i, spacing, edge_order) for i, spacing in zip(axes, spacings, strict=True)
    )
    return slopes[0] if len(slopes) == 1 else slopes


def _slope(x: ndarray, axis: int, spacing: Any, edge_order: int) -> ndarray:
    result = _core.empty_like(x, None, None, None, None)
    y, slope = _core.moveaxis(x, axis, -1), _core.moveaxis(result, axis, -1)
    if y.shape[-1] <= edge_order:
        raise ValueError(
            f"gradient: axis {axis} of {x.shape} needs at least {edge_order + 1} samples"
        )
    even = shape_of(spacing) == ()
    if not even:
        places = inexact(to_array(spacing, device=x.device))
        if places.shape != y.shape[-1:]:
            raise ValueError(
                f"gradient: axis {axis} of {x.shape} got places of shape {places.shape}"
            )
        spacing = diff(places)
        if (spacing == spacing[0]).all():
            even, spacing = True, spacing[0]
    if even:
        slope[..., 1:-1] = (y[..., 2:] - y[..., :-2]) / (2.0 * spacing)
    else:
        h, k = spacing[:-1], spacing[1:]
        slope[..., 1:-1] = (
            -k / (h * (h + k)) * y[..., :-2]
            + (k - h) / (h * k) * y[..., 1:-1]
            + h / (k * (h + k)) * y[..., 2:]
        )
    for sign in (1, -1):
        ends, steps = y[..., ::sign], [spacing] * 2 if even else spacing[::sign]
        if edge_order == 1:
            value = (ends[..., 1] - ends[..., 0]) / steps[0]
        else:
            h, k = steps[0], steps[1]
            value = (
                -(2 * h + k) / (h * (h + k)) * ends[..., 0]
                + (h + k) / (h * k) * ends[..., 1]
                - h / (k * (h + k)) * ends[..., 2]
            )
        slope[..., min(sign, 0)] = value if sign > 0 else 0 - value
    return result


def _running(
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
