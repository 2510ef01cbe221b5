"""Times the `prange` programs of a dpbench checkout under st.jit, beside numba.njit(parallel=True).

Both get the form that was written for numba-dpex, with only names changed. Each is checked against
plain Python at preset S, and striate against Numba at the timed size. Without Numba, plain Python
serves there too. The exit status is 1 if striate fails or gives a wrong result.
"""

import argparse
import inspect
import math
import re
import sys
import tempfile
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import command_line, comparison
from benchmarks.jit import Numba
from benchmarks.libraries import Library, Striate
from benchmarks.measurement import Row
from benchmarks.npbench.checkout import Arguments, Program
from benchmarks.npbench.contenders import Contender
from benchmarks.npbench.measurement import Trial
from benchmarks.npbench.reference import Reference
from benchmarks.timing import median_of

# kmeans calls a kernel of numba-dpex, so its form for Numba is taken, which has only loops.
FORMS = {"kmeans": "numba_npr"}
USUAL_FORM = "numba_dpex_p"
PROGRAMS = "dpbench/benchmarks/default"
TYPES = {"float": np.dtype("f8"), "int": np.dtype("i8")}

# Regular expressions, and what replaces them.
_ON_THE_HOST = {"import dpnp as np": "import numpy as np", r"\bnp\.asnumpy\b": "np.asarray"}
NAMES = {
    "striate": {
        "import (dpnp|numpy) as np": "import striate as np",
        r"\bnp\.asnumpy\b": "np.to_numpy",
        "import numba as nb": "import striate as nb",
        "from numba import": "from striate import",
        "from numba_dpex import dpjit": "from striate import jit as dpjit",
        r"@nb\.njit\(.*\)": "@nb.jit",
    },
    "numba": {
        **_ON_THE_HOST,
        "from numba_dpex import dpjit": "from numba import njit",
        "@dpjit": "@njit(parallel=True)",
        ", fastmath=True": "",
    },
    "python": {
        **_ON_THE_HOST,
        r"(import numba|from numba|@dpjit|@nb\.njit).*": "",
        r"\b(nb\.)?prange\b": "range",
    },
}


@dataclass(frozen=True)
class PrangeProgram(Program):
    """Its changed sources go to `scratch`, and `judge` names the one that gives the reference."""

    scratch: Path
    judge: str = "python"

    def arguments(self, preset: str) -> Arguments:
        """The preset is a number, which goes from 0 for S to 1 for M."""
        small, medium = (self.description["parameters"][name] for name in "SM")
        values = {name: _between(x, medium[name], float(preset)) for name, x in small.items()}
        init = self.description["init"]
        values[init.get("types_dict_name")] = TYPES
        initialize = getattr(self._module("_initialize"), init["func_name"])
        made = initialize(*(values[name] for name in init["input_args"]))
        values.update(zip(init["output_args"], made, strict=True))
        return {name: values[name] for name in inspect.signature(self.renamed("python")).parameters}

    def function(self, form: str, *, numpy_as: str = "numpy") -> Callable[..., Any]:
        return self.renamed(self.judge)

    def renamed(self, package: str) -> Callable[..., Any]:
        source = source_of(self.folder).read_text(encoding="utf-8")
        for old, new in NAMES[package].items():
            source = re.sub(old, new, source)
        path = self.scratch / f"{self.name}_{package}.py"
        path.write_text(source, encoding="utf-8")
        names: dict[str, Any] = {"__name__": "__main__"}
        exec(compile(source, path, "exec"), names)
        function: Callable[..., Any] = names[self.description["func_name"]]
        return function


def _between(small: Any, medium: Any, scale: float) -> Any:
    """A size that grows is doubled a whole number of times."""
    if small == medium or scale == 1:
        return medium
    return small * 2 ** round(scale * math.log2(medium / small))


def source_of(folder: Path) -> Path:
    return folder / f"{folder.name}_{FORMS.get(folder.name, USUAL_FORM)}.py"


def read(checkout: Path, name: str, scratch: Path) -> PrangeProgram:
    with (checkout / "dpbench/configs/bench_info" / f"{name}.toml").open("rb") as file:
        description = tomllib.load(file)["benchmark"]
    return PrangeProgram(name, checkout / PROGRAMS / name, description, scratch)


def measure(
    program: PrangeProgram, compared: Sequence[Library], options: argparse.Namespace
) -> Row:
    row = Row(program.name)
    small = Reference(program, "0")
    judged = replace(program, judge="numba") if len(compared) > 1 else program
    timed = Reference(judged, str(options.scale)) if options.scale else small
    trials: dict[str, Trial] = {}

    def take_turn(library: Library) -> None:
        if library.label not in trials:
            function = program.renamed(library.package)
            contender = Contender(type(library), lambda *_: function)
            check = Trial(contender, library, program, small)
            check.call()
            check.check()
            trials[library.label] = Trial(contender, library, program, timed)
        trial = trials[library.label]
        row.seconds[library.label], _ = median_of(
            lambda: (trial.call(), None), options.repeats, options.warm_up
        )
        trial.check()

    comparison.alternate(take_turn, compared, row, options.rounds)
    return row


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = command_line.parser("dpbench", __doc__, repeats=3)
    add = parser.add_argument
    add("checkout", type=Path, help="the path of a checkout of dpbench")
    add("--programs", nargs="+", metavar="NAME", help="default: all")
    add(
        "--scale",
        type=float,
        default=0.6,
        help="from 0 for preset S to 1 for M; default: %(default)s",
    )
    add("--warm-up", type=float, default=0.3, metavar="SECONDS", help="default: %(default)s")
    add("--rounds", type=command_line.count(1), default=2, help="turns for each library")
    parser.set_defaults(size=None)
    options = parser.parse_args(arguments)
    folders = (options.checkout / PROGRAMS).glob("*")
    known = sorted(folder.name for folder in folders if source_of(folder).exists())
    if not known:
        parser.error(f"{options.checkout} is not a checkout of dpbench")
    if unknown := set(options.programs or ()) - set(known):
        parser.error(f"there is no program {min(unknown)}: choose from {', '.join(known)}")
    if not 0 <= options.scale <= 1:
        parser.error(f"the scale must be from 0 to 1, not {options.scale}")
    options.programs = options.programs or known
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    striate = Striate(options.device.filter)
    striate.make_default()
    compared = [striate, *command_line.load([Numba], "cpu")]
    with tempfile.TemporaryDirectory() as scratch:
        programs = (read(options.checkout, name, Path(scratch)) for name in options.programs)
        rows = (measure(program, compared, options) for program in programs)
        return comparison.tabulate(rows, compared, options)


if __name__ == "__main__":
    sys.exit(main())
