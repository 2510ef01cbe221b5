"""Reductions over every dtype, choice of axes, layout and schedule."""

import itertools

import numpy as np
import pytest
from functions import REDUCTIONS, on_numpy, reference
from support import (
    DTYPES,
    assert_all_same,
    assert_same,
    assert_within,
    contiguity,
    whole_numbers,
)
from workloads import REDUCTION_SHAPES

import striate as st

on_every_schedule = pytest.mark.parametrize(
    ("shape", "axis"), REDUCTION_SHAPES.values(), ids=REDUCTION_SHAPES
)


def reduce_both(names, host, x, **options):
    """striate's results and NumPy's, for the reductions that NumPy defines on this dtype."""
    calls = {name: (lambda name: reference(name)(host, **options), name) for name in names}
    expected = on_numpy(calls)
    return {name: getattr(st, name)(x, **options) for name in expected}, expected


def check_exact(names, host, **options):
    assert_all_same(*reduce_both(names, host, st.asarray(host), **options))


def exactly(function, host, **options):
    return function(host.astype(np.promote_types(host.dtype, np.longdouble)), **options)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("axis", [0, 1])
def test_every_dtype(device, dtype, axis):
    host = whole_numbers((37, 41), dtype)
    x = st.asarray(host)
    names = ("sum", "min", "max", "ptp", "argmin", "argmax", "any", "all")
    actual, expected = reduce_both(names, host, x, axis=axis)
    rounded, numpys = reduce_both(("mean", "var", "std"), host, x, axis=axis)
    assert_all_same(actual, expected)
    for name, result in rounded.items():
        wanted = exactly(getattr(np, name), host, axis=axis).astype(numpys[name].dtype)
        assert_within(result, wanted, 16 * np.finfo(wanted.dtype).eps * np.abs(wanted), name)


@pytest.mark.parametrize("dtype", DTYPES)
def test_prod(device, dtype):
    host = whole_numbers((50, 5), dtype)
    # Equal rather than identical, since the sign of a complex zero depends on the order.
    assert_within(st.prod(st.asarray(host), axis=1), np.prod(host, axis=1), 0)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
def test_integers_widen_and_then_wrap(device, dtype):
    info = np.iinfo(dtype)
    host = np.random.default_rng(0).integers(info.min, info.max, (5, 300), dtype) | 1
    host[0], host[1] = info.min, info.max
    check_exact(("sum", "prod", "min", "max", "ptp", "argmin", "argmax"), host, axis=1)


@on_every_schedule
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_every_schedule(device, shape, axis, dtype):
    host = whole_numbers(shape, dtype)
    # Rare extremes, some of them tied, fall anywhere in a lane, a block or a partial result.
    rng = np.random.default_rng(1)
    count = 2 * np.sum(host, axis=axis).size + 2
    host.flat[rng.integers(host.size, size=count)] = rng.integers(-7, 8, count) * 9
    positions = () if isinstance(axis, tuple) else ("argmin", "argmax")
    check_exact(("sum", "mean", "min", "max", "any", "all", *positions), host, axis=axis)


@on_every_schedule
def test_broadcast_back_on_every_schedule(device, shape, axis):
    def program(xp):
        x = xp.asarray(whole_numbers(shape, "float64"))
        shifted = x - xp.max(x, axis=axis, keepdims=True)
        return shifted * xp.sum(shifted, axis=axis, keepdims=True)

    assert_same(program(st), program(np))


@on_every_schedule
def test_nan_infinity_and_signed_zero(device, shape, axis):
    rng = np.random.default_rng(2)
    host = np.full(shape, -0.0, np.float32)
    count = np.sum(host, axis=axis).size + 2
    host.flat[rng.integers(host.size, size=count)] = rng.choice([np.nan, np.inf, -np.inf, 0], count)
    positions = () if isinstance(axis, tuple) else ("argmin", "argmax")
    check_exact(("sum", "mean", "min", "max", "any", "all", *positions), host, axis=axis)


@on_every_schedule
def test_accuracy(device, shape, axis):
    """A large mean ruins both a long running sum and a variance taken from the sum of squares."""
    host = np.random.default_rng(3).normal(3000, 1, shape).astype(np.float32)
    x = st.asarray(host)
    results = {name: getattr(st, name)(x, axis=axis) for name in ("sum", "mean", "var", "std")}
    st.wait()
    for name, result in results.items():
        function = getattr(np, name)
        exact = exactly(function, host, axis=axis)
        error = np.max(np.abs(st.to_numpy(result) - exact))
        numpys = np.max(np.abs(function(host, axis=axis) - exact))
        # Two orders of equal merit differ by a rounding or two. A variance taken in one traversal
        # magnifies them by the ratio of the mean to the spread; a sum of squares, by its square.
        roundings = 2 if name in ("sum", "mean") else 2 * 3000
        assert error <= numpys + roundings * np.finfo(np.float32).eps * np.max(exact), name


def test_float16_sums_do_not_stall(device):
    x = st.ones((3, 20_000), dtype="float16")
    assert_same(st.sum(x, axis=1), np.full(3, 20_000, np.float16))
    assert_same(st.mean(x * 100), np.float16(100))


LAYOUTS = {
    "C": lambda x: x,
    "F": lambda x: x.T,
    "permuted": lambda x: x.transpose(1, 2, 0),
    "sliced and reversed": lambda x: x[::-1, 1::2, -2:0:-1],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_choice_of_axes(device, layout):
    host = whole_numbers((5, 18, 11), "int32")
    host, x = LAYOUTS[layout](host), LAYOUTS[layout](st.asarray(host))
    for axis in (None, 0, 1, -1, (), (0, 1), (2, 0), (-1, -2)):
        names = ("sum", "max") if isinstance(axis, tuple) else ("sum", "max", "argmin")
        assert_all_same(*reduce_both(names, host, x, axis=axis))


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_shape_and_layout_of_the_result(name, layout):
    host, x = (LAYOUTS[layout](xp.ones((3, 8, 5))) for xp in (np, st))
    axes = [None, 0, 1, -1] + ([] if name.startswith("arg") else [(), (0, 2), (0, 1, 2)])
    for axis, keepdims in itertools.product(axes, (False, True)):
        expected = getattr(np, name)(host, axis=axis, keepdims=keepdims)
        actual = getattr(st, name)(x, axis=axis, keepdims=keepdims)
        assert actual.shape == expected.shape, (axis, keepdims)
        assert contiguity(actual) == contiguity(expected), (axis, keepdims)


def test_broadcast_operand(device):
    row = whole_numbers((1, 40), "int32")
    host, x = np.broadcast_to(row, (50, 40)), st.broadcast_to(st.asarray(row), (50, 40))
    for axis in (None, 0, 1):
        assert_all_same(*reduce_both(("sum", "argmax"), host, x, axis=axis))


@pytest.mark.parametrize(("shape", "axis"), [((), None), ((1,), 0), ((4, 1), 1), ((1, 1), None)])
def test_one_element(device, shape, axis):
    check_exact(REDUCTIONS, np.full(shape, 2.5), axis=axis)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_no_elements(device, dtype):
    host = np.zeros((3, 0), dtype)
    for axis in (None, 1):
        check_exact(("sum", "prod", "any", "all", "mean", "var", "std"), host, axis=axis)
    check_exact(REDUCTIONS, host, axis=0)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_degrees_of_freedom(device):
    host = np.array([[1.0, 3.0, 5.0, 7.0], [2.0, 2.0, 2.0, 2.0]])
    for ddof in (1, 1.5, 4, 5):
        check_exact(("var", "std"), host, axis=1, ddof=ddof)
    assert_same(st.var(st.asarray(host), axis=1, correction=1), np.var(host, axis=1, ddof=1))


def test_dtype_chooses_the_accumulator(device):
    def program(xp):
        small = xp.asarray(np.full(300, 100, np.int8))
        floats = xp.asarray(np.float32([2**24, 1, 1, 1.5]))
        return {
            "wrapping sum": xp.sum(small, dtype="int8"),
            "wrapping prod": xp.prod(small[:3], dtype="int16"),
            "float sum": xp.sum(small, dtype="float32"),
            "wide sum": xp.sum(floats, dtype="float64"),
            "truncating sum": xp.sum(floats, dtype="int32"),
            "wide mean": xp.mean(floats, dtype="float64"),
            "narrow var": xp.var(small, dtype="float32"),
        }

    assert_all_same(program(st), program(np))


def test_out_may_overlap_the_operand(device):
    def program(xp):
        x, out = xp.asarray(whole_numbers((40, 40), "float64")), xp.zeros((40, 1))
        assert xp.max(x, axis=1, keepdims=True, out=out) is out
        xp.sum(x, axis=1, out=x[3])
        xp.min(x, axis=0, out=x[::-1, 0])
        return {"x": x, "out": out}

    assert_all_same(program(st), program(np))


def test_methods_match_functions():
    x = st.asarray(whole_numbers((4, 6), "float64"))
    names = [name for name in REDUCTIONS if name != "ptp"]
    assert_all_same(
        {name: getattr(x, name)(1) for name in names},
        {name: getattr(st, name)(x, axis=1) for name in names},
    )
