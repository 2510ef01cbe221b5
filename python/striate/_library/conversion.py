"""Making arrays from buffers, iterables and other objects, and with a required layout."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

from .. import _compounds, _core, _elements
from .._core import Device, ndarray, scheduled
from .._types import (
    ArrayLike,
    DeviceLike,
    DTypeLike,
    ElementType,
    MemoryKind,
    Order,
    Scheduling,
)
from .arguments import choice, device_for, op
from .creation import asarray

__all__ = [
    "asanyarray",
    "asarray_chkfinite",
    "ascontiguousarray",
    "asfortranarray",
    "frombuffer",
    "fromiter",
    "fromstring",
    "require",
]


_FLAGS = {
    "C": "C",
    "C_CONTIGUOUS": "C",
    "CONTIGUOUS": "C",
    "F": "F",
    "F_CONTIGUOUS": "F",
    "FORTRAN": "F",
    "A": "A",
    "ALIGNED": "A",
    "W": "W",
    "WRITEABLE": "W",
    "O": "O",
    "OWNDATA": "O",
    "E": "E",
    "ENSUREARRAY": "E",
}


@scheduled
def asanyarray(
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
    """As `asarray`, but an instance of a subclass stays one."""
    x = asarray(a, dtype, order, device=device, copy=copy, memory=memory, like=like)
    return a if isinstance(a, ndarray) and _core.has_protocols(a) and x.base is not None else x


@scheduled
def ascontiguousarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `asarray` in C's order, with one axis or more."""
    x = asarray(a, dtype, "C", device=device, like=like)
    return x if x.ndim > 0 else x.reshape(1)


@scheduled
def asfortranarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `asarray` in Fortran's order, with one axis or more."""
    x = asarray(a, dtype, "F", device=device, like=like)
    return x if x.ndim > 0 else x.reshape(1)


@scheduled
def asarray_chkfinite(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: DeviceLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `asarray`, but it raises ValueError for NaN or an infinity."""
    x = asarray(a, dtype, order, device=device)
    if not op.isfinite(x).all():
        raise ValueError("asarray_chkfinite: the array must not contain infs or NaNs")
    return x


@scheduled
def require(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    requirements: str | Iterable[str] | None = None,
    *,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The array, or a copy, with these flags. Asking that it own its data always copies."""
    named = (
        [requirements]
        if isinstance(requirements, str) and requirements.upper() in _FLAGS
        else requirements or ()
    )
    flags = {choice("require", "a requirement", name.upper(), _FLAGS) for name in named}
    if {"C", "F"} <= flags:
        raise ValueError("require: an array cannot be asked for both C's order and Fortran's")
    x = asarray(a, dtype, "C" if "C" in flags else "F" if "F" in flags else None, like=like)
    return x.copy("A") if "O" in flags or ("W" in flags and not x.flags.writeable) else x


@scheduled
def frombuffer(
    buffer: Any,
    dtype: DTypeLike | None = None,
    count: int = -1,
    offset: int = 0,
    *,
    device: DeviceLike | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The elements in a buffer's bytes: shared where the device can, or else a read-only copy."""
    return over_host_memory(np.frombuffer(buffer, dtype, count, offset), device_for(device, like))


def over_host_memory(host: np.ndarray[Any, Any], device: DeviceLike | None) -> ndarray:
    """An array of host data. A write to it either reaches that data or is refused."""
    device = Device(device)
    # Nothing can change a `bytes`, and work on a copy fuses.
    if device == Device("cpu") and not isinstance(host.base, bytes):
        with contextlib.suppress(ValueError):  # The layout or the byte order needs a copy.
            return asarray(host, copy=False)
    if host.dtype.names is None:
        return _core.to_array(host, None, device)
    _elements.check(host.dtype)
    return _compounds.view_as(_core.to_array(_elements.host_bytes(host), None, device), host.dtype)


@scheduled
def fromiter(
    iter: Iterable[Any],
    dtype: DTypeLike,
    count: int = -1,
    *,
    device: DeviceLike | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """An array of what an iterator gives."""
    return asarray(np.fromiter(iter, dtype, count), device=device, like=like)


@scheduled
def fromstring(
    string: str | bytes,
    dtype: DTypeLike = float,
    count: int = -1,
    *,
    sep: str,
    device: DeviceLike | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """An array of the numbers in a text, between separators."""
    return asarray(np.fromstring(string, dtype, count, sep=sep), device=device, like=like)
