"""Views: other shapes and orders of the same elements."""

import operator
from typing import SupportsIndex, Unpack

from .. import _core
from .._core import ndarray, scheduled
from .._types import ArrayLike, Axes, Order, Scheduling, ShapeLike
from .arguments import copy_rule, to_arrays

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "expand_dims",
    "flip",
    "imag",
    "matrix_transpose",
    "moveaxis",
    "permute_dims",
    "ravel",
    "real",
    "reshape",
    "squeeze",
    "swapaxes",
    "transpose",
]


@scheduled
def reshape(
    x: ArrayLike,
    /,
    shape: ShapeLike,
    order: Order = "C",
    *,
    copy: bool | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The same elements in another shape, in which one length may be -1.

    It is a view where it can be. `copy=True` always copies, and `copy=False` raises ValueError
    rather than copy.
    """
    return _core.reshape(x, shape, order, copy_rule("reshape", copy))


@scheduled
def ravel(a: ArrayLike, order: Order = "C", **scheduling: Unpack[Scheduling]) -> ndarray:
    """The elements along one contiguous axis: a view where it can be, else a copy."""
    return _core.ravel(a, order)


@scheduled
def transpose(a: ArrayLike, axes: Axes | None = None, **scheduling: Unpack[Scheduling]) -> ndarray:
    """A view with the axes in the given order, or else reversed."""
    return _core.transpose(a) if axes is None else _core.permute_dims(a, axes)


permute_dims = transpose


@scheduled
def matrix_transpose(x: ArrayLike, /, **scheduling: Unpack[Scheduling]) -> ndarray:
    """A view with the last two axes swapped."""
    return _core.matrix_transpose(x)


@scheduled
def swapaxes(
    a: ArrayLike, axis1: SupportsIndex, axis2: SupportsIndex, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """A view with two axes swapped."""
    return _core.swapaxes(a, operator.index(axis1), operator.index(axis2))


@scheduled
def moveaxis(
    a: ArrayLike, source: Axes, destination: Axes, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """A view with some axes moved to new positions, and the others in their old order."""
    return _core.moveaxis(a, source, destination)


@scheduled
def expand_dims(a: ArrayLike, axis: Axes = 0, **scheduling: Unpack[Scheduling]) -> ndarray:
    """A view with new axes of length 1 at these positions."""
    return _core.expand_dims(a, axis)


@scheduled
def squeeze(a: ArrayLike, axis: Axes | None = None, **scheduling: Unpack[Scheduling]) -> ndarray:
    """A view without these axes of length 1, or without any."""
    return _core.squeeze(a, axis)


@scheduled
def flip(m: ArrayLike, axis: Axes | None = None, **scheduling: Unpack[Scheduling]) -> ndarray:
    """A view with the elements reversed along these axes, or along all."""
    flipped = _core.flip(m, axis)
    return flipped if flipped.ndim > 0 else flipped[()]


@scheduled
def broadcast_to(
    array: ArrayLike, shape: ShapeLike, subok: bool = False, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """A read-only view that repeats `array` to fill the shape."""
    return _core.broadcast_to(array, shape)


def broadcast_shapes(*shapes: ShapeLike) -> tuple[int, ...]:
    """The shape that all of these broadcast to."""
    return _core.broadcast_shapes(*shapes)


@scheduled
def broadcast_arrays(
    *arrays: ArrayLike, subok: bool = False, **scheduling: Unpack[Scheduling]
) -> tuple[ndarray, ...]:
    """The arrays in their common shape. Those that had another become read-only views."""
    converted = to_arrays(*arrays)
    shape = broadcast_shapes(*(x.shape for x in converted))
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in converted)


@scheduled
def real(val: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """A view of the real parts."""
    return _core.real(val)


@scheduled
def imag(val: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """A view of the imaginary parts. For a real array, read-only zeros."""
    return _core.imag(val)
