"""`vectorize` gives what NumPy's gives, with its options and for its kinds of function."""

import cmath
import functools
import math
import operator

import numpy as np
import pytest
from support import assert_same, counting, run_python

import striate as st

once = pytest.mark.devices("cpu-interpreter")
# NumPy's first call, on its own scalars, may overflow.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")

BYTES = np.array([180, 30, 255], np.uint8), np.array([120, 50, 0], np.uint8)
SINGLES = np.array([0.1, 1e20, 3], np.float32)
FLAGS = np.array([True, False, True])
X = np.arange(1.0, 7).reshape(2, 3)


class Scaler:
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, x):
        return x * self.factor

    def shifted(self, x, by=1):
        return self(x) + by


def horner(x, coefficients, scale=1):
    total = 0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total * scale


def require_numpys(function, *arguments, keywords=None, **options):
    keywords = keywords or {}
    expected = np.vectorize(function, **options)(*arguments, **keywords)
    placed = [st.asarray(x) if isinstance(x, np.ndarray) else x for x in arguments]
    actual = st.vectorize(function, **options)(*placed, **keywords)
    assert isinstance(actual, tuple) == isinstance(expected, tuple)
    pairs = (
        zip(actual, expected, strict=True) if isinstance(actual, tuple) else [(actual, expected)]
    )
    for ours, theirs in pairs:
        assert_same(ours, theirs)


def test_the_function_sees_pythons_numbers(device):
    require_numpys(lambda p, q: ((p + q) / 2, abs(p - q)), *BYTES)
    if device.has("float64"):
        require_numpys(lambda x: x * x / x + 0.1, SINGLES)


@once
@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (lambda p, q: min(p + q, 255), BYTES[::-1]),
        (lambda p, q: p - q > 0, BYTES),
        (lambda a, b: a + b, (FLAGS, FLAGS)),
        (lambda a, b: (a + b) * 2, (FLAGS, FLAGS)),
        (lambda a: ~a * 1.5 < -2, (FLAGS,)),
        (lambda x: ~np.isnan(x), (SINGLES,)),
        (lambda x, y: x * y, (SINGLES, 2.5)),
        (lambda x, y: x + y, (BYTES[0], 300)),
        (lambda x: x * 1j, (SINGLES,)),
        (lambda x: math.sqrt(x) + x, (SINGLES,)),
        (lambda x: 1 if x > 1 else 0, (SINGLES,)),
        (lambda x: x + 0.25, (np.array([1, 2048], np.float16),)),
        (lambda x: x >> 60, (np.array([2**64 - 1, 3], np.uint64),)),
        (lambda p, q: abs(p - q), tuple(x.astype(np.uint64) for x in BYTES)),
        (lambda x: x * 0x9E3779B97F4A7C15 & 2**64 - 1, (np.array([1, 2**63, 77], np.uint64),)),
        (complex, (SINGLES,)),
        (lambda x, n: x**n, (np.arange(4), np.arange(4))),
        (math.sqrt, (SINGLES,)),
        (math.floor, (X / 4,)),
        (math.gcd, BYTES),
        (np.sqrt, (SINGLES,)),
        (np.maximum, BYTES),
        (abs, (-X,)),
        (max, (X, 3.5)),
        (int, (X / 2,)),
        (divmod, (X, 4)),
        (operator.mul, (X, [1, 2, 3])),
        (functools.partial(horner, coefficients=(1, 2), scale=3), (X,)),
        (Scaler(3), (X,)),
        (Scaler(3).shifted, (X,)),
        (lambda *terms: sum(terms), (X, *range(9), X[0], SINGLES[:1])),
        (lambda *terms: (terms[0], terms[9] // 2), (*[BYTES[0]] * 10,)),
        (lambda i: (0.5, 1.5, 4.0)[i], (np.array([2, 0, -1]),)),
    ],
)
def test_values_and_dtypes_are_numpys(device, function, arguments):
    require_numpys(function, *arguments)


@once
def test_options(device):
    require_numpys(lambda v: v * 3, BYTES[0], otypes=[float])
    require_numpys(lambda v: (v / 4, v - 3), X, otypes="h?")
    require_numpys(lambda v: v, X[:0], otypes=[np.float32], cache=True)
    require_numpys(horner, X, [1, 2, 3], excluded={1})
    require_numpys(horner, X, np.array([1.5, 2]), excluded={1})
    require_numpys(
        horner, X, keywords={"coefficients": [1, 2], "scale": X[0]}, excluded=["coefficients"]
    )
    require_numpys(lambda x, table: x * table["a"], X, {"a": 2}, excluded=[1])

    @st.vectorize(otypes=[np.int8], doc="Other words.")
    def weigh(x, weights):
        """Its own words."""
        return x * weights[1]

    weigh.excluded.add("weights")
    assert_same(st.vectorize(lambda x: weigh(x, (0, 1.5)) / 2)(X), X * 1.5 // 1 / 2)
    assert_same(weigh(x=X, weights=(0, 2)), (2 * X).astype(np.int8))
    assert (weigh.__doc__, weigh.__name__, weigh.pyfunc(1, (0, 5))) == ("Other words.", "weigh", 5)


@once
def test_signature(device):
    require_numpys(lambda a, b: (a * b).sum(), X, X[0], signature="(n),(n)->()")
    require_numpys(lambda a, k: (a[1:] * k, a.max()), X, X[:, :1], signature="(n),()->(m),()")
    require_numpys(lambda a: a, X[:0], signature="(n)->(n)", otypes="f")
    require_numpys(lambda a, k: a[::k], X, keywords={"k": 2}, signature="(n)->(m)", excluded="k")
    with pytest.raises(ValueError, match="n is 3"):
        st.vectorize(operator.add, signature="(n),(n)->(n)")(X, X.T)


def test_a_result_that_does_not_fit_is_an_error(device):
    with pytest.raises(OverflowError, match="300 is out of bounds for uint8"):
        st.vectorize(operator.add)(*map(st.asarray, BYTES)).tolist()


@once
def test_errors_as_it_runs_are_raised(device):
    whole = st.vectorize(lambda x: x, otypes=[int])
    with pytest.raises(ValueError, match="NaN"):
        whole([1, math.nan]).tolist()
    with pytest.raises(OverflowError, match="int64"):
        whole([1, -math.inf]).tolist()
    with pytest.raises(IndexError, match="index 2"):
        st.vectorize(lambda i: (5, 6)[i])([0, 2]).tolist()
    with pytest.raises(ValueError, match="negative integer powers"):
        st.vectorize(lambda n: 10**n, otypes=[float])([1, -1]).tolist()


@once
def test_what_cannot_be_compiled_is_refused(device):
    names = {1: 10}
    for function in (
        lambda x: names[x],
        lambda x: "big" if x > 1 else "small",
        str,
        math.factorial,
    ):
        with pytest.raises(st.KernelError) as caught:
            st.vectorize(function)([1])
        assert "numpy.vectorize" in caught.value.__notes__[-1]
    with pytest.raises(TypeError, match="no arrays of object"):
        st.vectorize(abs, otypes=[object])
    with pytest.raises(st.KernelError, match="2 results, but otypes has 1"):
        st.vectorize(divmod, otypes="d")(X, 2)


@once
def test_an_annotation_keeps_the_arithmetic_narrow(device):
    @st.vectorize
    def square(x: st.float32, n: st.uint8):
        return x * x / x, n + n

    singles, doubled = square(SINGLES, BYTES[0])
    with np.errstate(over="ignore"):
        assert_same(singles, SINGLES * SINGLES / SINGLES)
    assert_same(doubled, BYTES[0] + BYTES[0])


@once
def test_several_results_fuse_and_take_out(device):
    x, both = st.asarray(X), st.vectorize(lambda v: (v + 1, v * 2))
    with counting() as growth:
        total = operator.add(*both(x))
    assert growth.launches == 1
    assert_same(total, 3 * X + 1)
    assert both(x, out=(x, None))[0] is x
    assert_same(x, X + 1)
    assert both(x, out=(x, total))[1] is total
    assert_same(total, 2 * X + 2)


@once
def test_a_reduction_sees_pythons_numbers_too(device):
    assert_same(st.vectorize(lambda a, b: min(a + b, 255)).reduce(BYTES[0][:2] + 70), np.uint8(255))


def fnv(x):
    state = 0xCBF29CE484222325
    for shift in range(0, 64, 8):
        state = (state ^ x >> shift & 255) * 0x100000001B3
        state &= 2**64 - 1
    return state


def steps_to_one(n):
    steps = 0
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


def count_by(step):
    total = 0
    for n in range(0, 10, step):
        total += n
    return total


def require_numpys_error(function, *arguments, kind=None, **options):
    """With a `kind`, NumPy has a value for which there are too few bits."""
    if kind is None:
        with (
            np.errstate(all="ignore"),
            pytest.raises((ArithmeticError, ValueError, TypeError)) as theirs,
        ):
            np.vectorize(function, **options)(*arguments)
        kind = theirs.type
    results = st.vectorize(function, **options)(*map(st.asarray, arguments))
    for result in results if isinstance(results, tuple) else [results]:
        with pytest.raises(kind) as ours:
            result.tolist()
        assert ours.type is kind


def test_what_python_raises_is_raised(device):
    require_numpys_error(divmod, [7, 7], [2, 0])
    require_numpys_error(lambda x: math.sqrt(x) > 1, np.float32([4, -1]))
    require_numpys_error(operator.mul, [3, 2**40], [5, 2**40])
    require_numpys_error(operator.sub, np.uint64([5, 3]), np.uint64([3, 5]))
    require_numpys(fnv, np.uint64([0, 77, 2**63, 2**64 - 1]))


@once
@pytest.mark.parametrize(
    ("function", "bad"),
    [
        (lambda x: x // 0, 1),
        (lambda x: 5 % x, 0),
        (lambda x: 1 / x, 0),
        (lambda x: 1 / x > 0, -0.0),
        (lambda x: 1 / x, 0j),
        (lambda x: x**-1, 0.0),
        (lambda x: x**2, 1e200),
        (lambda x: x**0.3, -8.0),
        (lambda x: 1 >> x, -1),
        (lambda x: 1 / math.hypot(x, x), 0.0),
        (lambda x: math.log(8, x - 1), 2.0),
        (lambda x: math.pow(x, -1), 0.0),
        (lambda x: math.ldexp(1.5, x), 2000),
        (lambda x: math.sqrt(x) / (x + 1), -1.0),
        (lambda x: (0.5, 1.5)[4 // x - 1], 0),
        (count_by, 0),
        (abs, 1.7e308 + 1.7e308j),
        (lambda x: round(x, -1), 2**63 - 1),
        (np.uint8, 256),
        (math.log, 0.0),
        (math.acos, 2.0),
        (math.sin, math.inf),
        (math.exp, 1000.0),
        (math.gamma, 0.0),
        (math.gamma, 200.0),
        (cmath.log, 0j),
        (int, math.nan),
        (math.floor, math.inf),
        (round, math.nan),
        (operator.neg, -(2**63)),
        (lambda x: x + x, 2**62),
        (lambda x: 1 << x, 63),
        (lambda x: x**5, 2**13),
        (lambda x: x * 2**70, 1),
        (lambda x: x + 1, np.uint64(2**64 - 1)),
        (operator.invert, np.uint64(3)),
    ],
)
def test_each_error_is_pythons(device, function, bad):
    # With otypes, NumPy makes no first call on its own scalars.
    otypes = [bad.dtype if isinstance(bad, np.generic) else type(bad)]
    require_numpys_error(function, np.array([bad]), otypes=otypes)


@once
def test_an_integer_beyond_64_bits_is_an_error_where_it_is_used(device):
    require_numpys_error(lambda x: x * x % 7, [2**40], kind=OverflowError)
    require_numpys_error(lambda x: x * x > 0, [2**32], kind=OverflowError)
    require_numpys_error(lambda x: x * x & -2, [2**32])
    require_numpys_error(lambda x: int(x) % 7, [1e30], kind=OverflowError)
    # With wrapped numbers the loop would never end.
    require_numpys_error(steps_to_one, [27, 2**62 + 1], kind=OverflowError)


@once
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("function", "values"),
    [
        (lambda x: 1 / x if x else 0.0, [2.0, 0.0]),
        (lambda x: x != 0 and 6 // x > 2, [2, 0]),
        (lambda x: 0 < x < 4 / x, [1.0, 0.0]),
        (lambda x: (np.sqrt(x), np.divide(1, x), 1 / np.float64(x)), [-1.0, 0.0]),
        (lambda x: (math.sqrt(x), math.exp(x), x**0.5, x * 1e308), [math.nan, math.inf, 4.0]),
        (lambda x: (x**0.5, math.exp(x), 0.0**x), [math.inf, math.nan]),
        (lambda x: (x * x + 1) & 0xFFFFFFFF, [2**40 + 3, -(2**63)]),
        (lambda x: x * x % 2**32, [2**40 + 3]),
        (lambda x: (x * x, 1 << x % 64), np.uint64([2**32 - 1, 63])),
        (lambda x: (x // 10, x - 1, x if x > 5 else -x, x > -1), np.uint64([2**64 - 1, 2**63])),
        (lambda x: (round(x, 2), round(x, -1)), [2.675, 1.115, -0.005, 0.125, 25, 1e308]),
        (lambda x: round(x, -1), [15, 25, -25, 26, 2**62 + 1]),
        (steps_to_one, [27, 1]),
    ],
)
def test_what_python_allows_is_no_error(device, function, values):
    require_numpys(function, np.array(values))


@once
def test_annotated_parameters_wrap_and_do_not_raise(device):
    @st.vectorize
    def mix(x: st.uint64, n: st.int64):
        return (x ^ x >> 30) * 0xBF58476D1CE4E5B9 - 1, n * n // (n - n)

    x = np.uint64([0, 5, 2**64 - 1])
    mixed, quotients = mix(x, 2**40)
    assert_same(mixed, (x ^ x >> 30) * 0xBF58476D1CE4E5B9 - 1)
    assert quotients.tolist() == [0, 0, 0]


def test_a_function_that_can_fail_fuses_and_damages_nothing(device):
    share, x = st.vectorize(lambda n: 12 // n), st.asarray([1, 2, 3])
    with counting() as growth:
        result = share(x + 1) * 2
    assert growth.launches == 1
    assert result.tolist() == [12, 8, 6]
    less = x - 1
    with pytest.raises(ZeroDivisionError, match="<lambda>: division by zero"):
        share(less, out=x).tolist()
    assert x.tolist() == [1, 2, 3]


@once
def test_a_repeated_call_follows_what_has_changed(device):
    factor = 2
    scale, x = st.vectorize(lambda v, w: v * w * factor), st.asarray([1, 2], st.int8)
    for _ in range(2):
        assert_same(scale(x, x), np.int8([2, 8]))
        assert_same(scale(x, 100), np.array([200, 400]))
        assert_same(scale(x, 0.5), np.array([1.0, 2]))
        assert_same(scale(3, True), np.int64(6))
    factor = 0.25
    assert_same(scale(x, x), np.array([0.25, 1]))
    scale.otypes = [np.dtype("f4")]
    assert_same(scale(x, x), np.float32([0.25, 1]))
    scale.otypes[0] = np.dtype("f2")
    assert_same(scale(x, x), np.float16([0.25, 1]))
    scale.excluded.add(1)
    with pytest.raises(st.KernelError):
        scale(x, x)


def halve_until_small(x):
    total = 0
    while x > 0.5:
        x /= 2
        total += x
    return total


def check_without_float64():
    singles, whole = np.float32([0.25, 4, 9]), np.int32([1, 4, 2**20])
    for function, x in [
        (lambda x: x * 0.1 + 1, singles),
        (lambda x: math.sqrt(x) + math.log(x, 2) + x**1.5 + float(int(x)), singles),
        (lambda x: 0.5 if x < 1 else 1 / x, singles),
        (lambda x: np.maximum(x, 0.5) + round(x, 1) + math.hypot(x, 2), singles),
        (lambda x: abs(complex(x, 1) * 2j), singles),
        (lambda x: math.gamma(x) + math.erf(x) + math.degrees(x), singles),
        (halve_until_small, singles),
        (lambda n: n / 3 + math.sqrt(n) + float(n) * 0.5, whole),
        (lambda n: n * n * n / 7, whole),
    ]:
        vectorized = st.vectorize(function)
        expected = np.vectorize(function, otypes="d")(x)
        for _ in range(2):
            result = vectorized(st.asarray(x))
            assert not any("double" in kernel.source for kernel in st.explain().kernels)
            assert result.dtype == np.float32
            np.testing.assert_allclose(st.to_numpy(result), expected, rtol=1e-5)
    add = st.vectorize(operator.add)
    for _ in range(2):
        assert_same(add(st.asarray(singles), 0.5), singles + 0.5)
    require_numpys_error(lambda x: 1 / (x - 4), singles)
    require_numpys_error(lambda x: math.exp(x * 100), singles)
    require_numpys_error(operator.mul, [2**32], [2**31])
    require_numpys(operator.mul, np.array([2**32, -(2**32)]), np.array([2**31 - 1, 2**31 - 1]))


@pytest.mark.devices("opencl")
def test_without_float64_a_float_is_a_float32(device):
    source = "from kernels import test_vectorize; test_vectorize.check_without_float64()"
    run_python(source, STRIATE_DEVICE=device.filter, STRIATE_OPENCL_DISABLE="float64")
