"""Folds of data that is hard for them: huge, tiny, long, narrow or not finite.

A fold may take another order than NumPy's, but must not overflow or lose digits where NumPy's
does not.
"""

import numpy as np
import pytest
from support import COMPLEXES, FLOATS, assert_same, assert_within, running_on, to_host

import striate as st

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# The reduced axis comes first here, and `laid_out` moves it to where the schedule wants it.
SCHEDULES = {
    "unrolled": (7, 5, "rows"),
    "serial": (30, 5, "rows"),
    "rows": (2051, 5, "rows"),
    "split rows": (70_003, 5, "rows"),
    "columns": (203, 70, "columns"),
    "split columns": (2203, 70, "columns"),
    "narrow columns": (4003, 5, "columns"),
}
on_every_schedule = pytest.mark.parametrize(
    ("length", "lines", "layout"), SCHEDULES.values(), ids=SCHEDULES
)
# For tests of many kernels, which the CPU's compiler and PoCL would take minutes over.
on_quick_devices = pytest.mark.devices("cpu-interpreter", "cpu-immediate", "cpu-simt", "cuda")


def laid_out(host, layout):
    """The same elements on the device, with the first axis contiguous for "rows"."""
    return st.asarray(host, order="F" if layout == "rows" else "C")


def wandering_factors(length, lines, dtype):
    """Signed powers of two, whose running product jumps about over most of the dtype's range."""
    rng = np.random.default_rng(0)
    reach = np.finfo(dtype).maxexp // 2 - 2
    running = rng.integers(-reach, reach, (length, lines))
    running[:, 0] = reach * (-1) ** np.arange(length)
    signs = [1, -1, 1j, -1j] if np.dtype(dtype).kind == "c" else [1, -1]
    exponents = np.diff(running, axis=0, prepend=0)
    return (2.0**exponents * rng.choice(signs, running.shape)).astype(dtype)


@on_every_schedule
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
def test_parts_of_a_product_do_not_overflow(device, length, lines, layout, dtype):
    host = wandering_factors(length, lines, dtype)
    assert_within(st.prod(laid_out(host, layout), axis=0), np.prod(host, axis=0), 0)


@on_every_schedule
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_products_of_extreme_factors(device, length, lines, layout, dtype):
    info = np.finfo(dtype)
    tiny, huge = info.smallest_subnormal, 2.0 ** (info.maxexp - 1)
    cases = [
        ([-0.0], huge),
        ([np.inf], -tiny),
        ([0, np.inf], 1),
        ([np.nan], 0),
        ([huge, 3 * tiny, huge, tiny, huge], 1),
        ([tiny, 3], 1),
        ([info.max], 1),
        ([], huge),
        ([], tiny),
        ([], -np.inf),
    ]
    for group in (cases[:5], cases[5:]):
        host = np.ones((length, lines), dtype)
        for line, (start, rest) in enumerate(group):
            host[:, line] = start + [rest] * (length - len(start))
        assert_same(st.prod(laid_out(host, layout), axis=0), np.prod(host, axis=0))


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
def test_products_round_like_numpys(device, dtype):
    rng = np.random.default_rng(1)
    logarithms = rng.normal(0, 0.05, (2, 3001))
    host = np.exp(logarithms[0] + 1j * logarithms[1] if dtype in COMPLEXES else logarithms[0])
    host = host.astype(dtype)
    exact = np.prod(host.astype(np.promote_types(dtype, np.longdouble))).astype(dtype)
    roundings = 1 if dtype == "float16" else 100
    assert_within(st.prod(st.asarray(host)), exact, roundings * np.finfo(dtype).eps * abs(exact))


def test_tiers_and_flushes_change_no_bits():
    host = np.exp(np.random.default_rng(6).normal(0, 1, (1003, 70)))

    def folds(pause):
        x = st.asarray(host) * 1.0001
        pause()
        line = x.ravel()
        results = [st.prod(line[:length]) for length in (3, 20, 2051, 70_000)]
        results += [st.prod(x, axis=0), st.prod(x.astype("float32"), axis=1)]
        results.append(st.histogram(x, 3, (0, 3), weights=x)[0])
        return np.hstack([to_host(result) for result in results])

    with running_on("cpu-interpreter"):
        expected = folds(st.wait)
    for tier in ("interpreter", "immediate", "compiled"):
        with running_on(f"cpu-{tier}"):
            assert_same(folds(lambda: None), expected, tier)


def test_whatever_multiplies_carries_the_exponent(device):
    def program(xp):
        swinging = xp.asarray([2.0**600, 2.0**-600] * 100)
        large = xp.full((2, 3, 2), 2.0**400)
        return [
            xp.arange(1000.0).prod(),
            xp.multiply.reduce(swinging),
            xp.multiply.reduceat(swinging, [0, 101]),
            xp.cumprod(swinging),
            xp.nanprod(xp.where(xp.arange(200) < 2, np.nan, swinging)),
            xp.prod(swinging, where=xp.arange(200) > 0),
            xp.prod(large, axis=(0, 2), initial=2.0**-1000),
            xp.prod(1 / large, axis=1, initial=2.0**1000),
            xp.prod(large, initial=0),
            xp.prod(large, axis=1, initial=2.0**-1000, where=xp.asarray([True, False])),
            xp.prod(xp.full(3, 128, "float16"), initial=2.0**-14),
        ]

    for number, (actual, expected) in enumerate(zip(program(st), program(np), strict=True)):
        assert_same(actual, expected, f"product {number}")


@on_every_schedule
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_spread_that_overflows_is_infinite(device, length, lines, layout, dtype):
    huge = np.finfo(dtype).max
    host = np.ones((length, lines), dtype)
    host[[0, -2], 0] = huge, -huge
    host[:, 1] = huge * (-1) ** np.arange(length)
    host[length // 2, 2] = np.inf
    host[[0, 2, -1], 3] = huge, -huge, -np.inf
    x = laid_out(host, layout)
    expected = np.array([np.inf, np.inf, np.nan, np.nan] + [0] * (lines - 4), dtype)
    for spread in (st.var, st.std, st.nanvar):
        assert_same(spread(x, axis=0), expected, spread.__name__)


def test_a_covariance_that_overflows_is_infinite(device):
    host = np.array([[1.7e308, 1], [-1.7e308, 2]] * 500)
    assert_within(st.cov(st.asarray(host), rowvar=False), np.cov(host, rowvar=False), 1e-14)


def test_a_narrow_dtype_does_not_round_away_the_spread(device):
    assert_same(st.var(st.asarray([1e9, 1e9 + 2]), dtype="float32"), np.float32(1))


def test_a_range_wider_than_its_dtype_holds(device):
    x = st.asarray([1, -2.5e38, 2e37, 2.5e38], "float32")
    assert st.histogram(x, 6, (-3e38, 3e38))[0].tolist() == [1, 0, 0, 2, 0, 1]
    with pytest.raises(ValueError, match="width of the range"):
        st.histogram(st.asarray([-3e38, 1, 3e38], "float32"))


@on_quick_devices
@pytest.mark.parametrize("length", [1, 5, 300])
@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64"])
@pytest.mark.parametrize("initial", [-0.0, None, 0.0])
def test_a_sum_keeps_the_sign_of_its_start(device, length, dtype, initial):
    host = -np.zeros((3, length), dtype)
    host[1, -1], host[2, 0] = 0, -2
    for name in ("sum", "nansum"):
        expected = getattr(np, name)(host, 1, initial=initial)
        assert_same(getattr(st, name)(st.asarray(host), 1, initial=initial), expected, name)


def test_a_mask_keeps_a_negative_zero(device):
    host, mask = np.array([[-0.0, 1], [2, 3]]), np.array([[True, False], [False, False]])
    assert_same(st.sum(host, 1, initial=-0.0, where=mask), np.array([-0.0, -0.0]))


def test_zeros_of_medians_and_segments(device):
    host = np.full((2, 301), -0.0)
    for axis in (0, 1):
        assert_same(st.median(st.asarray(host), axis), np.median(host, axis))
    assert_same(st.add.reduceat(st.asarray(host), [0, 5], 1), np.add.reduceat(host, [0, 5], 1))


@pytest.mark.parametrize("name", ["add", "multiply", "hypot", "gcd", "maximum", "logical_or"])
def test_initial_none_starts_from_the_first_element(name):
    function, host = getattr(st, name), np.array([[-3, 6, -9]])
    for axis in (0, 1):
        expected = getattr(np, name).reduce(host, axis, initial=None)
        assert_within(function.reduce(st.asarray(host), axis, initial=None), expected, 1e-14)
    with pytest.raises(ValueError, match="no first element"):
        function.reduce(st.zeros(0, "int64"), initial=None)
    with pytest.raises(ValueError, match="where needs an initial value"):
        function.reduce(st.asarray(host), where=st.asarray(host > 0), initial=None)


@pytest.mark.parametrize("name", ["nanmean", "nanvar", "nanstd"])
def test_floats_with_nan_need_an_inexact_result(name):
    function, x = getattr(st, name), st.asarray([2.0, np.nan, 5.0])
    with pytest.raises(TypeError, match=f"{name}: .* dtype must be floating"):
        function(x, dtype="int64")
    with pytest.raises(TypeError, match=f"{name}: .* out must be floating"):
        function(x, out=st.zeros((), "int64"))
    whole = np.array([2, 6])
    assert_same(function(whole, dtype="int64"), getattr(np, name)(whole, dtype="int64"))


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "nanmean", "nanvar"])
def test_a_wide_out_gets_all_of_its_digits(device, name):
    host = np.random.default_rng(2).random((3, 50), np.float32)
    exact = getattr(np, name)(host.astype(np.float64), axis=1)
    assert_within(getattr(st, name)(st.asarray(host), axis=1, out=st.zeros(3)), exact, 1e-13)


@on_quick_devices
@pytest.mark.parametrize("dtype", [*FLOATS, "complex64", "int8", "uint64", "bool"])
@pytest.mark.parametrize("bins", [2, [0, 0.1, 1]], ids=["even", "edges"])
def test_weights_are_added_in_a_wide_type(device, dtype, bins):
    x = np.random.default_rng(3).uniform(-0.1, 1, 140_000)
    weight = np.array({"f": 0.1, "c": 0.1 - 0.3j}.get(np.dtype(dtype).kind, 3), dtype)
    counts = np.histogram(x, bins, (0, 1))[0]
    exact = (counts * np.array(weight.item())).astype(dtype)
    actual = st.histogram(st.asarray(x), bins, (0, 1), weights=st.full(x.shape, weight))[0]
    relative = max(np.finfo(dtype).eps, 2e-12) if weight.dtype.kind in "fc" else 0
    assert_within(actual, exact, relative * abs(exact))


def test_weights_in_several_dimensions_and_in_bincount(device):
    rng = np.random.default_rng(4)
    x, y = rng.integers(0, 3, (2, 70_000))
    for weights in (np.ones(x.shape, np.float16), np.full(x.shape, 100, np.int8)):
        assert_same(st.bincount(st.asarray(x), weights), np.bincount(x, weights))
        expected = np.histogram2d(x, y, 2, weights=weights)[0]
        assert_same(st.histogram2d(st.asarray(x), y, 2, weights=weights)[0], expected)
    with pytest.raises(TypeError, match="complex128 to float64"):
        st.histogram2d(st.asarray(x), y, weights=x * 1j)


def test_float16_partial_results_do_not_overflow(device):
    large, small = np.full(40, 2048, np.float16), np.full(40, 2.0**-12, np.float16)
    for subscripts, *operands in (("i,j->", large, small), ("i,i,i->", large, large, small)):
        expected = np.einsum(subscripts, *operands)
        assert_same(st.einsum(subscripts, *map(st.asarray, operands)), expected, subscripts)
    assert_same(st.logsumexp(st.zeros(70_000, "float16")), np.float16(np.log(70_000)))


def test_logsumexp_keeps_a_small_remainder(device):
    host = np.array([[0, -40], [0, 0], [-np.inf, -np.inf], [np.inf, 0], [np.nan, 0]])
    expected = np.logaddexp.reduce(host, axis=1)
    assert_within(st.logsumexp(st.asarray(host), axis=1), expected, 1e-15 * abs(expected))


def counted_from(xp, x):
    return xp.arange(x.size) % 3


def added_at(xp, x):
    totals = xp.zeros(3, x.dtype)
    xp.add.at(totals, counted_from(xp, x), x.ravel())
    return totals


FOLDS = {
    "sum": lambda xp, x: xp.sum(x, axis=0),
    "mean": lambda xp, x: xp.mean(x, axis=0),
    "var": lambda xp, x: xp.var(x, axis=0),
    "nanstd": lambda xp, x: xp.nanstd(x, axis=0),
    "average": lambda xp, x: xp.average(x, axis=0, weights=xp.ones_like(x)),
    "cumsum": lambda xp, x: xp.cumsum(x, axis=0),
    "add.reduceat": lambda xp, x: xp.add.reduceat(x, [0, 200]),
    "add.at": added_at,
    "hypot.reduce": lambda xp, x: xp.hypot.reduce(x),
    "logaddexp.accumulate": lambda xp, x: xp.logaddexp.accumulate(x),
    "trapezoid": lambda xp, x: xp.trapezoid(x, axis=0),
    "norm": lambda xp, x: xp.linalg.norm(x),
    "vdot": lambda xp, x: xp.vdot(x, x),
    "convolve": lambda xp, x: xp.convolve(x[:, 0], x[:100, 1], "valid"),
    "median": lambda xp, x: xp.median(x, axis=0),
    "ptp": lambda xp, x: xp.ptp(x, axis=0),
}


def hard_samples(dtype):
    info, shape = np.finfo(dtype), (3001, 2)
    noise = np.random.default_rng(5).random(shape)
    spiked = noise.copy()
    spiked[1500] = np.inf, np.nan
    samples = {
        "equal": np.full(shape, 0.1),
        "far from zero": 10 + noise,
        "with tiny squares": noise * float(info.smallest_subnormal) ** 0.5,
        "with huge squares": noise * float(info.max) ** 0.6,
        "not finite": spiked,
    }
    return {label: sample.astype(dtype) for label, sample in samples.items()}


@on_quick_devices
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", FOLDS)
def test_as_accurate_as_numpy(device, name, dtype):
    fold, info = FOLDS[name], np.finfo(dtype)
    for label, host in hard_samples(dtype).items():
        host = np.asfortranarray(host)
        actual, numpys = to_host(fold(st, st.asarray(host))), fold(np, host)
        exact = fold(np, host.astype(np.longdouble))
        finite = np.isfinite(numpys) & np.isfinite(actual)
        # Where NumPy overflows, the true value is welcome too.
        assert (finite | ~np.isfinite(numpys)).all(), label
        assert not (np.isnan(actual) & ~np.isnan(numpys)).any(), label
        assert not (np.isfinite(actual) & ~np.isfinite(exact)).any(), label
        size, error, allowed = (
            np.max(abs(each), where=finite, initial=0)
            for each in (exact, actual - exact, numpys - exact)
        )
        # Two orders of equal merit differ by a few roundings.
        assert error <= 2 * allowed + 3 * (info.eps * size + info.smallest_subnormal), label


@pytest.mark.devices("cpu-interpreter", "cpu-compiled")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(141, 60_007), (65_203, 129), (4099, 2048), (3, 1083, 2593)])
def test_rows_summed_together_have_the_bits_of_single_ones(device, shape, dtype):
    rng = np.random.default_rng(0)
    a, x = (st.asarray(rng.normal(size=size).astype(dtype)) for size in (shape, shape[-1]))

    def sums(rows):
        running = st.ones(rows.shape[:-1], dtype)
        st.wait()
        running += rows @ x
        st.wait()
        return running, st.sqrt(((rows - x) ** 2).sum(-1)) / (rows * rows).mean(-1)

    flat = a.reshape(-1, shape[-1])
    count = len(flat) // 4
    few = [sums(flat[start : start + count]) for start in range(0, len(flat), count)]
    for together, parts in zip(sums(a), zip(*few, strict=True), strict=True):
        assert_same(together.ravel(), np.concatenate([to_host(each) for each in parts]))
    np.testing.assert_allclose(to_host(sums(a)[0]), 1 + to_host(a) @ to_host(x), atol=1e-2)


@pytest.mark.parametrize("place", [0, 2047, 2048, 40_000, 299_999, None])
def test_a_search_for_a_truth_value_finds_the_first(device, place):
    host = np.zeros((2, 300_000), bool)
    if place is not None:
        host[1, place::70_001] = True
    for mask in (host, ~host):
        ours = st.asarray(mask)
        for name in ("any", "all", "argmax", "argmin", "sum"):
            for axis in (None, 1):
                assert_same(getattr(ours, name)(axis), getattr(mask, name)(axis), name)
        assert_same(ours.sum(1, dtype="int8"), mask.sum(1, dtype="int8"))
