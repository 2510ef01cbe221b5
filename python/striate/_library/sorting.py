"""Sorting and searching. Every sort is stable, and puts NaN last."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import SupportsIndex, Unpack

import numpy as np

from .. import _core
from .._core import deliver, ndarray, scheduled
from .._types import ArrayLike, Scheduling, ShapeLike
from .arguments import (
    choice,
    flat_or_axis,
    items_of,
    shape_of,
    to_array,
    to_array_beside,
    to_arrays,
    to_integers,
    to_shape,
)
from .creation import arange

__all__ = [
    "argpartition",
    "argsort",
    "digitize",
    "lexsort",
    "partition",
    "searchsorted",
    "sort",
    "sort_complex",
]

# A search with a sorter reads this many times less than the table, or else all of it.
_LEAST_SAMPLED_STEP = 128


@scheduled
def sort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """A copy that is sorted along the axis, or flattened and sorted."""
    return _core.sort(*_array_and_axis("sort", a, axis, kind, order), bool(descending))


@scheduled
def argsort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The positions that would sort the array along the axis."""
    x, axis = flat_or_axis(to_array(a), axis)
    return _core.argsort(*_array_and_axis("argsort", x, axis, kind, order), bool(descending))


@scheduled
def sort_complex(a: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """A sorted copy, as complex numbers."""
    x = sort(to_array(a))
    small = x.dtype.kind in "iu" and x.itemsize <= 2
    return x if x.dtype.kind == "c" else x.astype(np.complex64 if small else np.complex128)


@scheduled
def partition(
    a: ArrayLike,
    kth: ShapeLike,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """A copy with the elements of these ranks in place, and the others on their right sides."""
    x, axis = _array_and_axis("partition", a, axis, kind, order)
    return _core.select_ranks(x, to_shape(kth), axis)


@scheduled
def argpartition(
    a: ArrayLike,
    kth: ShapeLike,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The positions that would partition the array along the axis."""
    x, axis = _array_and_axis("argpartition", *flat_or_axis(to_array(a), axis), kind, order)
    return _core.argselect_ranks(x, to_shape(kth), axis)


@scheduled
def lexsort(
    keys: Iterable[ArrayLike], axis: SupportsIndex = -1, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The positions that sort by the last key, with ties broken by the ones before."""
    return deliver("lexsort", _core.lexsort(to_arrays(*items_of(keys)), operator.index(axis)), None)


@scheduled
def searchsorted(
    a: ArrayLike,
    v: ArrayLike,
    side: str = "left",
    sorter: ArrayLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Where each value would go in a sorted array, or in one that `sorter` sorts."""
    table, values = to_arrays(to_array_beside(a, v, sorter), v)
    right = choice("searchsorted", "side", side, {"left": False, "right": True})
    if sorter is not None:
        if shape_of(sorter) != table.shape:
            raise ValueError(f"searchsorted: the sorter must have the array's shape, {table.shape}")
        order = to_integers("searchsorted", sorter)
        return deliver("searchsorted", _search_by_order(table, order, values, right), None)
    return deliver("searchsorted", _core.searchsorted(table, values, right), None)


def _search_by_order(table: ndarray, order: ndarray, values: ndarray, right: bool) -> ndarray:
    """For a few values it gathers a sample of the table, and then the stretches that have them."""

    def search(part: ndarray) -> ndarray:
        return _core.searchsorted(_core.gather("searchsorted", table, (part,)), values, right)

    step = math.isqrt(table.size)
    if table.ndim != 1 or step < _LEAST_SAMPLED_STEP * max(values.size, 1):
        return search(order)
    starts = search(order[step - 1 :: step]).reshape(-1, 1) * step
    places = (starts + arange(step, device=table.device)).clip(None, table.size - 1).ravel()
    places.sort()
    found = search(order.to_device(table.device)[places])
    return places.take(found, mode="clip") + (found == places.size)


@scheduled
def digitize(
    x: ArrayLike, bins: ArrayLike, right: bool = False, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The number of the bin that each value is in, among edges that rise or fall."""
    values, edges = to_arrays(x, bins)
    return _core.digitize(values, edges, bool(right))


def _array_and_axis(
    function: str, a: ArrayLike, axis: SupportsIndex | None, kind: str | None, order: None
) -> tuple[ndarray, int]:
    # NumPy reads only the first letter.
    if kind is not None and not str(kind).lower().startswith(tuple("qmhsi")):
        raise ValueError(f"{function}: kind must name one of NumPy's algorithms, not {kind!r}")
    if order is not None:
        raise ValueError(f"{function}: order names fields, and the array has none")
    x = to_array(a)
    return (x.reshape(-1), 0) if axis is None else (x, operator.index(axis))
