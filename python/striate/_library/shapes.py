"""Questions about shapes, and views that add, split or turn axes."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, Unpack

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _core
from .._core import ndarray, scheduled
from .._types import ArrayLike, Axes, Scheduling
from .arguments import choice, object_count, shape_of, to_array, to_arrays, to_host, to_shape

__all__ = [
    "array_split",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "dsplit",
    "fliplr",
    "flipud",
    "hsplit",
    "isfortran",
    "ndim",
    "rollaxis",
    "rot90",
    "shape",
    "size",
    "split",
    "trim_zeros",
    "unstack",
    "vsplit",
]


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The length of each axis."""
    return shape_of(a)


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: ArrayLike, axis: Axes | None = None) -> int:
    """The number of elements, over some axes or all."""
    lengths = shape(a)
    axes = (
        range(len(lengths)) if axis is None else normalize_axis_tuple(to_shape(axis), len(lengths))
    )
    return math.prod(lengths[i] for i in axes)


def isfortran(a: ndarray) -> bool:
    """Whether the array is contiguous in Fortran's order, and not in C's."""
    return a.flags.fnc


@scheduled
def atleast_1d(*arys: ArrayLike, **scheduling: Unpack[Scheduling]) -> Any:
    """Each array with one axis or more: a tuple of them, unless there is just one."""
    return _each(arys, lambda x: x[(None,) * (1 - x.ndim)])


@scheduled
def atleast_2d(*arys: ArrayLike, **scheduling: Unpack[Scheduling]) -> Any:
    """As `atleast_1d`, with new axes in front."""
    return _each(arys, lambda x: x[(None,) * (2 - x.ndim)], 2)


@scheduled
def atleast_3d(*arys: ArrayLike, **scheduling: Unpack[Scheduling]) -> Any:
    """As `atleast_2d`, and then with a new axis at the end."""
    return _each(arys, lambda x: x[(None,) * (2 - x.ndim)][..., None], 3)


@scheduled
def fliplr(m: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """A view with the second axis reversed."""
    return _core.flip(m, 1)


@scheduled
def flipud(m: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """A view with the first axis reversed."""
    return _core.flip(m, 0)


@scheduled
def rot90(
    m: ArrayLike, k: float = 1, axes: Sequence[int] = (0, 1), **scheduling: Unpack[Scheduling]
) -> ndarray:
    """A view turned k times by a right angle, from the first of the axes towards the second."""
    x = to_array(m)
    if len(axes) != 2:
        raise ValueError(f"rot90: needs two axes, not {axes}")
    first, second = normalize_axis_tuple(tuple(axes), x.ndim)
    x = x[...]
    for _ in range(int(k) % 4):
        x = _core.flip(x, second).swapaxes(first, second)
    return x


@scheduled
def rollaxis(
    a: ArrayLike, axis: SupportsIndex, start: SupportsIndex = 0, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """A view in which the axis stands before the one that is now at `start`."""
    x = to_array(a)
    source, place = normalize_axis_index(operator.index(axis), x.ndim), operator.index(start)
    if not -x.ndim <= place <= x.ndim:
        raise np.exceptions.AxisError(f"rollaxis: start {place} is out of bounds for {x.ndim} axes")
    place += x.ndim if place < 0 else 0
    return _core.moveaxis(x, source, place - (source < place))


@scheduled
def array_split(
    ary: ArrayLike,
    indices_or_sections: ArrayLike,
    axis: SupportsIndex = 0,
    **scheduling: Unpack[Scheduling],
) -> list[ndarray]:
    """Views between these indices of the axis, or this many that are as equal as can be."""
    return _core.array_split(*_split_arguments(ary, indices_or_sections, axis))


@scheduled
def split(
    ary: ArrayLike,
    indices_or_sections: ArrayLike,
    axis: SupportsIndex = 0,
    **scheduling: Unpack[Scheduling],
) -> list[ndarray]:
    """As `array_split`, but a number of sections must divide the axis."""
    return _core.split(*_split_arguments(ary, indices_or_sections, axis))


@scheduled
def hsplit(
    ary: ArrayLike, indices_or_sections: ArrayLike, **scheduling: Unpack[Scheduling]
) -> list[ndarray]:
    """`split` along the second axis, or the only one."""
    return split(_with_axes("hsplit", ary, 1), indices_or_sections, min(ndim(ary) - 1, 1))


@scheduled
def vsplit(
    ary: ArrayLike, indices_or_sections: ArrayLike, **scheduling: Unpack[Scheduling]
) -> list[ndarray]:
    """`split` along the first axis of two or more."""
    return split(_with_axes("vsplit", ary, 2), indices_or_sections, 0)


@scheduled
def dsplit(
    ary: ArrayLike, indices_or_sections: ArrayLike, **scheduling: Unpack[Scheduling]
) -> list[ndarray]:
    """`split` along the third axis."""
    return split(_with_axes("dsplit", ary, 3), indices_or_sections, 2)


@scheduled
def unstack(
    x: ArrayLike, /, *, axis: SupportsIndex = 0, **scheduling: Unpack[Scheduling]
) -> tuple[ndarray, ...]:
    """The slices along an axis."""
    slices = _core.moveaxis(_with_axes("unstack", x, 1), axis, 0)
    object_count("unstack", len(slices))
    return tuple(slices)


@scheduled
def trim_zeros(
    filt: ArrayLike, trim: str = "fb", axis: Axes | None = None, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """A view without the slices of zeros at the front ('f') or the back ('b') of the axes."""
    ends = choice(
        "trim_zeros", "trim", trim.lower(), {name: name for name in ("fb", "bf", "f", "b")}
    )
    return _core.trim_zeros(filt, axis, "f" in ends, "b" in ends)


def _each(objects: Sequence[ArrayLike], widen: Callable[[ndarray], ndarray], least: int = 1) -> Any:
    results = tuple(x if x.ndim >= least else widen(x) for x in to_arrays(*objects))
    return results[0] if len(results) == 1 else results


def _split_arguments(
    ary: ArrayLike, indices_or_sections: ArrayLike, axis: SupportsIndex
) -> tuple[ndarray, int | tuple[int, ...], int]:
    x, axis = to_array(ary), operator.index(axis)
    normalize_axis_index(axis, x.ndim)  # NumPy's error has the attributes `axis` and `ndim`.
    given = to_host(indices_or_sections)
    return x, to_shape(given) if given.ndim > 0 else object_count("array_split", int(given)), axis


def _with_axes(function: str, obj: ArrayLike, least: int) -> ndarray:
    x = to_array(obj)
    if x.ndim < least:
        raise ValueError(f"{function}: needs {least} or more axes, but the shape is {x.shape}")
    return x
