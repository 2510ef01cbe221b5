"""Arrays and memories whose elements are records or unions.

Each wraps an ordinary array that has the bytes of an element along its last axis. `_core` calls the
functions here to make them.
"""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, Unpack, final

import numpy as np

from . import _core, _elements
from ._core import Device, Memory, ndarray, scheduled
from ._elements import Element, Form, leaves_of
from ._flags import Flags
from ._members import add_members
from ._types import DeviceLike, MemoryKind, Order, Scheduling
from ._unions import Union


@final
class CompoundArray(ndarray):
    """An array of records, of unions, or of the numbers in a field that is not aligned.

    Kernels take it as it is. Array functions take only numbers, so give them a field: `x["a"]`.
    """

    _bytes: ndarray
    _element: Element

    @property  # type: ignore[misc]
    def dtype(self) -> Any:
        return self._element

    @property  # type: ignore[misc]
    def shape(self) -> tuple[int, ...]:
        return self._bytes.shape[:-1]

    @property
    def strides(self) -> tuple[int, ...]:
        return self._bytes.strides[:-1]

    @property
    def flags(self) -> Flags:
        flags = self._bytes.flags
        fortran = self.T._bytes.flags.c_contiguous
        return Flags((flags.c_contiguous, fortran, flags.writeable, flags.owndata), self)

    @property
    def T(self) -> CompoundArray:
        return _array_over(_reversed_axes(self._bytes), self._element)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a 0-d array has no length and no items")
        return self.shape[0]

    def __getitem__(self, key: Any, /) -> Any:
        if isinstance(key, str):
            return self._field(key)
        items = key if isinstance(key, tuple) else (key,)
        view = _array_over(self._bytes[self._key_of_bytes(items)], self._element)
        if view.ndim > 0 or any(item is ... for item in items):
            return view
        if isinstance(self._element, Union):
            return view.tolist()
        return view if self._element.names else view._numbers()[()]

    def __setitem__(self, key: Any, value: Any, /) -> None:
        if isinstance(key, str):
            self._field(key)[...] = value
            return
        items = key if isinstance(key, tuple) else (key,)
        self._bytes[self._key_of_bytes(items)] = _bytes_of(value, self._element)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError(f"__array__: {self.dtype} needs a copy: pass copy=None")
        host = np.asarray(to_numpy(self), dtype)
        # Unless a copy was asked for, a write would be meant for this array, and be lost.
        host.flags.writeable = copy is True
        return host

    @property
    def __cuda_array_interface__(self) -> NoReturn:
        raise AttributeError(f"elements of {self.dtype} cannot be shared: take an aligned field")

    def __repr__(self) -> str:
        elements = np.array2string(to_numpy(self), separator=", ", prefix="array(")
        return f"array({elements}, dtype={self.dtype})"

    def __str__(self) -> str:
        return str(to_numpy(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _array_over, (self._bytes, self._element)

    @functools.cached_property
    def _leaves(self) -> tuple[Form, tuple[ndarray, ...]]:
        return leaves_of(self._bytes, self._element)

    def _numbers(self) -> ndarray:
        """An aligned copy, which stands for this array in array functions."""
        element = self._element
        if isinstance(element, Union) or element.names:
            remedy = "a kernel" if isinstance(element, Union) else "a field, x[name], or a kernel"
            raise TypeError(f"array functions take numbers, not {element}: use {remedy}")
        return view_as(self._bytes.copy("C"), element)

    def _field(self, name: str) -> ndarray:
        if isinstance(self._element, Union) or not self._element.names:
            raise IndexError(f"only records have fields, but this array holds {self._element}")
        return view_as(*_elements.field(self._bytes, self._element, name))

    def _key_of_bytes(self, items: tuple[Any, ...]) -> tuple[Any, ...]:
        count = sum(item is not None and item is not ... for item in items)
        if count > self.ndim:
            raise IndexError(f"too many indices: {count} for an array of shape {self.shape}")
        # After an ellipsis, the other items would otherwise reach the axis of bytes.
        return (*items, slice(None))


@final
class CompoundMemory(Memory):
    """A `Memory` of records or unions."""

    _array: CompoundArray

    @property
    def dtype(self) -> Any:
        return self._array.dtype

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, key: Any, /) -> Any:
        if not isinstance(key, slice):
            return self._array[key, ...].tolist()
        if key.step not in (None, 1):
            raise ValueError("Memory takes only slices with step 1; index one of its views instead")
        return memory_of(self._array[key])

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return self._array.__array__(dtype, copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._array.__cuda_array_interface__

    def __repr__(self) -> str:
        place = f"kind='{self.kind}', device='{self.device.filter}'"
        return f"Memory({len(self)}, {self.dtype}, {place})"

    def __reduce__(self) -> tuple[Any, ...]:
        return memory_of, (self._array,)

    @property
    def _bytes(self) -> ndarray:
        return self._array._bytes

    @property
    def _leaves(self) -> tuple[Form, tuple[ndarray, ...]]:
        return self._array._leaves

    def _numbers(self) -> ndarray:
        return self._array._numbers()


def create(
    allocate: Callable[..., ndarray],
    shape: Any,
    element: Element,
    device: DeviceLike | None,
    order: Order,
    memory: MemoryKind | None,
) -> ndarray:
    """A new array, whose bytes come from `_core.empty` or `_core.zeros`."""
    _elements.check(element)
    if order not in ("C", "F", "A", "K", None):
        raise ValueError(f"order must be 'C', 'F', 'A' or 'K', not {order!r}")
    extents = _core.broadcast_shapes(shape)[:: -1 if order == "F" else 1]
    data = allocate((*extents, element.itemsize), np.uint8, device, "C", memory)
    return view_as(_reversed_axes(data) if order == "F" else data, element)


def create_like(
    allocate: Callable[..., ndarray],
    x: Any,
    element: Element,
    shape: Any,
    device: DeviceLike | None,
    order: Order,
    memory: MemoryKind | None,
) -> ndarray:
    if isinstance(x, Memory):
        x = x.view(x.dtype)
    if isinstance(x, ndarray):
        device, memory = device or x.device, memory or x.memory_kind
    if shape is None:
        shape = x.shape if isinstance(x, ndarray) else np.shape(x)
    return create(allocate, shape, element, device, order, memory)


def asarray(
    obj: Any,
    element: Element,
    device: DeviceLike | None,
    order: Order,
    memory: MemoryKind | None,
    copy: bool | None,
) -> ndarray:
    _elements.check(element)
    if copy is False and not (hasattr(obj, "dtype") and _same_element_type(obj.dtype, element)):
        raise ValueError(f"asarray: copy=False, but making {element} needs a copy: pass None")
    source = _bytes_of(obj, element)
    if order == "F":
        source = _reversed_axes(source)
    data = _core.asarray(source, None, device, "C" if order == "F" else order, memory, copy)
    if data is source and isinstance(obj, CompoundArray):
        return obj
    if data.strides[-1] != 1:
        data = data.copy("C")
    return view_as(_reversed_axes(data) if order == "F" else data, element)


def to_numpy(x: Any) -> np.ndarray[Any, Any]:
    return _elements.decode(x.dtype, x._bytes)


def allocate(length: int, element: Element, kind: MemoryKind, device: Device | None) -> Memory:
    _elements.check(element)
    if length < 0:
        raise ValueError(f"Memory: the length must not be negative, but is {length}")
    data = Memory(length * element.itemsize, kind=kind, device=device)
    return _memory_over(data, element)


def memory_of(x: CompoundArray | CompoundMemory) -> Memory:
    return _memory_over(Memory.from_array(x._bytes), x.dtype)


def view_of(data: ndarray, element: Element, shape: tuple[int, ...] | None) -> ndarray:
    """Does the work of `Memory.view`, given an array of all the memory's bytes."""
    _elements.check(element)
    count, spare = divmod(len(data), element.itemsize)
    if shape is None or -1 in shape:
        if spare:
            raise ValueError(f"view: {len(data)} bytes are not a whole number of {element}")
    elif (count := math.prod(shape)) * element.itemsize > len(data):
        raise ValueError(
            f"view: shape {shape} of {element} needs {count * element.itemsize} bytes, but the "
            f"memory has {len(data)}"
        )
    extents = (count,) if shape is None else shape
    return view_as(data[: count * element.itemsize].reshape(*extents, element.itemsize), element)


def sides_of_copy(destination: Any, source: Any) -> tuple[Any, ...]:
    """Views both sides of a `memcpy` as bytes.

    Arrays of equal shape keep that shape, so that the copy follows their strides.
    """
    sides = destination, source
    arrays = all(isinstance(side, ndarray | np.ndarray) for side in sides)
    if not arrays or destination.shape != source.shape:
        return tuple(side._bytes if _core.is_compound(side) else side for side in sides)
    if not _same_element_type(destination.dtype, source.dtype):
        raise ValueError(
            f"memcpy: both have shape {source.shape}, but the destination is {destination.dtype} "
            f"and the source is {source.dtype}"
        )
    return tuple(_view_of_bytes(side) for side in sides)


def _array_over(data: ndarray, element: Element) -> CompoundArray:
    array = _core.array_as(data, CompoundArray)
    array._bytes, array._element = data, element
    return array


def _memory_over(data: Memory, element: Element) -> Memory:
    memory = _core.memory_as(data, CompoundMemory)
    shape = data.nbytes // element.itemsize, element.itemsize
    memory._array = _array_over(data.view(np.uint8, shape), element)
    return memory


def view_as(data: ndarray, element: Element) -> ndarray:
    """Views bytes as elements: as an ordinary array of aligned numbers, or else a compound one."""
    if isinstance(element, Union) or element.names:
        return _array_over(data, element)
    numbers = _core.numbers_in(data, element)
    return _array_over(data, element) if numbers is None else numbers


def bytes_of_numbers(function: str, x: ndarray) -> ndarray:
    """A view of the bytes along one more axis."""
    if isinstance(x.dtype, Union) or x.dtype.names:
        raise TypeError(f"{function}: takes numbers, not {x.dtype}")
    data: ndarray = _view_of_bytes(x)
    return data


def _view_of_bytes(x: Any) -> Any:
    if isinstance(x, np.ndarray):
        return _elements.host_bytes(x)
    return x._bytes if _core.is_compound(x) else _core.bytes_in(x)


def _bytes_of(values: Any, element: Element) -> Any:
    """Converts values to the element type and gives their bytes. An array stays on its device."""
    if not isinstance(values, ndarray | Memory):
        return _elements.encode(element, values)
    if _core.is_compound(values) and _same_element_type(values.dtype, element):
        return _view_of_bytes(values)
    if isinstance(element, Union) or element.names:
        raise TypeError(
            f"an array of {values.dtype} does not convert to {element}: use a kernel, or to_numpy"
        )
    return _core.bytes_in(_core.asarray(values, element, None, None, None, None))


def _same_element_type(a: Any, b: Any) -> bool:
    return isinstance(a, Union) == isinstance(b, Union) and bool(a == b)


def _reversed_axes(data: Any) -> Any:
    return data.transpose(*reversed(range(data.ndim - 1)), data.ndim - 1)


@scheduled
def _copy(self: CompoundArray, order: Order = "C", **scheduling: Unpack[Scheduling]) -> ndarray:
    """A copy on the same device."""
    return asarray(self, self.dtype, None, order, None, True)


@scheduled
def _reshape(
    self: CompoundArray, *shape: Any, copy: bool | None = None, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The same elements, in C order, with another shape."""
    extents = shape[0] if len(shape) == 1 and np.iterable(shape[0]) else shape
    return view_as(self._bytes.reshape(*extents, self.itemsize, copy=copy), self.dtype)


@scheduled
def _to_device(
    self: CompoundArray, device: DeviceLike, /, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """This array if it is on the device already, else a copy there."""
    return asarray(self, self.dtype, device, None, None, None)


@scheduled
def _tolist(self: CompoundArray, **scheduling: Unpack[Scheduling]) -> Any:
    """The elements as nested lists of Python's values. A record is a tuple."""
    return to_numpy(self).tolist()


@scheduled
def _item(self: CompoundArray, *index: Any, **scheduling: Unpack[Scheduling]) -> Any:
    """An element as a Python value: the only one, or that at a flat position or an index."""
    if len(index) == 1 and isinstance(index[0], tuple):
        index = index[0]
    x: Any = self.reshape(-1) if len(index) == 1 else self
    return np.asarray(x[*map(operator.index, index), ...]).item()


def _in_place_operator(name: str) -> Callable[[CompoundArray, Any], CompoundArray]:
    def update(self: CompoundArray, other: Any) -> CompoundArray:
        result = getattr(self._numbers(), name)(other)
        if result is NotImplemented:
            return NotImplemented  # type: ignore[no-any-return]
        self[...] = result
        return self

    return update


def _refuse_subclass(cls: type) -> NoReturn:
    raise TypeError(f"{cls.__name__}: this type of striate's is not an acceptable base type")


_OPERATORS = "add sub mul truediv floordiv mod pow and or xor lshift rshift"
_MEMBERS = {
    "ndim": property(lambda self: self._bytes.ndim - 1),
    "size": property(lambda self: math.prod(self.shape)),
    "nbytes": property(lambda self: self._bytes.nbytes),
    "device": property(lambda self: self._bytes.device),
    "memory_kind": property(lambda self: self._bytes.memory_kind),
    "event": property(lambda self: self._bytes.event),
    "copy": _copy,
    "item": _item,
    "reshape": _reshape,
    "to_device": _to_device,
    "tolist": _tolist,
    "__bool__": lambda self: bool(self._numbers()),
    "__float__": lambda self: float(self._numbers()),
    "__index__": lambda self: operator.index(self._numbers()),
    "__int__": lambda self: int(self._numbers()),
    "__init_subclass__": classmethod(_refuse_subclass),
    "__copy__": lambda self: _copy(self, "K"),
    "__deepcopy__": lambda self, memo: _copy(self, "K"),
    "__format__": object.__format__,
    **{f"__i{name}__": _in_place_operator(f"__i{name}__") for name in _OPERATORS.split()},
}
add_members(CompoundArray, _MEMBERS)
add_members(Memory, {"__init_subclass__": classmethod(_refuse_subclass)})
_core.register_compounds(sys.modules[__name__])
