"""Times the steps of large stencils, beside NumPy and beside the floor of one pass for each step.

The floor is the time that striate takes to copy the grid once for each step. The exit status is 1
if striate fails, or if a bit of its result is not NumPy's.
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from benchmarks import command_line, comparison
from benchmarks.libraries import Library, NumPy, Striate
from benchmarks.measurement import Row, turn
from benchmarks.programs import Array
from benchmarks.reference import WrongResult

Step = Callable[[Array, Array], None]


def three_point(old: Array, new: Array) -> None:
    new[1:-1] = 0.25 * (old[:-2] + old[2:]) + 0.5 * old[1:-1]


def five_point(old: Array, new: Array) -> None:
    sides = old[1:-1, :-2] + old[1:-1, 2:] + old[2:, 1:-1] + old[:-2, 1:-1]
    new[1:-1, 1:-1] = 0.2 * (old[1:-1, 1:-1] + sides)


def walled(old: Array, new: Array) -> None:
    five_point(old, new)
    new[0] = 1
    new[-1] = new[-2]
    new[:, 0] = new[:, 1]
    new[:, -1] = 0


def nine_point(old: Array, new: Array) -> None:
    sides = old[1:-1, :-2] + old[1:-1, 2:] + old[2:, 1:-1] + old[:-2, 1:-1]
    corners = old[:-2, :-2] + old[:-2, 2:] + old[2:, :-2] + old[2:, 2:]
    new[1:-1, 1:-1] = 0.25 * old[1:-1, 1:-1] + 0.125 * sides + 0.0625 * corners


def seven_point(old: Array, new: Array) -> None:
    mid = slice(1, -1)
    sides = old[:-2, mid, mid] + old[2:, mid, mid] + old[mid, :-2, mid] + old[mid, 2:, mid]
    sides = sides + old[mid, mid, :-2] + old[mid, mid, 2:]
    new[mid, mid, mid] = 0.4 * old[mid, mid, mid] + 0.1 * sides


# Each step, and the axes of its grid.
CASES: dict[str, tuple[Step, int]] = {
    "three_point": (three_point, 1),
    "five_point": (five_point, 2),
    "walled": (walled, 2),
    "nine_point": (nine_point, 2),
    "seven_point": (seven_point, 3),
}


class Floor(Striate):
    label = "Floor"

    def step(self, old: Array, new: Array) -> None:
        new[...] = old
        self.wait([new])


def advance(step: Step, old: Array, new: Array, steps: int) -> Array:
    for _ in range(steps):
        step(old, new)
        old, new = new, old
    return old


def measure(name: str, compared: Sequence[Library], options: argparse.Namespace) -> Row:
    step, axes = CASES[name]
    row = Row(name)
    host = np.random.default_rng(0).random((round(options.size ** (1 / axes)),) * axes)
    expected = advance(step, host.copy(), host.copy(), options.steps)
    for library in compared:
        with turn(library, row):
            own = library.step if isinstance(library, Floor) else step
            grids = (library.upload(host), library.upload(host))
            run = partial(advance, own, *grids, options.steps)
            comparison.timed(run, library, row, options)
            # By now the kernels are machine code.
            result = advance(own, library.upload(host), library.upload(host), options.steps)
            if not np.array_equal(library.download(result), expected if own is step else host):
                raise WrongResult("its bits are not NumPy's")
    return row


def main(arguments: Sequence[str] | None = None) -> int:
    parser = comparison.parser("stencils", __doc__, CASES)
    add = parser.add_argument
    add("--size", type=command_line.count(64), default=2**24, help="elements; default: 2^24")
    add("--steps", type=command_line.count(1), default=20, help="default: %(default)s")
    options = parser.parse_args(arguments)
    compared = [Striate(options.device.filter), NumPy("cpu"), Floor(options.device.filter)]
    rows = (measure(name, compared, options) for name in options.cases)
    return comparison.tabulate(rows, compared, options)


if __name__ == "__main__":
    sys.exit(main())
