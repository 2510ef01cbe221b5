"""Runs a seed's program plainly and under `st.jit`, and describes any difference."""

import contextlib
import dataclasses
import io
import linecache
import os
import re
import types
import warnings
from collections import Counter
from unittest import mock

import numpy as np
from support import running_on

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


def check_on(seed, device_id, *, explain=False):
    """Like `check`, with the arrays on a device, and the loops both there and on the host."""
    program, _ = choose(seed)
    # A device's math functions round otherwise than Python's, and a program may branch on that.
    body = re.sub(r"math\.(log|sin|exp|acos)\(", "math.sqrt(", program.body)
    body = body.replace("math.sqrt(", "math.sqrt(4 + ").replace("math.atan2(", "math.copysign(")
    program = dataclasses.replace(program, body=body)
    with loaded(program) as module:
        on_numpy = plain_outcomes(module)
    with running_on("cpu-immediate"), loaded(program, "striate") as module:
        agreed = _where_libraries_agree(module, on_numpy)
    counts = Counter(programs=1, calls=len(agreed))
    with running_on(device_id), loaded(program, "striate") as module:
        compiled = st.jit(module.program)
        for place in ("host", "device"):
            with mock.patch.dict(os.environ, STRIATE_LOOPS=place):
                _require(program, "striate", module, compiled, agreed, device_id)
        if explain and ARGUMENT_FUNCTIONS[0] in agreed:
            with mock.patch.dict(os.environ, STRIATE_LOOPS="device"):
                counts += _count_loops(compiled, module.arguments()[0])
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


def _require(program, library, module, compiled, expected, device_id=None):
    for name, outcome in expected.items():
        make = getattr(module, name)
        if found := differences(observe(compiled, *make()), outcome, rough=ROUGH):
            raise Mismatch(_describe(program, library, make, found, device_id))


def _describe(program, library, make, found, device_id):
    options = f"--device {device_id} " * bool(device_id) + f"--replay {program.seed}"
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
            f"To repeat it, in tests/python: python -m random_loops {options}",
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
            name for name in ("compiled", "vectorised", "parallel", "device") if getattr(loop, name)
        )
        if loop.reason:
            counts[f"left to Python: {loop.reason}"] += 1
    return counts
