"""Making arrays of indices, and converting between flat positions and indices."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, SupportsIndex, Unpack

import numpy as np

from .. import _core
from .._core import ndarray, scheduled
from .._types import ArrayLike, DeviceLike, DTypeLike, Order, Scheduling, ShapeLike
from .arguments import (
    axis_count,
    device_among,
    to_arrays,
    to_shape,
    wrap_indices,
)

__all__ = [
    "diag_indices",
    "diag_indices_from",
    "indices",
    "ix_",
    "mask_indices",
    "ravel_multi_index",
    "tril_indices",
    "tril_indices_from",
    "triu_indices",
    "triu_indices_from",
    "unravel_index",
]


@scheduled
def indices(
    dimensions: ShapeLike,
    dtype: DTypeLike = int,
    sparse: bool = False,
    *,
    device: DeviceLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> Any:
    """The index of every element of a shape, along a new first axis, or as an open mesh."""
    shape = to_shape(dimensions)
    mesh = ix_(*(_core.arange(0, length, 1, None, device, None) for length in shape))
    if sparse:
        return tuple(axis.astype(dtype) for axis in mesh)
    result = _core.empty((len(shape), *shape), dtype, device, None, None)
    for number, axis in enumerate(mesh):
        result[number] = axis
    return result


@scheduled
def ix_(*args: ArrayLike, **scheduling: Unpack[Scheduling]) -> tuple[ndarray, ...]:
    """An open mesh: each sequence of indices, or mask, along an axis of its own."""
    mesh = []
    for axis, x in enumerate(to_arrays(*args)):
        if x.ndim != 1:
            raise ValueError(f"ix_: each index needs one axis, but one has shape {x.shape}")
        x = _core.flatnonzero(x) if x.dtype == bool else x if x.size > 0 else x.astype(np.int64)
        mesh.append(x.reshape([x.size if other == axis else 1 for other in range(len(args))]))
    return tuple(mesh)


@scheduled
def diag_indices(
    n: SupportsIndex,
    ndim: int = 2,
    *,
    device: DeviceLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> tuple[ndarray, ...]:
    """The indices of the main diagonal of an array whose axes have length n."""
    diagonal = _core.arange(0, operator.index(n), 1, None, device, None)
    return (diagonal,) * axis_count("diag_indices", ndim)


@scheduled
def diag_indices_from(arr: ndarray, **scheduling: Unpack[Scheduling]) -> tuple[ndarray, ...]:
    """The indices of the main diagonal of this array."""
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise ValueError(
            f"diag_indices_from: needs two or more axes of one length, not {arr.shape}"
        )
    return diag_indices(len(arr), arr.ndim, device=device_among(arr))


@scheduled
def tril_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    device: DeviceLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> tuple[ndarray, ...]:
    """The indices on and below the diagonal k of an n by m matrix."""
    return tuple(_core.nonzero(_lower_triangle_mask(n, m, operator.index(k), device)))


@scheduled
def triu_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    device: DeviceLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> tuple[ndarray, ...]:
    """The indices on and above the diagonal k of an n by m matrix."""
    return tuple(_core.nonzero(~_lower_triangle_mask(n, m, operator.index(k) - 1, device)))


@scheduled
def tril_indices_from(
    arr: ndarray, k: SupportsIndex = 0, **scheduling: Unpack[Scheduling]
) -> tuple[ndarray, ...]:
    """`tril_indices` for this matrix."""
    rows, columns = _matrix_shape("tril_indices_from", arr)
    return tril_indices(rows, k, columns, device=device_among(arr))


@scheduled
def triu_indices_from(
    arr: ndarray, k: SupportsIndex = 0, **scheduling: Unpack[Scheduling]
) -> tuple[ndarray, ...]:
    """`triu_indices` for this matrix."""
    rows, columns = _matrix_shape("triu_indices_from", arr)
    return triu_indices(rows, k, columns, device=device_among(arr))


@scheduled
def mask_indices(
    n: SupportsIndex,
    mask_func: Callable[[ndarray, Any], ArrayLike],
    k: Any = 0,
    *,
    device: DeviceLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> tuple[ndarray, ...]:
    """The indices that a function such as `triu` keeps of an n by n matrix."""
    return tuple(_core.nonzero(mask_func(_core.ones((n, n), np.int64, device, None, None), k)))


@scheduled
def ravel_multi_index(
    multi_index: Iterable[ArrayLike],
    dims: ShapeLike,
    mode: str | Sequence[str] = "raise",
    order: Order = "C",
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The flat positions of indices into a shape. The mode may differ between axes."""
    coordinates, shape = to_arrays(*multi_index), to_shape(dims)
    modes = [mode] * len(shape) if isinstance(mode, str) else list(mode)
    if not len(coordinates) == len(modes) == len(shape):
        raise ValueError(
            f"ravel_multi_index: the shape {shape} needs an array and a mode for each axis"
        )
    wrapped = [
        wrap_indices("ravel_multi_index", x, size, each, x)
        for x, size, each in zip(coordinates, shape, modes, strict=True)
    ]
    return _core.ravel_multi_index(wrapped, shape, order or "C")


@scheduled
def unravel_index(
    indices: ArrayLike, shape: ShapeLike, order: Order = "C", **scheduling: Unpack[Scheduling]
) -> tuple[ndarray, ...]:
    """The indices into a shape of flat positions, with an array for each axis."""
    return _core.unravel_index(indices, to_shape(shape), order or "C")


def _lower_triangle_mask(
    n: SupportsIndex, m: SupportsIndex | None, k: int, device: DeviceLike | None
) -> ndarray:
    return _core.tri(
        operator.index(n), operator.index(n if m is None else m), k, bool, device, None, None
    )


def _matrix_shape(function: str, x: ndarray) -> tuple[int, ...]:
    if x.ndim != 2:
        raise ValueError(f"{function}: needs a matrix, but the shape is {x.shape}")
    return x.shape
