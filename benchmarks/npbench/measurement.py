"""Times and checks one program, with each library in a process of its own.

A time covers one call and a wait, with the inputs already on the device.
"""

import pickle
import statistics
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.first_call import empty_caches
from benchmarks.libraries import Library
from benchmarks.measurement import Row
from benchmarks.npbench.checkout import Arguments, Program
from benchmarks.npbench.contenders import Contender
from benchmarks.npbench.isolation import CallFailed, call_isolated
from benchmarks.npbench.reference import Reference, outputs_of

# No further call is timed once the timed calls have taken this long together.
ENOUGH_SECONDS = 2


@dataclass(frozen=True)
class Settings:
    checkout: str
    preset: str
    device: str
    repeats: int
    warm_up_seconds: float
    time_limit_seconds: float
    keep_cache: bool
    jit: bool
    unchanged: bool


@dataclass
class ProgramRow(Row):
    # Keyed by the libraries' labels, as `seconds` is.
    first_seconds: dict[str, float] = field(default_factory=dict)
    timed_calls: dict[str, int] = field(default_factory=dict)


class Trial:
    """One program in one library. It keeps the outputs of its last call, for `check`."""

    def __init__(
        self, contender: Contender, library: Library, program: Program, reference: Reference
    ) -> None:
        self._library = library
        self._reference = reference
        self._function = contender.load(program, library)
        self._arguments = reference.arguments | self._upload(reference.arrays)
        self._returned: Any = None

    def call(self, **changed: Any) -> float:
        """The seconds that one call takes."""
        # The last results are dropped first, so that each call finds the same free memory.
        self._returned = None
        self._arguments |= self._upload(self._reference.written)
        arguments = list((self._arguments | changed).values())
        start = time.perf_counter()
        self._returned = self._function(*arguments)
        self._library.wait((self._returned, arguments))
        return time.perf_counter() - start

    def check(self) -> None:
        reference = self._reference
        if reference.shortened:
            self.call(**reference.shortened)
        reference.check(
            outputs_of(self._returned, self._arguments, reference.arrays, self._library.download)
        )

    def _upload(self, names: Sequence[str]) -> Arguments:
        arrays = {name: self._library.upload(self._reference.arguments[name]) for name in names}
        self._library.wait(list(arrays.values()))
        return arrays


def _save_reference(name: str, settings: Settings, path: Path) -> None:
    reference = Reference(Program.read(Path(settings.checkout), name), settings.preset)
    with path.open("wb") as file:
        pickle.dump(reference, file, pickle.HIGHEST_PROTOCOL)


def _time_calls(
    contender: Contender, name: str, settings: Settings, saved_reference: Path
) -> tuple[float, list[float]]:
    """The seconds of the first call, and of each timed call after the warm-up."""
    with saved_reference.open("rb") as file:
        reference = pickle.load(file)
    library = contender.library(settings.device)
    library.make_default()
    trial = Trial(contender, library, Program.read(Path(settings.checkout), name), reference)

    # The first call and the last may run different code, so both are checked.
    first = trial.call()
    trial.check()
    warm_at = time.perf_counter() + settings.warm_up_seconds - first
    while time.perf_counter() < warm_at:
        trial.call()
    times: list[float] = []
    while len(times) < settings.repeats and sum(times) < ENOUGH_SECONDS:
        times.append(trial.call())
    trial.check()
    return first, times


def measure(name: str, contenders: Sequence[Contender], settings: Settings) -> ProgramRow:
    row = ProgramRow(name)
    limit = settings.time_limit_seconds
    # A compiler that a killed process had started may still be writing to its cache.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        saved = Path(folder, "reference.pickle")
        try:
            call_isolated(partial(_save_reference, name, settings, saved), limit, {})
        except CallFailed as error:
            failure = f"there is no reference from NumPy: {error}"
            row.failures = {each.library.label: failure for each in contenders}
            return row

        for contender in contenders:
            label = contender.library.label
            caches = {} if settings.keep_cache else empty_caches(tempfile.mkdtemp(dir=folder))
            job = partial(_time_calls, contender, name, settings, saved)
            try:
                row.first_seconds[label], times = call_isolated(job, limit, caches)
            except CallFailed as error:
                row.failures[label] = str(error)
            else:
                row.seconds[label], row.timed_calls[label] = statistics.median(times), len(times)
    return row
