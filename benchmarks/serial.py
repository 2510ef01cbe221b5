"""Times kernels of one item that loop over an array, beside the same loops in C.

The C is compiled by `cc -O3 -march=native`, which is not timed. A "first" row times the first
launch of a new kernel with an empty cache, so it includes tracing and compiling. The exit status is
1 if striate fails or gives a wrong result.
"""

import argparse
import ctypes
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import striate as st
from benchmarks import comparison
from benchmarks.libraries import Library, NumPy, Striate
from benchmarks.measurement import Row, turn
from benchmarks.programs import Array
from benchmarks.reference import WrongResult


def recurrence(item: Any, x: Array, y: Array, rounds: int) -> None:
    state = 0.0
    for _ in range(rounds):
        for i in range(len(x)):
            state = 0.9 * state + x[i]
            y[i] = state


def axpy(item: Any, x: Array, y: Array, rounds: int) -> None:
    for _ in range(rounds):
        for i in range(len(x)):
            y[i] += 0.5 * x[i]


def exp(item: Any, x: Array, y: Array, rounds: int) -> None:
    for _ in range(rounds):
        for i in range(len(x)):
            y[i] += math.exp(x[i])


def exp_chain(item: Any, x: Array, y: Array, rounds: int) -> None:
    state = 0.0
    for _ in range(rounds):
        for i in range(len(x)):
            state = math.exp(-state * x[i])
            y[i] = state


# Each kernel, its innermost statement in C, and the rounds that make it last about half a second.
CASES: dict[str, tuple[Callable[..., None], str, int]] = {
    "recurrence": (recurrence, "y[i] = state = 0.9 * state + x[i]", 20_000),
    "axpy": (axpy, "y[i] += 0.5 * x[i]", 200_000),
    "exp": (exp, "y[i] += exp(x[i])", 10_000),
    "exp_chain": (exp_chain, "y[i] = state = exp(-state * x[i])", 2_500),
}
LENGTH = 2**14


class C(NumPy):
    label = "C"

    def build(self, statement: str, folder: Path) -> Callable[[Array, Array, int], None]:
        source = f"""#include <math.h>
            void run(const double* x, double* y, long length, long rounds) {{
              double state = 0;
              while (rounds-- > 0) for (long i = 0; i < length; ++i) {statement};
            }}"""
        # Contraction would round differently from Python.
        flags = ["-O3", "-march=native", "-ffp-contract=off", "-shared", "-fPIC"]
        library = folder / "loop.so"
        command = ["cc", *flags, "-xc", "-", "-lm", "-o", str(library)]
        subprocess.run(command, input=source, text=True, check=True)
        run = ctypes.CDLL(str(library)).run
        run.argtypes = [np.ctypeslib.ndpointer(np.float64)] * 2 + [ctypes.c_long] * 2
        return lambda x, y, rounds: run(x, y, len(x), rounds)


def measure(name: str, striate: Library, c: C, options: argparse.Namespace) -> Iterator[Row]:
    function, statement, rounds = CASES[name]
    rounds = max(round(rounds * options.scale), 1)
    first, later = Row(f"{name}, first"), Row(name)
    host, results = np.random.default_rng(0).random(LENGTH), []
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, STRIATE_CACHE_DIR=folder):
        loops: dict[Library, Callable[..., object]] = {
            striate: partial(st.kernel(function).launch, 1),
            c: c.build(statement, Path(folder)),
        }
        for library, loop in loops.items():
            x, y = library.upload(host), library.upload(np.zeros(LENGTH))
            library.wait([x, y])
            with turn(library, first):
                start = time.perf_counter()
                loop(x, y, rounds)
                library.wait([y])
                first.seconds[library.label] = time.perf_counter() - start
                results.append(library.download(y).copy())
            with turn(library, later):
                comparison.timed(partial(loop, x, y, rounds), library, later, options)
    with turn(striate, first):
        found, expected = results
        if not np.allclose(found, expected, rtol=1e-12, atol=0):
            raise WrongResult("it differs from C's")
    yield from (first, later)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = comparison.parser("serial", __doc__, CASES, repeats=3, warm_up=0)
    parser.add_argument("--scale", type=float, default=1, help="of the rounds; default: 1")
    options = parser.parse_args(arguments)
    options.size = LENGTH
    striate, c = Striate(options.device.filter), C("cpu")
    rows = (row for name in options.cases for row in measure(name, striate, c, options))
    return comparison.tabulate(rows, [striate, c], options)


if __name__ == "__main__":
    sys.exit(main())
