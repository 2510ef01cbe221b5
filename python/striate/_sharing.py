"""Using other libraries' memory without a copy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Unpack

from . import _core
from ._core import ndarray, scheduled
from ._types import DeviceLike, Scheduling

__all__ = ["borrow", "from_dlpack"]


@scheduled
def from_dlpack(
    x: object,
    /,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """An array over the memory of any object that has `__dlpack__`, on the device that holds it.

    The memory is shared, so each operation on it is submitted at once and none fuse. `borrow`
    avoids that. Another `device` gives a copy, unless it is the CPU and the host can reach the
    memory. `copy=True` always copies, and `copy=False` raises BufferError rather than copy.
    """
    return _core.from_dlpack(x, device, copy)


@contextmanager
def borrow(obj: object, /) -> Iterator[ndarray]:
    """Gives an array over obj's memory, with no copy, on which operations stay lazy and fuse.

    obj offers a buffer, DLPack or the CUDA array interface. Nothing else may touch its memory
    inside the `with` block. Leaving the block waits for the work on it, and the array is shared
    from then on. After Ctrl-C the work goes on in the background instead, and `wait(x)` waits for
    it. An array of striate's own is given as it is.
    """
    loan = _core.Loan(obj)
    end = loan.end
    try:
        yield loan.array()
    except KeyboardInterrupt:
        end = loan.end_without_waiting
        raise
    finally:
        end()
