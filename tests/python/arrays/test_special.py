"""The functions that NumPy lacks, or has only roughly, against 100-bit values."""

import mpmath
import numpy as np
import pytest
import scipy.special
from support import assert_same, assert_within

import striate as st

mpmath.mp.prec = 100


def erfcinv(q):
    start = float(scipy.special.erfcinv(float(q))) if q > 1e-300 else 26.5
    return mpmath.findroot(lambda x: mpmath.log(mpmath.erfc(x)) - mpmath.log(q), start)


def erfcx(x):
    return (
        mpmath.erfc(x) * mpmath.exp(x * x)
        if x < 1e6
        else (1 - 0.5 / x**2) / x / mpmath.sqrt(mpmath.pi)
    )


def tiny_to(limit, info):
    return np.geomspace(float(info.tiny) * 4, limit, 60)


# The true function, its samples, and the CPU's bound in units in the last place.
FUNCTIONS = {
    "erf": (mpmath.erf, lambda info: np.r_[np.linspace(-6, 6, 201), tiny_to(1, info)], 1),
    "erfc": (mpmath.erfc, lambda info: np.linspace(-6, 27.4 if info.bits == 64 else 10.2, 301), 2),
    "erfcx": (erfcx, lambda info: np.r_[np.linspace(-9, 30, 301), 1 / tiny_to(1, info)[8:]], 5),
    "erfinv": (
        mpmath.erfinv,
        lambda info: np.r_[np.linspace(-1, 1, 201)[1:-1], tiny_to(0.9, info), 1 - info.eps],
        6,
    ),
    "erfcinv": (erfcinv, lambda info: np.r_[np.linspace(0, 2, 200)[1:-1], tiny_to(0.9, info)], 6),
    "i0": (lambda x: mpmath.besseli(0, x), lambda info: np.linspace(-30, 80, 401), 16),
    "cbrt": (
        lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
        lambda info: np.r_[-tiny_to(1e30, info), 27],
        1,
    ),
    "exp2": (
        lambda x: 2**x,
        lambda info: np.linspace(info.minexp - 20, info.maxexp - 0.01, 301),
        1,
    ),
    "rsqrt": (lambda x: x**-0.5, lambda info: tiny_to(1e30, info), 1.5),
}
# OpenCL allows erf and erfc 16.
VENDOR_SLACK = 16


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_accuracy(device, name, dtype):
    true, samples, bound = FUNCTIONS[name]
    x = samples(np.finfo(dtype)).astype(dtype)
    results = st.to_numpy(getattr(st, name)(st.asarray(x)))
    exact = [true(mpmath.mpf(float(each))) for each in x]
    units = np.abs(np.spacing(np.array(exact, dtype)))
    errors = [
        abs(float(result) - wanted) / float(unit)
        for result, wanted, unit in zip(results, exact, units, strict=True)
    ]
    worst = int(np.argmax(errors))
    assert results.dtype == dtype
    assert errors[worst] <= bound + (0 if device.backend == "cpu" else VENDOR_SLACK), x[worst]


@pytest.mark.parametrize("name", st.scipy.special.__all__)
def test_special_values(device, name):
    x = np.array([0.0, -0.0, 1, -1, 2, 3, 1e300, -1e300, np.inf, -np.inf, np.nan])
    assert_within(
        getattr(st.scipy.special, name)(st.asarray(x)), getattr(scipy.special, name)(x), 1e-14
    )


def test_reductions_that_cannot_overflow(device):
    host = np.array([[1000, 1001, -np.inf], [-np.inf] * 3, [-1000, 0.5, 2]])
    x = st.asarray(host)
    assert_within(st.logsumexp(x, axis=1), np.logaddexp.reduce(host, 1), 1e-12)
    assert_within(st.cumlogsumexp(x, axis=1), np.logaddexp.accumulate(host, 1), 1e-12)
    assert st.cumlogsumexp(x[0], include_initial=True)[0] == -np.inf
    assert_within(st.reduce_hypot(st.asarray([3e200, -4e200])), np.float64(5e200), 1e186)


def test_projection(device):
    z = st.asarray([1 + 2j, complex(np.nan, -np.inf), -np.inf])
    assert_same(st.proj(z), np.array([1 + 2j, complex(np.inf, -0.0), np.inf]))


def test_kernels_can_call_the_whole_table(device):
    def work(xp, x, n):
        whole = xp.gcd(n, 12) + xp.lcm(n, 4) + xp.bitwise_count(n)
        return xp.ldexp(xp.fmax(x, 0.5), n) + xp.heaviside(x, 0.5) + whole

    @st.kernel
    def fill(item, x, n, out):
        i = item.global_id(0)
        if n[i] != 3:
            out[i] = work(st, x[i], n[i]) + st.erfinv(x[i] * 0)

    x, n = np.linspace(-1, 1, 101), np.arange(-50, 51) // 3
    out = st.zeros(101)
    fill.launch(101, st.asarray(x), st.asarray(n), out)
    assert_same(out, np.where(n != 3, work(np, x, n), 0))
