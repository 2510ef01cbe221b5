"""Times every call beside NumPy, or beside CuPy on CUDA, and lists them with the worst first.

The exit status is 1 if striate fails or gives a result that is not NumPy's.
"""

import argparse
import json
import statistics
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from benchmarks import command_line, comparison, report
from benchmarks.calls.table import CALLS, inputs
from benchmarks.libraries import CuPy, Library, NumPy, Striate
from benchmarks.measurement import Row, describe_error

SIDES = (4, 100, 1500)
# A batch of calls lasts about so long, and no more are begun after this.
BATCH_SECONDS = 1e-3
MOST_SECONDS = 0.3


class Subject:
    """One library, with the inputs on its device."""

    def __init__(self, library: Library, side: int) -> None:
        self.library = library
        self._given = inputs(side)
        self._names: dict[str, Any] = {"np": library.module}
        self._upload(*self._given)

    def _upload(self, *names: str) -> None:
        for name in names:
            value = self._given[name]
            self._names[name] = self.library.upload(value) if type(value) is np.ndarray else value

    def function(self, text: str) -> Callable[[], Any]:
        """It finds `t` and `u` as they were made."""
        self._upload("t", "u")
        *statements, result = text.split("; ")
        exec("\n ".join(["def call():", *statements, f"return {result}"]), self._names)
        call: Callable[[], Any] = self._names["call"]
        return call

    def on_host(self, result: Any) -> list[Any]:
        if isinstance(result, tuple | list):
            return [leaf for each in result for leaf in self.on_host(each)]
        is_array = isinstance(result, self.library.module.ndarray)
        return [self.library.download(result) if is_array else result]

    def seconds(self, call: Callable[[], Any], repeats: int) -> float:
        """The median of some batches, in which each call is followed by a wait."""
        wait = self.library.wait

        def batch(count: int) -> float:
            start = time.perf_counter()
            for _ in range(count):
                wait(call())
            return (time.perf_counter() - start) / count

        # Kernels are compiled once they have been interpreted for a while.
        count, warm_at = 1, time.perf_counter() + 20 * BATCH_SECONDS
        while time.perf_counter() < warm_at:
            count = max(1, round(BATCH_SECONDS / batch(count)))
        times, stop = [batch(count)], time.perf_counter() + MOST_SECONDS
        while len(times) < repeats and time.perf_counter() < stop:
            times.append(batch(count))
        return statistics.median(times)


def require_same(found: Sequence[Any], expected: Sequence[Any]) -> None:
    # A list of numbers is compared as one array.
    pairs = zip(found, expected, strict=True)
    if len(found) > 100 and np.ndim(expected[0]) == 0:
        pairs = zip([np.array(found)], [np.array(expected)], strict=True)
    for got, wanted in pairs:
        if np.asarray(wanted).dtype.kind not in "fc":
            same = np.array_equal(got, wanted)
        else:
            scale = np.abs(wanted).max(initial=0, where=np.isfinite(wanted))
            same = np.shape(got) == np.shape(wanted) and np.allclose(
                got, wanted, rtol=1e-7, atol=1e-9 * scale + 1e-300, equal_nan=True
            )
        if not same:
            raise ValueError("its result is not NumPy's")


def measure(name: str, subjects: Sequence[Subject], oracle: Subject, repeats: int) -> Row:
    row = Row(name)
    expected = oracle.on_host(oracle.function(CALLS[name])())
    expected = [each.copy() if isinstance(each, np.ndarray) else each for each in expected]
    for subject in subjects:
        try:
            call = subject.function(CALLS[name])
            seconds = subject.seconds(call, repeats)
            require_same(subject.on_host(call()), expected)
            row.seconds[subject.library.label] = seconds
        except Exception as error:
            row.failures[subject.library.label] = describe_error(error)
    report.print_failures(row)
    return row


def print_table(side: int, rows: Sequence[Row], peer: str, shown: int | None) -> None:
    ratios = {row.program: ratio for row in rows if (ratio := row.ratio(Striate.label, peer))}
    print(f"\nMicroseconds on {side:,} x {side:,} elements:\n")
    print(report.table_head(["Call", Striate.label, peer, "Ratio"]))
    by_name = {row.program: row for row in rows}
    for name in sorted(ratios, key=ratios.__getitem__)[:shown]:
        times = (1e6 * by_name[name].seconds[label] for label in (Striate.label, peer))
        cells = [f"`{name}`", *map(report.figure, times), f"{report.figure(ratios[name])}x"]
        print(report.table_line(cells))
    if ratios:
        mean = report.figure(statistics.geometric_mean(ratios.values()))
        slow = sum(each < 0.7 for each in ratios.values())
        print(f"\nGeometric mean {mean}x, over {len(ratios)} of {len(rows)}; {slow} below 0.7x.")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = command_line.parser("calls", __doc__, repeats=5)
    add = parser.add_argument
    add("--sides", nargs="+", type=command_line.count(4), default=SIDES, help="of the matrices")
    add("--calls", nargs="+", choices=CALLS, default=CALLS, metavar="NAME", help="default: all")
    add("--worst", type=command_line.count(1), metavar="N", help="show only so many rows")
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    striate, peer = comparison.libraries(options, [CuPy])
    assert isinstance(striate, Striate)
    striate.make_default()
    machine = report.environment(striate, [peer])
    print(*report.describe_environment(machine), sep="\n")
    warnings.simplefilter("ignore", RuntimeWarning)
    measured = {}
    for side in options.sides:
        subjects = [Subject(each, side) for each in (striate, peer)]
        oracle = subjects[1] if isinstance(peer, NumPy) else Subject(NumPy("cpu"), side)
        measured[side] = [
            measure(name, subjects, oracle, options.repeats) for name in options.calls
        ]
        print_table(side, measured[side], peer.label, options.worst)
    if options.json is not None:
        rows = {side: list(map(asdict, each)) for side, each in measured.items()}
        options.json.write_text(json.dumps(machine | {"rows": rows}, indent=2))
    return int(any(row.striate_failed() for each in measured.values() for row in each))
