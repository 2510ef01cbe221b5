"""Chooses the device on which a pickled array, memory or device loads.

A pickle loads on any machine, also on one that lacks the device that it was made on.
"""

import functools
import os
from typing import Any

import numpy as np

from . import _core
from ._core import Device, DeviceError, Queue, ndarray
from ._members import add_members
from ._types import MemoryKind

_IMPORTING_PROCESS = os.getpid()
_keeps_devices = True


def pickle_without_devices() -> None:
    """Makes the arrays that this process pickles or unpickles load on the default device."""
    global _keeps_devices
    _keeps_devices = False


def saved_device(device: Device) -> str | None:
    """What a pickle records of a device: only its name, since the loader may lack the device."""
    return device.filter if _keeps_devices else None


def loaded_array(host: np.ndarray[Any, Any], saved: str | None, kind: MemoryKind) -> ndarray:
    """The elements on the saved device and in that kind of memory, as far as they exist here."""
    needs_float64 = host.dtype.type in (np.float64, np.complex128)
    device = _working_device(saved if _keeps_devices else None, needs_float64)
    if kind != "device" and not device.has(f"{kind}_memory"):
        kind = "device"
    return _core.asarray(host, None, device, None, kind, None)


def _working_device(saved: str | None, needs_float64: bool = False) -> Device:
    """The saved device, or else the default one, or else the CPU.

    Loading must not fail: that would kill a worker of a `multiprocessing.Pool`, which then hangs.
    """
    for device in map(_find_device, (saved, None)):
        if (
            device
            and (device.has("float64") or not needs_float64)
            and _is_usable(device, os.getpid())
        ):
            return device
    return Device("cpu")


def _find_device(filter: str | None) -> Device | None:
    try:
        return Device(filter)
    except (DeviceError, ValueError):  # The name of an absent sub-device is no valid filter.
        return None


@functools.cache
def _is_usable(device: Device, process: int) -> bool:
    """Whether this process can use the device. A forked child lists GPUs that it cannot use.

    `process` is there to key the cache, which a child inherits.
    """
    try:
        Queue(device)
    except DeviceError:
        return False
    return True


def _unpickle_device(saved: str) -> Device:
    # Testing a GPU takes memory on it. For a device with no array on it, only a forked child makes
    # that test.
    listed = _find_device(saved) if os.getpid() == _IMPORTING_PROCESS else None
    return listed or _working_device(saved)


add_members(Device, {"__reduce__": lambda self: (_unpickle_device, (self.filter,))})
