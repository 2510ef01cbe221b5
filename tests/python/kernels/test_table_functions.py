"""`math`'s functions that rows of the table of scalar operations compute, by Python's rules."""

import itertools
import math

import numpy as np
import pytest
from support import assert_same

import striate as st


@st.kernel
def tabulate(item, function, x, y, first, second):
    i = item.global_id(0)
    first[i], second[i] = function(x[i], y[i])


def results_of(function, x, y, dtypes):
    results = [st.zeros(len(x), dtype=dtype) for dtype in dtypes]
    tabulate.launch(len(x), function, st.asarray(x), st.asarray(y), *results)
    return results


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_parts_of_floats(device, dtype):
    info = np.finfo(dtype)
    sizes = [0, 0.3, 1, 2.5, 7, info.max, info.tiny, info.tiny / 3, info.smallest_subnormal, np.inf]
    x = np.array([*sizes, *np.negative(sizes), np.nan], dtype)
    for function, expected in [
        (lambda x, _: math.modf(x), np.modf(x)),
        (lambda x, _: np.modf(x), np.modf(x)),
        (lambda x, _: math.frexp(x), np.frexp(x)),
        (
            lambda x, _: (math.ldexp(*st.frexp(x)), math.ldexp(x, -(10**30))),
            (x, np.ldexp(x, -5000)),
        ),
    ]:
        results = results_of(function, x, x, [each.dtype for each in expected])
        for ours, theirs in zip(results, expected, strict=True):
            assert_same(ours, theirs)


@pytest.mark.parametrize(
    ("left", "right"),
    [("bool", "bool"), ("int8", "uint8"), ("int32", "int32"), ("int8", "uint64")],
)
def test_divisors_and_multiples(device, left, right):
    values = np.array([0, 1, 6, 35, 127, -128, -18])
    x = np.repeat(values, 5).astype(left)
    y = np.tile(values[:5], 7).astype(right)
    if right == "uint64":
        y[1::5] = 2**55 + 1  # A float64 would round it.
    results = results_of(lambda a, b: (math.gcd(a, b), math.lcm(a, b)), x, y, ["int64"] * 2)
    for ours, function in zip(results, (math.gcd, math.lcm), strict=True):
        assert ours.tolist() == list(map(function, x.tolist(), y.tolist()))


@pytest.mark.parametrize("function", [math.gcd, math.lcm])
def test_a_vectorized_result_is_exact_or_raises(function):
    vectorized = st.vectorize(function)
    values = [0, 1, -6, 2**32, 2**31 - 1, 2**32 + 1, 2**62, 2**63 - 1, -(2**63)]
    for a, b in itertools.product(values, repeat=2):
        if function(a, b) < 2**63:
            assert vectorized(st.asarray([a]), st.asarray([b])).tolist() == [function(a, b)]
        else:
            with pytest.raises(OverflowError):
                vectorized(st.asarray([a]), st.asarray([b])).tolist()


def test_the_parts_of_a_python_float_are_pythons():
    with pytest.raises(ZeroDivisionError):
        st.vectorize(lambda x: 1 / math.modf(x)[0])(st.asarray([2.0])).tolist()
    assert st.vectorize(lambda x: 1 / np.modf(x)[0])(st.asarray([2.0])).tolist() == [math.inf]


def test_a_vectorized_modf_has_numpys_dtype():
    def fraction(x):
        return np.modf(x)[0]

    x = np.float32([2.5, -0.3])
    assert_same(st.vectorize(fraction)(st.asarray(x)), np.vectorize(fraction)(x))


def test_floats_have_no_divisors():
    with pytest.raises(st.KernelError, match="gcd: not supported for float64"):
        results_of(lambda a, b: (math.gcd(a, b), 0), np.ones(1), np.ones(1), ["int64"] * 2)
