"""Starts a Dask cluster on this host, with a worker for each device."""

import logging
from collections.abc import Iterable
from typing import Any

from distributed import Nanny, Scheduler, SpecCluster
from distributed.system import MEMORY_LIMIT

import striate as st

from .._types import DeviceLike
from ._backend import register_chunks
from ._worker import Worker

_LOOPBACK = "127.0.0.1"


def local_cluster(devices: Iterable[DeviceLike] | None = None, **options: Any) -> SpecCluster:
    """Starts a process with a `Worker` for each device, and a scheduler, all on loopback.

    The default is every device of the default one's back end and type. A device may be repeated.
    `options` go to each `distributed.Nanny` and its `Worker`: `memory_limit`, `device_limit`,
    `nthreads` and so on. By default the workers share the host's memory and cores equally.
    """
    chosen = _worker_devices(devices)
    register_chunks()
    cores = max(1, st.Device("cpu").compute_units // len(chosen))
    shared = {"host": _LOOPBACK, "nthreads": 1, "memory_limit": MEMORY_LIMIT // len(chosen)}
    shared |= {"silence_logs": logging.WARNING} | options
    shared["env"] = {"STRIATE_NUM_THREADS": cores} | options.get("env", {})
    workers = {
        number: {
            "cls": Nanny,
            "options": shared | {"worker_class": Worker, "device": device.filter},
        }
        for number, device in enumerate(chosen)
    }
    # Even with no dashboard it serves HTTP, by default on a fixed port of every interface.
    scheduler = {"host": _LOOPBACK, "port": 0, "dashboard_address": f"{_LOOPBACK}:0"}
    return SpecCluster(
        workers,
        scheduler={"cls": Scheduler, "options": scheduler | {"dashboard": False}},
        silence_logs=shared["silence_logs"],
    )


def _worker_devices(devices: Iterable[DeviceLike] | None) -> list[st.Device]:
    if devices is None:
        default = st.Device()
        return list(st.devices(f"{default.backend}:{default.type}"))
    if isinstance(devices, str | st.Device):
        raise TypeError(f"local_cluster: devices must be a list, such as [{devices!r}]")
    chosen = [st.Device(device) for device in devices]
    if not chosen:
        raise ValueError("local_cluster: devices is empty; name at least one")
    for device in chosen:
        if device.parent is not None:
            raise ValueError(
                f"local_cluster: the sub-device {device.filter} exists only in this process; "
                "repeat its parent instead"
            )
    return chosen
