"""Python's loops over the elements of arrays."""

from __future__ import annotations

import functools
import math
from typing import Any, Self

import numpy as np

from .. import _core
from .._core import ndarray
from .._types import ArrayLike
from .arguments import device_among, shape_of, to_array, to_host
from .flat import flatiter
from .host_data import fits_devices

__all__ = ["broadcast", "ndenumerate"]


class broadcast:
    """The shape that the operands broadcast to. As an iterator, it gives tuples of elements."""

    def __init__(self, *operands: Any) -> None:
        self._operands: list[Any] = []
        for each in operands:
            self._operands += each._operands if isinstance(each, broadcast) else [each]
        self.shape: tuple[int, ...] = np.broadcast_shapes(*map(shape_of, self._operands))
        self.ndim = self.nd = len(self.shape)
        self.size = math.prod(self.shape)
        self.numiter = len(self._operands)
        self.index = 0

    @functools.cached_property
    def iters(self) -> tuple[Any, ...]:
        """A flat iterator over each operand, broadcast. Most callers need only the shape."""
        return tuple(map(self._flat, self._operands))

    def reset(self) -> None:
        """Starts again from the first element."""
        self.index = 0
        vars(self).pop("iters", None)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Any, ...]:
        if self.index >= self.size:
            raise StopIteration
        self.index += 1
        return tuple(next(each) for each in self.iters)

    def _flat(self, operand: Any) -> Any:
        if device_among(operand) is None and not fits_devices((host := to_host(operand)).dtype):
            return np.broadcast_to(host, self.shape).flat
        array = to_array(operand, device=device_among(*self._operands))
        return flatiter(_core.broadcast_to(array, self.shape))


class ndenumerate:
    """Gives the index and the value of each element, in C order."""

    def __init__(self, arr: ArrayLike) -> None:
        self.iter = flatiter(to_array(arr))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[tuple[int, ...], ndarray]:
        return self.iter.coords, next(self.iter)
