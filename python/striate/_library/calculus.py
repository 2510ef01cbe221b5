"""Differences, slopes and integrals."""

from __future__ import annotations

import math
import operator
from typing import Any, SupportsIndex, Unpack

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _core
from .._core import ndarray, scheduled
from .._types import ArrayLike, Axes, Scheduling
from .arguments import (
    shape_of,
    to_array,
    to_array_beside,
    to_arrays,
    to_shape,
)
from .joining import concat

__all__ = ["diff", "ediff1d", "gradient", "trapezoid", "unwrap"]


@scheduled
def diff(
    a: ArrayLike,
    n: SupportsIndex = 1,
    axis: SupportsIndex = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The differences between neighbours along the axis, taken n times."""
    x, count = to_array_beside(a, prepend, append), operator.index(n)
    if count > 0 and x.ndim > 0 and (prepend is not None or append is not None):
        axis = normalize_axis_index(operator.index(axis), x.ndim)
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = to_arrays(*(each for each in (prepend, x, append) if each is not None))
        x = concat(
            [_core.broadcast_to(each, edge) if each.ndim == 0 else each for each in parts], axis
        )
    result = _core.diff(x, count, axis)
    return result if count > 0 else x


@scheduled
def ediff1d(
    ary: ArrayLike,
    to_end: ArrayLike | None = None,
    to_begin: ArrayLike | None = None,
    **scheduling: Unpack[Scheduling],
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
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The integral along the axis by the trapezoidal rule, at the places x or steps of dx."""
    values = to_array_beside(y, x, dx)
    if x is not None:
        # Counted from the end, it names the same axis after broadcasting.
        axis = normalize_axis_index(operator.index(axis), values.ndim) - values.ndim
        places = to_array(x, device=values.device)
        if places.ndim == 1:
            places = places[(slice(None), *[None] * (-axis - 1))]
        dx = diff(places, axis=axis)
    return _core.trapezoid(values, dx, axis)


@scheduled
def unwrap(
    p: ArrayLike,
    discont: float | None = None,
    axis: SupportsIndex = -1,
    *,
    period: float = math.tau,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Adds whole periods, so that no step along the axis is above half of one, or `discont`."""
    return _core.unwrap(p, axis, period, discont)


@scheduled
def gradient(
    f: ArrayLike,
    *varargs: ArrayLike,
    axis: Axes | None = None,
    edge_order: int = 1,
    **scheduling: Unpack[Scheduling],
) -> Any:
    """The slope along each axis, by central differences, and one-sided ones at the edges.

    `varargs` are a spacing for all axes, or for each a spacing or the places of its samples.
    """
    x = to_array_beside(f, *varargs)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(to_shape(axis), x.ndim)
    spacings = list(varargs or [1.0])
    if len(spacings) == 1 and shape_of(spacings[0]) == ():
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient: got {len(spacings)} spacings for {len(axes)} axes")
    slopes = tuple(
        _core.gradient(x, spacing, i, int(edge_order))
        for i, spacing in zip(axes, spacings, strict=True)
    )
    return slopes[0] if len(slopes) == 1 else slopes
