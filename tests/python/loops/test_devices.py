"""Compiled loops whose arrays are on a GPU."""

import math
import threading

import numpy as np
import pytest
from random_loops.outcomes import differences, observe
from support import assert_same, counting, to_host

import striate as st

from . import device_programs
from .harness import floats, line_of

pytestmark = pytest.mark.devices("cpu-simt", "opencl", "cuda")
each_program = pytest.mark.parametrize("program", device_programs.CASES, ids=lambda f: f.__name__)


@pytest.fixture
def on_device(device, monkeypatch):
    monkeypatch.setenv("STRIATE_LOOPS", "device")


def moved(arguments):
    arrays = tuple(st.asarray(x) if isinstance(x, np.ndarray) else x for x in arguments)
    st.wait()
    return arrays


def require_same(compiled, make_arguments, given=None):
    expected = observe(compiled.py_func, make_arguments())
    found = observe(compiled, given or moved(make_arguments()))
    # The message of an error is its library's.
    for outcome in (expected, found):
        outcome.error = outcome.error and (outcome.error[0], outcome.error[2])
    wrong = differences(found, expected, types=False)
    assert not wrong, "\n".join(wrong)
    return found


@each_program
def test_loops_become_a_few_kernels(program, device, on_device):
    make_arguments, launches = device_programs.CASES[program]
    compiled = st.jit(strict=True)(program)
    require_same(compiled, make_arguments)
    arguments = moved(make_arguments())
    with st.profile() as profile:
        report = compiled.explain(*arguments)
    assert {loop.device for loop in report.loops} == {device.filter}, str(report)
    assert any(loop.parallel for loop in report.loops) != (program is device_programs.recurrence)
    assert 0 < sum(each.name == "loop" for each in profile.activities) <= launches


@each_program
@pytest.mark.devices("cpu-simt")
def test_kernels_have_no_races(program, on_device, monkeypatch):
    make_arguments, _ = device_programs.CASES[program]
    # A checked `prange` would run on the host.
    compiled = st.jit(program)
    monkeypatch.setenv("STRIATE_CHECK", "1")
    monkeypatch.setattr(st, "prange", range)
    require_same(compiled, make_arguments)


@each_program
@pytest.mark.devices("cpu-simt")
def test_the_host_gives_the_same(program, device, monkeypatch):
    monkeypatch.setenv("STRIATE_LOOPS", "host")
    require_same(st.jit(strict=True)(program), device_programs.CASES[program][0])


def test_sizes_choose_the_place(device):
    def where(program, *arguments):
        return {loop.device for loop in st.jit(program).explain(*moved(arguments)).loops}

    assert where(device_programs.time_steps, floats(300, 300), floats(300, 300)) == {device.filter}
    assert where(device_programs.recurrence, floats(50_000), floats(50_000) > 0) == {""}
    assert where(device_programs.elimination, floats(12, 12) + np.eye(12)) == {""}


def test_unknown_place_is_refused(device, monkeypatch):
    monkeypatch.setenv("STRIATE_LOOPS", "gpu")
    x = st.ones(100)
    with pytest.raises(ValueError, match="STRIATE_LOOPS is 'gpu'; expected device or host"):
        st.jit(device_programs.elements)(x, x)
    assert_same(x, np.ones(100))


def test_numbers_between_kernels_stay_on_the_device(on_device):
    @st.jit
    def centre(a):
        for i in range(1, len(a)):
            a[i] += a[i - 1] * a[i - 1].max() - a[i, 0]

    a = st.zeros((50, 1000))
    with st.profile() as profile:
        centre(a)
    assert sum(each.name == "loop" for each in profile.activities) >= 49
    assert not any(each.transfer for each in profile.activities)


def test_bad_index_halfway_leaves_the_earlier_stores_only(on_device):
    def gather(x, places, out):
        for _ in range(3):
            x += 1
            for i in range(len(places)):
                out[i] += x[int(places[i])]
            places[700] += 600

    outcome = require_same(st.jit(gather), lambda: (floats(1000), np.zeros(900, int), floats(900)))
    assert outcome.error == ("IndexError", line_of(gather, "out[i]"))


def test_sum_beyond_64_bits(on_device):
    def total(x):
        result = 0
        for i in range(len(x)):
            result += int(x[i])
        return result

    for size in (2**20, 2**45, 2**60):
        assert st.jit(total)(st.full(300_000, size)) == 300_000 * size


def test_overlapping_views(on_device):
    def shift(a, b):
        for i in range(len(a)):
            a[i] = b[i] + 1

    for first, second in ((slice(1, None), slice(-1)), (slice(None, None, -2), slice(100))):
        expected, x = floats(200), st.asarray(floats(200))
        shift(expected[first], expected[second])
        st.jit(shift)(x[first], x[second])
        assert_same(x, expected)


def test_statement_left_to_python_sees_the_device_s_state(on_device):
    def noisy(x):
        for step in range(600):
            x += 1
            if step % 280 == 7:
                print(step, float(x[3]))

    assert require_same(st.jit(noisy), lambda: (np.zeros(100),)).printed.count("\n") == 3


def test_arrays_from_nothing_are_made_on_the_default_device(device, on_device):
    @st.jit(strict=True)
    def ramp(n):
        for i in range(3):
            x = st.arange(n) * i
        return x

    result = ramp(100)
    assert result.device == device
    assert_same(result, np.arange(100) * 2)


def test_math_is_within_the_device_s_bounds(on_device):
    def waves(x, out):
        for i in range(len(x)):
            out[i] = math_of(float(x[i]))

    expected, found = np.zeros(500), st.zeros(500)
    waves(floats(500), expected)
    st.jit(strict=True)(waves)(st.asarray(floats(500)), found)
    np.testing.assert_allclose(to_host(found), expected, rtol=1e-14)


def math_of(x):
    return math.exp(x) + math.atan2(x + 1, 2) + math.log1p(x + 1) + (x + 1) ** 0.3


def test_run_on_the_host_keeps_another_thread_s_writes(device, monkeypatch):
    monkeypatch.setenv("STRIATE_LOOPS", "host")

    @st.jit
    def wait_for_flag(x):
        while x[1] == 0:
            x[0] = 5

    def raise_flag():
        x[1:] = 1

    x = st.zeros(3)
    timer = threading.Timer(0.2, raise_flag)
    timer.start()
    wait_for_flag(x)
    timer.join()
    assert_same(x, np.array([5.0, 1, 1]))


def test_later_call_compiles_and_keeps_nothing(device, on_device):
    make_arguments, _ = device_programs.CASES[device_programs.histogram]
    compiled, arguments = st.jit(device_programs.histogram), moved(make_arguments())
    compiled(*arguments)
    st.wait()
    before = st.stats().bytes_in_use
    with counting() as counts:
        compiled(*arguments)
    assert (counts.compiles, st.stats().bytes_in_use) == (0, before)


def test_loop_whose_statements_have_better_methods_is_left_to_python(device):
    def scatter(x, places, values):
        for _ in range(2):
            x[places] = values

    arguments = lambda: (floats(10**6), np.arange(10**6)[::-1].copy(), floats(10**6, seed=1))  # noqa: E731
    compiled = st.jit(strict=True)(scatter)
    require_same(compiled, arguments)
    (loop,) = compiled.explain(*moved(arguments())).loops
    assert not loop.compiled and "quicker one by one" in loop.reason


def test_draws_are_not_repeated_after_a_failure(on_device):
    def shaken(x, places, rng):
        for _ in range(3):
            x += rng.random()
            for i in range(len(places)):
                x[i] = x[100 + int(places[i]) ** 70 % 2]
        return rng.random()

    expected = floats(200)
    last = shaken(expected, np.full(50, 3), np.random.default_rng(0))
    x = st.asarray(floats(200))
    assert st.jit(shaken)(x, st.full(50, 3), np.random.default_rng(0)) == last
    assert_same(x, expected)
