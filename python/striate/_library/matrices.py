"""Diagonals and triangles. The diagonal k lies that far above the main one."""

from __future__ import annotations

import operator
from typing import SupportsIndex, Unpack

from .. import _core
from .._core import ndarray, scheduled
from .._types import ArrayLike, DeviceLike, DTypeLike, MemoryKind, Order, Out, Scheduling
from .arguments import device_for, to_array, to_shape

__all__ = [
    "diag",
    "diagflat",
    "diagonal",
    "eye",
    "identity",
    "trace",
    "tri",
    "tril",
    "triu",
    "vander",
]


@scheduled
def eye(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """An N by M matrix with ones on the diagonal k, and zeros elsewhere."""
    rows, columns = to_shape((N, N if M is None else M))
    return _core.eye(
        rows,
        columns,
        _clamped_offset(k),
        dtype,
        device_for(device, like),
        order,
        memory,
    )


@scheduled
def identity(
    n: SupportsIndex,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The n by n identity matrix."""
    return eye(n, dtype=dtype, device=device, memory=memory, like=like)


@scheduled
def tri(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    memory: MemoryKind | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """An N by M matrix with ones on and below the diagonal k, and zeros elsewhere."""
    rows, columns = to_shape((N, N if M is None else M))
    return _core.tri(
        rows,
        columns,
        _clamped_offset(k),
        dtype,
        device_for(device, like),
        None,
        memory,
    )


@scheduled
def tril(m: ArrayLike, k: SupportsIndex = 0, **scheduling: Unpack[Scheduling]) -> ndarray:
    """A copy with zeros above the diagonal k of the last two axes."""
    return _core.tril(m, _clamped_offset(k))


@scheduled
def triu(m: ArrayLike, k: SupportsIndex = 0, **scheduling: Unpack[Scheduling]) -> ndarray:
    """A copy with zeros below the diagonal k of the last two axes."""
    return _core.triu(m, _clamped_offset(k))


@scheduled
def diagonal(
    a: ArrayLike,
    offset: SupportsIndex = 0,
    axis1: SupportsIndex = 0,
    axis2: SupportsIndex = 1,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """A read-only view of a diagonal of two axes, as its last axis."""
    view = _core.diagonal(a, _clamped_offset(offset), operator.index(axis1), operator.index(axis2))
    return _core.broadcast_to(view, view.shape)


@scheduled
def trace(
    a: ArrayLike,
    offset: SupportsIndex = 0,
    axis1: SupportsIndex = 0,
    axis2: SupportsIndex = 1,
    dtype: DTypeLike | None = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The sum along a diagonal of two axes."""
    return diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)


@scheduled
def diag(v: ArrayLike, k: SupportsIndex = 0, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The diagonal k of a matrix, or the matrix that has a vector as that diagonal."""
    x = to_array(v)
    if x.ndim not in (1, 2):
        raise ValueError(f"diag: needs one or two axes, but the shape is {x.shape}")
    return diagonal(x, k) if x.ndim == 2 else diagflat(x, k)


@scheduled
def diagflat(v: ArrayLike, k: SupportsIndex = 0, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The matrix that has the flattened array as its diagonal k."""
    x, k = to_array(v).reshape(-1), operator.index(k)
    result = _core.zeros((x.size + abs(k),) * 2, x.dtype, x.device, None, None)
    _core.diagonal(result, k, 0, 1)[...] = x
    return result


@scheduled
def vander(
    x: ArrayLike,
    N: SupportsIndex | None = None,
    increasing: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The matrix whose columns are the powers of a vector, from N - 1 down to 0."""
    base = to_array(x)
    return _core.vander(base, base.size if N is None else N, bool(increasing))


def _clamped_offset(k: SupportsIndex) -> int:
    """Limits k to what C++ can add safely. A diagonal that far out is empty either way."""
    return max(min(operator.index(k), 2**62), -(2**62))
