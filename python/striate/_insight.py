"""Flushing recorded work, counting what has run, and explaining what would run."""

from typing import NamedTuple

from . import _core
from ._core import Event, Memory, ndarray

__all__ = [
    "Explanation",
    "KernelReport",
    "Stats",
    "explain",
    "flush",
    "reset_peak",
    "stats",
    "wait",
]


class Stats(NamedTuple):
    """Totals over all devices since the process began."""

    launches: int
    """Kernels launched."""
    compiles: int
    """Distinct kernels generated."""
    compiler_runs: int
    """Kernels that a compiler turned into machine code."""
    disk_hits: int
    """Kernels whose machine code came from the disk cache."""
    plans: int
    """Flushes that found no plan in the plan cache."""
    bytes_in_use: int
    """Memory that the pools have lent."""
    peak_bytes: int
    """The most that `bytes_in_use` has been since `reset_peak`."""
    bytes_cached: int
    """Free blocks that the pools keep for reuse."""


class KernelReport(NamedTuple):
    """One kernel of a plan."""

    device: str
    """The filter of the device that it runs on."""
    schedule: str
    """How it walks its elements."""
    shape: tuple[int, ...]
    """The extents that it runs over."""
    operations: list[str]
    """The names of those that are fused in it."""
    reason: str
    """Why this kernel is not part of the one before. Empty for the first."""
    source: str
    """The generated code."""


class Explanation(str):
    """A plan as text, which a prompt shows unquoted. `kernels` holds the same facts as data."""

    kernels: tuple[KernelReport, ...]
    """In the order in which they will run."""

    def __repr__(self) -> str:
        return str(self)


def flush() -> None:
    """Starts all recorded work on every device."""
    _core.flush()


def wait(*objects: ndarray | Memory | Event) -> None:
    """Finishes the work that these arrays, memories and events need, or all when given none."""
    _core.wait(*objects)


def stats() -> Stats:
    """A snapshot of the counters. Reading them starts no work."""
    return _core.stats(Stats)


def reset_peak() -> None:
    """Starts `stats().peak_bytes` again from the bytes now in use."""
    _core.reset_peak()


def explain(*arrays: ndarray) -> Explanation:
    """The kernels that these arrays need, or that all do when given none. Runs nothing."""
    text, kernels = _core.explain(KernelReport, *arrays)
    explanation = Explanation(text)
    explanation.kernels = tuple(kernels)
    return explanation
