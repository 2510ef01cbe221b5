"""New arrays from several others, or from one that is repeated."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from typing import Any, SupportsIndex, Unpack

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core
from .._core import ndarray, scheduled
from .._types import ArrayLike, Axes, Casting, DTypeLike, Out, Scheduling, ShapeLike
from .arguments import (
    flat_or_axis,
    items_of,
    promoted,
    to_array,
    to_array_beside,
    to_arrays,
    to_host,
    to_integers,
    to_shape,
)
from .shapes import atleast_1d, atleast_2d, atleast_3d

__all__ = [
    "append",
    "block",
    "column_stack",
    "concat",
    "concatenate",
    "dstack",
    "hstack",
    "repeat",
    "resize",
    "roll",
    "stack",
    "tile",
    "vstack",
]


@scheduled
def concat(
    arrays: Iterable[ArrayLike],
    /,
    axis: SupportsIndex | None = 0,
    out: Out = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Joins arrays along an axis that they have, or flattened if it is None."""
    given = arrays if type(arrays) is list else items_of(arrays)
    parts = to_arrays(*given)
    if axis is None:
        parts, axis = [x.reshape(-1) for x in promoted(given, parts)], 0
    return _core.concat(parts, operator.index(axis), out, dtype, casting)


concatenate = concat


@scheduled
def stack(
    arrays: Iterable[ArrayLike],
    axis: SupportsIndex = 0,
    out: Out = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Joins arrays of one shape along a new axis."""
    return _core.stack(to_arrays(*arrays), operator.index(axis), out, dtype, casting)


@scheduled
def vstack(
    tup: Iterable[ArrayLike],
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Joins arrays along their first axis. One of a single axis counts as a row."""
    return concat(map(atleast_2d, to_arrays(*tup)), dtype=dtype, casting=casting)


@scheduled
def hstack(
    tup: Iterable[ArrayLike],
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Joins arrays along their second axis, or their only one."""
    parts = [atleast_1d(x) for x in to_arrays(*tup)]
    return concat(parts, int(bool(parts) and parts[0].ndim > 1), dtype=dtype, casting=casting)


@scheduled
def dstack(tup: Iterable[ArrayLike], **scheduling: Unpack[Scheduling]) -> ndarray:
    """Joins arrays along their third axis, as `atleast_3d` gives it."""
    return concat(map(atleast_3d, to_arrays(*tup)), 2)


@scheduled
def column_stack(tup: Iterable[ArrayLike], **scheduling: Unpack[Scheduling]) -> ndarray:
    """Joins arrays along their second axis. One of a single axis counts as a column."""
    return concat([x.reshape(-1, 1) if x.ndim < 2 else x for x in to_arrays(*tup)], 1)


@scheduled
def append(
    arr: ArrayLike,
    values: ArrayLike,
    axis: SupportsIndex | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """A copy with the values at the end of the axis; with None, both are flattened."""
    return concat(to_arrays(arr, values), axis)


@scheduled
def block(arrays: Any, **scheduling: Unpack[Scheduling]) -> ndarray:
    """Joins nested lists of blocks: the innermost along the last axis, and so on outwards."""
    leaves = list(_leaves(arrays, 0))
    if len(depths := {depth for depth, _ in leaves}) > 1:
        raise ValueError(f"block: the lists are nested to different depths, {sorted(depths)}")
    blocks = to_arrays(*(leaf for _, leaf in leaves))
    ndim = max(*depths, *(x.ndim for x in blocks))
    widened = (x.reshape((1,) * (ndim - x.ndim) + x.shape) for x in blocks)

    def join(item: Any, axis: int) -> ndarray:
        return concat([join(each, axis + 1) for each in item], axis) if axis < 0 else next(widened)

    return join(arrays, -depths.pop()) if isinstance(arrays, list) else blocks[0].copy()


@scheduled
def tile(A: ArrayLike, reps: ShapeLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The whole array, repeated this often along each axis, counted from the last."""
    return _core.tile(A, reps)


@scheduled
def repeat(
    a: ArrayLike,
    repeats: ArrayLike,
    axis: SupportsIndex | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Each element, or each slice along the axis, repeated by a count or by its own."""
    x, axis = flat_or_axis(to_array_beside(a, repeats), axis)
    return _core.repeat(x, to_integers("repeat", repeats), axis)


@scheduled
def resize(a: ArrayLike, new_shape: ShapeLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """A new array of this shape, filled with the elements over and over."""
    return _core.resize(a, to_shape(new_shape))


@scheduled
def roll(
    a: ArrayLike, shift: ShapeLike, axis: Axes | None = None, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """Shifts the elements along the axes, or along the flattened array, with wrap-around."""
    x = to_array(a)
    if axis is None:
        return roll(x.reshape(-1), shift, 0).reshape(x.shape)
    totals = [0] * x.ndim
    for count, each in np.broadcast(to_host(shift), to_shape(axis)):
        totals[normalize_axis_index(each, x.ndim)] += int(count)
    shifts = [total % max(length, 1) for total, length in zip(totals, x.shape, strict=True)]
    return _core.roll(x, shifts, range(x.ndim))


def _leaves(item: Any, depth: int) -> Iterator[tuple[int, Any]]:
    if isinstance(item, tuple):
        raise TypeError("block: only lists arrange blocks, and not tuples")
    if not isinstance(item, list):
        yield depth, item
    elif not item or depth > 32:
        raise ValueError("block: a list is empty, or is nested more deeply than an array has axes")
    else:
        for each in item:
            yield from _leaves(each, depth + 1)
