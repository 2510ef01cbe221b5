"""Seeded samples of each distribution, against SciPy's."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from support import assert_same, running_on

import striate as st
from striate.random import default_rng

pytestmark = pytest.mark.usefixtures("device")
# What is built from other draws, sorts and joins needs many kernels, which PoCL is slow to compile.
composed = pytest.mark.devices("cpu-interpreter", "cpu-simt", "cuda")

COUNT = 20_000
# There are some hundreds of comparisons.
LEAST_P = 1e-5

# SciPy's distribution for NumPy's parameters, and cases on both sides of each change of method.
CONTINUOUS = {
    "beta": (stats.beta, [(0.05, 0.4), (0.5, 3), (1, 1), (40, 2e4)]),
    "chisquare": (stats.chi2, [(0.3,), (2,), (55,)]),
    "exponential": (lambda scale: stats.expon(0, scale), [(1,), (1e-3,)]),
    "f": (stats.f, [(0.5, 1), (5, 2), (80, 300)]),
    "gamma": (
        lambda shape, scale: stats.gamma(shape, 0, scale),
        [(0.02, 1), (0.999, 2), (1, 3), (7.5, 0.1), (3e3, 1), (1e17, 1)],
    ),
    "gumbel": (stats.gumbel_r, [(0, 1), (-3, 5)]),
    "laplace": (stats.laplace, [(0, 1), (-3, 5)]),
    "logistic": (stats.logistic, [(0, 1), (-3, 5)]),
    "lognormal": (lambda mean, sigma: stats.lognorm(sigma, 0, math.exp(mean)), [(0, 1), (2, 0.1)]),
    "noncentral_chisquare": (stats.ncx2, [(0.5, 3), (1, 90), (1.5, 2), (20, 1e-3)]),
    "noncentral_f": (stats.ncf, [(0.7, 4, 2), (6, 1.5, 30)]),
    "normal": (stats.norm, [(0, 1), (-3, 5)]),
    "pareto": (stats.lomax, [(0.3,), (8,)]),
    "power": (stats.powerlaw, [(0.3,), (8,)]),
    "rayleigh": (lambda scale: stats.rayleigh(0, scale), [(1,), (40,)]),
    "standard_cauchy": (stats.cauchy, [()]),
    "standard_t": (stats.t, [(0.4,), (3,), (1e9,), (math.inf,)]),
    "triangular": (
        lambda a, b, c: stats.triang((b - a) / (c - a), a, c - a),
        [(0, 0, 1), (-2, 1, 7), (3, 4, 4), (0, 1e200, 3e200)],
    ),
    "uniform": (lambda low, high: stats.uniform(low, high - low), [(0, 1), (-7, 300)]),
    "vonmises": (
        lambda _, kappa: stats.vonmises(kappa) if kappa < 1e9 else stats.norm(0, kappa**-0.5),
        [(0, 1e-12), (0, 0.5), (0, 4), (0, 3e3), (0, 1e30)],
    ),
    "wald": (
        lambda mean, scale: stats.invgauss(mean / scale, 0, scale),
        [(1, 1), (3, 200), (1e9, 1)],
    ),
    "weibull": (stats.weibull_min, [(0.3,), (5,)]),
}
DISCRETE = {
    "binomial": (
        stats.binom,
        [(1, 0.3), (19, 0.5), (20, 0.5), (30, 0.9), (500, 0.97), (10**12, 3e-12), (10**9, 0.4)],
    ),
    "geometric": (stats.geom, [(0.9,), (0.2,), (1e-9,)]),
    "hypergeometric": (
        lambda good, bad, sample: stats.hypergeom(good + bad, good, sample),
        [(1, 1, 1), (3, 900, 20), (15, 7, 19), (40, 60, 50), (9000, 500, 700)],
    ),
    "logseries": (stats.logser, [(0.1,), (0.7,), (0.99,)]),
    "negative_binomial": (stats.nbinom, [(0.3, 0.1), (5, 0.6), (400, 0.02)]),
    "poisson": (stats.poisson, [(0.05,), (3,), (9.99,), (10,), (47.3,), (1e6,)]),
    "zipf": (stats.zipf, [(1.7,), (2.5,), (7,)]),
}


def rows(name, cases, count=COUNT):
    """A sample for each case, from one draw with arrays of parameters."""
    columns = [np.array(column)[:, None] for column in zip(*cases, strict=True)]
    return st.to_numpy(getattr(default_rng(11), name)(*columns, size=(len(cases), count)))


def continuous_p(sample, distribution):
    return stats.ks_1samp(sample, distribution.cdf, method="asymp").pvalue


def discrete_p(sample, distribution):
    """A chi-squared test, over bins that each expect some dozens or more."""
    assert sample.dtype == np.int64
    low, high = distribution.support()
    assert low <= sample.min() and sample.max() <= high
    edges = np.unique(np.quantile(sample, np.linspace(0.003, 0.997, 40), method="lower"))
    edges = edges[edges < high]
    expected = np.diff([0, *distribution.cdf(edges), 1]) * len(sample)
    found = np.bincount(np.searchsorted(edges, sample), minlength=len(expected))
    return stats.chisquare(found, expected).pvalue


@pytest.mark.parametrize("name", [*CONTINUOUS, *DISCRETE])
def test_distribution(name, device_id):
    distribution, cases = (CONTINUOUS | DISCRETE)[name]
    samples = rows(name, cases)
    if device_id == "cpu-compiled":
        with running_on("cpu-interpreter"):
            return assert_same(samples, rows(name, cases))
    p_value = continuous_p if name in CONTINUOUS else discrete_p
    for case, sample in zip(cases, samples, strict=True):
        assert p_value(sample, distribution(*case)) > LEAST_P, case


@pytest.mark.devices("cpu-interpreter")
@pytest.mark.parametrize("name", [*CONTINUOUS, *DISCRETE])
def test_numbers_and_arrays_as_parameters_give_the_same(name):
    case = (CONTINUOUS | DISCRETE)[name][1][-1]
    expected = rows(name, [case], 50)[0]
    assert_same(getattr(default_rng(11), name)(*case, 50), expected)
    assert_same(getattr(default_rng(11), name)(*map(st.asarray, case), 50), expected)


def test_gamma_in_float32():
    shapes = [0.3, 4, 1e8]
    samples = default_rng(2).standard_gamma(np.c_[shapes], (3, COUNT), st.float32)
    assert samples.dtype == np.float32
    for shape, sample in zip(shapes, st.to_numpy(samples), strict=True):
        assert continuous_p(sample.astype(float), stats.gamma(shape)) > LEAST_P


@pytest.mark.parametrize(
    ("name", "case", "mean", "variance"),
    [("poisson", (2.0**62,), 2**62, 2**62), ("binomial", (2**62, 0.25), 2**60, 3 * 2**58)],
)
def test_huge_counts_keep_their_spread_and_last_digits(name, case, mean, variance):
    for sample in rows(name, [case] * 2):
        assert continuous_p(sample - mean, stats.norm(0, math.sqrt(variance))) > LEAST_P
        assert stats.chisquare(np.bincount(sample % 16, minlength=16)).pvalue > LEAST_P


@composed
def test_limits_of_parameters():
    assert set(rows("beta", [(1e-320, 3e-320)] * 2).ravel()) == {0, 1}
    assert abs(rows("beta", [(1e-320, 3e-320)] * 2).mean() - 0.25) < 0.01
    assert_same(rows("gamma", [(0, 1), (2, 0)], 9), np.zeros((2, 9)))
    assert_same(rows("weibull", [(0,), (math.inf,)], 9)[:, 0], [0.0, 1.0])
    assert rows("binomial", [(0, 0.5), (7, 0), (2**63 - 1, 1)], 9)[:, 0].tolist() == [
        0,
        0,
        2**63 - 1,
    ]
    assert rows("hypergeometric", [(0, 0, 0), (5, 0, 3), (5, 4, 9)], 9)[:, 0].tolist() == [0, 3, 5]
    assert rows("geometric", [(1,), (1e-300,)], 9)[:, 0].tolist() == [1, 2**63 - 1]
    assert rows("zipf", [(1e9,), (math.inf,)], 9).max() == 1
    assert rows("logseries", [(0,), (1e-300,)], 9).max() == 1
    assert rows("poisson", [(0,), (1e-300,)], 9).max() == 0
    angles = rows("vonmises", [(3, 2), (-40, 2)])
    assert abs(angles).max() <= math.pi
    centred = (angles - [[3], [-40]] + math.pi) % math.tau - math.pi
    assert continuous_p(centred.ravel(), stats.vonmises(2)) > LEAST_P


def test_integers_are_unbiased():
    # Reducing 64 bits to these ranges with no rejection would favour some values twofold.
    bounds = [(0, 3 * 2**62), (5, 2**64 // 3 * 2), (0, 2**64), (2**64 - 6, 2**64)]
    low, high = ([[pair[side]] for pair in bounds] for side in (0, 1))
    samples = st.to_numpy(default_rng(3).integers(low, high, (4, COUNT), st.uint64))
    for (first, end), sample in zip(bounds, samples.tolist(), strict=True):
        assert first <= min(sample) and max(sample) < end
        for bins in ([x % 6 for x in sample], [(x - first) * 6 // (end - first) for x in sample]):
            assert stats.chisquare(np.bincount(bins, minlength=6)).pvalue > LEAST_P


def assert_frequencies(outcomes, chances):
    """Each row of `outcomes` is a key of `chances`."""
    found = Counter(map(tuple, np.asarray(outcomes).tolist()))
    chances = {key: chance for key, chance in chances.items() if chance > 0}
    assert found.keys() <= chances.keys()
    expected = np.array(list(chances.values())) * found.total()
    assert stats.chisquare([found[key] for key in chances], expected).pvalue > LEAST_P


def splits(total, kinds):
    return [key for key in itertools.product(range(total + 1), repeat=kinds) if sum(key) == total]


@composed
def test_multinomial():
    pvals = [0.3, 0, 0.15, 0.2, 0.35]
    sample = default_rng(4).multinomial(3, [*pvals[:-1], 0], COUNT)
    assert_frequencies(sample, {key: stats.multinomial.pmf(key, 3, pvals) for key in splits(3, 5)})


@composed
def test_multivariate_hypergeometric():
    colors = [4, 0, 2, 5, 3]
    sample = default_rng(4).multivariate_hypergeometric(colors, 3, COUNT)
    pmf = stats.multivariate_hypergeom(colors, 3).pmf
    assert_frequencies(sample, {key: pmf(key) for key in splits(3, 5)})


@composed
def test_dirichlet():
    alpha = [0.3, 0, 2, 9]
    sample = st.to_numpy(default_rng(4).dirichlet(alpha, COUNT))
    assert np.allclose(sample.sum(axis=1), 1) and not sample[:, 1].any()
    for i in (0, 2, 3):
        assert continuous_p(sample[:, i], stats.beta(alpha[i], sum(alpha) - alpha[i])) > LEAST_P
    corners = default_rng(4).dirichlet([1e-320, 0, 1e-320, 2e-320], COUNT)
    assert_frequencies(corners, {(1, 0, 0, 0): 0.25, (0, 0, 1, 0): 0.25, (0, 0, 0, 1): 0.5})


@composed
@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_multivariate_normal(method):
    mean, cov = np.array([1, -2, 30]), np.array([[4, 1, -1], [1, 2, 0.5], [-1, 0.5, 1]])
    sample = st.to_numpy(default_rng(4).multivariate_normal(mean, cov, COUNT, method=method))
    for direction in np.array([*np.eye(3), [1, 1, 0], [1, 0, 1], [0, 1, -1]]):
        along = stats.norm(direction @ mean, math.sqrt(direction @ cov @ direction))
        assert continuous_p(sample @ direction, along) > LEAST_P


def test_every_order_is_as_likely():
    orders = default_rng(5).permuted(st.broadcast_to(st.arange(4), (COUNT, 4)), axis=1)
    assert_frequencies(orders, dict.fromkeys(itertools.permutations(range(4)), 1 / 24))


@composed
def test_choice_with_replacement():
    p = [0, 0.2, 0, 0.5, 0.3, 0]
    rng = default_rng(6)
    assert_frequencies(rng.choice(6, (COUNT, 1), p=p), {(i,): p[i] for i in range(6)})
    assert_frequencies(rng.choice([7, 8], (COUNT, 1)), {(7,): 0.5, (8,): 0.5})


@pytest.mark.devices("cpu-interpreter")
def test_choice_without_replacement_follows_the_weights():
    p = [0.1, 0, 0.6, 0.3]
    rng = default_rng(6)
    pairs = [rng.choice(4, 2, False, p).tolist() for _ in range(1500)]
    chances = {(i, j): p[i] * p[j] / (1 - p[i]) for i, j in itertools.permutations(range(4), 2)}
    assert_frequencies(pairs, chances)


@composed
@pytest.mark.parametrize("population", [2000, 20_000, 10**12, 2**63 - 1])
def test_choice_without_replacement_is_distinct_and_uniform(population):
    st.wait()
    st.reset_peak()
    before = st.stats().bytes_in_use
    chosen = st.to_numpy(default_rng(7).choice(population, 2000, replace=False))
    assert st.stats().peak_bytes - before < 2**21
    assert len(set(chosen.tolist())) == 2000 and chosen.min() >= 0 and chosen.max() < population
    for part in (chosen[:1000], chosen[1000:]):
        assert continuous_p(part, stats.uniform(0, population)) > LEAST_P
