"""The libraries that run NPBench's programs, and the form of a program that each one runs.

To add one, give it a `Library`, which moves its arrays and waits for them, and an entry in `PEERS`.
A library with forms of its own needs a `load` such as `program.function("numba_np")`. The entry is
pickled for the process that times it, so both must be defined at the top level of a module.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks.libraries import CuPy, Library, NumPy, Striate
from benchmarks.npbench.checkout import Program


def with_import_changed(program: Program, library: Library) -> Callable[..., Any]:
    return program.function("numpy", numpy_as=library.package)


def with_jit(program: Program, library: Library) -> Callable[..., Any]:
    compiled: Callable[..., Any] = library.module.jit(with_import_changed(program, library))
    return compiled


class StriateWithoutJit(Striate):
    """Timed as a peer of striate with `st.jit`."""

    label = f"{Striate.label} without jit"


@dataclass(frozen=True)
class Contender:
    library: type[Library]
    load: Callable[[Program, Library], Callable[..., Any]] = with_import_changed


STRIATE = Contender(Striate)
WITH_JIT = Contender(Striate, with_jit)
WITHOUT_JIT = Contender(StriateWithoutJit)
PEERS = {"cupy": Contender(CuPy), "numpy": Contender(NumPy)}
