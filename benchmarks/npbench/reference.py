"""A program's inputs, what NumPy makes of them, and the check of another library against that.

The check covers every returned value and every array argument, whether or not NPBench lists it as
an output. Shapes and dtypes must be NumPy's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.npbench.checkout import Arguments, Program
from benchmarks.reference import WrongResult, as_tuple

# In a chaotic program, rounding errors grow until no two libraries agree. So its check uses a
# shorter run, in which these arguments are capped.
CHAOTIC = {"nbody": {"Nt": 100}}
# These stencils get inputs that they leave as they are, so a library that did nothing would pass.
# Noise is added to those inputs, which changes no operation.
STATIONARY = ("heat_3d", "seidel_2d")

# What a call leaves behind, under names such as "result 0" and "argument A".
Outputs = dict[str, NDArray[Any]]


def outputs_of(
    returned: Any, arguments: Arguments, arrays: list[str], download: Callable[[Any], NDArray[Any]]
) -> Outputs:
    results = () if returned is None else as_tuple(returned)
    return {
        **{f"result {index}": download(each) for index, each in enumerate(results)},
        **{f"argument {name}": download(arguments[name]) for name in arrays},
    }


@dataclass(frozen=True)
class Tolerance:
    """NPBench's rule and defaults: every element is close, or else the whole is, by its norm."""

    rtol: float
    atol: float
    norm_error: float
    # Stricter than NPBench. A program that states a norm error may count steps that depend on
    # rounding, as Mandelbrot's do.
    exact_integers: bool

    @classmethod
    def of(cls, program: Program) -> "Tolerance":
        get = program.description.get
        exact = get("norm_error") is None
        return cls(get("rtol", 1e-5), get("atol", 1e-8), get("norm_error", 1e-5), exact)

    def check(self, name: str, found: NDArray[Any], wanted: NDArray[Any]) -> None:
        if self.exact_integers and wanted.dtype.kind in "biu":
            if wrong := np.count_nonzero(found != wanted):
                raise WrongResult(f"{name} has {wrong:,} of {wanted.size:,} elements wrong")
            return
        if np.allclose(found, wanted, self.rtol, self.atol, equal_nan=True):
            return
        finite = np.isfinite(wanted)
        if not np.array_equal(found[~finite], wanted[~finite], equal_nan=True):
            raise WrongResult(f"{name} lacks NumPy's infinities or NaNs")
        wanted = wanted[finite].astype(np.result_type(wanted, np.float64))
        distance, size = np.linalg.norm(found[finite] - wanted), np.linalg.norm(wanted)
        if not distance < self.norm_error * size:
            raise WrongResult(
                f"{name} is {distance:.3g} from NumPy's by norm, "
                f"and {self.norm_error * size:.3g} is allowed"
            )


class Reference:
    """Runs the program once in NumPy. It can be pickled, so that all libraries get equal inputs."""

    def __init__(self, program: Program, preset: str) -> None:
        self.arguments = program.arguments(preset)
        self.arrays = [name for name, x in self.arguments.items() if isinstance(x, np.ndarray)]
        if program.name in STATIONARY:
            rng = np.random.default_rng(0)
            for name in self.arrays:
                self.arguments[name] += rng.random(self.arguments[name].shape)
        # The arguments in which a checked call differs from a timed one.
        self.shortened = {
            name: most
            for name, most in CHAOTIC.get(program.name, {}).items()
            if self.arguments[name] > most
        }
        self._tolerance = Tolerance.of(program)

        copies = {name: np.copy(self.arguments[name]) for name in self.arrays}
        arguments = self.arguments | self.shortened | copies
        returned = program.function("numpy")(*arguments.values())
        self.written = [
            name for name in self.arrays if not _same(copies[name], self.arguments[name])
        ]
        self._outputs = outputs_of(returned, arguments, self.written, np.asarray)

    def check(self, outputs: Outputs) -> None:
        """Raises `WrongResult` unless these are the outputs of a right call."""
        inputs = {f"argument {name}": self.arguments[name] for name in self.arrays}
        wanted = inputs | self._outputs
        if outputs.keys() != wanted.keys():
            raise WrongResult(f"gave {sorted(outputs)}, and NumPy {sorted(wanted)}")
        for name, found in outputs.items():
            if _describe(found) != _describe(wanted[name]):
                raise WrongResult(
                    f"{name} is {_describe(found)}, and NumPy's is {_describe(wanted[name])}"
                )
            if name in self._outputs:
                self._tolerance.check(name, found, wanted[name])
            elif not _same(found, wanted[name]):
                raise WrongResult(f"{name} has changed, and NumPy leaves it as it was")


def _same(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return bool(((first == second) | ((first != first) & (second != second))).all())


def _describe(array: NDArray[Any]) -> str:
    return f"{array.dtype} {array.shape}"
