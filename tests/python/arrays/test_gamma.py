"""`gamma` and `lgamma` against 100-bit values, for arrays and in kernels."""

import math

import mpmath
import numpy as np
import pytest
import scipy.special
from support import assert_same

import striate as st

# The CPU's bound in units in the last place. OpenCL allows `pow` 16, and its result is squared.
BOUND = 12
VENDOR_SLACK = 32


def samples(dtype):
    """Every range of the formulas, their joints, and the neighbours of zeros and poles."""
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    last = 171.6 if info.bits == 64 else 35.04
    joints = np.arange(-25, 25, 0.5).astype(dtype)
    x = np.concatenate(
        [
            rng.uniform(-4, 4, 400),
            rng.uniform(-25, 25, 400),
            rng.uniform(-last - 14, last, 400),
            np.outer([1, -1], np.geomspace(float(info.tiny), 0.5, 40)).ravel(),
            *(zero + np.outer([1, -1], np.geomspace(info.eps, 0.5, 20)).ravel() for zero in (1, 2)),
            *(np.nextafter(joints[joints != 0], dtype(end)) for end in (-np.inf, np.inf)),
            joints,
            [last],
        ]
    ).astype(dtype)
    return x[(x > 0) | (x != np.rint(x))]


def require_within_bound(device, function, x, exact, scales):
    results = st.to_numpy(function(st.asarray(x)))
    assert results.dtype == x.dtype
    units = np.spacing(np.abs(np.array(scales, x.dtype)))
    errors = [
        float(abs(float(result) - wanted) / float(unit))
        for result, wanted, unit in zip(results, exact, units, strict=True)
    ]
    worst = int(np.argmax(errors))
    assert errors[worst] <= BOUND + (0 if device.backend == "cpu" else VENDOR_SLACK), x[worst]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@mpmath.workprec(100)
def test_accuracy_of_gamma(device, dtype):
    x = samples(dtype)
    exact = [mpmath.gamma(each) for each in x.tolist()]
    require_within_bound(device, st.gamma, x, exact, exact)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@mpmath.workprec(100)
def test_accuracy_of_lgamma(device, dtype):
    def true(x):
        return mpmath.loggamma(x).real

    info = np.finfo(dtype)
    large = np.geomspace(30, float(info.max) / 1000, 100)
    x = np.r_[samples(dtype), large, -np.geomspace(30, 0.1 / info.eps, 50) // 1 + 0.25]
    x = x.astype(dtype)
    exact = [true(each) for each in x.tolist()]
    # A negative x is reflected, and the difference that this takes cancels near the zeros.
    scales = [
        max(abs(wanted), true(-each), 1) if each < 0 else wanted
        for each, wanted in zip(x.tolist(), exact, strict=True)
    ]
    require_within_bound(device, st.lgamma, x, exact, scales)


@pytest.mark.parametrize(("dtype", "count"), [("float16", 9), ("float32", 14), ("int8", 23)])
def test_factorials_are_exact(device, dtype, count):
    expected = np.array([math.factorial(n) for n in range(count)], dtype.replace("int8", "float64"))
    assert_same(st.gamma(st.arange(1, count + 1, dtype=dtype)), expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_poles_and_extremes(device, dtype):
    inf, nan, most = np.inf, np.nan, np.finfo(dtype).max
    x, gamma, lgamma = np.array(
        [
            (0.0, inf, inf),
            (-0.0, -inf, inf),
            (1, 1, 0),
            (2, 1, 0),
            (-1, nan, inf),
            (-300, nan, inf),
            (most, inf, inf),
            (-most, nan, inf),
            (inf, inf, inf),
            (-inf, nan, inf),
            (nan, nan, nan),
        ],
        dtype,
    ).T
    assert_same(st.gamma(st.asarray(x)), gamma)
    assert_same(st.lgamma(st.asarray(x)), lgamma)
    beyond = st.asarray([172, -200.5, -201.5], dtype=dtype)
    assert_same(st.gamma(beyond), np.array([inf, -0.0, 0.0], dtype))


def test_kernels_give_the_bits_of_arrays(device):
    @st.kernel
    def fill(item, x, out):
        i = item.global_id(0)
        out[0, i], out[1, i] = math.gamma(x[i]), math.lgamma(x[i])
        out[2, i], out[3, i] = st.gamma(x[i]), st.lgamma(x[i])

    x = st.asarray(samples(np.float32))
    out = st.zeros((4, x.size), dtype=st.float32)
    fill.launch(x.size, x, out)
    # Those of `math` compute in float64.
    expected = [f(each) for each in (x.astype(st.float64), x) for f in (st.gamma, st.lgamma)]
    assert_same(out, st.to_numpy(st.stack(expected).astype(st.float32)))


def test_scipys_gamma_stays_on_the_device():
    result = scipy.special.gamma(st.asarray([4.0, 5.0]))
    assert isinstance(result, st.ndarray)
    assert result.tolist() == [6, 24]


@pytest.mark.parametrize("name", ["gamma", "lgamma"])
def test_complex_numbers_are_refused(name):
    with pytest.raises(TypeError, match=f"{name}: not supported for complex128"):
        getattr(st, name)(st.asarray([1j]))
