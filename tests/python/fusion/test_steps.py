"""Loops of small operations that a GPU runs as lists of steps: one launch, and the same bits."""

import itertools

import functions
import numpy as np
import pytest
from benchmarks import loop_programs
from support import DTYPES, assert_all_same, assert_same, counting, special_values

import striate as st

pytestmark = [
    pytest.mark.devices("cpu-simt", "cuda"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def walk(x):
    """Makes the tape look like a loop whose sizes change."""
    for i in range(64):
        x[i:] = i


def assert_steps_match_plans(calls, at_a_time=8):
    """`calls` maps a label to a function and its arrays."""
    st.wait()
    planned = {label: function(*arrays) for label, (function, *arrays) in calls.items()}
    filler, stepped, remaining = st.asarray(np.zeros(64)), {}, iter(calls.items())
    while batch := list(itertools.islice(remaining, at_a_time)):
        with counting() as count:
            walk(filler)
            stepped |= {label: function(*arrays) for label, (function, *arrays) in batch}
        assert (count.launches, count.plans) == (1, 0), [label for label, _ in batch]
    assert_all_same(stepped, planned)


def spread_out(dtype, shape, seed=0):
    """Numbers whose sum depends on its order."""
    rng = np.random.default_rng(seed)
    real, imaginary = rng.normal(size=(2, *shape)) * 10.0 ** rng.integers(-2, 3, shape)
    kind = np.dtype(dtype).kind
    values = real + 1j * imaginary if kind == "c" else real if kind == "f" else real.astype("int64")
    return values.astype(dtype)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float64", "complex64"])
def test_elementwise_functions(device, dtype):
    host = special_values(dtype)
    x, y = st.asarray(host)[:, None], st.asarray(host)
    sample = np.ones(2, dtype)
    calls = {}
    for names, operands in [(functions.UNARY, [y]), (functions.BINARY, [x, y])]:
        defined = functions.on_numpy(
            {n: (getattr(np, n), *[sample] * len(operands)) for n in names}
        )
        # A negative integer power is an error.
        calls |= {name: (getattr(st, name), *operands) for name in defined if name != "pow"}
    assert_steps_match_plans(calls, at_a_time=16)


@pytest.mark.parametrize("dtype", DTYPES)
def test_casts_and_constants(device, dtype):
    host = special_values(dtype)
    x = st.asarray(host)
    calls = {to: (st.astype, x if to.startswith("c") else x.real, to) for to in DTYPES}
    calls |= {f"fill {i}": (st.full_like, x, host[i]) for i in (0, 1, -2, -1)}
    calls |= {"weak": (st.multiply, x, 3), "chosen": (st.where, x != 0, host[1], x)}
    assert_steps_match_plans(calls, at_a_time=20)


@pytest.mark.parametrize("dtype", ["bool", "int16", "float16", "float32", "float64", "complex128"])
def test_reductions(device, dtype):
    a, b = (st.asarray(spread_out(dtype, (16384,), seed)) for seed in (0, 1))
    lengths = [2, 3, 5, 8, 9, 17, 32, 33, 100, 513, 8192, 8193, 16384]
    names = ["sum", "prod", "min", "argmax"] + (["var"] if dtype.startswith("f") else [])
    calls = {}
    for n in lengths:
        calls |= {f"{name} of {n}": (getattr(st, name), a[:n]) for name in names}
        calls[f"dot of {n}"] = (st.dot, a[:n][::-1], b[-n:])
    calls["sum of a matrix"] = (st.sum, a[:600].reshape(20, 30))
    assert_steps_match_plans(calls, at_a_time=24)


@pytest.mark.parametrize("length", [2, 8, 9, 64, 512, 8192, 16384])
def test_sums_keep_the_signs_of_zeros_and_infinities(device, length):
    zeros, infinite = np.full(length, -0.0), np.ones(length)
    infinite[length // 2] = -np.inf
    arrays = {"zeros": st.asarray(zeros), "infinite": st.asarray(infinite)}
    assert_steps_match_plans({name: (st.sum, x) for name, x in arrays.items()})


def test_layouts(device):
    x = st.asarray(spread_out("float32", (128, 128)))
    views = {
        "whole": x,
        "block": x[3:90, 5:77],
        "transposed": x.T,
        "backwards": x[::-2, ::-3],
        "column": x[:, 7],
        "three axes that merge": x.reshape(16, 8, 128)[:, :, 1:],
    }
    calls = {name: (lambda v: v * v[..., -1:] - 1, view) for name, view in views.items()}
    calls["parts"] = (lambda z: z.imag - z.real, st.asarray(spread_out("complex128", (3000,))))
    assert_steps_match_plans(calls)


def test_operations_without_steps_are_planned(device):
    host = spread_out("int32", (6, 7, 8))
    x, filler = st.asarray(host), st.asarray(np.zeros(64))
    for name, function in {
        "rows": lambda xp, a: xp.sum(a, axis=1),
        "three axes": lambda xp, a: a[1:, 1:, 1:] + 1,
        "positions": lambda xp, a: a + xp.arange(8),
    }.items():
        walk(filler)
        assert_same(function(st, x), function(np, host), name)
    assert_same(filler, np.arange(64.0))


def eliminate(a):
    for k in range(len(a) - 1):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= a[k + 1 :, k, None] * a[k, k + 1 :]
    return a


def reflect(y):
    for k in range(1, len(y)):
        y[:k] += y[k] * y[:k][::-1]
        y[k] = -y[k - 1] / 4
    return y


@pytest.mark.parametrize(("program", "shape"), [(eliminate, (90, 90)), (reflect, (200,))])
def test_shrinking_and_overlapping_updates(device, program, shape):
    host = np.random.default_rng(0).uniform(-0.5, 0.5, shape)
    x = st.asarray(host)
    with counting() as count:
        program(x)
    assert count.launches < len(host) / 4
    assert_same(x, program(host))


def test_a_loop_with_changing_sizes_stops_compiling(device):
    x = st.asarray(np.arange(1500.0))
    loop_programs.autocorrelate(st, x[:1000])
    with counting() as count:
        sums = loop_programs.autocorrelate(st, x)
    assert count.plans <= 1
    assert_same(sums, loop_programs.autocorrelate(np, np.arange(1500.0)))


def test_a_repeated_plan_of_many_tiny_kernels_is_one_launch(device):
    def shift(u):
        for _ in range(20):
            u[1:] = u[:-1] + 1
        return u

    x = st.asarray(np.arange(50))
    with counting() as count:
        shift(x)
    assert count.launches == 1
    assert_same(x, shift(np.arange(50)))


def test_gathers_are_checked(device):
    host, filler = np.arange(10.0), st.asarray(np.zeros(64))
    x, good, bad = st.asarray(host), st.asarray(np.array([3, -1])), st.asarray(np.array([2, 10]))
    with counting() as count:
        walk(filler)
        picked = x[good]
    assert count.launches == 1
    assert_same(picked, host[[3, -1]])
    walk(filler)
    with pytest.raises(IndexError, match="index 10 is out of bounds"):
        st.to_numpy(x[bad])
    assert_same(filler, np.arange(64.0))


def test_a_profile_counts_the_list_as_one_kernel(device):
    x = st.asarray(np.zeros(64))
    with st.profile() as profile:
        walk(x)
    assert "small steps" in str(profile)
    assert_same(x, np.arange(64.0))


@pytest.mark.devices("cpu-simt")
def test_kernels_of_changing_formulas_do_not_pile_up(device):
    filler, x = st.asarray(np.zeros(64)), st.asarray(np.ones(3))
    names = [
        "add",
        "subtract",
        "multiply",
        "divide",
        "maximum",
        "minimum",
        "fmax",
        "fmin",
        "hypot",
        "copysign",
    ]
    met, before = set(), set(st._core.primitive_sources(device))
    for first, second, dtype in itertools.product(names, names, DTYPES[1:10]):
        st.wait()
        walk(filler)
        getattr(st, first)(getattr(st, second)(x, x), x).astype(dtype).tolist()
        kept = set(st._core.primitive_sources(device)) - before
        met |= kept
        assert len(kept) <= 257
        if len(met) > 300:
            return
    pytest.fail(f"only {len(met)} kernels were made")
