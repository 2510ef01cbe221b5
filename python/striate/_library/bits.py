"""Bits, packed into bytes and as text."""

from __future__ import annotations

import operator
from typing import SupportsIndex, Unpack

import numpy as np

from .. import _core
from .._core import ndarray, scheduled
from .._types import ArrayLike, Scheduling
from .arguments import choice, flat_or_axis, to_array

__all__ = ["binary_repr", "packbits", "unpackbits"]


@scheduled
def packbits(
    a: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    bitorder: str = "big",
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Eight elements to a byte along the axis, padded with zeros. Each non-zero one is a 1."""
    return _core.packbits(*flat_or_axis(to_array(a), axis), _is_little_endian("packbits", bitorder))


@scheduled
def unpackbits(
    a: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    count: SupportsIndex | None = None,
    bitorder: str = "big",
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The bits of each byte along the axis: `count` of them, or if negative all but so many."""
    x, axis = flat_or_axis(to_array(a), axis)
    return _core.unpackbits(x, axis, _is_little_endian("unpackbits", bitorder), count)


def binary_repr(num: SupportsIndex, width: int | None = None) -> str:
    """An integer in base two. With a width, a negative one is in two's complement."""
    return np.binary_repr(operator.index(num), width)


def _is_little_endian(function: str, bitorder: str) -> bool:
    return choice(function, "bitorder", bitorder, {"big": False, "little": True})
