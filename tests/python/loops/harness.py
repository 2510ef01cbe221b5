"""Compares a jit function with the plain one, and finds its loops in a report."""

import copy
import inspect

import numpy as np
from random_loops.outcomes import differences, observe
from support import call_of, run_python

import striate as st

# Enough turns to be worth threads.
LONG = 2**17


def floats(*shape, seed=0):
    return np.random.default_rng(seed).random(shape) - 0.25


def agree_on(function, make_arguments, *, rough=(), compiled=None):
    """Requires that `st.jit` changes nothing, and gives the outcome."""
    expected = observe(function, make_arguments())
    found = observe(compiled or st.jit(function), make_arguments())
    wrong = differences(found, expected, rough=rough)
    assert not wrong, "\n".join(wrong)
    return found


def agree(function, *arguments, raises=None, **options):
    """Each call gets its own copy of the arguments."""
    outcome = agree_on(function, lambda: copy.deepcopy(arguments), **options)
    assert (outcome.error and outcome.error[0]) == (raises and raises.__name__), outcome.error
    return outcome


def explained(function, *arguments):
    """The report of a function that is also checked against the plain one."""
    compiled = st.jit(function)
    agree(function, *arguments, compiled=compiled)
    return compiled.explain(*copy.deepcopy(arguments))


def compiles(function, *arguments, rough=()):
    """Requires the plain function's outcome, with no statement of any loop left to Python."""
    compiled = st.jit(strict=True)(function)
    agree(function, *arguments, compiled=compiled, rough=rough)
    report = compiled.explain(*copy.deepcopy(arguments))
    assert report.loops, "the report lists no loop"
    assert all(loop.compiled and not loop.reason for loop in report.loops), str(report)
    assert report.exits == 0, str(report)
    return report


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return first + next(index for index, line in enumerate(lines) if text in line)


def in_new_process(function, *arguments, **environment):
    """What a test module's function prints. If it hangs, it fails and shows where."""
    watchdog = "import faulthandler; faulthandler.dump_traceback_later(60, exit=True)\n"
    return run_python(watchdog + call_of(function, *arguments), STRIATE_DEVICE="cpu", **environment)
