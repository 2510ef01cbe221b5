"""The methods of `ndarray` that deal in its bytes and its memory."""

from __future__ import annotations

import operator
import os
import pickle
import types
from typing import Any, SupportsIndex, Unpack

import numpy as np

from . import _compounds, _core
from ._core import ndarray, scheduled
from ._types import ArrayLike, DTypeLike, Scheduling


@scheduled
def byteswap(self: ndarray, inplace: bool = False, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The array with the bytes of each number reversed, as a copy or in place."""
    data = _compounds.bytes_of_numbers("byteswap", self)
    parts = 2 if self.dtype.kind == "c" else 1
    split = data.reshape(*self.shape, parts, self.itemsize // parts)
    swapped = split[..., ::-1].copy("C").reshape(data.shape)
    if inplace:
        data[...] = swapped
        return self
    result = _compounds.view_as(swapped, self.dtype)
    return result[()] if _core.is_value(self) else result


def getfield(self: ndarray, dtype: DTypeLike, offset: SupportsIndex = 0) -> ndarray:
    """A view of the bytes of each element from `offset` on, as a dtype that is no wider."""
    part, start = np.dtype(dtype), operator.index(offset)
    if not 0 <= start <= self.itemsize - part.itemsize:
        raise ValueError(f"getfield: {part} at offset {start} does not lie within {self.dtype}")
    data = _compounds.bytes_of_numbers("getfield", self)
    return _compounds.view_as(data[..., start : start + part.itemsize], part)


@scheduled
def setfield(
    self: ndarray,
    val: ArrayLike,
    dtype: DTypeLike,
    offset: SupportsIndex = 0,
    **scheduling: Unpack[Scheduling],
) -> None:
    """Stores into the view that `getfield` gives."""
    if _core.is_value(self):
        raise TypeError("setfield: a scalar result never changes: use asarray(x)")
    getfield(self, dtype, offset)[...] = val


def dumps(self: ndarray) -> bytes:
    """The array's pickle."""
    return pickle.dumps(self)


def dump(self: ndarray, file: Any) -> None:
    """Writes the array's pickle to a path or a binary file."""
    data = dumps(self)
    if not isinstance(file, str | os.PathLike):
        file.write(data)
        return
    with open(file, "wb") as opened:
        opened.write(data)


def _ctypes(self: ndarray) -> Any:
    # Callers keep the address after they drop the helper, so it comes from the array interface,
    # whose export outlives the helper.
    lasting = types.SimpleNamespace(__array_interface__=self.__array_interface__, owner=self)
    return np.asarray(lasting).ctypes


MEMBERS = {
    "byteswap": byteswap,
    "ctypes": property(_ctypes, doc="NumPy's helper for ctypes, if the host can reach the memory."),
    "dump": dump,
    "dumps": dumps,
    "getfield": getfield,
    "setfield": setfield,
}
