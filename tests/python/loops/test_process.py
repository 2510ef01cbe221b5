"""Jit functions among signals, threads, forks, pickles and the disk cache."""

import contextlib
import gc
import os
import pickle
import signal
import sys
import threading
import types
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from faults.stuck_work import FOREVER, interrupted
from support import run_python

import striate as st

from .harness import LONG, floats, in_new_process

stop = False


@st.jit
def halve(x):
    for i in range(len(x)):
        x[i] = x[i] * 0.5 + i
    return x


def halved(x):
    return x * 0.5 + np.arange(len(x))


def long_while(x, n):
    state = 1
    while n > 0:
        state = state * 48271 % 2147483647
        n -= 1
    return state


def long_inner_loop(x, n):
    for i in range(len(x)):
        for _ in range(n):
            x[i] = x[i] * x[i] - 1.5


def long_prange(x, n):
    total = 0.0
    for i in st.prange(n):
        total += x[i % 64]
    return total


def long_with_a_rare_access(x, n):
    total = 0
    for i in range(n):
        total ^= i * i % 7
        if i < len(x):
            x[i] = total
    return total


def long_steps(x, n):
    for _ in range(n):
        x[1:] = x[:-1] * 0.5 + 1


def interrupt_each():
    for function in (long_while, long_inner_loop, long_prange, long_with_a_rare_access, long_steps):
        compiled = st.jit(strict=True)(function)
        compiled(floats(LONG), 2)
        with interrupted():
            compiled(floats(LONG), FOREVER)
        assert np.array_equal(halve(floats(LONG)), halved(floats(LONG)))


def test_ctrl_c_ends_a_long_loop():
    in_new_process(interrupt_each)


def until_element(flag, state):
    while flag[0] == 0:
        flag[1] += 1


def until_attribute(flag, state):
    while not state.stop:
        flag[1] += 1


def until_global(flag, state):
    while not stop:
        flag[1] += 1


def stop_each(by):
    flag, state = np.zeros(2, "int64"), types.SimpleNamespace()

    def set_flags(value):
        global stop
        flag[0] = state.stop = stop = value

    signal.signal(signal.SIGALRM, lambda *_: set_flags(True))
    for function in (until_element, until_attribute, until_global):
        compiled = st.jit(function)
        set_flags(True)
        compiled(flag, state)
        set_flags(False)
        if by == "thread":
            timer = threading.Timer(0.1, set_flags, (True,))
            timer.start()
            compiled(flag, state)
            timer.join()
        else:
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            compiled(flag, state)
        assert stop


@pytest.mark.parametrize("by", ["thread", "signal"])
def test_flag_set_meanwhile_ends_a_while_loop(by):
    in_new_process(stop_each, by)


def test_function_of_a_module_pickles_by_name():
    halve(floats(3))
    assert pickle.loads(pickle.dumps(halve)) is halve
    source = f"import pickle, numpy; print(pickle.loads({pickle.dumps(halve)!r})(numpy.ones(2)))"
    assert run_python(source) == "[0.5 1.5]\n"


def call_from_threads():
    compiled, barrier = st.jit(halve.py_func), threading.Barrier(6)

    def work(number):
        x = floats((50, LONG)[number % 2], seed=number).astype(("f4", "f8", "f8")[number % 3])
        expected = halve.py_func(x.copy())
        barrier.wait()
        return all(np.array_equal(compiled(x.copy()), expected) for _ in range(20))

    with ThreadPoolExecutor(barrier.parties) as pool:
        assert all(pool.map(work, range(barrier.parties)))


def test_threads_share_one_function_from_its_first_call():
    in_new_process(call_from_threads)


def test_function_is_called_again_from_its_own_loop():
    @st.jit
    def nested(x, callbacks):
        total = 0.0
        for i in range(len(x)):
            total += x[i]
            if i == 1 and len(x) > 2:
                total += callbacks["again"](x[1:], callbacks)
        return total

    found, expected = (each(floats(5), {"again": each}) for each in (nested, nested.py_func))
    assert found == expected


def fork_after_a_parallel_loop():
    x = floats(LONG)
    halve(x.copy())
    if (child := os.fork()) == 0:
        signal.alarm(50)
        right = np.array_equal(halve(x.copy()), halved(x))
        os._exit(0 if right and st.jit(long_while)(x, 9) == long_while(x, 9) else 1)
    assert os.waitpid(child, 0)[1] == 0
    assert np.array_equal(halve(x.copy()), halved(x))


def test_child_process_runs_and_compiles_loops():
    in_new_process(fork_after_a_parallel_loop, STRIATE_NUM_THREADS=4)


def churn(x, n, log):
    for i in range(n):
        scratch = x[i:] * 2
        view = x[i:]
        if i == 1:
            log.clear()
        x[i] = scratch[0] - view[0]
    return scratch, view


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def call_many_times():
    compiled, x, log = st.jit(churn), floats(4096), []

    def measure_after(calls):
        for _ in range(calls):
            compiled(x, 3, log)
            with contextlib.suppress(IndexError):
                compiled(x[:2], 3, log)
        gc.collect()
        counts = sys.getrefcount(x), sys.getrefcount(log), sys.getallocatedblocks()
        return np.array([*counts, resident_bytes()])

    before = measure_after(200)
    growth = measure_after(3000) - before
    assert (growth <= [0, 0, 500, 2**23]).all(), growth


def test_calls_that_return_exit_or_raise_leak_nothing():
    in_new_process(call_many_times)


def test_arguments_are_let_go_and_results_outlive_the_function():
    compiled, x = st.jit(churn), np.ones(100)
    alive = weakref.ref(x)
    scratch = compiled(x, 3, [])[0]
    del x
    gc.collect()
    assert alive() is None
    compiled(np.zeros(100), 3, [])
    del compiled
    gc.collect()
    assert scratch.tolist() == [2] * 98


SCRIPT = """
import numpy as np
import striate as st

def step(value):
    return value + {amount}

@st.jit
def run(x):
    for i in range(1, len(x)):
        x[i] = step(x[i - 1])
    return x

print(run(np.zeros(4))[-1], st.stats().compiler_runs > 0, st.stats().disk_hits > 0)
"""


def test_disk_cache_serves_a_new_process_until_a_callee_changes(tmp_path):
    def run(amount):
        script = tmp_path / "script.py"
        script.write_text(SCRIPT.format(amount=amount))
        source = f"import runpy; runpy.run_path({str(script)!r})"
        return run_python(source, STRIATE_DEVICE="cpu", STRIATE_CACHE_DIR=tmp_path / "cache")

    assert run("1") == "3.0 True False\n"
    assert run("1") == "3.0 False True\n"
    assert run("value + 1").startswith("7.0 True")


def test_later_calls_with_other_sizes_compile_nothing():
    halve(floats(10))
    st.wait()
    before = st.stats().compiles
    for size in (10, 11, 37):
        halve(floats(size))
    assert st.stats().compiles == before
