"""With one of NumPy's bit generators, a generator gives NumPy's numbers on its own device."""

import copy
import pickle

import numpy as np
import pytest
from support import assert_same

import striate as st

COVARIANCE = [[2, 0.5], [0.5, 1]]
# The arguments of the methods that take a size.
COMMON = {
    (): "random standard_cauchy standard_exponential standard_normal",
    (0.5,): "chisquare exponential geometric logseries pareto poisson power rayleigh "
    "standard_gamma standard_t weibull",
    (2.5,): "zipf",
    (7,): "choice",
    (3, 0.5): "beta binomial f gamma gumbel laplace logistic lognormal negative_binomial "
    "noncentral_chisquare normal vonmises wald",
    (1, 4): "uniform",
    (3, 4, 5): "hypergeometric noncentral_f triangular",
    ((1, 2),): "dirichlet",
    (9, (0.2, 0.8)): "multinomial",
    ((0, 1), ((2, 0.5), (0.5, 1))): "multivariate_normal",
}
OWN = {
    "Generator": {(2, 9): "integers", ((4, 5), 3): "multivariate_hypergeometric"},
    "RandomState": {(2, 9): "randint", (): "random_sample"},
}


def pair(bits="PCG64", kind="Generator"):
    return (getattr(xp.random, kind)(getattr(np.random, bits)(8)) for xp in (st, np))


@pytest.mark.parametrize("kind", OWN)
@pytest.mark.parametrize("bits", ["PCG64", "PCG64DXSM", "MT19937", "SFC64", "Philox"])
def test_every_distribution_gives_numpys_numbers(device, bits, kind):
    ours, theirs = pair(bits, kind)
    for arguments, names in (*COMMON.items(), *OWN[kind].items()):
        for name in names.split():
            for size in (None, (2, 3)):
                x, expected = (getattr(rng, name)(*arguments, size=size) for rng in (ours, theirs))
                assert (x.device, st.isscalar(x)) == (device, np.isscalar(expected)), name
                assert_same(x, expected, name)
    assert ours.bytes(5) == theirs.bytes(5)


def test_the_named_bit_generators_are_numpys():
    for name in ("BitGenerator", "MT19937", "PCG64", "PCG64DXSM", "SFC64"):
        assert getattr(st.random, name) is getattr(np.random, name)


def test_options_and_arrays_reach_numpy(device):
    def draws(xp, rng):
        x, out = xp.arange(12).reshape(3, 4), xp.empty((2, 3), "float32", order="F")
        assert rng.random(dtype="float32", out=out) is out
        assert rng.shuffle(x[:, ::2], axis=xp.asarray(1)) is None
        assert rng.permuted(x, axis=0, out=x) is x
        return [
            x,
            out,
            rng.normal(x, scale=x[0, 0] + 1, size=(x.max() - 9, 3, 4)),
            rng.integers(2**64, size=3, dtype="uint64"),
            rng.standard_exponential(3, method="inv"),
            rng.choice(x, 2, False, xp.asarray([0.1, 0.2, 0.3, 0.4]), 1, shuffle=False),
            rng.permutation(x.max()),
            rng.permutation(x, axis=1),
            rng.multivariate_normal([0, 1], xp.asarray(COVARIANCE), 2, method="cholesky"),
        ]

    ours, theirs = pair()
    for x, expected in zip(draws(st, ours), draws(np, theirs), strict=True):
        assert x.device == device
        assert_same(x, expected)


def test_text_and_host_sequences_stay_on_the_host():
    results = []
    for rng in pair():
        items, host = list("abcdef"), np.arange(6)
        rng.shuffle(items)
        rng.shuffle(host)
        results.append((items, host.tolist(), rng.choice(items), rng.permutation(items).tolist()))
    assert results[0] == results[1]


def test_a_refused_draw_leaves_the_state():
    ours, theirs = pair()
    frozen = st.broadcast_to(st.ones(1), 3)
    with pytest.raises(ValueError, match="scale < 0"):
        ours.normal(0, st.asarray([-1.0]))
    with pytest.raises(ValueError, match="writable"):
        ours.random(out=frozen)
    with pytest.raises(ValueError, match="read-only"):
        ours.shuffle(frozen)
    assert ours.bit_generator.state == theirs.bit_generator.state


def test_a_draw_is_on_the_device_of_its_arrays_generator_or_queue(device):
    (other,) = st.Device("cpu").partition([1])
    rng = st.random.Generator(st.random.PCG64(1), other)
    assert rng.random(2).device == rng.spawn(1)[0].random().device == other
    assert rng.normal(st.zeros(2)).device == device
    free = st.random.Generator(st.random.PCG64(1))
    assert free.random(2, queue=st.Queue(other)).device == other


def test_state_is_shared_with_numpys_generators():
    expected = np.random.default_rng(4).random(4)
    theirs = np.random.default_rng(4)
    sharing = [st.random.Generator(theirs.bit_generator), st.random.default_rng(theirs)]
    sharing += [theirs, st.random.default_rng(theirs.bit_generator)]
    assert [float(rng.random()) for rng in sharing] == expected.tolist()
    assert repr(sharing[0]).startswith("Generator(PCG64)")


def test_children_and_copies_follow_numpys():
    ours, theirs = pair()
    for child, expected in zip(ours.spawn(2), theirs.spawn(2), strict=True):
        assert_same(child.random(2), expected.random(2))
    for twin in (copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))):
        expected = copy.deepcopy(theirs)
        assert_same(twin.random(2), expected.random(2))
        assert_same(twin.spawn(1)[0].random(2), expected.spawn(1)[0].random(2))


def test_legacy_state_keeps_the_spare_normal_number():
    ours, theirs = pair("MT19937", "RandomState")
    ours.seed(5)
    theirs.seed(5)
    assert ours.randn() == theirs.randn()
    twin, saved = pickle.loads(pickle.dumps(ours)), ours.get_state()
    ours.rand(2)
    ours.set_state(saved)
    expected = theirs.randn(3)
    assert_same(twin.randn(3), expected)
    assert_same(ours.randn(3), expected)
