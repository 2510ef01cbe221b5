"""`vectorize` gives what NumPy's gives, with its options and for its kinds of function."""

import functools
import math
import operator

import numpy as np
import pytest
from support import assert_same, counting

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
