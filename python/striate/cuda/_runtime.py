"""Devices, streams and events. A stream is a `Queue`."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import striate as st

__all__ = [
    "close",
    "current_context",
    "default_stream",
    "defer_cleanup",
    "detect",
    "event",
    "event_elapsed_time",
    "external_stream",
    "get_current_device",
    "gpus",
    "is_available",
    "is_float16_supported",
    "legacy_default_stream",
    "list_devices",
    "per_thread_default_stream",
    "select_device",
    "stream",
    "synchronize",
]

_chosen = threading.local()


def current_device() -> st.Device:
    return getattr(_chosen, "device", None) or st.Device()


def _candidates() -> tuple[st.Device, ...]:
    """The devices of the default one's back end, so that `STRIATE_DEVICE` chooses among them."""
    default = st.Device()
    return st.devices("cuda") if default.backend == "cuda" else (default,)


class MemoryInfo(NamedTuple):
    free: int | None
    total: int


class Device:
    """One of `gpus`. Inside a `with` block, it is this thread's device."""

    WARP_SIZE = 32
    MAX_THREADS_PER_BLOCK = 1024

    def __init__(self, device: st.Device) -> None:
        self.striate = device
        self.name = device.name
        self.MULTIPROCESSOR_COUNT = device.compute_units

    @property
    def id(self) -> int:
        """Its position in `gpus`."""
        return _candidates().index(self.striate)

    @property
    def compute_capability(self) -> tuple[int, int]:
        """Other devices than NVIDIA's give 7.0, whose features kernels have on them."""
        if self.striate.backend != "cuda":
            return 7, 0
        return divmod(int("".join(filter(str.isdigit, self.striate.architecture))), 10)

    def __enter__(self) -> None:
        vars(_chosen).setdefault("before", []).append(getattr(_chosen, "device", None))
        _chosen.device = self.striate

    def __exit__(self, *exception: object) -> None:
        _chosen.device = _chosen.before.pop()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self.striate == other.striate

    def __hash__(self) -> int:
        return hash(self.striate)

    def __repr__(self) -> str:
        return f"<device {self.striate}>"


class Context(NamedTuple):
    """A device, with the calls that Numba's contexts offer."""

    device: Device

    def synchronize(self) -> None:
        """Waits for all work."""
        synchronize()

    def reset(self) -> None:
        """Waits, and frees cached memory. Arrays stay valid."""
        synchronize()
        st.trim()

    def get_memory_info(self) -> MemoryInfo:
        """The free bytes, where the driver tells, and all of them."""
        return MemoryInfo(self.device.striate.free_memory, self.device.striate.memory_bytes)


class _Devices:
    def __getitem__(self, index: int) -> Device:
        return Device(_candidates()[index])

    def __len__(self) -> int:
        return len(_candidates())

    @property
    def current(self) -> Device:
        return get_current_device()


gpus = _Devices()


def list_devices() -> list[Device]:
    """NVIDIA's GPUs if striate's default device is one, and otherwise only that device."""
    return list(map(Device, _candidates()))


def get_current_device() -> Device:
    """This thread's device."""
    return Device(current_device())


def current_context() -> Context:
    """The context of this thread's device."""
    return Context(get_current_device())


def select_device(device_id: int) -> Device:
    """Makes one of `gpus` this thread's device."""
    _chosen.device = _candidates()[device_id]
    return get_current_device()


def close() -> None:
    """Waits, frees cached memory, and forgets this thread's choice of device."""
    current_context().reset()
    _chosen.device = None


def is_available() -> bool:
    """True, since kernels also run on the CPU."""
    return True


def is_float16_supported() -> bool:
    """True: every device computes with float16."""
    return True


def detect() -> bool:
    """Prints the devices."""
    for device in list_devices():
        print(f"id {device.id}    {device.name}")
    return True


def synchronize() -> None:
    """Waits for all work, and raises what a kernel has reported."""
    st.wait()


@contextlib.contextmanager
def defer_cleanup() -> Iterator[None]:
    """Changes nothing: freeing an array never waits for the device."""
    yield


class Stream:
    """Work in order. Launches that share an array are ordered across streams too."""

    def __init__(self, queue: st.Queue | None) -> None:
        self._queue = queue

    @property
    def queue(self) -> st.Queue:
        """The queue that it is."""
        return self._queue or st.current_queue(current_device())

    @property
    def handle(self) -> int:
        """The driver's handle."""
        return self.queue.native_handle

    def synchronize(self) -> None:
        """Waits for its work."""
        self.queue.wait()

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[Stream]:
        """Waits for its work at the end of a `with` block."""
        yield self
        self.synchronize()

    async def async_done(self) -> Stream:
        """Finishes when its work has."""
        await self.queue.barrier()
        return self

    def __cuda_stream__(self) -> tuple[int, int]:
        return self.queue.__cuda_stream__()

    def __bool__(self) -> bool:
        return self._queue is not None


def queue_of(stream: Any, device: st.Device | None = None) -> st.Queue:
    """The queue that a `stream` argument means. The default stream is on every device."""
    if isinstance(stream, st.Queue):
        return stream
    if not stream:
        return st.current_queue(device or current_device())
    if isinstance(stream, Stream):
        return stream.queue
    if not hasattr(stream, "__cuda_stream__"):
        raise TypeError(f"expected a Stream or 0, not {stream!r}")
    return st.Queue(device or current_device(), stream=stream)


def stream() -> Stream:
    """A new stream on this thread's device."""
    return Stream(st.Queue(current_device()))


def default_stream() -> Stream:
    """The stream that `stream=0` means: striate's current queue."""
    return Stream(None)


legacy_default_stream = per_thread_default_stream = default_stream


def external_stream(ptr: int) -> Stream:
    """A stream that another library has made on this thread's GPU."""
    return Stream(st.Queue(current_device(), stream=ptr))


class Event:
    """A point in a stream."""

    def __init__(self) -> None:
        self._event = st.Event()

    def record(self, stream: Any = 0) -> None:
        """Marks the end of the stream's work so far."""
        self._event = queue_of(stream).barrier()

    def query(self) -> bool:
        """Whether that work is done."""
        return self._event.done

    def synchronize(self) -> None:
        """Waits for that work."""
        self._event.wait()

    def wait(self, stream: Any = 0) -> None:
        """Makes the stream's later work wait for it."""
        queue_of(stream).barrier(self._event)

    def elapsed_time(self, evtend: Event) -> float:
        """The milliseconds from this event to a later one."""
        return 1000 * evtend._event.seconds_since(self._event)


def event(timing: bool = True) -> Event:
    """A new event."""
    return Event()


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    """The milliseconds between two events."""
    return evtstart.elapsed_time(evtend)
