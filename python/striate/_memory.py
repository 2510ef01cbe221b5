"""Raw memory, pinning, and control of the memory pools."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._core import Device, Memory, Pin
from ._members import add_members
from ._mpi import check_export
from ._pickling import loaded_array, saved_device
from ._types import BufferLike, DeviceLike, DTypeLike, MemoryKind

__all__ = ["Memory", "Pin", "memory_limit", "pin", "set_allocator", "set_memory_limit", "trim"]


def pin(buffer: BufferLike, device: DeviceLike | None = None) -> Pin:
    """Pins a contiguous host buffer, so that a device copies it without blocking the host.

    The buffer stays pinned, and alive, until the result is closed or dropped, or its `with` block
    ends. On the CPU device there is nothing to do.
    """
    return _core.pin(buffer, Device(device))


def trim() -> None:
    """Gives the memory pools' free blocks back to the system."""
    _core.trim()


def set_memory_limit(device: DeviceLike, nbytes: int | None) -> None:
    """Caps the device memory that a device's pool holds, in use or free. None lifts the cap."""
    _core.set_memory_limit(Device(device), nbytes)


def memory_limit(device: DeviceLike | None = None) -> int | None:
    """The cap on a device's pool, in bytes, or None."""
    return _core.memory_limit(Device(device))


def set_allocator(device: DeviceLike, allocator: Callable[[int], object] | None) -> None:
    """Makes a device's pool take new device memory from `allocator(nbytes)`. None undoes it.

    The allocator returns an object that owns the memory, aligned to 16 bytes, and shows it by
    `ptr`, `data_ptr()`, `__cuda_array_interface__` or, on the CPU, the buffer protocol:
    `cupy.cuda.alloc` is one. When it has no memory it returns None or raises MemoryError. It may
    run on any thread, and must not call striate.
    """
    chosen = Device(device)
    if allocator is None:
        _core.set_allocator(chosen, None)
    elif callable(allocator):
        _core.set_allocator(chosen, functools.partial(_allocate, allocator, chosen))
    else:
        raise TypeError(f"set_allocator: expected a function or None, not {allocator!r}")


def _allocate(
    allocator: Callable[[int], Any], device: Device, nbytes: int
) -> tuple[int, object] | None:
    """Allocates a block, and gives its address and the object that keeps it alive."""
    try:
        block = allocator(nbytes)
    except MemoryError:
        return None
    if block is None:
        return None
    if hasattr(block, "ptr"):
        address = block.ptr
    elif hasattr(block, "data_ptr"):
        address = block.data_ptr()
    elif hasattr(block, "__cuda_array_interface__"):
        address = block.__cuda_array_interface__["data"][0]
    else:
        block = _host_block(block, device, nbytes)
        address = block.ctypes.data
    if not 0 < operator.index(address) < 2**64:
        raise ValueError(f"{address} is not an address")
    return operator.index(address), block


def _host_block(block: Any, device: Device, nbytes: int) -> np.ndarray[Any, Any]:
    if device.backend != "cpu":
        raise TypeError(
            f"memory of {device} needs ptr, data_ptr() or __cuda_array_interface__, which this "
            f"{type(block).__name__} lacks"
        )
    host = np.frombuffer(block, np.uint8)
    if not host.flags.writeable:
        raise ValueError("the buffer is read-only")
    if host.nbytes < nbytes:
        raise ValueError(f"the buffer has only {host.nbytes} bytes")
    return host


def _reduce(self: Memory) -> tuple[Any, ...]:
    return _unpickle, (self.tobytes(), self.dtype, self.kind, saved_device(self.device))


def _unpickle(contents: bytes, dtype: DTypeLike, kind: MemoryKind, device: str | None) -> Memory:
    return Memory.from_array(loaded_array(np.frombuffer(contents, dtype), device, kind))


def _assign(self: Memory, key: Any, values: Any) -> None:
    self.view(self.dtype)[key] = values


def _tolist(self: Memory) -> Any:
    """Waits for the elements, and gives them as Python's values."""
    return self.view(self.dtype).tolist()


_export_dlpack = Memory.__dlpack__


def _dlpack(
    self: Memory, /, *, stream: Any = None, copy: bool | None = None, **others: Any
) -> object:
    """A DLPack capsule, for another library's `from_dlpack`."""
    check_export(self, stream, copy)
    return _export_dlpack(self, stream=stream, copy=copy, **others)


add_members(
    Memory,
    {"__dlpack__": _dlpack, "__reduce__": _reduce, "__setitem__": _assign, "tolist": _tolist},
)
add_members(
    Pin, {"__enter__": lambda self: self, "__exit__": lambda self, *exception: self.close()}
)
