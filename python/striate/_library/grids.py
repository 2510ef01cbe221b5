"""Evenly spaced samples on other scales, meshes, and the objects that build arrays from slices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, Unpack

import numpy as np

from .. import _core
from .._core import Device, Queue, ndarray, scheduled
from .._types import ArrayLike, Depends, DeviceLike, DTypeLike, Scheduling, ShapeLike
from .arguments import (
    choice,
    common_dtype,
    device_among,
    device_for,
    is_weak,
    op,
    to_array,
    to_arrays,
)
from .creation import arange, linspace
from .index_arrays import indices
from .joining import concat, stack

__all__ = ["c_", "fromfunction", "geomspace", "logspace", "meshgrid", "mgrid", "ogrid", "r_"]


@scheduled
def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Powers of the base, whose exponents are evenly spaced from start to stop."""
    if not issubclass(type(base), int | float):
        ends = to_arrays(start, stop, base)
        ndim = max(x.ndim for x in ends)
        start, stop, bases = (x.reshape((1,) * (ndim - x.ndim) + x.shape) for x in ends)
        base = _core.expand_dims(bases, axis).to_device(device or bases.device)
    samples = op.pow(base, linspace(start, stop, num, endpoint, axis=axis, device=device))
    return samples if dtype is None else samples.astype(dtype, copy=False)


@scheduled
def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Samples from start to stop, each a constant multiple of the one before."""
    ends = [x.to_device(device or x.device) for x in to_arrays(start, stop)]
    working = _core.result_type(*ends, dtype or np.float64)
    first, last = (x.astype(working) for x in ends)
    samples = _core.moveaxis(_core.geomspace(first, last, num, bool(endpoint)), 0, axis)
    return samples.astype(dtype or samples.dtype, copy=False)


@scheduled
def meshgrid(
    *xi: ArrayLike,
    copy: bool = True,
    sparse: bool = False,
    indexing: str = "xy",
    **scheduling: Unpack[Scheduling],
) -> tuple[ndarray, ...]:
    """The coordinates of every point of a grid. With "xy" the first two axes are swapped."""
    chosen = choice("meshgrid", "indexing", indexing, _core.indexings)
    return _core.meshgrid(to_arrays(*xi), bool(copy), bool(sparse), chosen)


@scheduled
def fromfunction(
    function: Callable[..., Any],
    shape: ShapeLike,
    *,
    dtype: DTypeLike = float,
    device: DeviceLike | None = None,
    like: object = None,
    queue: Queue | None = None,
    depends: Depends = (),
    **kwargs: Any,
) -> Any:
    """What the function gives for the coordinates of every element, with an array for each axis."""
    return function(*indices(shape, dtype, device=device_for(device, like)), **kwargs)


def _samples(span: slice, device: Device | None = None) -> ndarray:
    """An imaginary step is the number of samples, and includes the end."""
    start = 0 if span.start is None else span.start
    if isinstance(span.step, complex | np.complexfloating):
        return linspace(start, span.stop, int(abs(complex(span.step))), device=device)
    return arange(start, span.stop, span.step, device=device)


class _Grid:
    """Indexed by slices, it gives the coordinates of a grid. A step of 5j means five samples."""

    def __init__(self, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | Sequence[slice]) -> Any:
        if isinstance(key, slice):
            return _samples(key)
        axes = [_samples(span) for span in key]
        dtype = _core.result_type(*axes)
        mesh = meshgrid(
            *(x.astype(dtype) for x in axes), copy=False, sparse=self._sparse, indexing="ij"
        )
        return mesh if self._sparse else stack(mesh)


class _Joiner:
    """Indexed by arrays, numbers and slices, it joins them.

    A first string "axis,ndim,place" gives the axis, the least number of axes, and where a smaller
    array's own axes go among them.
    """

    def __init__(self, axis: int, ndim: int, place: int) -> None:
        self._settings = [axis, ndim, place]

    def __getitem__(self, key: Any) -> ndarray:
        items, settings = list(key) if isinstance(key, tuple) else [key], self._settings
        if items and isinstance(items[0], str):
            given = [int(word) for word in items.pop(0).split(",")]
            settings = given + settings[len(given) :]
        axis, ndim, place = settings
        device = device_among(*items)
        arrays = [
            _samples(x, device) if isinstance(x, slice) else to_array(x, device=device)
            for x in items
        ]
        dtype = common_dtype(items, arrays)
        parts = []
        for item, x in zip(items, arrays, strict=True):
            x = to_array(item, dtype, x.device) if is_weak(item) else x
            missing = max(ndim - x.ndim, 0)
            before = place if place >= 0 else missing + 1 + place
            parts.append(
                x.reshape((1,) * min(before, missing) + x.shape + (1,) * (missing - before))
            )
        return concat(parts, axis, dtype=dtype, casting="unsafe")


mgrid = _Grid(sparse=False)
ogrid = _Grid(sparse=True)
r_ = _Joiner(0, 1, -1)
c_ = _Joiner(-1, 2, 0)
