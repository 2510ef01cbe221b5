"""Where the time of accelerated code goes, by source line."""

from __future__ import annotations

import collections
import contextlib
import linecache
import os
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import perf_counter
from types import FrameType
from typing import Any, NamedTuple

from .. import _core, _tables
from .._core import accelerate as core
from .._profile import profile
from ._marks import Mark

_HEADINGS = ("Line", "ms", "Ran as", "MB", "Source", "Why")
_MOST_ROWS = 20
_MOST_CHARACTERS = 48
_SAMPLE_SECONDS = 0.001
# A clock that waited would cut the work that is being timed.
_clock = getattr(perf_counter.__self__, "plain", perf_counter)  # type: ignore[attr-defined]

Place = tuple[str, int]


class Line(NamedTuple):
    """What one line of source took."""

    file: str
    line: int
    seconds: float
    """The time of its kernels, and of Python and other libraries while it was running."""
    ran_as: str
    """"fused", "compiled loop", "NumPy" or "Python", or several of those."""
    bytes: int
    """Those that its kernels read and wrote, and those of the large arrays that others got."""
    reason: str
    """Why work was left to NumPy or Python."""


@dataclass
class _Tally:
    seconds: float = 0
    bytes: int = 0
    ways: set[str] = field(default_factory=set)
    reason: str = ""


class Report:
    """It is filled when its block ends, and prints as a table of the slowest lines."""

    lines: tuple[Line, ...] = ()
    """The slowest come first."""
    striate_calls: int = 0
    """The operations on large arrays that striate ran."""
    numpy_calls: int = 0
    """Those that NumPy or another library ran."""

    def _rows(self) -> list[tuple[str, ...]]:
        return [
            (
                f"{os.path.basename(each.file)}:{each.line}",
                f"{each.seconds * 1e3:.1f}",
                each.ran_as,
                f"{each.bytes / 1e6:.1f}" if each.bytes else "",
                _shortened(linecache.getline(each.file, each.line).strip()),
                each.reason,
            )
            for each in self.lines[:_MOST_ROWS]
        ]

    def _summary(self) -> str:
        total = self.striate_calls + self.numpy_calls
        return f"striate ran {self.striate_calls} of {total} operations on large arrays."

    def __repr__(self) -> str:
        return f"{_tables.as_text(_HEADINGS, self._rows(), numeric={1, 3})}\n{self._summary()}"

    def _repr_html_(self) -> str:
        return f"{_tables.as_html(_HEADINGS, self._rows(), numeric={1, 3})}<p>{self._summary()}</p>"


def _shortened(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[: _MOST_CHARACTERS - 3]}..."


def _place_of(frame: FrameType | None) -> Place | None:
    """The innermost line of the user's that is running."""
    while frame is not None:
        if type((frame.f_code.co_consts or [None])[-1]) is Mark:
            return frame.f_code.co_filename, frame.f_lineno or frame.f_code.co_firstlineno
        frame = frame.f_back
    return None


class _Recorder:
    def __init__(self, report: Report) -> None:
        self._report = report
        self.tallies: dict[Place | None, _Tally] = collections.defaultdict(_Tally)
        # The loops that Python runs, and why.
        self.refusals: dict[tuple[str, range], str] = {}
        self.is_done = threading.Event()

    def sample(self, thread: int) -> None:
        """Times Python and other libraries. The profile has the time of striate's kernels."""
        last = _clock()
        while not self.is_done.wait(_SAMPLE_SECONDS):
            now = _clock()
            if not core.is_busy():
                self.tallies[_place_of(sys._current_frames().get(thread))].seconds += now - last
            last = now

    def note_call(self, function: Any, reason: str, size: int) -> None:
        tally = self.tallies[_place_of(sys._getframe())]
        if not reason:
            self._report.striate_calls += 1
            tally.ways.add("fused")
            return
        self._report.numpy_calls += 1
        tally.ways.add("NumPy")
        tally.bytes += size
        tally.reason = f"{getattr(function, '__name__', type(function).__name__)}: {reason}"

    def __call__(self, loop: Any, news: Any, *details: Any) -> None:
        """The observer of loops."""
        if news is None:
            return
        file = loop.outline.structure.definition.file
        if isinstance(news, str) or not news.is_compiled:
            why = news if isinstance(news, str) else str(news.handovers[0])
            self.refuse(file, loop.node.lineno, loop.node.end_lineno, why)
        else:
            self.tallies[file, loop.node.lineno].ways.add("compiled loop")
            self.refuse(file, loop.node.lineno, loop.node.end_lineno, "")

    def refuse(self, file: str, first: int, last: int, reason: str) -> None:
        self.refusals[file, range(first, last + 1)] = reason

    def line(self, place: Place, tally: _Tally) -> Line:
        reason = tally.reason
        if not tally.ways:
            around = [key for key in self.refusals if key[0] == place[0] and place[1] in key[1]]
            why = self.refusals[min(around, key=lambda key: len(key[1]))] if around else None
            reasons = {
                None: "it takes no large array, and is in no hot loop",
                "": "Python ran some turns of its compiled loop",
            }
            reason = reasons.get(why, f"its loop is not compiled: {why}")
        ways = ", ".join(sorted(tally.ways, key=str.lower)) or "Python"
        return Line(*place, tally.seconds, ways, tally.bytes, reason)


@contextlib.contextmanager
def recorded() -> Iterator[Report]:
    report = Report()
    recorder = _Recorder(report)
    sampler = threading.Thread(target=recorder.sample, args=[threading.get_ident()], daemon=True)
    kernels = None
    # A sampler that waited for the GIL would mostly see the lines that let go of it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(_SAMPLE_SECONDS / 100)
    token = _core.loop_observer.set(recorder)
    try:
        with profile() as kernels:
            core.set_observer(recorder.note_call)
            sampler.start()
            try:
                yield report
            finally:
                core.set_observer(None)
                recorder.is_done.set()
                sampler.join()
    finally:
        _core.loop_observer.reset(token)
        sys.setswitchinterval(interval)
        for row in kernels.rows if kernels else ():
            file, _, line = row.source.rpartition(":")
            tally = recorder.tallies.get((file, int(line))) if line.isdigit() else None
            if tally is not None and not row.name.startswith("loop"):
                tally.seconds += row.seconds
                tally.bytes += row.bytes
        lines = (recorder.line(place, tally) for place, tally in recorder.tallies.items() if place)
        report.lines = tuple(sorted(lines, key=lambda each: -each.seconds))


@contextlib.contextmanager
def printed() -> Iterator[None]:
    """The table goes to the standard error, which keeps it apart from the script's own output."""
    report, process = None, os.getpid()
    try:
        with recorded() as report:
            yield
    finally:
        if report is not None and os.getpid() == process:
            sys.stdout.flush()
            print(f"\n{report}", file=sys.stderr)
