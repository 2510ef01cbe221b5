"""Finding devices, and choosing where new arrays go."""

import operator
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import SupportsIndex

from . import _core, _tables
from ._core import Device, Memory, Queue, ndarray
from ._members import add_members
from ._types import Capabilities, DeviceLike

__all__ = [
    "Device",
    "default_device",
    "device_of",
    "devices",
    "select_device",
    "set_default_device",
]

# Where wheels put the libraries that are loaded at run time.
_WHEEL_FOLDERS = (
    "nvidia/cu13/lib",
    *(f"nvidia/{name}/lib" for name in ("cuda_nvrtc", "cublas", "cusolver", "cufft", "nvtx")),
    "scipy_openblas32/lib",
)


def devices(
    filter: str | None = None, *, has: Capabilities = (), lacks: Capabilities = ()
) -> tuple[Device, ...]:
    """The devices that match a filter, with all the capabilities in `has` and none in `lacks`.

    They come in the order of the filter's alternatives. Sub-devices are not listed.
    """
    return tuple(_core.devices(*_search_arguments(filter, has, lacks)))


def select_device(
    filter: str | None = None, *, has: Capabilities = (), lacks: Capabilities = ()
) -> Device:
    """The first of `devices` with these arguments, GPUs first. Raises DeviceError if none."""
    return _core.select_device(*_search_arguments(filter, has, lacks))


def device_of(obj: object, /) -> Device:
    """The device of an array of any library, a buffer, a `Memory` or a `Queue`, or a `Device`."""
    if isinstance(obj, ndarray | Memory | Queue):
        return obj.device
    device = obj if isinstance(obj, Device) else _core.foreign_device(obj)
    if device is None:
        raise TypeError(
            "device_of: expected an array, a buffer, a Memory, a Queue or a Device, "
            f"not {type(obj).__name__}"
        )
    return device


def set_default_device(device: DeviceLike, /) -> None:
    """Makes new arrays go to this device, on every thread. `Device()` gives the current choice."""
    _core.set_default_device(Device(device))


@contextmanager
def default_device(device: DeviceLike, /) -> Iterator[Device]:
    """Makes new arrays go to this device, on this thread and inside a `with` block."""
    chosen = Device(device)
    _core.enter_block(chosen)
    try:
        yield chosen
    finally:
        _core.leave_block(chosen)


def _search_arguments(
    filter: str | None, has: Capabilities, lacks: Capabilities
) -> tuple[str, list[str], list[str]]:
    if not isinstance(filter, str | None):
        raise TypeError(f"filter must be a string such as 'cuda:0', not {type(filter).__name__}")
    return filter or "", _capability_list(has), _capability_list(lacks)


def _capability_list(capabilities: Capabilities) -> list[str]:
    return [capabilities] if isinstance(capabilities, str) else list(capabilities)


def _partition(
    self: Device, parts: SupportsIndex | Iterable[SupportsIndex], /
) -> tuple[Device, ...]:
    """Sub-devices: this many equal parts, or one for each count of compute units in a list.

    Units that do not divide among equal parts are left out. Equal requests give the same devices.
    """
    if isinstance(parts, Iterable):
        return tuple(_core.partition(self, [operator.index(units) for units in parts]))
    count = operator.index(parts)
    if not 1 <= count <= self.compute_units:
        raise ValueError(
            f"partition: {self} splits into 1 to {self.compute_units} equal parts, not {count}"
        )
    return _partition(self, [self.compute_units // count] * count)


def _peers(self: Device) -> tuple[Device, ...]:
    """The other devices whose memory it can reach directly."""
    return tuple(peer for peer in devices() if peer != self and self.can_access_peer(peer))


def _add_wheel_library_folders() -> None:
    for root in sys.path:
        for relative in _WHEEL_FOLDERS:
            folder = os.path.join(root, relative)
            if os.path.isdir(folder):
                _core.add_library_folder(os.path.abspath(folder))


def describe(device: Device) -> dict[str, str]:
    """A device's main properties as text, leaving out those that its driver does not report."""
    clock = f" at {device.clock_mhz} MHz" if device.clock_mhz else ""
    free = device.free_memory
    properties = {
        "type": device.type,
        "vendor": device.vendor,
        "driver": device.driver_version,
        "architecture": device.architecture,
        "compute units": f"{device.compute_units}{clock}",
        "memory": _in_gibibytes(device.memory_bytes)
        + ("" if free is None else f", {_in_gibibytes(free)} free"),
        "capabilities": ", ".join(device.capabilities),
    }
    return {label: value for label, value in properties.items() if value}


def _in_gibibytes(nbytes: int) -> str:
    return f"{nbytes / 2**30:.1f} GiB"


def _as_html(self: Device) -> str:
    return _tables.as_html((self.filter, self.name), list(describe(self).items()))


add_members(Device, {"partition": _partition, "peers": property(_peers), "_repr_html_": _as_html})
_add_wheel_library_folders()
