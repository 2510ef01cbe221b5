"""Making arrays, and converting them."""

from __future__ import annotations

import operator
from typing import Any, Literal, SupportsIndex, Unpack, cast, overload

import numpy as np

from .. import _compounds, _core
from .._core import ndarray, scheduled
from .._types import (
    ArrayLike,
    DeviceLike,
    DTypeLike,
    ElementType,
    MemoryKind,
    Number,
    Order,
    Scheduling,
    ShapeLike,
)
from .arguments import axis_count, copy_rule, device_for

__all__ = [
    "arange",
    "array",
    "asarray",
    "astype",
    "copy",
    "empty",
    "empty_like",
    "full",
    "full_like",
    "linspace",
    "ones",
    "ones_like",
    "to_numpy",
    "zeros",
    "zeros_like",
]


@scheduled
def asarray(
    a: ArrayLike,
    dtype: ElementType | None = None,
    order: Order = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    memory: MemoryKind | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """An array of the contents of `a`: `a` itself if it fits, and a copy of foreign data.

    `copy=True` always copies. `copy=False` shares foreign memory, on the device where it is, and
    raises ValueError rather than copy. A `Memory` gives a view. `memory` is the kind of memory:
    'device', 'shared' or 'host'. The dtype may also be a structured one, or a `Union`.
    """
    device, copy = device_for(device, like), copy_rule("asarray", copy)
    if (element := _core.compound_type(a, dtype)) is not None:
        return _compounds.asarray(a, element, device, order, memory, copy)
    return _core.asarray(a, dtype, device, order, memory, copy)


@scheduled
def array(
    object: ArrayLike,
    dtype: ElementType | None = None,
    *,
    copy: bool | None = True,
    order: Order = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = 0,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `asarray`, but it copies by default, and adds leading axes until there are `ndmin`."""
    device = device_for(device, like)
    result = asarray(object, dtype, order, device=device, copy=copy, memory=memory)
    if 0 < ndmax < result.ndim:
        raise ValueError(f"array: the data has {result.ndim} axes, but ndmax is {ndmax}")
    missing = axis_count("array", ndmin) - result.ndim
    return result[(None,) * missing] if missing > 0 else result


@scheduled
def astype(
    x: ArrayLike,
    dtype: DTypeLike,
    /,
    *,
    copy: bool = True,
    device: DeviceLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """A copy of x cast to the dtype. With `copy=False`, x itself if nothing changes.

    No device holds the other byte order, so such a dtype gives a NumPy array.
    """
    dtype = np.dtype(dtype)
    if not dtype.isnative:
        return in_other_order(x, dtype, "K")
    return _core.astype(x, dtype, device, None, bool(copy))


@scheduled
def copy(
    a: ArrayLike, order: Order = "K", subok: bool = False, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """A copy of `a` on the same device."""
    return asarray(a, order=order, copy=True)


@scheduled
def to_numpy(x: ArrayLike, /, **scheduling: Unpack[Scheduling]) -> np.ndarray[Any, Any]:
    """Waits for x, and copies it to a new NumPy array whose axes lie in the same order."""
    return _compounds.to_numpy(x) if _core.is_compound(x) else _core.to_numpy(x)


@scheduled
def empty(
    shape: ShapeLike,
    dtype: ElementType | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """A new array whose elements are not set. The default dtype is float64."""
    device = device_for(device, like)
    if (element := _core.compound_type(None, dtype)) is not None:
        return _compounds.create(_core.empty, shape, element, device, order, memory)
    return _core.empty(shape, dtype, device, order, memory)


@scheduled
def zeros(
    shape: ShapeLike,
    dtype: ElementType | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """A new array of zeros. The default dtype is float64."""
    device = device_for(device, like)
    if (element := _core.compound_type(None, dtype)) is not None:
        return _compounds.create(_core.zeros, shape, element, device, order, memory)
    return _core.zeros(shape, dtype, device, order, memory)


@scheduled
def ones(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """A new array of ones. The default dtype is float64."""
    device = device_for(device, like)
    return _core.ones(shape, dtype, device, order, memory)


@scheduled
def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """A new array filled with a value, whose dtype it takes by default."""
    device = device_for(device, like)
    return _core.full(shape, fill_value, dtype, device, order, memory)


@scheduled
def empty_like(
    x: ArrayLike,
    /,
    dtype: ElementType | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `empty`, with the shape, dtype, order, device and kind of memory of x by default."""
    if (element := _core.compound_type(x, dtype)) is not None:
        return _compounds.create_like(_core.empty, x, element, shape, device, order, memory)
    return _core.empty_like(_prototype(x, shape, order), dtype, device, order, memory)


@scheduled
def zeros_like(
    a: ArrayLike,
    dtype: ElementType | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `zeros`, with the shape, dtype, order, device and kind of memory of `a` by default."""
    if (element := _core.compound_type(a, dtype)) is not None:
        return _compounds.create_like(_core.zeros, a, element, shape, device, order, memory)
    return _core.zeros_like(_prototype(a, shape, order), dtype, device, order, memory)


@scheduled
def ones_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `ones`, with the shape, dtype, order, device and kind of memory of `a` by default."""
    return _core.ones_like(_prototype(a, shape, order), dtype, device, order, memory)


@scheduled
def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `full`, with the shape, dtype, order, device and kind of memory of `a` by default."""
    return _core.full_like(_prototype(a, shape, order), fill_value, dtype, device, order, memory)


@scheduled
def arange(
    start: Number | None = None,
    stop: Number | None = None,
    step: Number | None = None,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Numbers `step` apart, from `start` up to but without `stop`. A lone bound is `stop`."""
    device = device_for(device, like)
    if stop is None:
        start, stop = None, start
    if stop is None:
        raise TypeError("arange: give at least stop")
    return _core.arange(
        0 if start is None else start, stop, 1 if step is None else step, dtype, device, memory
    )


@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: Literal[False] = False,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray: ...
@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    *,
    retstep: Literal[True],
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    **scheduling: Unpack[Scheduling],
) -> tuple[ndarray, ndarray]: ...
@scheduled
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray | tuple[ndarray, ndarray]:
    """Evenly spaced samples from `start` to `stop`, along the new axis `axis`.

    With `retstep`, the samples and the step between them.
    """
    count = operator.index(num)
    samples = _core.linspace(start, stop, count, bool(endpoint), dtype, device, memory)
    samples = _core.moveaxis(samples, 0, axis)
    if not retstep:
        return samples
    return samples, _core.linspace_step(start, stop, count - bool(endpoint), samples.device)


def in_other_order(x: ArrayLike, dtype: np.dtype[Any], order: Order) -> ndarray:
    """Casts to a dtype of the other byte order. No device holds that, so it gives a NumPy array."""
    native = _core.astype(x, dtype.newbyteorder("="), None, order, False)
    return cast(ndarray, _core.to_numpy(native).astype(dtype))


def _prototype(x: ArrayLike, shape: ShapeLike | None, order: Order) -> ArrayLike:
    return x if shape is None else _core.model_with_shape(x, shape, order)
