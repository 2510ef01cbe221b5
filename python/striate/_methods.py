"""The members of `ndarray` that are conventions of Python or NumPy. Importing this adds them."""

from __future__ import annotations

import builtins
import inspect
import operator
import sys
from collections.abc import Iterator
from types import GenericAlias, ModuleType
from typing import Any, SupportsIndex, TypeVar, Unpack, cast, overload

import numpy as np

from . import _bytes, _core, _dispatch, _formatting, _subclasses, _values
from ._core import ndarray, scheduled
from ._flags import Flags
from ._library import (
    conversion,
    creation,
    cumulative,
    editing,
    elementwise,
    flat,
    joining,
    matrices,
    products,
    reductions,
    selecting,
    sorting,
    views,
)
from ._library.arguments import copy_rule
from ._members import add_members
from ._mpi import check_export
from ._pickling import loaded_array, saved_device
from ._types import (
    ArrayLike,
    Casting,
    DeviceLike,
    DTypeLike,
    MemoryKind,
    Order,
    Out,
    Scheduling,
    ShapeLike,
)

_Array = TypeVar("_Array", bound=ndarray)

_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


@scheduled
def astype(
    self: ndarray,
    dtype: DTypeLike,
    order: Order = "K",
    casting: Casting = "unsafe",
    subok: bool = True,
    copy: bool = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """A copy cast to the dtype. With `copy=False`, this array if nothing changes.

    No device holds the other byte order, so such a dtype gives a NumPy array.
    """
    dtype = np.dtype(dtype)
    if not (_core.can_cast if dtype.isnative else np.can_cast)(self.dtype, dtype, casting):
        raise TypeError(f"astype: the rule {casting!r} forbids a cast from {self.dtype} to {dtype}")
    if not dtype.isnative:
        return creation.in_other_order(self, dtype, order)
    return _core.astype(self if subok else _subclasses.plain(self), dtype, None, order, bool(copy))


@scheduled
def copy(self: ndarray, order: Order = "C", **scheduling: Unpack[Scheduling]) -> ndarray:
    """A copy on the same device."""
    return _core.astype(self, None, None, order or "C", True)


@scheduled
def to_device(
    self: ndarray, device: DeviceLike, /, *, stream: None = None, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """This array if it is on the device already, else a copy there."""
    if stream is not None:
        raise ValueError(f"to_device: stream must be None, not {stream!r}")
    return _core.astype(self, None, device, None, False)


@scheduled
def reshape(
    self: ndarray,
    *shape: Any,
    order: Order = "C",
    copy: bool | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `striate.reshape`. The lengths may be separate arguments."""
    if not shape:
        raise TypeError("reshape: give a shape")
    lengths = shape[0] if len(shape) == 1 else shape
    return _core.reshape(self, lengths, order, copy_rule("reshape", copy))


@scheduled
def transpose(self: ndarray, *axes: Any, **scheduling: Unpack[Scheduling]) -> ndarray:
    """As `striate.transpose`. The axes may be separate arguments."""
    return views.transpose(self, axes[0] if len(axes) == 1 else axes or None)


@scheduled
def flatten(self: ndarray, order: Order = "C", **scheduling: Unpack[Scheduling]) -> ndarray:
    """A copy of the elements along one axis."""
    return copy(_core.ravel(self, order))


@scheduled
def fill(self: ndarray, value: ArrayLike, **scheduling: Unpack[Scheduling]) -> None:
    """Sets every element to a number."""
    shape = value.shape if isinstance(value, ndarray) else np.shape(cast(Any, value))
    if shape != ():
        raise ValueError(f"fill: expected a number, not shape {shape}: use x[...] = value")
    self[...] = value


@scheduled
def conj(self: ndarray, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The complex conjugate. A real array gives itself."""
    return _core.ufuncs["conj"](self) if self.dtype.kind == "c" else self


@scheduled
def item(self: ndarray, *index: Any, **scheduling: Unpack[Scheduling]) -> Any:
    """An element as a Python number: the only one, or that at a flat position or an index."""
    if len(index) == 1 and isinstance(index[0], tuple):
        index = index[0]
    if not index:
        return _core.item(self)
    if len(index) == 1:
        position = operator.index(index[0])
        if not -self.size <= position < self.size:
            raise IndexError(f"item: index {position} is out of bounds for size {self.size}")
        index = np.unravel_index(position % self.size, self.shape)
    elif len(index) != self.ndim:
        raise ValueError(f"item: got {len(index)} indices for an array of shape {self.shape}")
    return _core.item(self[*map(operator.index, index), ...])


@scheduled
def tolist(self: ndarray, **scheduling: Unpack[Scheduling]) -> Any:
    """The elements as nested lists of Python numbers."""
    return _core.to_numpy(self).tolist()


@scheduled
def tobytes(self: ndarray, order: Order = "C", **scheduling: Unpack[Scheduling]) -> bytes:
    """The bytes of the elements, in this order."""
    return _core.to_numpy(_core.ravel(self, "C" if order == "K" else order)).tobytes()


@scheduled
def tofile(
    self: ndarray, fid: Any, sep: str = "", format: str = "%s", **scheduling: Unpack[Scheduling]
) -> None:
    """Writes the elements in C order: as raw bytes, or as text if there is a separator."""
    creation.to_numpy(self).tofile(fid, sep, format)


@scheduled
def sort(
    self: ndarray,
    axis: SupportsIndex = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
    **scheduling: Unpack[Scheduling],
) -> None:
    """Sorts along the axis, in place."""
    self[...] = sorting.sort(self, operator.index(axis), kind, order, descending=descending)


@scheduled
def partition(
    self: ndarray,
    kth: ShapeLike,
    axis: SupportsIndex = -1,
    kind: str = "introselect",
    order: None = None,
    **scheduling: Unpack[Scheduling],
) -> None:
    """Partitions along the axis, in place."""
    self[...] = sorting.partition(self, kth, operator.index(axis), kind, order)


@scheduled
def compress(
    self: ndarray,
    condition: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `striate.compress`."""
    return selecting.compress(condition, self, axis, out)


@scheduled
def put(
    self: ndarray,
    indices: ArrayLike,
    values: ArrayLike,
    mode: str = "raise",
    **scheduling: Unpack[Scheduling],
) -> None:
    """As `striate.put`."""
    editing.put(self, indices, values, mode)


@overload
def view(self: ndarray, dtype: type[_Array], /) -> _Array: ...
@overload
def view(self: ndarray, dtype: DTypeLike | None = None, *, type: type[_Array]) -> _Array: ...
@overload
def view(self: ndarray, dtype: DTypeLike | None = None) -> ndarray: ...
def view(self: ndarray, dtype: Any = None, type: Any = None) -> Any:
    """The same bytes as another dtype, or as an instance of a subclass.

    If the sizes of the dtypes differ, the last axis changes its length. The other byte order gives
    a view of `numpy.asarray(x)`.
    """
    if inspect.isclass(dtype) and issubclass(dtype, ndarray):
        dtype, type = None, dtype
    dtype = self.dtype if dtype is None else np.dtype(dtype)
    if type is None and not dtype.isnative:
        return np.asarray(self).view(dtype)
    own = ndarray if _core.is_compound(self) else builtins.type(self)
    result = _core.reinterpret(self, dtype, own if type is None else type)
    return result[()] if type is None and _core.is_value(self) else result


def setflags(self: ndarray, write: bool | None = None) -> None:
    """Makes the array read-only, or writeable again. Its earlier views stay as they are."""
    if write is not None:
        _core.set_writeable(self, bool(write))


@scheduled
def choose(
    self: ndarray,
    *choices: Any,
    out: Out = None,
    mode: str = "raise",
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `striate.choose`. The choices may be separate arguments."""
    return selecting.choose(self, choices[0] if len(choices) == 1 else choices, out, mode)


def _new(
    cls: type[_Array],
    shape: ShapeLike,
    dtype: DTypeLike = float,
    buffer: Any = None,
    offset: int = 0,
    strides: Any = None,
    order: Order | None = None,
) -> _Array:
    """Calling the class is as `empty`, or with a buffer as `frombuffer`."""
    if buffer is not None:
        # The view holds the export, so that the buffer cannot be resized or closed.
        whole = np.frombuffer(buffer, np.uint8)
        host = np.ndarray(shape, dtype, whole, offset, strides, order)
        array = conversion.over_host_memory(host, None)
    elif offset or strides is not None:
        raise TypeError("ndarray: offset and strides need a buffer; use as_strided")
    else:
        array = creation.empty(shape, dtype, order or "C")
    return cast(_Array, array if cls is ndarray else _subclasses.new_instance(cls, array))


def _set_flat(self: ndarray, value: ArrayLike) -> None:
    values = _core.to_array(value, self.dtype, self.device).to_device(self.device)
    if values.size > 0:
        self[...] = joining.resize(values, self.shape)


def _set_real(self: ndarray, value: ArrayLike) -> None:
    _core.real(self)[...] = value


def _set_imag(self: ndarray, value: ArrayLike) -> None:
    if self.dtype.kind != "c":
        raise TypeError(f"imag: an array of {self.dtype} has no imaginary part to set")
    _core.imag(self)[...] = value


def _iter(self: ndarray) -> Iterator[ndarray]:
    return map(self.__getitem__, range(len(self)))


def _reversed(self: ndarray) -> Iterator[ndarray]:
    return map(self.__getitem__, reversed(range(len(self))))


def _contains(self: ndarray, value: Any) -> bool:
    return bool(reductions.any(self == value))


_export_dlpack = ndarray.__dlpack__


# `inspect` cannot see a bound C++ function's keywords, and consumers look there.
def _dlpack(
    self: ndarray,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    """A DLPack capsule, for another library's `from_dlpack`."""
    check_export(self, stream, copy)
    return _export_dlpack(
        self, stream=stream, max_version=max_version, dl_device=dl_device, copy=copy
    )


def _array_namespace(self: ndarray, /, *, api_version: str | None = None) -> ModuleType:
    if api_version is not None and api_version not in _API_VERSIONS:
        raise ValueError(f"api_version must be one of {_API_VERSIONS}, not {api_version!r}")
    return sys.modules["striate"]


def _reduce(self: ndarray) -> tuple[Any, ...]:
    if type(self) is not ndarray:
        state = getattr(self, "__dict__", None)
        return _subclasses.new_instance, (type(self), _subclasses.plain(self)), state
    device = saved_device(self.device)
    return _unpickle, (_core.to_numpy(self), device, self.memory_kind, _core.is_value(self))


def _unpickle(
    host: np.ndarray[Any, Any], device: str | None, kind: MemoryKind, is_value: bool
) -> ndarray:
    x = loaded_array(host, device, kind)
    return x[()] if is_value else x


_MEMBERS = {
    "itemsize": property(lambda self: self.dtype.itemsize, doc="The bytes in one element."),
    "flags": property(lambda self: Flags(_core.flags(self), self), doc="Facts about the layout."),
    "T": property(_core.transpose, doc="A view with the axes reversed."),
    "mT": property(_core.matrix_transpose, doc="A view with the last two axes swapped."),
    "real": property(_core.real, _set_real, doc="A view of the real parts."),
    "imag": property(_core.imag, _set_imag, doc="A view of the imaginary parts."),
    "flat": property(flat.flatiter, _set_flat, doc="The elements by their positions in C order."),
    "data": property(memoryview, doc="A view of the bytes, if the host can reach them."),
    "all": reductions.all,
    "any": reductions.any,
    "argmax": reductions.argmax,
    "argmin": reductions.argmin,
    "argpartition": sorting.argpartition,
    "argsort": sorting.argsort,
    "astype": astype,
    "choose": choose,
    "clip": elementwise.clip,
    "compress": compress,
    "conj": conj,
    "conjugate": conj,
    "copy": copy,
    "cumprod": cumulative.cumprod,
    "cumsum": cumulative.cumsum,
    "diagonal": matrices.diagonal,
    "dot": products.dot,
    "fill": fill,
    "flatten": flatten,
    "item": item,
    "max": reductions.max,
    "mean": reductions.mean,
    "min": reductions.min,
    "nonzero": selecting.nonzero,
    "partition": partition,
    "prod": reductions.prod,
    "put": put,
    "ravel": views.ravel,
    "repeat": joining.repeat,
    "reshape": reshape,
    "round": elementwise.round,
    "searchsorted": sorting.searchsorted,
    "setflags": setflags,
    "sort": sort,
    "squeeze": views.squeeze,
    "std": reductions.std,
    "sum": reductions.sum,
    "swapaxes": views.swapaxes,
    "take": selecting.take,
    "to_device": to_device,
    # Matplotlib knows an array by this method, and takes any other iterable for a list of rows.
    "to_numpy": creation.to_numpy,
    "tobytes": tobytes,
    "tofile": tofile,
    "tolist": tolist,
    "trace": matrices.trace,
    "transpose": transpose,
    "var": reductions.var,
    "view": view,
    "__array_namespace__": _array_namespace,
    "__array_function__": _dispatch.array_function,
    "__array_finalize__": _subclasses.array_finalize,
    "__array_wrap__": _subclasses.array_wrap,
    "__array_priority__": 100.0,
    "_array_ufunc": _dispatch.array_ufunc,
    "_repr_html_": _formatting.array_html,
    "_new": classmethod(_new),
    "__class_getitem__": classmethod(GenericAlias),
    "__contains__": _contains,
    "__copy__": lambda self: copy(self, "K"),
    "__deepcopy__": lambda self, memo: copy(self, "K"),
    "__dlpack__": _dlpack,
    "__iter__": _iter,
    "__reduce__": _reduce,
    "__repr__": _formatting.array_repr,
    "__reversed__": _reversed,
    "__str__": _formatting.array_str,
}
add_members(ndarray, _MEMBERS | _bytes.MEMBERS | _values.MEMBERS)
