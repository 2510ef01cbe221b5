"""Times loops over NumPy's arrays under st.jit and numba.njit, and checks each result.

Each compiler must agree with plain Python at a small size, and the two with each other at the full
size. The exit status is 1 if striate fails or gives a wrong result.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
import timeit
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from benchmarks import command_line, comparison, jit_programs, report
from benchmarks.first_call import empty_caches
from benchmarks.jit_programs import GROUPS, PROGRAMS, Arguments
from benchmarks.libraries import Library, NumPy, Striate
from benchmarks.measurement import Row, turn
from benchmarks.npbench.isolation import call_isolated
from benchmarks.reference import WrongResult, as_tuple

TOLERANCE = 1e-9
FIRST_CALL_LIMIT_SECONDS = 120
TINY_CALLS = 20_000

Function = Callable[..., Any]


class Compiler(NumPy):
    @abstractmethod
    def compile(self, function: Function, *, parallel: bool = False) -> Function: ...

    @abstractmethod
    def first_call(self, name: str, compiled: Function) -> float:
        """The seconds of a call at the small size that finds nothing compiled."""


class StriateJit(Compiler):
    package = label = Striate.label

    def compile(self, function: Function, *, parallel: bool = False) -> Function:
        compiled: Function = self.module.jit(function)
        return compiled

    def first_call(self, name: str, compiled: Function) -> float:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
            job = partial(time_striates_first_call, name)
            return call_isolated(job, FIRST_CALL_LIMIT_SECONDS, empty_caches(cache))


class Numba(Compiler):
    package = "numba"
    label = "Numba"

    def compile(self, function: Function, *, parallel: bool = False) -> Function:
        """Numba needs its own `prange`, and a decorator on each callee."""
        names = vars(jit_programs) | {"prange": self.module.prange}
        for name in function.__code__.co_names:
            if isinstance(callee := names.get(name), FunctionType):
                names[name] = self.compile(callee)
        compiled: Function = self.module.njit(parallel=parallel)(
            FunctionType(function.__code__, names)
        )
        return compiled

    def first_call(self, name: str, compiled: Function) -> float:
        return seconds_of_small_call(name, compiled)


@dataclass
class ProgramRow(Row):
    first_seconds: dict[str, float] = field(default_factory=dict)


def inputs_of(name: str, *, small: bool) -> Arguments:
    program = PROGRAMS[name]
    return program.inputs(np.random.default_rng(0), program.small_size if small else program.size)


def seconds_of_small_call(name: str, compiled: Function) -> float:
    inputs = inputs_of(name, small=True)
    start = time.perf_counter()
    compiled(*inputs)
    return time.perf_counter() - start


def time_striates_first_call(name: str) -> float:
    return seconds_of_small_call(name, StriateJit("cpu").compile(PROGRAMS[name].run))


def check(found: Any, expected: Any, source: str) -> None:
    for result, wanted in zip(as_tuple(found), as_tuple(expected), strict=True):
        if np.shape(result) != np.shape(wanted):
            raise WrongResult(f"the shape is {np.shape(result)}, and {source}'s {np.shape(wanted)}")
        if not np.allclose(result, wanted, TOLERANCE, TOLERANCE * np.max(np.abs(wanted))):
            raise WrongResult(f"it differs from {source}'s result")


def measure(name: str, compilers: Sequence[Compiler], options: argparse.Namespace) -> ProgramRow:
    program, row = PROGRAMS[name], ProgramRow(name)
    small = inputs_of(name, small=True)
    functions: dict[Library, Function] = {}
    for compiler in compilers:
        with turn(compiler, row):
            compiled = compiler.compile(program.run, parallel=program.group == "prange")
            if not options.no_first_call:
                row.first_seconds[compiler.label] = compiler.first_call(name, compiled)
            check(compiled(*small), program.run(*small), "plain Python")
            functions[compiler] = compiled

    inputs = inputs_of(name, small=options.small)
    results = {}

    def take_turn(compiler: Library) -> None:
        run = partial(functions[compiler], *inputs)
        results[compiler.label] = comparison.timed(run, compiler, row, options)

    comparison.alternate(take_turn, list(functions), row, options.rounds)
    if {Striate.label, Numba.label} <= results.keys():
        with turn(compilers[0], row):
            check(results[Striate.label], results[Numba.label], Numba.label)
    return row


def tiny_call_seconds(compiler: Compiler) -> float:
    names = {"tiny": compiler.compile(jit_programs.tiny), "x": np.ones(3)}
    timer = timeit.Timer("tiny(x)", globals=names)
    timer.timeit(1)
    return statistics.median(timer.repeat(5, TINY_CALLS)) / TINY_CALLS


def table_row(row: ProgramRow, labels: Sequence[str]) -> str:
    cells = [row.program, PROGRAMS[row.program].group, report.milliseconds(row, Striate.label)]
    cells += [report.peer_cell(row, label) for label in labels[1:]]
    firsts = (row.first_seconds.get(label) for label in labels)
    return report.table_line(
        cells + [report.figure(1000 * each) if each else "" for each in firsts]
    )


def ending(rows: Sequence[ProgramRow], tiny_seconds: dict[str, float]) -> list[str]:
    lines = []
    for group, title in GROUPS.items():
        members = [row for row in rows if PROGRAMS[row.program].group == group]
        if ratios := [ratio for row in members if (ratio := row.ratio(Striate.label, Numba.label))]:
            lines.append(
                f"- {title}, against Numba: geometric mean "
                f"{report.figure(statistics.geometric_mean(ratios))}x, minimum "
                f"{report.figure(min(ratios))}x, over {len(ratios)} of {len(members)}."
            )
    for label, seconds in tiny_seconds.items():
        if firsts := [row.first_seconds[label] for row in rows if label in row.first_seconds]:
            median = report.figure(statistics.median(firsts))
            lines.append(f"- {label}'s first call: {median} s at the median.")
        lines.append(
            f"- {label}'s later call of a tiny function: {report.figure(1e6 * seconds)} µs."
        )
    return lines


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.jit", description=__doc__)
    add, count = parser.add_argument, command_line.count(1)
    add(
        "--programs",
        nargs="+",
        choices=[*PROGRAMS, *GROUPS],
        default=list(GROUPS),
        metavar="NAME",
        help="programs or groups; default: all of %(choices)s",
    )
    add("--repeats", type=count, default=3, help="timed calls in a turn; default: %(default)s")
    add("--rounds", type=count, default=3, help="turns for each compiler; default: %(default)s")
    add("--warm-up", type=float, default=0.05, metavar="SECONDS", help="default: %(default)s")
    add("--small", action="store_true", help="use the small sizes throughout")
    add("--no-first-call", action="store_true", help="do not time the first calls")
    add("--no-numba", action="store_true", help="time only striate")
    add("--json", type=command_line.new_file, metavar="FILE", help="also write the measurements")
    options = parser.parse_args(arguments)
    chosen = set(options.programs)
    options.programs = [name for name, each in PROGRAMS.items() if chosen & {name, each.group}]
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    peers = command_line.load([] if options.no_numba else [Numba], "cpu")
    compilers: list[Compiler] = [StriateJit("cpu"), *peers]
    labels = [each.label for each in compilers]
    machine = report.environment(Striate("cpu"), peers)
    print(
        *report.describe_environment(machine),
        f"- Milliseconds: the median of {options.repeats * options.rounds} calls.",
        "- In brackets: how many times as fast striate is.",
        "- First calls are at a small size. striate's is in a new process with an empty cache.",
        "",
        report.table_head(["Program", "Group", *labels, *(f"First in {each}" for each in labels)]),
        sep="\n",
        flush=True,
    )
    rows = []
    for name in options.programs:
        rows.append(row := measure(name, compilers, options))
        print(table_row(row, labels), flush=True)
        report.print_failures(row)
    tiny_seconds = {each.label: tiny_call_seconds(each) for each in compilers}
    print("", *ending(rows, tiny_seconds), sep="\n")
    if options.json is not None:
        measured = {"rows": list(map(asdict, rows)), "tiny_call_seconds": tiny_seconds}
        options.json.write_text(json.dumps(machine | measured, indent=2))
    return int(any(row.striate_failed() for row in rows))


if __name__ == "__main__":
    # The process of a first call finds its function by the module's name, which is not __main__.
    from benchmarks import jit

    sys.exit(jit.main())
