"""Kernels over large arrays share one trip to memory on the CPU, and keep their bits."""

import numpy as np
import pytest
from benchmarks import stencils
from support import assert_same, call_of, run_python, running_on

import striate as st

pytestmark = pytest.mark.devices("cpu-interpreter", "cpu-compiled")
SHAPES = {1: (1_700_011,), 2: (3401, 503), 3: (607, 53, 59)}


def in_bands():
    return [kernel.schedule.endswith("in bands") for kernel in st.explain().kernels]


def compare(program, shape, banded):
    """`banded` says whether most of the program's kernels should run in bands, if that matters."""
    expected = list(np.random.default_rng(0).random((2, *shape)))
    found = [st.asarray(each) for each in expected]
    st.wait()
    program(np, *expected)
    program(st, *found)
    assert banded in (None, np.mean(in_bands()) > 0.5)
    for ours, theirs in zip(found, expected, strict=True):
        assert_same(ours, theirs)


def compare_stencil(name):
    step, axes = stencils.CASES[name]
    compare(lambda _, a, b: stencils.advance(step, a, b, 7), SHAPES[axes], True)


@pytest.mark.parametrize("name", stencils.CASES)
def test_steps_of_a_stencil(device, name):
    compare_stencil(name)


def test_walls_of_a_square_do_not_tie_its_ends_together(device):
    compare(lambda _, a, b: stencils.advance(stencils.walled, a, b, 7), (1301, 1301), True)


def in_place(xp, a, b):
    for _ in range(5):
        a[1:-1] = 0.5 * (a[2:] + a[:-2])


def staggered(xp, a, b):
    for step in range(5):
        a[1:] -= 0.5 * (b[1:] - b[:-1])
        a[len(a) // 2, 7] = step
        b[:-1, :-1] -= 0.5 * (a[1:, :-1] - a[:-1, 1:])


def drifting(xp, a, b):
    for _ in range(4):
        b[:-9] = a[9:] + a[:-9]
        a[5:] = b[:-5] * 0.5 - b[5:]


def row_maxima(xp, a, b):
    for _ in range(3):
        b[1:] = a[:-1] / a[1:].max(axis=1, keepdims=True)
        a[1:] = b[:-1] / b[1:].max(axis=1, keepdims=True)


def periodic(xp, a, b):
    for _ in range(3):
        for old, new in ((a, b), (b, a)):
            stencils.five_point(old, new)
            new[0], new[-1] = new[-2], new[1]


def reversing(xp, a, b):
    for _ in range(3):
        b += a[::-1]
        a[1:] = b[:-1][::-1] * 0.5


def turning(xp, a, b):
    for _ in range(3):
        stencils.five_point(a, b)
        stencils.five_point(b.reshape(b.shape[::-1]), a.reshape(a.shape[::-1]))


@pytest.mark.parametrize(
    ("program", "banded"),
    [
        (in_place, True),
        (staggered, True),
        (drifting, True),
        (row_maxima, True),
        (turning, True),
        (periodic, False),
        (reversing, False),
    ],
)
def test_other_dependences(device, program, banded):
    compare(program, SHAPES[2], banded)


def test_a_cached_plan_follows_its_new_offsets(device):
    for shift in (1, 2, 40, 90):

        def program(xp, a, b, shift=shift):
            for _ in range(3):
                b[:3300] = a[shift : shift + 3300] + 1
                a[:3300] = b[shift : shift + 3300] * 0.5

        compare(program, SHAPES[2], None)


def test_small_arrays_need_no_bands(device):
    compare(staggered, (200, 200), False)


def compare_all():
    with running_on("cpu-auto"):
        for name in stencils.CASES:
            compare_stencil(name)
        for program in (in_place, staggered, drifting, row_maxima, turning):
            compare(program, SHAPES[2], True)


@pytest.mark.parametrize("threads", [1, 7, 200])
def test_any_number_of_threads(threads, pytestconfig):
    run_python(call_of(compare_all), STRIATE_NUM_THREADS=threads, PYTHONPATH=pytestconfig.rootpath)
