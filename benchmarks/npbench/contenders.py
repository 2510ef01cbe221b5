"""The libraries that run NPBench's programs, and the form of a program that each one runs.

To add one, give it a `Library`, which moves its arrays and waits for them, and an entry in `PEERS`.
A library with forms of its own needs a `load` such as `program.function("numba_np")`. The entry is
pickled for the process that times it, so both must be defined at the top level of a module.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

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


class Accelerated(Striate):
    """As under `python -m striate`."""

    def make_default(self) -> None:
        script = f"{__package__}.script"
        self.module.accelerate.install(script, device=self.device)
        self.script = import_module(script)

    def upload(self, array: Any) -> Any:
        return self.script.Copy(array).value

    def download(self, array: Any) -> Any:
        return np.array(array)


def untouched(program: Program, library: Any) -> Callable[..., Any]:
    library.module.accelerate.install(program.folder)
    sys.path.append(str(program.folder))
    sys.dont_write_bytecode = True
    module = import_module(f"{program.description['module_name']}_numpy")
    function = getattr(module, program.description["func_name"])
    return lambda *arguments: library.script.Call(function, *arguments).value


@dataclass(frozen=True)
class Contender:
    library: type[Library]
    load: Callable[[Program, Library], Callable[..., Any]] = with_import_changed


STRIATE = Contender(Striate)
WITH_JIT = Contender(Striate, with_jit)
UNCHANGED = Contender(Accelerated, untouched)
WITHOUT_JIT = Contender(StriateWithoutJit)
PEERS = {"cupy": Contender(CuPy), "numpy": Contender(NumPy)}
