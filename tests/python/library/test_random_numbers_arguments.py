"""The signatures, shapes, dtypes and errors of draws are NumPy's."""

import inspect
import itertools
import math

import numpy as np
import pytest
from scripts import function_table
from support import assert_same, counting, to_host

import striate as st
from library.test_random_numbers_distributions import CONTINUOUS, DISCRETE
from striate.random import default_rng

pytestmark = pytest.mark.usefixtures("device")
once = pytest.mark.devices("cpu-interpreter")

VALID = {name: cases[0] for name, (_, cases) in (CONTINUOUS | DISCRETE).items()}
EXTREMES = [-math.inf, -1, -0.0, 0, 5e-324, 0.5, 1, 2, 1e308, math.inf, math.nan]
COUNTS = [-1, 0, 1, 7, 10**9, 2**63 - 1]

CALLS = """
random(); random(()); random(0); random((2, 0, 3)); random([2, 3], 'f4'); random(np.int8(3))
random(-1); random(2.0); random(3, 'f2'); random(3, int); random((2**40, 2**40))
random(out=xp.empty((2, 3))); random(out=xp.empty((2, 3), order='F')); random(3, out=xp.empty(3))
random(4, out=xp.empty(3)); random(out=xp.empty(3, 'f4')); random(out=xp.empty(6)[::2])
standard_normal(dtype='f4', out=xp.empty(3, 'f4')); standard_exponential(2, 'f4', 'inv')
standard_gamma([1, 2], out=xp.empty((3, 2))); standard_gamma([1, 2], out=xp.empty(3))
standard_gamma(-1); standard_gamma([[1], [2]], dtype='f4')
normal([1, 2, 3], [[1], [2]]); normal([1, 2], [1, 2, 3]); normal([1, 2], size=3); normal([])
normal([1, 2], size=(3, 2)); normal([[1], [2]], size=2); normal(xp.ones(2, 'f4'), np.float16(2))
normal(1j); normal([1, 2], [1, -1]); normal(True, 10**30); normal(np.array(1.0)); normal(10**400)
uniform([0, 5], [[6], [4]]); uniform(-1e308, 1e308); triangular([0, 1], 1, [[2], [1]])
binomial(np.array([1.5]), 0.5); binomial(10.5, 0.5); binomial(2**63, 0.5)
binomial(xp.ones(2, 'i1'), 1)
hypergeometric([3, 4], 2, [[5], [6]]); negative_binomial(1e18, 0.01); poisson(9.3e18)
integers(5); integers(0); integers(3, 3); integers(3, 3, endpoint=True); integers(0, 0, 0)
integers(4, 3, endpoint=True); integers([1, 5], [[6], [9]]); integers([1, 5], 5); integers(2.5, 7.5)
integers(2, size=3, dtype=bool); integers(3, dtype=bool); integers(5, dtype='f4')
integers(-128, 128, 2, 'i1'); integers(-129, 0, 2, 'i1'); integers(0, 128, 2, 'i1', True)
integers(-1, 5, 2, 'u2'); integers(2**64, size=2, dtype='u8'); integers(2**64 + 1, dtype='u8')
integers(2**64, dtype='u8', endpoint=True); integers(-2**63, 2**63); integers(-2**63 - 1, 0)
integers(2**63 + 1); integers(10**30); integers([0, 2**63], [5, 2**64], dtype='u8')
integers(xp.arange(3), 2**64, dtype='u8'); integers(-5, xp.arange(3, dtype='u8')); integers(np.nan)
choice(5); choice(5, ()); choice(5, (2, 3)); choice(0); choice(0, 0); choice(-1); choice([])
choice(2.5); choice([1.5, 2]); choice([1j, 2], 3); choice(xp.ones((3, 4), 'i2'), (2, 5), axis=1)
choice(xp.ones((3, 4))); choice([[1, 2]], axis=2); choice(3, 4, False); choice(3, 3, False)
choice(3, p=[0.5, 0.5]); choice(2, p=[0.5, 0.6]); choice(2, p=[-1, 2]); choice(2, p=[np.nan, 1])
choice(2, p=[[0.5, 0.5]]); choice(3, 2, False, [1, 0, 0]); choice(1, 2, p=[1]); choice(3, -1)
choice(3, p=np.full(3, 1 / 3, 'f4')); choice(2, 3, p=xp.full(2, 0.5)); choice(xp.asarray(4), 2)
choice(np.ones((0, 2)), 0); choice(3, 0, False, shuffle=False); choice(range(5), 2)
permutation(4); permutation(0); permutation(-1); permutation([[1.5, 2]], 1); permutation([1], 1)
permutation(2.5); permuted([[1, 2], [3, 4]]); permuted(xp.ones((2, 0)), axis=1)
permuted([1], axis=1); permuted(xp.ones(3), out=xp.ones(4)); permuted([1.5], out=xp.ones(1, int))
shuffle(xp.ones((2, 3)), 2); shuffle(xp.ones(())); shuffle((1, 2)); shuffle([1, 2], 1); shuffle(3)
shuffle(xp.broadcast_to(xp.ones(1), (3,))); shuffle(xp.ones((0, 3))); shuffle([])
dirichlet([1, 2]); dirichlet([1, 2], (3, 0)); dirichlet([1, -1]); dirichlet([[1, 2]]); dirichlet([])
multinomial(5, [1]); multinomial([1, 2], [0.5, 0.5], (3, 2)); multinomial(-1, [1])
multinomial(1, [])
multinomial([[1], [2]], [[0.1, 0.9]] * 3); multinomial([1, 2], [0.5, 0.5], 3); multinomial(1, 1)
multinomial(1, [0.7, 0.7, 0]); multinomial(1, [0.5, np.nan]); multinomial(3, xp.full(4, 0.25), 0)
multivariate_hypergeometric([1, 2], 3, (2, 2), 'count'); multivariate_hypergeometric([], 0)
multivariate_hypergeometric([1, 2], 4); multivariate_hypergeometric([1, -2], 0)
multivariate_hypergeometric([1.0], 1); multivariate_hypergeometric([1], 1.0)
multivariate_hypergeometric([1], 1, method='x'); multivariate_hypergeometric([10**9], 1)
multivariate_hypergeometric([1], -1); multivariate_hypergeometric(xp.arange(4), 2, 3)
multivariate_normal([0, 1], np.eye(2)); multivariate_normal([0], [[0]], (2, 3))
multivariate_normal([0], np.eye(2)); multivariate_normal([[0]], [[1]])
multivariate_normal([0], [1])
multivariate_normal([0], [[-1]], None, 'raise'); multivariate_normal([0], [[-1]], 2, 'ignore')
multivariate_normal([0], [[-1]], None, 'raise', method='eigh'); multivariate_normal([1j], [[1]])
multivariate_normal([0], [[-1]], method='cholesky'); multivariate_normal([0], [[1]], 1, 'x')
multivariate_normal([0], [[1]], method='x'); multivariate_normal([0], [[1]], 0)
"""


def outcome(call):
    """The shape and dtype of a result, or the class of an error."""
    try:
        result = call()
    except IndexError:
        # Some of NumPy's methods raise AxisError for a bad axis, and some its base.
        return IndexError
    except (ValueError, TypeError, OverflowError, NotImplementedError) as error:
        return type(error)
    return result if result is None else (to_host(result).shape, to_host(result).dtype)


@once
def test_calls_give_numpys_shapes_dtypes_and_errors():
    def outcomes(xp):
        names = {"xp": xp, "np": np, "rng": xp.random.default_rng(0)}
        calls = CALLS.strip().replace("\n", "; ").split("; ")
        return {call: outcome(lambda call=call: eval(f"rng.{call}", names)) for call in calls}

    ours, theirs = outcomes(st), outcomes(np)
    assert [(call, ours[call], theirs[call]) for call in ours if ours[call] != theirs[call]] == []


@once
@pytest.mark.parametrize("name", VALID)
def test_extreme_parameters_finish_or_raise_as_in_numpy(name):
    counts = {"binomial": 1, "hypergeometric": 3}.get(name, 0)
    values = [COUNTS if i < counts else EXTREMES for i in range(len(VALID[name]))]
    ours, theirs = getattr(default_rng(0), name), getattr(np.random.default_rng(0), name)
    for case in itertools.product(*values):
        # With no elements NumPy only checks, and cannot hang.
        expected = outcome(lambda case=case: theirs(*case, size=0))
        wanted = expected if isinstance(expected, type) else ((3,), expected[1])
        assert outcome(lambda case=case: ours(*case, size=3)) == wanted, case


@once
def test_signatures_are_numpys():
    def described(function):
        found = inspect.signature(function).parameters.values()
        return [(p.name, p.kind, p.default) for p in found if p.name not in ("queue", "depends")]

    ours, theirs = default_rng(0), np.random.default_rng(0)
    for name in dir(theirs):
        if not name.startswith("_") and name != "bit_generator":
            assert described(getattr(ours, name)) == described(getattr(theirs, name)), name
            assert getattr(ours, name).__doc__
            assert ("queue" in inspect.signature(getattr(ours, name)).parameters) != (
                name == "spawn"
            )
    names = [name for group in function_table.dpnp_groups().values() for name in group]
    wanted = [name for name in names if name.startswith("random.")]
    assert len(wanted) == 56 and all(map(function_table.exists, wanted))


def test_a_bad_parameter_on_the_device_spoils_the_result():
    scale = st.asarray([1.0, -1.0, 2.0])
    result = default_rng(0).normal(0, scale)
    for _ in range(2):
        with pytest.raises(ValueError, match="normal: scale must be at least 0"):
            st.to_numpy(result)
    assert st.to_numpy(default_rng(0).normal(0, abs(scale))).shape == (3,)


@once
@pytest.mark.parametrize(
    "call",
    [
        "poisson(x([math.nan, -1e300, math.inf]))",
        "zipf(x([1.0, 0.5, -math.inf]))",
        "gamma(x([-5.0]), x([1.0]))",
        "binomial(x([-4, 9]), x([0.5, 7]))",
        "hypergeometric(x([1, -3]), 2, x([9]))",
        "uniform(x([2.0]), [1, 3])",
        "integers(x([3]), 3)",
        "integers(x([300]), dtype='u1')",
        "choice(2, 5, p=x([0.5, 0.7]))",
        "choice(2, 2, False, x([1.0, 0.0]))",
        "multinomial(4, x([0.8, 0.8, 0]))",
        "multivariate_hypergeometric(x([1, 2]), 4)",
        "dirichlet(x([1, -1]))",
    ],
)
def test_bad_arrays_never_hang_and_raise_when_read(call):
    result = eval(f"rng.{call}", {"rng": default_rng(0), "x": st.asarray, "math": math})
    with pytest.raises(ValueError, match=call.partition("(")[0]):
        st.to_numpy(result)


@once
def test_out_is_filled_and_returned():
    out = st.empty((3, 4), dtype=st.float32, order="F")
    assert default_rng(0).random(dtype=st.float32, out=out) is out
    assert_same(out, default_rng(0).random((3, 4), st.float32))


@once
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8"])
def test_integers_reach_both_ends(dtype):
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    found = default_rng(0).integers(low, high, 9000, dtype, endpoint=True)
    assert set(found.tolist()) == set(range(low, high + 1))


@once
def test_bytes_are_the_stream():
    expected = st.to_numpy(default_rng(0).bit_generator.random_raw(2)).tobytes()
    assert [default_rng(0).bytes(n) for n in (0, 11, 16)] == [b"", expected[:11], expected]
    with pytest.raises(ValueError, match="negative"):
        st.random.bytes(-1)


@pytest.mark.devices("cpu-interpreter", "cpu-simt", "cuda")
def test_shuffles_move_whole_slices():
    host = np.arange(60).reshape(3, 20)
    order = st.to_numpy(default_rng(1).permutation(20))
    assert sorted(order) == list(range(20)) != order.tolist()
    x, on_host, items = st.asarray(host), host.copy(), list("abcdefghijklmnopqrst")
    assert_same(default_rng(1).permutation(x, axis=1), host[:, order])
    for target, axis in ((x, -1), (on_host, 1), (items, 0)):
        assert default_rng(1).shuffle(target, axis) is None
    assert_same(x, host[:, order])
    assert_same(on_host, host[:, order])
    assert items == [chr(ord("a") + i) for i in order]
    picks = st.to_numpy(default_rng(1).choice(20, (2, 4)))
    assert_same(default_rng(1).choice(host, (2, 4), axis=1), host[:, picks])
    assert default_rng(1).permuted(x, out=x) is x
    assert_same(x.ravel(), host[:, order].ravel()[st.to_numpy(default_rng(1).permutation(60))])


@once
def test_an_invalid_covariance_warns():
    with pytest.warns(RuntimeWarning, match="positive semidefinite") as caught:
        assert st.random.multivariate_normal([0, 0], [[1, 2], [2, 1]]).shape == (2,)
    assert caught[0].filename == __file__


@once
def test_many_categories_take_few_kernels():
    kinds = 100_003
    with counting() as growth:
        counts = st.to_numpy(default_rng(0).multinomial([10**7, 5], np.full(kinds, 1 / kinds)))
    assert growth.launches < 150
    assert counts.sum(axis=1).tolist() == [10**7, 5]
    assert abs(counts[0].var() / counts[0].mean() - 1) < 0.03
