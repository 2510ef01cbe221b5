"""Where the time goes: `profile`, its table and its trace."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import sys
from collections.abc import Iterator
from types import FrameType
from typing import NamedTuple

from . import _core, _tables
from ._core import Device
from ._library.creation import empty_like, zeros
from ._queues import Timer

__all__ = ["Activity", "Profile", "ProfileRow", "profile"]

_PACKAGE = os.path.dirname(__file__) + os.sep
_PROBE_BYTES = 256 << 20
_HEADINGS = (
    *("Kernel", "Source", "Device", "Calls", "ms", "GB/s", "Of bandwidth", "Compiles"),
    "Cut because",
)

# A number for each line of source that has recorded work. Cached plans keep these numbers, so they
# last for the whole process.
_origins: dict[str, int] = {"": 0}
_numbers = itertools.count(1)


class Activity(NamedTuple):
    """One run of a kernel, a library's routine or a transfer."""

    name: str
    """A fused kernel's schedule and operations, or the name of a kernel, routine or transfer."""
    source: str
    """The file and line of the last operation in it."""
    device: str
    """The filter of the device that it ran on."""
    reason: str
    """Why a fused kernel is not part of the one before it, if there was one."""
    transfer: bool
    """Whether it is a transfer."""
    compiled: bool
    """Whether it is the first run of a kernel that was generated during the profile."""
    queue: int
    """The number of its queue, among those of the profile."""
    start: float
    """Seconds from the start of the profile."""
    seconds: float
    """How long it took, on the device's clock."""
    bytes: int
    """Those that it reads and writes, each counted once."""


class ProfileRow(NamedTuple):
    """The totals of the activities with one name, source and device."""

    name: str
    """The `name` of its activities."""
    source: str
    """The `source` of its activities."""
    device: str
    """The `device` of its activities."""
    reason: str
    """The first `reason` that any of them has."""
    transfer: bool
    """Whether they are transfers."""
    calls: int
    """How many there are."""
    compiles: int
    """How many of them are `compiled`."""
    seconds: float
    """The sum of their `seconds`."""
    bytes: int
    """The sum of their `bytes`."""


class Profile:
    """What `profile` gives. It is filled when the block ends, and prints as a table."""

    activities: tuple[Activity, ...] = ()
    """Each run of a kernel, a routine or a transfer."""

    @property
    def rows(self) -> list[ProfileRow]:
        """The totals of the activities, with the longest first."""
        groups: dict[tuple[str, str, str], list[Activity]] = {}
        for each in self.activities:
            groups.setdefault((each.name, each.source, each.device), []).append(each)
        rows = [
            ProfileRow(
                *key,
                reason=next((each.reason for each in group if each.reason), ""),
                transfer=group[0].transfer,
                calls=len(group),
                compiles=sum(each.compiled for each in group),
                seconds=sum(each.seconds for each in group),
                bytes=sum(each.bytes for each in group),
            )
            for key, group in groups.items()
        ]
        return sorted(rows, key=lambda row: -row.seconds)

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the Trace Event Format, which Perfetto opens. Each queue is a track."""
        import json  # Few programs need it, and it is slow to import.

        # Perfetto shows the queue's number after this name.
        tracks = {each.queue: f"{each.device}, queue" for each in self.activities}
        names = [
            {"ph": "M", "name": "thread_name", "pid": 1, "tid": queue + 1, "args": {"name": name}}
            for queue, name in tracks.items()
        ]
        spans = [
            {
                "ph": "X",
                "name": each.name,
                "cat": "transfer" if each.transfer else "kernel",
                "pid": 1,
                "tid": each.queue + 1,
                **_interval(each),
                "args": {"source": each.source, "bytes": each.bytes, "cut because": each.reason},
            }
            for each in self.activities
        ]
        with open(path, "w", encoding="utf-8") as file:
            json.dump({"traceEvents": [*names, *spans]}, file)

    def __repr__(self) -> str:
        return _tables.as_text(_HEADINGS, list(map(_cells, self.rows)), numeric=range(3, 8))

    def _repr_html_(self) -> str:
        return _tables.as_html(_HEADINGS, list(map(_cells, self.rows)), numeric=range(3, 8))


@contextlib.contextmanager
def profile() -> Iterator[Profile]:
    """Times the work of all threads and devices. Both ends of the block wait for all work."""
    result = Profile()
    running = _core.Profile(_locate)
    try:
        yield result
    finally:
        found = running.stop()
        sources = {number: place for place, number in _origins.copy().items()}
        result.activities = tuple(
            Activity(name, sources[origin], *rest) for name, origin, *rest in found
        )


def _interval(activity: Activity) -> dict[str, float]:
    """An activity's start and duration, in microseconds.

    Perfetto rounds both to nanoseconds and drops spans that then overlap, so the ends are rounded
    first.
    """
    start, end = round(activity.start * 1e9), round((activity.start + activity.seconds) * 1e9)
    return {"ts": start / 1e3, "dur": (end - start) / 1e3}


def _locate() -> int:
    """The number of the innermost line outside this package that is now running."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    place = "?" if frame is None else f"{frame.f_code.co_filename}:{frame.f_lineno}"
    return _origins.get(place) or _origins.setdefault(place, next(_numbers))


def _cells(row: ProfileRow) -> tuple[str, ...]:
    rate = row.bytes / row.seconds if row.seconds > 0 else 0
    return (
        row.name,
        os.path.basename(row.source),
        row.device,
        str(row.calls),
        f"{row.seconds * 1e3:.3f}",
        f"{rate / 1e9:.1f}",
        "" if row.transfer else f"{rate / _bandwidth(row.device):.0%}",
        str(row.compiles),
        row.reason,
    )


@functools.cache
def _bandwidth(name: str) -> float:
    """Bytes that the device reads and writes in a second, in its quickest of three large copies."""
    device = Device(name)
    size = min(_PROBE_BYTES, (device.free_memory or device.memory_bytes) // 8)
    source = zeros(size // 4, "float32", device=device)
    target = empty_like(source)
    times = []
    for _ in range(4):
        with Timer(device.default_queue) as timer:
            target[...] = source
        times.append(timer.device_seconds)
    return 2 * source.nbytes / min(times[1:])
