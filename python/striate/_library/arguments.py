"""What the library's functions share: NumPy's conventions for arguments."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, SupportsIndex, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core
from .._core import Device, ndarray, ufunc
from .._types import (
    DeviceLike,
    DTypeLike,
)

_MOST_AXES = 32
# A lower bound on the size of the Python object of an array or a generator.
_OBJECT_BYTES = 64
_Choice = TypeVar("_Choice")


class _Ufuncs:
    """A namespace that has each ufunc as an attribute."""

    def __getattr__(self, name: str) -> ufunc:
        raise AttributeError(name)


op = _Ufuncs()
vars(op).update(_core.ufuncs)


def to_array(obj: Any, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> ndarray:
    """An operand as a plain array. Only data that is not ours yet goes to `device`.

    It refuses what means more than its numbers, and a copy of another library's array is read-only.
    """
    return _core.to_array(obj, dtype, device)


def device_among(*objects: Any) -> Device | None:
    """The device of the first array, or None. Only the first item of a list is looked at."""
    for obj in objects:
        # The bound stops at a list that holds itself.
        for _ in range(_MOST_AXES):
            if not (isinstance(obj, list | tuple) and obj):
                break
            obj = obj[0]
        if isinstance(obj, ndarray):
            return obj.device
    return None


def to_array_beside(obj: Any, *others: Any) -> ndarray:
    """Converts an operand. Host data goes to the device of the call's other arguments."""
    return to_array(obj, device=device_among(obj, *others))


def to_arrays(*objects: Any) -> list[ndarray]:
    """Converts the operands. Host data goes to the device of the arrays among them."""
    for x in objects:
        if type(x) is not ndarray or x.ndim == 0:
            device = device_among(*objects)
            return [to_array(x, device=device) for x in objects]
    return list(objects)


def items_of(sequence: Any) -> list[Any]:
    """The operands in a sequence of them. Iterating over a data frame would give its labels."""
    if _core.has_protocols(sequence):
        return [sequence[position] for position in range(len(sequence))]
    return list(sequence)


def is_weak(obj: object) -> bool:
    """Whether it is one of Python's numbers, which adopt the dtype of the arrays they meet."""
    return type(obj) in (bool, int, float, complex)


def common_dtype(objects: Iterable[Any], arrays: Iterable[ndarray]) -> np.dtype[Any]:
    """What the objects promote to, given the array that each was converted to."""
    pairs = zip(objects, arrays, strict=True)
    return _core.result_type(*(obj if is_weak(obj) else x for obj, x in pairs))


def promoted(objects: Sequence[Any], arrays: list[ndarray]) -> list[ndarray]:
    """The arrays that the objects were converted to, with weak numbers in their common dtype."""
    if not any(map(is_weak, objects)):
        return arrays
    common = common_dtype(objects, arrays)
    return [x.astype(common) if is_weak(obj) else x for obj, x in zip(objects, arrays, strict=True)]


def to_integers(function: str, obj: Any) -> Any:
    """Indices or counts. As in NumPy, Python's floats are truncated, and arrays of them refused."""
    if not isinstance(obj, ndarray | np.ndarray):
        return obj if type(obj) is int else to_host(obj, np.int64)
    if obj.dtype.kind in "fc":
        raise TypeError(f"{function}: needs integers, not {obj.dtype}")
    return obj


def copy_rule(function: str, copy: object) -> bool | None:
    """NumPy's `copy`: None copies only if it must, and any other value counts by its truth."""
    if isinstance(copy, str):
        raise ValueError(f"{function}: copy must be True, False or None, not {copy!r}")
    return None if copy is None else bool(copy)


def to_host(obj: Any, dtype: DTypeLike | None = None) -> np.ndarray[Any, Any]:
    """Brings an argument to the host, for one that decides a shape."""
    _core.require_plain(obj)
    return np.asarray(_core.to_numpy(obj) if isinstance(obj, ndarray) else obj, dtype)


def shape_of(obj: Any) -> tuple[int, ...]:
    if isinstance(obj, ndarray):
        return obj.shape
    _core.check_nesting(obj)
    return tuple(np.shape(obj))


def object_count(function: str, count: SupportsIndex) -> int:
    """Checks the number of objects that a call is to return, which must fit on the host."""
    count = operator.index(count)
    if count * _OBJECT_BYTES > Device("cpu").memory_bytes:
        raise MemoryError(f"{function}: the host has no room for {count} results")
    return count


def axis_count(function: str, count: int) -> int:
    if count > _MOST_AXES:
        raise ValueError(f"{function}: an array has at most {_MOST_AXES} axes, not {count}")
    return count


def to_shape(shape: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, np.atleast_1d(to_host(shape)).tolist()))


def device_for(device: DeviceLike | None, like: object) -> DeviceLike | None:
    """The device of a new array. NumPy's `like` names it by an array that is there."""
    return like.device if device is None and isinstance(like, ndarray) else device


def choice(function: str, what: str, given: object, choices: Mapping[Any, _Choice]) -> _Choice:
    if not isinstance(given, str | None) or given not in choices:
        raise ValueError(f"{function}: {what} must be one of {list(choices)}, not {given!r}")
    return choices[given]


def flat_or_axis(x: ndarray, axis: SupportsIndex | None) -> tuple[ndarray, int]:
    """An array and its axis. None means the flattened array's, and a 0-d array counts as 1-d."""
    if axis is None or x.ndim == 0:
        x = x.reshape(-1)
    return x, normalize_axis_index(0 if axis is None else operator.index(axis), x.ndim)


def along(axis: int, index: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis, index)


def part(x: ndarray, axis: int, start: int | None, stop: int | None = None) -> ndarray:
    return x[along(axis, slice(start, stop))]


def positions(count: int, beside: ndarray) -> ndarray:
    """`arange` on the device of an array."""
    return _core.arange(0, count, 1, None, beside.device, None)


def inexact(x: ndarray) -> ndarray:
    return x if x.dtype.kind in "fc" else x.astype(np.float64)


def wrap_indices(function: str, indices: Any, size: int, mode: str, beside: ndarray) -> Any:
    """Applies NumPy's `mode`. With "raise" the indices stay as they are, to be checked."""
    indices = to_integers(function, indices)
    if choice(function, "mode", mode, {"raise": True, "wrap": False, "clip": False}) or size == 0:
        return indices
    given = to_array(indices, np.int64, beside.device)
    return given % size if mode == "wrap" else given.clip(0, size - 1)
