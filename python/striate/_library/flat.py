"""An array's elements by their positions in C order."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .. import _core
from .._core import deliver, ndarray
from .._types import ArrayLike, DTypeLike
from .arguments import shape_of, to_array
from .joining import resize

__all__ = ["flatiter"]


def flat_key(function: str, x: ndarray, indices: Any) -> tuple[ndarray, Any]:
    """A view of x, and the index into it that these flat positions stand for."""
    if x.ndim <= 1 or x.flags.c_contiguous:
        return x.reshape(-1), (indices,)
    message = f"{function}: index {{}} is out of bounds for size {x.size}"
    if not isinstance(indices, ndarray):
        for extreme in (np.min(indices, initial=0), np.max(indices, initial=0)):
            if not -x.size <= extreme < x.size:
                raise IndexError(message.format(extreme))
    checked = _core.checked_indices(to_array(indices, device=x.device), x.size, message)
    return x, _unravel(checked, x.shape)


def _unravel(position: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """The index of a flat position. For a negative one, the first axis counts from its end."""
    index = []
    for length in shape[:0:-1]:
        position, last = divmod(position, length)
        index.append(last)
    return (position, *reversed(index)) if shape else ()


def _single_index(key: Any) -> Any:
    """The one index that a flat iterator takes."""
    if isinstance(key, tuple):
        if len(key) > 1:
            raise IndexError(f"flat: takes one index, but got {len(key)}")
        key = key[0] if key else ...
    return slice(None) if key is ... else key


def _comparison(compare: Callable[[ndarray, Any], Any]) -> Callable[[flatiter, Any], Any]:
    return lambda self, other: compare(self.copy(), other)


class flatiter:
    """What `ndarray.flat` gives: an iterator that can also be indexed, to read and to store."""

    def __init__(self, base: ndarray) -> None:
        self.base = base
        self.index = 0

    @property
    def coords(self) -> tuple[int, ...]:
        """The index of the next element."""
        return _unravel(self.index, self.base.shape) if len(self) > 0 else (0,) * self.base.ndim

    def copy(self) -> ndarray:
        """The elements along one axis."""
        return self.base.flatten()

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> np.ndarray[Any, Any]:
        return self.copy().__array__(dtype, copy)

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> ndarray:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self.base[_unravel(self.index - 1, self.base.shape)]

    def __getitem__(self, key: Any) -> ndarray:
        key = _single_index(key)
        if isinstance(key, slice):
            return self.base.reshape(-1)[key].copy()
        if type(key) is int:
            return self.base[self._checked_index(key)]
        view, index = self._locate(key)
        return deliver("flat", _core.gather("flat", view, index), None)

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        key = _single_index(key)
        if type(key) is int:
            self.base[self._checked_index(key)] = value
            return
        if isinstance(key, slice):
            key = _core.arange(*key.indices(len(self)), None, self.base.device, None)
        view, index = self._locate(key)
        values = to_array(value, view.dtype, view.device)
        if values.size > 0:
            _core.scatter("flat", view, index, resize(values, shape_of(index[0])))

    def _checked_index(self, position: int) -> tuple[int, ...]:
        if not -len(self) <= position < len(self):
            raise IndexError(f"flat: index {position} is out of bounds for size {len(self)}")
        return _unravel(position, self.base.shape)

    def _locate(self, key: Any) -> tuple[ndarray, Any]:
        if (
            len(shape_of(key)) == 1
            and (given := to_array(key, device=self.base.device)).dtype == bool
        ):
            if len(given) != len(self):
                raise IndexError(
                    f"flat: the mask has {len(given)} elements, but the array has {len(self)}"
                )
            key = _core.flatnonzero(given)
        return flat_key("flat", self.base, key)
