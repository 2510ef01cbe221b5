"""Numba's arrays on a device, each of which wraps one of striate's."""

from __future__ import annotations

import contextlib
import math
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

import striate as st

from ._runtime import current_device, queue_of

__all__ = [
    "DeviceNDArray",
    "as_cuda_array",
    "device_array",
    "device_array_like",
    "from_cuda_array_interface",
    "is_cuda_array",
    "managed_array",
    "mapped_array",
    "mapped_array_like",
    "pinned",
    "pinned_array",
    "pinned_array_like",
    "to_device",
]


class DeviceNDArray:
    """An array on a device. `striate` is the same memory, as one of striate's arrays."""

    __cuda_ndarray__ = True

    def __init__(self, array: st.ndarray, stream: Any = 0) -> None:
        self.striate = array
        self.stream = stream
        self.shape, self.strides, self.dtype = array.shape, array.strides, array.dtype
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self.nbytes = self.alloc_size = self.size * self.dtype.itemsize

    def _queue(self, stream: Any) -> st.Queue:
        return queue_of(stream or self.stream, self.striate.device)

    def _like(self, array: st.ndarray, stream: Any = 0) -> DeviceNDArray:
        return DeviceNDArray(array, stream or self.stream)

    @property
    def flags(self) -> dict[str, bool]:
        """Whether it is contiguous in each order."""
        return {name: self.striate.flags[name] for name in ("C_CONTIGUOUS", "F_CONTIGUOUS")}

    @property
    def T(self) -> DeviceNDArray:
        """The transpose."""
        return self.transpose()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        interface: dict[str, Any] = self.striate.__cuda_array_interface__
        return interface

    def __dlpack__(self, **options: Any) -> object:
        return self.striate.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.striate.__dlpack_device__()

    def is_c_contiguous(self) -> bool:
        """Whether it is contiguous in C's order."""
        return self.flags["C_CONTIGUOUS"]

    def is_f_contiguous(self) -> bool:
        """Whether it is contiguous in Fortran's order."""
        return self.flags["F_CONTIGUOUS"]

    def bind(self, stream: Any = 0) -> DeviceNDArray:
        """The same memory, with another default stream."""
        return DeviceNDArray(self.striate, stream)

    def copy_to_host(self, ary: Any = None, stream: Any = 0) -> Any:
        """Waits, and copies it to `ary` or to a new NumPy array."""
        with self._queue(stream):
            host = np.array(st.to_numpy(self.striate))
        if ary is None:
            return host
        _check_compatible(self, ary)
        ary[...] = host.reshape(ary.shape)
        return ary

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        """Copies a host's or a device's array into it."""
        found = device_side(ary)
        source: Any = np.asarray(ary) if found is None else found
        _check_compatible(self, source)
        with self._queue(stream):
            self.striate[...] = st.asarray(source, device=self.striate.device).reshape(self.shape)

    def transpose(self, axes: Any = None) -> DeviceNDArray:
        """A copy with the axes in another order, unless that is their own."""
        if axes is not None and tuple(axes) == tuple(range(self.ndim)):
            return self
        return self._like(self.striate.transpose(axes).copy("C"))

    def reshape(self, *newshape: Any, order: Any = "C") -> DeviceNDArray:
        """A view in another shape."""
        shape = newshape[0] if len(newshape) == 1 else newshape
        try:
            return self._like(self.striate.reshape(shape, order=order, copy=False))
        except ValueError:
            # This raises again if the shape is at fault.
            self.striate.reshape(shape)
        raise NotImplementedError("operation requires copying")

    def ravel(self, order: Any = "C", stream: Any = 0) -> DeviceNDArray:
        """A view with one axis."""
        return self.reshape(-1, order=order).bind(stream or self.stream)

    def squeeze(self, axis: Any = None, stream: Any = 0) -> DeviceNDArray:
        """A view without axes of length 1."""
        return self._like(self.striate.squeeze(axis), stream)

    def view(self, dtype: Any) -> DeviceNDArray:
        """The same bytes as another dtype."""
        return self._like(self.striate.view(np.dtype(dtype)))

    def split(self, section: int, stream: Any = 0) -> Iterator[DeviceNDArray]:
        """Views of `section` elements each, but for the last."""
        if self.ndim != 1:
            raise ValueError("split takes an array with one axis")
        return (
            self.getitem(np.s_[at : at + section], stream) for at in range(0, self.size, section)
        )

    def getitem(self, item: Any, stream: Any = 0) -> Any:
        """A view, or a copy of one element on the host."""
        with self._queue(stream):
            part = self.striate[_unwrapped(item)]
            is_element = part.ndim == 0 and part.dtype.names is None and item is not ...
            return st.to_numpy(part)[()] if is_element else self._like(part, stream)

    def setitem(self, key: Any, value: Any, stream: Any = 0) -> None:
        """Assigns to a part of it."""
        with self._queue(stream):
            self.striate[_unwrapped(key)] = _unwrapped(value)

    __getitem__, __setitem__ = getitem, setitem

    def __len__(self) -> int:
        return len(self.striate)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("an array on a device cannot be read without a copy")
        return np.asarray(self.copy_to_host(), dtype)

    def __repr__(self) -> str:
        return f"<DeviceNDArray of {self.dtype}, shape {self.shape}, on {self.striate.device}>"


class MappedNDArray(np.ndarray[Any, Any]):
    """A NumPy array whose memory a device can reach. A launch on it finishes before it returns."""

    # Views and copies are plain arrays to a launch.
    striate: st.ndarray | None = None

    def copy_to_host(self, ary: Any = None, stream: Any = 0) -> Any:
        """Copies it to `ary` or to a new NumPy array."""
        if ary is None:
            return np.array(self)
        _check_compatible(self, ary)
        ary[...] = self.reshape(ary.shape)
        return ary


def _unwrapped(value: Any) -> Any:
    return value.striate if isinstance(value, DeviceNDArray) else value


def _check_compatible(a: Any, b: Any) -> None:
    if a.dtype != b.dtype:
        raise TypeError(f"incompatible dtype: {a.dtype} vs. {b.dtype}")
    if [n for n in a.shape if n != 1] != [n for n in b.shape if n != 1]:
        raise ValueError(f"incompatible shape: {a.shape} vs. {b.shape}")


def device_side(obj: Any) -> st.ndarray | None:
    """striate's array over an object's memory, unless that is the host's."""
    if isinstance(obj, DeviceNDArray | MappedNDArray):
        return obj.striate
    if isinstance(obj, st.ndarray):
        return obj
    return st.asarray(obj, copy=False) if hasattr(obj, "__cuda_array_interface__") else None


def is_cuda_array(obj: object) -> bool:
    """Whether it is a device array, one of striate's, or one with CUDA's array interface."""
    if isinstance(obj, type | types.ModuleType):
        return False
    return isinstance(obj, DeviceNDArray | st.ndarray) or hasattr(obj, "__cuda_array_interface__")


def as_cuda_array(obj: Any, sync: bool = True) -> DeviceNDArray:
    """A view of such an array."""
    array = device_side(obj)
    if array is None:
        raise TypeError("*obj* doesn't implement the cuda array interface.")
    return DeviceNDArray(array)


def from_cuda_array_interface(desc: Any, owner: Any = None, sync: bool = True) -> DeviceNDArray:
    """A view of the memory that the interface describes, which keeps `owner` alive."""
    return as_cuda_array(types.SimpleNamespace(__cuda_array_interface__=desc, owner=owner))


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Any = None) -> DeviceNDArray:
    """Copies a host's array to this thread's device, or into `to`."""
    if to is not None:
        if copy:
            to.copy_to_device(obj, stream)
        return to  # type: ignore[no-any-return]
    if is_cuda_array(obj):
        return obj if isinstance(obj, DeviceNDArray) else as_cuda_array(obj)
    if not copy:
        return device_array_like(np.asarray(obj), stream)
    return DeviceNDArray(upload(np.asarray(obj), queue_of(stream)), stream)


def upload(host: np.ndarray[Any, Any], queue: st.Queue) -> st.ndarray:
    return st.asarray(host, order=_order(host), device=queue.device, copy=True, queue=queue)


def _order(array: Any) -> Any:
    return "F" if array.flags["F_CONTIGUOUS"] and not array.flags["C_CONTIGUOUS"] else "C"


def _empty(shape: Any, dtype: Any, strides: Any, order: Any, stream: Any, memory: Any) -> Any:
    dtype, queue = np.dtype(dtype), queue_of(stream)
    if strides is None:
        return st.empty(shape, dtype, order, device=queue.device, memory=memory, queue=queue)
    shape, axes = np.atleast_1d(shape).tolist(), _by_stride(np.atleast_1d(strides))
    dense = _empty([shape[axis] for axis in axes], dtype, None, "C", stream, memory)
    array = dense if axes == sorted(axes) else dense.transpose(np.argsort(axes).tolist())
    if np.any((np.array(array.strides) != strides) & (np.array(shape) > 1)):
        raise NotImplementedError(f"striate.cuda does not support strides with gaps, as {strides}")
    return array


def _by_stride(strides: Any) -> list[int]:
    return sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))


def _layout(array: Any) -> tuple[Any, Any, Any, Any]:
    """The shape, dtype, strides and order of a new array that is laid out like this one."""
    if array.flags["C_CONTIGUOUS"] or array.flags["F_CONTIGUOUS"]:
        return array.shape, array.dtype, None, _order(array)
    strides, step = [0] * array.ndim, array.dtype.itemsize
    for axis in reversed(_by_stride(array.strides)):
        strides[axis], step = step, step * array.shape[axis]
    return array.shape, array.dtype, tuple(strides), "C"


def device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: str = "C", stream: Any = 0
) -> DeviceNDArray:
    """A new array on this thread's device, with undefined contents."""
    return DeviceNDArray(_empty(shape, dtype, strides, order, stream, "device"), stream)


def device_array_like(ary: Any, stream: Any = 0) -> DeviceNDArray:
    """`device_array` with another array's shape, dtype and order."""
    return device_array(*_layout(ary), stream=stream)


def _on_host(array: st.ndarray) -> np.ndarray[Any, Any]:
    """NumPy's view of a whole new array."""
    axes = _by_stride(array.strides)
    memory = st.Memory.from_array(array if axes == sorted(axes) else array.transpose(axes))
    buffer = np.asarray(memory.view(np.uint8), copy=False)
    return np.ndarray(array.shape, array.dtype, buffer, strides=array.strides)


def _mapped(array: st.ndarray) -> MappedNDArray:
    result = _on_host(array).view(MappedNDArray)
    result.striate = array
    return result


def pinned_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: str = "C"
) -> np.ndarray[Any, Any]:
    """A new NumPy array in pinned memory."""
    return _on_host(_empty(shape, dtype, strides, order, 0, "host"))


def pinned_array_like(ary: Any) -> np.ndarray[Any, Any]:
    """`pinned_array` with another array's shape, dtype and order."""
    return pinned_array(*_layout(ary))


def mapped_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: str = "C",
    stream: Any = 0,
    portable: bool = False,
    wc: bool = False,
) -> MappedNDArray:
    """A new NumPy array in pinned memory, which kernels use in place."""
    return _mapped(_empty(shape, dtype, strides, order, stream, "host"))


def mapped_array_like(
    ary: Any, stream: Any = 0, portable: bool = False, wc: bool = False
) -> MappedNDArray:
    """`mapped_array` with another array's shape, dtype and order."""
    return mapped_array(*_layout(ary), stream=stream)


def managed_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: str = "C",
    stream: Any = 0,
    attach_global: bool = True,
) -> MappedNDArray:
    """A new NumPy array in memory that moves between the host and the device."""
    return _mapped(_empty(shape, dtype, strides, order, stream, "shared"))


@contextlib.contextmanager
def pinned(*arylist: Any) -> Iterator[None]:
    """Pins the arrays inside a `with` block."""
    with contextlib.ExitStack() as stack:
        for array in arylist:
            stack.enter_context(st.pin(array, current_device()))
        yield
