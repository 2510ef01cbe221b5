"""Calling Python functions on parts of an array."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, Unpack

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core
from .._core import Queue, ndarray, scheduled
from .._types import ArrayLike, Axes, Depends, Scheduling
from .arguments import shape_of, to_array, to_array_beside, to_shape
from .joining import stack

__all__ = ["apply_along_axis", "apply_over_axes", "piecewise"]


@scheduled
def apply_along_axis(
    func1d: Callable[..., ArrayLike],
    axis: SupportsIndex,
    arr: ArrayLike,
    *args: Any,
    queue: Queue | None = None,
    depends: Depends = (),
    **kwargs: Any,
) -> ndarray:
    """Calls the function on each line along the axis. The axes of its result replace that one."""
    x = to_array(arr)
    axis = normalize_axis_index(operator.index(axis), x.ndim)
    lines = _core.moveaxis(x, axis, -1)
    if 0 in lines.shape[:-1]:
        raise ValueError(f"apply_along_axis: shape {x.shape} has no lines along axis {axis}")
    results = [
        to_array(func1d(lines[*index, ...], *args, **kwargs), device=x.device)
        for index in np.ndindex(lines.shape[:-1])
    ]
    first = results[0]
    joined = stack(results, dtype=first.dtype, casting="unsafe").reshape(
        lines.shape[:-1] + first.shape
    )
    return _core.moveaxis(joined, range(x.ndim - 1, joined.ndim), range(axis, axis + first.ndim))


@scheduled
def apply_over_axes(
    func: Callable[[ndarray, int], ndarray],
    a: ArrayLike,
    axes: Axes,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Calls `func(x, axis)` for each axis in turn, and keeps the axes that it drops."""
    x = to_array(a)
    for axis in to_shape(axes):
        axis = normalize_axis_index(axis, x.ndim)
        result = func(x, axis)
        if result.ndim not in (x.ndim, x.ndim - 1):
            raise ValueError(
                f"apply_over_axes: the function gave shape {result.shape} for {x.shape}"
            )
        x = result if result.ndim == x.ndim else _core.expand_dims(result, axis)
    return x


@scheduled
def piecewise(
    x: ArrayLike,
    condlist: Any,
    funclist: Sequence[Any],
    *args: Any,
    queue: Queue | None = None,
    depends: Depends = (),
    **kw: Any,
) -> ndarray:
    """Each function or number, where its condition holds. One more serves where none does."""
    values = to_array_beside(x, condlist)
    single = (
        shape_of(condlist[0] if isinstance(condlist, list | tuple) else condlist) == ()
        and values.ndim > 0
    )
    if not isinstance(condlist, list | tuple):
        single = len(shape_of(condlist)) <= values.ndim
    conditions = [
        to_array(each, bool, values.device) for each in ([condlist] if single else condlist)
    ]
    if len(funclist) == len(conditions) + 1:
        conditions.append(~functools.reduce(operator.or_, conditions))
    if len(funclist) != len(conditions):
        raise ValueError(
            f"piecewise: {len(conditions)} conditions need as many functions, or one more, not "
            f"{len(funclist)}"
        )
    result = _core.zeros_like(values, None, None, None, None)
    for condition, piece in zip(conditions, funclist, strict=True):
        if not callable(piece):
            result[condition] = piece
        elif (chosen := values[condition]).size > 0:
            result[condition] = piece(chosen, *args, **kw)
    return result
