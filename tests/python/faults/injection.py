"""Runs a sample program while its allocations, compiles or launches fail, one after another."""

import contextlib
import gc
import itertools

import numpy as np
from support import assert_same, to_host, whole_numbers

import striate as st
from striate._core import FaultPoint, inject_faults

ALL = 2**62
CLEAR_ERRORS = (MemoryError, st.DeviceError)

GIVEN = {
    "a": whole_numbers((48, 64), "float32", seed=1),
    "b": whole_numbers((64, 32), "float32", seed=2),
    "picks": np.arange(0, 48, 3),
}
# It changes only `state`, and all its sums are exact.
PROGRAM = [
    "state = xp.asarray(a, copy=True)",
    "shifted = a - xp.max(a, axis=1, keepdims=True)",
    "centred = shifted * 48 - xp.sum(shifted, axis=0)",
    "state[1:] += state[:-1]",
    "total = xp.sum((a + 1).T[::2] * centred.T[1::2])",
    "product = (shifted + 2) @ b",
    "ordered = xp.sort(product, axis=0)",
    "running = xp.cumsum(state, axis=1)",
    "state[picks] = centred[picks + 1]",
    "positive = running[running > 0]",
    "aside = on_another_queue(lambda: state * 2 - a)",
    "add_to(state, aside)",
    "returned = xp.asarray(to_host(state.T))",
    "state *= float(total > 0) + 1",
]


@st.kernel
def add_kernel(item, out, x):
    i, j = item.global_id(0), item.global_id(1)
    out[i, j] += x[i, j]


def on_another_queue(work):
    with st.Queue():
        return work()


STORES = [
    statement for statement in PROGRAM if statement.startswith(("state[", "add_to", "state *="))
]


def numpy_states(skipped=()):
    """The arrays before each statement, and at the end."""
    names = {"xp": np, "to_host": np.array, "add_to": np.ndarray.__iadd__}
    names["on_another_queue"] = lambda work: work()
    arrays = dict(GIVEN)
    states = [dict(arrays)]
    for statement in PROGRAM:
        if statement not in skipped:
            exec(statement, names | arrays, arrays)
        states.append({name: np.copy(value) for name, value in arrays.items()})
    return states


def histories():
    """The states for each choice of stores that fail, starting with none."""
    choices = (itertools.combinations(STORES, count) for count in range(len(STORES) + 1))
    return [numpy_states(skipped) for skipped in itertools.chain(*choices)]


def run_program(arrays):
    """Stops at the first error, as a script would. Gives the statements done, and if one raised."""
    names = {"xp": st, "to_host": to_host, "on_another_queue": on_another_queue}
    names["add_to"] = lambda out, x: add_kernel.launch(out.shape, out, x)
    for done, statement in enumerate(PROGRAM):
        try:
            exec(statement, names | arrays, arrays)
        except CLEAR_ERRORS:
            return done, True
    try:
        st.wait()
    except CLEAR_ERRORS:
        return len(PROGRAM), True
    return len(PROGRAM), False


def hear_failures():
    """Each queue raises a failure once."""
    for _ in range(8):
        with contextlib.suppress(*CLEAR_ERRORS):
            return st.wait()
    raise AssertionError("waits go on failing")


def check_arrays(arrays, states, label):
    """Names those that can be read. Each must be as in one of the states."""
    readable = set()
    for name, array in arrays.items():
        with contextlib.suppress(*CLEAR_ERRORS):
            value = st.to_numpy(array)
            if not any(np.array_equal(value, state.get(name)) for state in states[1:]):
                assert_same(value, states[0][name], f"{name}, {label}")
            readable.add(name)
    return readable


def run_with_faults(runs, step, spared, count):
    """Returns the faults that were injected, and the arrays that could be read."""
    arrays = {name: st.asarray(value) for name, value in GIVEN.items()}
    st.wait()
    st.trim()
    inject_faults(step, spared, count)
    try:
        done, raised = run_program(arrays)
    finally:
        injected = inject_faults(FaultPoint.NONE, 0, 0)

    label = f"after {done} statements and {count} of {step} from number {spared}"
    # A statement that raised may have taken effect. A store is missed only with an error.
    states = [state for run in (runs if raised else runs[:1]) for state in run[done : done + 2]]
    # Any read may be the first to tell of a failure, so the intact arrays are counted after that.
    check_arrays(arrays, states, label)
    hear_failures()
    readable = check_arrays(arrays, states, label)
    assert readable >= (GIVEN if injected else arrays).keys(), label
    return injected, len(readable)


def sweep(step, count):
    """Fails `count` steps from each one on. Returns how many arrays each run could read."""
    runs = histories()
    # What has compiled is kept, so sparing one compile moves on to the next.
    starts = (
        itertools.chain([0], itertools.repeat(1))
        if step == FaultPoint.COMPILE
        else itertools.count()
    )
    if step != FaultPoint.COMPILE:
        run_with_faults(runs, FaultPoint.NONE, 0, 0)
        gc.collect()
        in_use = st.stats().bytes_in_use
    outcomes = []
    for spared in starts:
        injected, readable = run_with_faults(runs, step, spared, count)
        if not injected:
            break
        outcomes.append(readable)
    assert readable == len(runs[0][-1])
    if step != FaultPoint.COMPILE:
        gc.collect()
        assert st.stats().bytes_in_use == in_use
    return outcomes
