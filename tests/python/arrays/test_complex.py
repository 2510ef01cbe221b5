"""Complex functions: their accuracy by norm, and NumPy's special values and branch cuts."""

import functools

import numpy as np
import pytest
from accuracy import (
    around,
    describe_misses,
    describe_wrong_signs,
    evaluate,
    magnitudes,
    signs,
    whole_range,
)
from support import COMPLEXES, all_pairs, assert_same

pytestmark = [
    pytest.mark.parametrize("dtype", COMPLEXES),
    pytest.mark.usefixtures("device"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

BOUND = 4
FUNCTIONS = (
    *("sign", "sqrt", "exp", "expm1", "log", "log1p", "log2", "log10"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)


def join(real, imag, dtype):
    """`real + 1j * imag` would lose signed zeros and infinities."""
    z = np.empty(len(real), dtype)
    z.real, z.imag = real, imag
    return z


def grid(sizes, dtype):
    parts = np.concatenate([sizes, np.negative(sizes), [np.nan]])
    return join(*all_pairs(parts, parts), dtype)


def special_points(dtype):
    """Zeros, infinities, NaN, the branch points and both sides of each cut."""
    return grid([0, 0.5, 1, 2, 3, np.inf], dtype)


@functools.cache
def finite_points(dtype, count=1000):
    rng = np.random.default_rng(0)
    info = np.finfo(dtype)
    overflow = np.log(info.max)
    kinds = [
        lambda: whole_range(rng, count, dtype),
        lambda: magnitudes(rng, count, -60, 60),
        lambda: rng.uniform(-4, 4, count),
        lambda: rng.uniform(-2.1, 2.1, count) * overflow,
        lambda: around(rng, count, [1, np.pi / 2, np.pi, overflow]),
        lambda: signs(rng, count) * rng.choice([0, 1, info.smallest_subnormal, info.max], count),
    ]
    points = [join(real(), imag(), dtype) for real in kinds for imag in kinds]
    circle = around(rng, count, [1]) * np.exp(1j * magnitudes(rng, count, -30, 2))
    return np.concatenate([*points, circle, circle - 1], dtype=dtype)


@functools.cache
def exact_values(name, dtype):
    z = finite_points(dtype).astype(np.clongdouble)
    exact = getattr(np, name)(z)
    x, y = z.real, z.imag
    # NumPy's log1p rounds 1 + z, and its expm1 multiplies an overflow by zero.
    if name == "log1p":
        exact.real = np.where(abs(z) < 0.5, np.log1p(2 * x + x * x + y * y) / 2, exact.real)
    if name == "expm1":
        exact.imag = np.where(y == 0, y, exact.imag)
    return exact


def test_functions_are_accurate_over_the_whole_plane(dtype):
    z = finite_points(dtype)
    misses = []
    for name, actual in evaluate(FUNCTIONS, z).items():
        assert actual.dtype == dtype
        misses += describe_misses(name, [z], actual, exact_values(name, dtype), BOUND)
    assert not misses, "\n".join(misses)


def test_special_values_and_branch_cuts_are_numpys(dtype):
    z = special_points(dtype)
    misses = []
    for name, actual in evaluate(FUNCTIONS, z).items():
        exact = getattr(np, name)(z.astype(np.clongdouble))
        if name == "expm1":
            # Here NumPy gives NaN, and the Array API the limits of exp.
            exact = np.where(np.isfinite(z), exact, np.exp(z.astype(np.clongdouble)) - 1)
        misses += describe_misses(name, [z], actual, exact, BOUND)
        misses += describe_wrong_signs(name, [z], actual, exact)
    assert not misses, "\n".join(misses)


def operand_pairs(dtype):
    """Every pair of special points, then pairs of finite ones."""
    a, b = all_pairs(special_points(dtype), special_points(dtype))
    z = finite_points(dtype)
    return np.concatenate([a, z]), np.concatenate([b, np.random.default_rng(1).permutation(z)])


def test_arithmetic_matches_bit_for_bit(dtype):
    a, b = operand_pairs(dtype)
    results = evaluate(["multiply", "divide"], a, b) | evaluate(["reciprocal"], b)
    # NumPy's own product uses FMA on some processors.
    product = join(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real, dtype)
    assert_same(results["multiply"], product, "multiply", (a, b))
    assert_same(results["divide"], a / b, "divide", (a, b))
    assert_same(results["reciprocal"], np.reciprocal(b), "reciprocal", (b,))


def test_small_integer_powers_match_bit_for_bit(dtype):
    bases = np.concatenate([special_points(dtype), finite_points(dtype)[::100]])
    z, n = all_pairs(bases, np.arange(-99, 100).astype(dtype))
    assert_same(evaluate(["pow"], z, n)["pow"], np.pow(z, n), "pow", (z, n))


def test_powers_of_special_values_are_numpys(dtype):
    z, w = all_pairs(special_points(dtype), grid([0, 0.25, np.inf], dtype))
    actual = evaluate(["pow"], z, w)["pow"]
    exact = np.pow(z.astype(np.clongdouble), w)
    assert not describe_misses("pow", [z, w], actual, exact, BOUND)
    assert not describe_wrong_signs("pow", [z, w], actual, exact)


def test_powers_lose_only_what_the_logarithm_must(dtype):
    z = finite_points(dtype)
    z = z[(z != 0) & (z != 1)]
    rng = np.random.default_rng(2)
    # Choose w log z, so that the power stays in range.
    exponent = join(*magnitudes(rng, (2, z.size), -8, 6), np.clongdouble)
    w = (exponent / np.log(z.astype(np.clongdouble))).astype(dtype)
    z, w, exponent = (array[np.isfinite(w)] for array in (z, w, exponent))
    actual = evaluate(["pow"], z, w)["pow"]
    exact = np.pow(z.astype(np.clongdouble), w)
    # As in NumPy, the rounding errors of w log z become relative errors of its exponential.
    assert not describe_misses("pow", [z, w], actual, exact, BOUND * (1 + 2 * abs(exponent)))
