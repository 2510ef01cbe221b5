"""Runs a seed's program plainly and under `st.jit`, and describes any difference."""

import contextlib
import io
import linecache
import types
import warnings
from collections import Counter

import numpy as np

import striate as st

from .generator import ARGUMENT_FUNCTIONS, generate
from .outcomes import differences, observe

# A program that raises by accident is drawn again, so many times at most.
ATTEMPTS = 4
# One program in so many also runs on striate's arrays.
ON_STRIATE = 3
ROUGH = ("result[0]",)


class Mismatch(AssertionError):
    """The message has the seed, the program and its inputs."""


@contextlib.contextmanager
def loaded(program, library="numpy"):
    name = f"random_loop_{program.seed}_{library}"
    source, filename = program.source(library), f"<{name}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    module = types.ModuleType(name)
    try:
        exec(compile(source, filename, "exec"), vars(module))
        yield module
    finally:
        linecache.cache.pop(filename, None)


def plain_outcomes(module):
    return {name: observe(module.program, *getattr(module, name)()) for name in ARGUMENT_FUNCTIONS}


def choose(seed):
    """The seed's program, and what it does on NumPy's arrays."""
    for attempt in range(ATTEMPTS):
        program = generate(seed, attempt)
        with loaded(program) as module:
            outcomes = plain_outcomes(module)
        if program.risky or outcomes[ARGUMENT_FUNCTIONS[0]].error is None:
            break
    return program, outcomes


def check(seed, *, explain=False):
    """Raises `Mismatch`, or gives counts of what ran. With `explain`, they include the loops."""
    program, expected = choose(seed)
    counts = Counter(programs=1, calls=len(expected))
    counts["calls that raise"] = sum(each.error is not None for each in expected.values())
    with loaded(program) as module:
        compiled = st.jit(module.program)
        _require(program, "numpy", module, compiled, expected)
        if explain and expected[ARGUMENT_FUNCTIONS[0]].error is None:
            counts += _count_loops(compiled, module.arguments()[0])
    if seed % ON_STRIATE == 0:
        with st.default_device("cpu"), loaded(program, "striate") as module:
            agreed = _where_libraries_agree(module, expected)
            _require(program, "striate", module, st.jit(module.program), agreed)
        counts["calls on striate's arrays"] = len(agreed)
    return counts


def _where_libraries_agree(module, on_numpy):
    """Elsewhere, such as after an error that striate defers, either outcome would be right."""
    agreed = {}
    for name, expected in on_numpy.items():
        if expected.error is None:
            outcome = observe(module.program, *getattr(module, name)())
            if not differences(outcome, expected, rough=ROUGH, types=False):
                agreed[name] = outcome
            # An error may have left work behind that also fails.
            with contextlib.suppress(Exception):
                st.wait()
    return agreed


def _require(program, library, module, compiled, expected):
    for name, outcome in expected.items():
        make = getattr(module, name)
        if found := differences(observe(compiled, *make()), outcome, rough=ROUGH):
            raise Mismatch(_describe(program, library, make, found))


def _describe(program, library, make, found):
    code = enumerate(program.source(library).splitlines(), 1)
    with np.printoptions(threshold=40, floatmode="unique"):
        inputs = [f"arguments[{index}] = {each!r}" for index, each in enumerate(make()[0])]
    return "\n".join(
        [
            *(f"{number:4} {line}" for number, line in code),
            "",
            *inputs,
            "",
            f"Seed {program.seed} differs under st.jit, on {library} with {make.__name__}():",
            *(f"- {sentence}" for sentence in found),
            f"To repeat it, in tests/python: python -m random_loops --replay {program.seed}",
        ]
    )


def report_of(compiled, arguments):
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return compiled.explain(*arguments)


def _count_loops(compiled, arguments):
    report = report_of(compiled, arguments)
    counts = Counter({"loops": len(report.loops), "calls with exits": int(report.exits > 0)})
    for loop in report.loops:
        counts.update(
            name for name in ("compiled", "vectorised", "parallel") if getattr(loop, name)
        )
        if loop.reason:
            counts[f"left to Python: {loop.reason}"] += 1
    return counts
