"""Measures and checks one program in every library."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

from benchmarks import first_call
from benchmarks.first_call import FirstCall, checksum
from benchmarks.libraries import Library, NumPy, Striate
from benchmarks.programs import COPY, PROGRAMS
from benchmarks.reference import Reference, WrongResult
from benchmarks.timing import Settings, Trial


@dataclass
class Row:
    """Keyed by the libraries' labels. A library that failed has no time."""

    program: str
    seconds: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    first_call: FirstCall | None = None
    # What the inputs and results take at the speed of a copy.
    floor_seconds: float = 0

    def ratio(self, label: str, baseline: str) -> float | None:
        """How many times as fast as the baseline a library is."""
        if label not in self.seconds or baseline not in self.seconds:
            return None
        return self.seconds[baseline] / self.seconds[label]

    def striate_failed(self) -> bool:
        """On any of its devices."""
        return any(label.startswith(Striate.label) for label in self.failures)


def describe_error(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


@contextmanager
def turn(library: Library, row: Row) -> Iterator[None]:
    """Records a failure instead of ending the run, and frees the library's memory afterwards."""
    try:
        try:
            yield
        finally:
            library.trim()
    except Exception as error:
        row.failures[library.label] = describe_error(error)
        row.seconds.pop(library.label, None)


@cache
def bandwidth(settings: Settings) -> float:
    """The bytes read and written in a second, by a copy as large as the programs' arrays."""
    trial = Trial(Striate(settings.device), COPY)
    inputs = COPY.inputs(settings.size)
    seconds, results = trial.median(inputs, settings)
    if checksum(results) != checksum(inputs):
        raise WrongResult("a copy differs from its source")
    return COPY.least_bytes(inputs, results) / seconds


def measure(name: str, libraries: Sequence[Library], settings: Settings) -> Row:
    program = PROGRAMS[name]
    row = Row(name)
    trials: dict[Library, Trial] = {}

    # All that is slow and untimed overlaps here, and has ended before the first timing.
    with first_call.prepared(name, settings) as measure_first_call, ThreadPoolExecutor(1) as pool:
        inputs = program.inputs(settings.size)
        pending_reference = pool.submit(Reference, program, inputs)
        for library in libraries:
            if library.traces and not (program.large or settings.trace_small_steps):
                continue
            with turn(library, row):
                trial = Trial(library, program)
                if not isinstance(library, NumPy | Striate):
                    trial.call(trial.upload(inputs))
                trials[library] = trial
        reference = pending_reference.result()

        for library, trial in trials.items():
            with turn(library, row):
                first = measure_first_call() if library.label == Striate.label else None
                row.seconds[library.label], results = trial.median(inputs, settings)
                reference.check(results)
                if first is not None:
                    if first.checksum != checksum(results):
                        raise WrongResult("the first call's bits differ from a later call's")
                    row.first_call = first
                    row.floor_seconds = program.least_bytes(inputs, results) / bandwidth(settings)
                del results
    return row
