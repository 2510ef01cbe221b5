"""Copies with slices added or removed, and stores into chosen elements."""

from __future__ import annotations

import operator
from typing import Any, SupportsIndex, Unpack

import numpy as np

from .. import _core
from .._core import ndarray, scheduled
from .._types import ArrayLike, Casting, Scheduling
from .arguments import (
    flat_or_axis,
    is_weak,
    op,
    to_array,
    to_array_beside,
    wrap_indices,
)
from .flat import flat_key
from .joining import resize

__all__ = [
    "copyto",
    "delete",
    "fill_diagonal",
    "insert",
    "place",
    "put",
    "put_along_axis",
    "putmask",
]


@scheduled
def delete(
    arr: ArrayLike, obj: Any, axis: SupportsIndex | None = None, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """A copy without the slices that an integer, a slice, indices or a mask name."""
    x, axis = flat_or_axis(to_array_beside(arr, obj), axis)
    return _core.delete(x, obj, axis)


@scheduled
def insert(
    arr: ArrayLike,
    obj: Any,
    values: ArrayLike,
    axis: SupportsIndex | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """A copy with the values before the slices that an integer, a slice, indices or a mask name."""
    x, axis = flat_or_axis(to_array_beside(arr, obj, values), axis)
    if isinstance(obj, slice):
        obj = _core.arange(*obj.indices(x.shape[axis]), None, x.device, None)
    return _core.insert(
        x, to_array(obj, device=x.device), to_array(values, x.dtype, x.device), axis
    )


@scheduled
def copyto(
    dst: ndarray,
    src: ArrayLike,
    casting: Casting = "same_kind",
    where: ArrayLike = True,
    **scheduling: Unpack[Scheduling],
) -> None:
    """Stores src in dst, where the mask holds."""
    _require_array("copyto", dst)
    weak = is_weak(src)
    source = src if weak else to_array(src, device=dst.device)
    dtype = _core.result_type(dst, source) if weak else _core.dtype_in(source)
    if not _core.can_cast(dtype, dst.dtype, casting):
        raise TypeError(
            f"copyto: cannot cast from {dtype} to {dst.dtype} with casting rule {casting!r}"
        )
    if where is True:
        dst[...] = source
        return
    mask = to_array(where, None if isinstance(where, ndarray | np.ndarray) else bool, dst.device)
    if mask.dtype != bool:
        raise TypeError(f"copyto: where must hold bool, not {mask.dtype}")
    dst[...] = op.where(
        _core.broadcast_to(mask, dst.shape), to_array(source, dst.dtype, dst.device), dst
    )


@scheduled
def put(
    a: ndarray, ind: ArrayLike, v: ArrayLike, mode: str = "raise", **scheduling: Unpack[Scheduling]
) -> None:
    """Stores the values, over and over if they are few, at these places of the flattened array."""
    _require_array("put", a)
    indices = wrap_indices("put", ind, a.size, mode, a)
    _core.require_plain(indices)
    indices = indices.reshape(-1) if isinstance(indices, ndarray) else np.ravel(indices)
    values = to_array(v, a.dtype, a.device)
    if values.size > 0 and indices.size > 0:
        indices = indices.astype(np.int64) if indices.dtype == bool else indices
        _core.scatter(
            "put",
            *flat_key("put", a, indices),
            values.reshape(()) if values.size == 1 else resize(values, indices.size),
        )


@scheduled
def put_along_axis(
    arr: ndarray,
    indices: ArrayLike,
    values: ArrayLike,
    axis: SupportsIndex | None,
    **scheduling: Unpack[Scheduling],
) -> None:
    """For each line along the axis, stores values where the matching line of indices says."""
    _require_array("put_along_axis", arr)
    if axis is None:
        _core.scatter("put_along_axis", *flat_key("put_along_axis", arr, indices), values)
    else:
        _core.put_along_axis(arr, indices, values, operator.index(axis))


@scheduled
def putmask(
    a: ndarray, /, mask: ArrayLike, values: ArrayLike, **scheduling: Unpack[Scheduling]
) -> None:
    """Where the mask holds, stores the value of the same flat position; they repeat if few."""
    chosen, given = _mask_and_values("putmask", a, mask, values)
    if given.size > 0:
        op.where(chosen, resize(given, a.shape), a, out=a)


@scheduled
def place(arr: ndarray, mask: ArrayLike, vals: ArrayLike, **scheduling: Unpack[Scheduling]) -> None:
    """Stores the values one after another where the mask holds; they repeat if few."""
    _core.place(arr, *_mask_and_values("place", arr, mask, vals))


@scheduled
def fill_diagonal(
    a: ndarray, val: ArrayLike, wrap: bool = False, **scheduling: Unpack[Scheduling]
) -> None:
    """Stores on the main diagonal. With `wrap` it starts again further down a tall matrix."""
    _require_array("fill_diagonal", a)
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(
            f"fill_diagonal: needs a matrix, or more axes of one length, not {a.shape}"
        )
    if wrap and a.ndim == 2:
        a.flat[:: a.shape[1] + 1] = val
    elif (values := to_array(val, a.dtype, a.device)).size > 0:
        _core.as_strided(a, min(a.shape), sum(a.strides), True)[...] = resize(values, min(a.shape))


def _require_array(function: str, target: object) -> None:
    if not isinstance(target, ndarray) or _core.is_value(target):
        raise TypeError(
            f"{function}: the destination must be a striate array, not {type(target).__name__} "
            "or a scalar result"
        )


def _mask_and_values(
    function: str, target: ndarray, mask: ArrayLike, values: ArrayLike
) -> tuple[ndarray, ndarray]:
    _require_array(function, target)
    chosen = to_array(mask, bool, target.device)
    if chosen.size != target.size:
        raise ValueError(
            f"{function}: the mask has {chosen.size} elements, but the array has {target.size}"
        )
    return chosen.reshape(target.shape), to_array(values, target.dtype, target.device).reshape(-1)
