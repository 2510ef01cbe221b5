"""A program needs at most about twice the memory that it needs under NumPy."""

import tracemalloc

import numpy as np
import pytest
from support import assert_within

import striate as st

COUNT = 2**21


def independent_steps(xp, x):
    return xp.stack([abs(xp.diff(xp.sin(x * i))).max() for i in range(24)])


def accumulated_stencils(xp, x):
    total = xp.zeros(len(x) - 1)
    for i in range(24):
        total = total + xp.diff(xp.sin(x * i))
    return total


def shrinking_temporaries(xp, x):
    return xp.stack([xp.diff(xp.sin(x[1000 * i :])).max() for i in range(24)])


def accumulated_scans(xp, x):
    total = xp.zeros_like(x)
    for _ in range(24):
        total = xp.add(total, xp.cumsum(x))
    return total / len(x)


def centred_columns(xp, x):
    table = x.reshape(-1, 64)
    powers = (xp.exp(table * (i / 24)) for i in range(24))
    return xp.stack([abs(power - power.mean(axis=0)).max() for power in powers])


def counted_bytes(xp, x):
    counts = xp.zeros(256, xp.int64)
    xp.add.at(counts, x.view(xp.uint8), 1)
    return counts


PROGRAMS = [
    independent_steps,
    accumulated_stencils,
    shrinking_temporaries,
    accumulated_scans,
    centred_columns,
]


def under_numpy(program):
    """Its result, and its peak with the input."""
    tracemalloc.start()
    try:
        return program(np, np.linspace(0, 1, COUNT)), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.devices("cpu-interpreter", "cuda", "opencl")
@pytest.mark.parametrize("program", [*PROGRAMS, counted_bytes])
def test_peak_is_within_twice_numpys(device, program):
    expected, numpy_peak = under_numpy(program)
    before = st.stats().bytes_in_use
    x = st.asarray(np.linspace(0, 1, COUNT))
    st.wait()
    st.reset_peak()
    result = program(st, x)
    st.wait()
    assert st.stats().peak_bytes - before <= 2 * numpy_peak + 2**21
    assert_within(result, expected, 1e-9)


@pytest.mark.devices("cpu-interpreter", "cuda")
@pytest.mark.parametrize("program", PROGRAMS)
def test_what_fits_under_numpy_fits(device, program):
    expected, numpy_peak = under_numpy(program)
    # The pool rounds sizes up by at most an eighth.
    st.set_memory_limit(device, st.stats().bytes_in_use + numpy_peak * 9 // 8)
    try:
        result = program(st, st.asarray(np.linspace(0, 1, COUNT)))
        st.wait()
    finally:
        st.set_memory_limit(device, None)
    assert_within(result, expected, 1e-9)


@pytest.mark.devices("cpu-interpreter")
def test_explain_gives_memory_as_the_reason_for_a_cut(device):
    x = st.asarray(np.linspace(0, 1, COUNT))
    reasons = [kernel.reason for kernel in st.explain(independent_steps(st, x)).kernels]
    assert any("in memory" in reason for reason in reasons)


@pytest.mark.devices("cpu-interpreter", "cuda", "opencl")
def test_growing_array_leaves_little_in_the_pool(device):
    st.trim()
    a, more = st.zeros(0), st.ones(2**17)
    for _ in range(48):
        a = st.concatenate([a, more])
        st.wait()
    assert st.stats().bytes_cached <= 2 * a.nbytes + 2**25
