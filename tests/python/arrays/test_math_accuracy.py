"""Real math functions against long double, over the whole range of each float type."""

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
from support import FLOATS, all_pairs, assert_same, special_values

pytestmark = [
    pytest.mark.parametrize("dtype", FLOATS),
    pytest.mark.usefixtures("device"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

# From "Mathematical Functions" in the CUDA C++ Programming Guide, for float32 and float64.
CUDA_BOUNDS = {
    "exp": (2, 1),
    "expm1": (1, 1),
    "log": (1, 1),
    "log1p": (1, 1),
    "log2": (1, 1),
    "log10": (2, 1),
    "sin": (2, 2),
    "cos": (2, 2),
    "tan": (4, 2),
    "asin": (2, 2),
    "acos": (2, 2),
    "atan": (2, 2),
    "sinh": (3, 2),
    "cosh": (2, 1),
    "tanh": (2, 1),
    "asinh": (3, 3),
    "acosh": (4, 3),
    "atanh": (3, 2),
    "pow": (4, 2),
    "atan2": (3, 2),
    "hypot": (3, 2),
}
# From "Relative Error as ULPs" in the OpenCL C specification: the full profile's, for both types.
OPENCL_BOUNDS = {
    "log1p": 2,
    **dict.fromkeys(["exp", "expm1", "log", "log2", "log10"], 3),
    **dict.fromkeys(["sin", "cos", "asin", "acos", "sinh", "cosh", "asinh", "acosh", "hypot"], 4),
    **dict.fromkeys(["tan", "atan", "tanh", "atanh"], 5),
    "atan2": 6,
    "pow": 16,
}
BINARY = ("pow", "atan2", "hypot", "fmod")
UNARY = tuple(name for name in CUDA_BOUNDS if name not in BINARY)
each_arity = pytest.mark.parametrize("names", [UNARY, BINARY], ids=["unary", "binary"])

# Doubles so close to a multiple of pi / 2 that a short reduction of the angle loses most bits.
NEAR_RIGHT_ANGLES = [563416747700.2246, 2253666990800.8984, 6381956970095103 * 2.0**797]


def bound(name, dtype, device):
    if name == "fmod":
        return 0
    if dtype == "float16":
        return 1
    if device.backend == "cpu":
        return 4 if dtype == "float32" else 1
    if device.backend == "opencl":
        return OPENCL_BOUNDS[name]
    # The guide measures from the correctly rounded result, not from the exact one.
    return CUDA_BOUNDS[name][dtype == "float64"] + 0.5


def misses_on(device, name, operands, actual, expected):
    limit = bound(name, actual.dtype, device)
    vendors = device.backend != "cpu"
    return describe_misses(name, operands, actual, expected, limit, soft_overflow=vendors)


def sample(rng, count, dtype):
    info = np.finfo(dtype)
    overflow = np.log(float(info.max))
    kinds = [
        whole_range(rng, count, dtype),
        magnitudes(rng, count, -60, 60),
        magnitudes(rng, count, info.minexp - info.nmant, info.minexp + info.nmant),
        magnitudes(rng, count, info.maxexp - 8, info.maxexp),
        rng.uniform(-4, 4, count),
        rng.uniform(-1.2, 1.2, count) * overflow,
        around(rng, count, [1, overflow, overflow + np.log(2), np.sqrt(float(info.max))]),
        np.rint(magnitudes(rng, count, 0, 50)) * (np.pi / 2),
        signs(rng, count) * rng.choice(NEAR_RIGHT_ANGLES, count),
    ]
    return np.concatenate(kinds, dtype=dtype)


def sample_pairs(rng, count, dtype):
    x = sample(rng, count, dtype)
    base = np.concatenate([x, rng.uniform(0.5, 2, x.size)], dtype=dtype)
    # Exponents that spread the powers over the range, and that put them at its end.
    fraction = np.minimum(rng.uniform(-1.1, 1.2, base.size), 1)
    exponent = fraction * np.log(float(np.finfo(dtype).max)) / np.log(abs(base), dtype="float64")
    pairs = [
        (x, rng.permutation(x)),
        (x, x * magnitudes(rng, x.size, -30, 30)),
        (x * np.rint(magnitudes(rng, x.size, 0, 60)), x),
        (base, np.where(base < 0, np.rint(exponent), exponent)),
    ]
    return [np.concatenate(side, dtype=dtype) for side in zip(*pairs, strict=True)]


@functools.cache
def operands_for(names, dtype):
    rng = np.random.default_rng(0)
    return [sample(rng, 5001, dtype)] if names == UNARY else sample_pairs(rng, 2001, dtype)


def exact(name, operands):
    return getattr(np, name)(*(operand.astype(np.longdouble) for operand in operands))


@each_arity
def test_results_are_accurate_over_the_whole_range(device, names, dtype):
    operands = operands_for(names, dtype)
    misses = []
    for name, actual in evaluate(names, *operands).items():
        assert actual.dtype == dtype
        misses += misses_on(device, name, operands, actual, exact(name, operands))
    assert not misses, "\n".join(misses)


@each_arity
def test_special_values_are_those_of_c(device, names, dtype):
    values = special_values(dtype)
    operands = [values] if names == UNARY else all_pairs(values, values)
    misses = []
    for name, actual in evaluate(names, *operands).items():
        expected = exact(name, operands)
        misses += misses_on(device, name, operands, actual, expected)
        misses += describe_wrong_signs(name, operands, actual, expected)
    assert not misses, "\n".join(misses)


@each_arity
def test_a_result_depends_on_neither_position_nor_neighbours(names, dtype):
    operands = operands_for(names, dtype)
    whole = evaluate(names, *operands)
    order = np.random.default_rng(1).permutation(operands[0].size)
    for chosen in (order, order[:37]):
        part = [operand[chosen] for operand in operands]
        for name, actual in evaluate(names, *part).items():
            assert_same(actual, whole[name][chosen], name, part)


@pytest.mark.devices("cpu")
def test_sine_and_cosine_stay_within_one(dtype):
    rng = np.random.default_rng(2)
    peaks = rng.integers(-100, 100, 50_000) * (np.pi / 2) + magnitudes(rng, 50_000, -30, -8)
    for name, actual in evaluate(["sin", "cos"], peaks.astype(dtype)).items():
        assert abs(actual).max() == 1, name
