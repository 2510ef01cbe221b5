"""Launches a kernel, compares it with plain Python, and reports a failure in its smallest form."""

import math
import textwrap
import traceback
from dataclasses import replace

import numpy as np
import pytest
from support import assert_same, special_values, whole_numbers

import striate as st

from .expressions import SHORTEST
from .generator import COLUMNS
from .oracle import run_on_python

# Each attempt compiles a kernel.
MOST_SHRINK_ATTEMPTS = 150
PARAMETERS = ("x0", "x1", "x2", "y0", "y1", "y2", "table", "lock", "n")


def as_source(program):
    head = f"@st.kernel(masked={program.masked})\ndef kernel(item, {', '.join(PARAMETERS)}):\n"
    return head + _block(program.body)


def _block(statements, last=""):
    parts = []
    for statement in statements:
        parts.append(statement.head + "\n")
        if statement.body is not None:
            parts.append(_block(statement.body, statement.last))
        if statement.orelse:
            parts.append("else:\n" + _block(statement.orelse))
        if statement.after:
            parts.append(statement.after + "\n")
    return textwrap.indent(("".join(parts) + last).rstrip() or "pass", "    ") + "\n"


def _arguments(program, launch, place):
    """Those of one launch. `place` takes each array to where it runs."""
    rng = np.random.default_rng([program.seed, launch])
    items = math.prod(program.ranges[launch])
    inputs = []
    for dtype in program.dtypes:
        length = max(int(rng.choice([items + 1, items, items - 1, 5])), SHORTEST)
        step = int(rng.choice([1, 1, 1, 1, 1, 1, 2, -1]))
        size = length * abs(step)
        values = whole_numbers(size, dtype, rng)
        values = np.where(rng.random(size) < 0.2, rng.choice(special_values(dtype), size), values)
        inputs.append(place(values)[::step])
    outputs = [place(whole_numbers((items, COLUMNS), dtype, rng)) for dtype in program.dtypes]
    table = place(whole_numbers(COLUMNS, program.table_dtype, rng))
    return [*inputs, *outputs, table, place(np.zeros(2, "int32")), int(rng.integers(-2, 9))]


def _check(program, path):
    """The second launch has other extents, so it may need another variant of the kernel."""
    source = as_source(program)
    path.write_text(source)
    namespace = {"np": np, "st": st}
    # A kernel with no source is rebuilt from its bytecode.
    exec(compile(source, "<none>" if program.seed % 4 == 3 else path, "exec"), namespace)
    for launch, extents in enumerate(program.ranges):
        expected, actual = (_arguments(program, launch, place) for place in (np.copy, st.asarray))
        should_fault = run_on_python(source, extents, program.group, expected)
        fault = None
        try:
            namespace["kernel"].launch(extents, *actual, group=program.group).wait()
        except IndexError as error:
            fault = error
        assert bool(fault) == should_fault, fault or "an index out of bounds went unreported"
        for name, result, wanted in zip(PARAMETERS, actual, expected, strict=True):
            assert_same(result, wanted, f"{name} after launch {launch}")


def require(program, *, device_id, folder):
    """Fails the test with a shrunk kernel, unless its results are Python's.

    The kernel is written to `folder` first, so that a crash leaves it behind.
    """
    path = folder / f"kernel_{program.seed}.py"
    failure = _failure(program, path)
    if failure is None:
        return
    program, failure = _shrink(program, failure, path)
    pytest.fail(
        f"seed {program.seed} (--devices {device_id} --first-seed {program.seed} --programs 1): "
        f"{''.join(traceback.format_exception_only(failure))}"
        f"# dtypes {program.dtypes}, ranges {program.ranges}, group {program.group}\n"
        f"{as_source(program)}",
        pytrace=False,
    )


def _failure(program, path):
    try:
        _check(program, path)
    except Exception as error:
        return error
    return None


def _shrink(program, failure, path):
    """Drops statements, last first, for as long as the kernel fails in the same way."""
    position = 0
    for _ in range(MOST_SHRINK_ATTEMPTS):
        bodies = list(_smaller(program.body))
        if position >= len(bodies):
            break
        candidate = replace(program, body=bodies[position])
        new_failure = _failure(candidate, path)
        if _kind(new_failure) == _kind(failure):
            program, failure = candidate, new_failure
        else:
            position += 1
    return program, failure


def _kind(failure):
    """Dropping an assignment can itself cause a KernelError."""
    return type(failure), "has no value here" in str(failure) or "not defined" in str(failure)


def _smaller(block):
    for at in reversed(range(len(block))):
        statement = block[at]
        choices = [()]
        if statement.orelse:
            choices.append((replace(statement, orelse=()),))
        choices += [(replace(statement, orelse=x),) for x in _smaller(statement.orelse) if x]
        choices += [(replace(statement, body=x),) for x in _smaller(statement.body or ())]
        yield from ((*block[:at], *choice, *block[at + 1 :]) for choice in choices)
