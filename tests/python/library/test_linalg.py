"""The conventions of `linalg` and `scipy.linalg`: NumPy's shapes, dtypes, values and errors."""

import inspect
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
from gates import finish_other_work, pending_event
from support import as_tuple, assert_same, assert_within

import striate as st

TABLE = Path(__file__).parents[1] / "library/linalg_calls.txt"
CALLS = [line for line in TABLE.read_text().splitlines() if line and not line.startswith("#")]


def inputs(dtype, batch, n):
    rng = np.random.default_rng(1)

    def random(*shape):
        parts = (
            rng.integers(-4, 5, (2, *shape)) + 9 * np.eye(*shape[-2:])
            if len(shape) > 1
            else rng.integers(1, 9, (2, *shape))
        )
        return (
            parts[0] + 1j * parts[1].T.reshape(shape) if "complex" in dtype else parts[0]
        ).astype(dtype)

    s = random(*batch, n, n)
    oblong = {"t": random(*batch, n + 2, n), "w": random(*batch, n, n + 2)}
    return {
        "s": s,
        "p": s @ s.conj().mT,
        "m": random(4, 4),
        "v": random(4),
        "x": random(2, 3, 4),
    } | oblong


def assert_alike(found, expected, tolerance, label):
    if isinstance(expected, tuple | list):
        assert getattr(found, "_fields", None) == getattr(expected, "_fields", None)
        for ours, numpys in zip(found, expected, strict=True):
            assert_alike(ours, numpys, tolerance, label)
    elif isinstance(expected, int):
        assert found == expected, label
    else:
        scale = np.max(abs(expected), initial=1, where=np.isfinite(expected))
        assert_within(found, expected, tolerance * scale, label)


def assert_as_numpy(call, dtype, batch, n):
    """Gives whether the call has a result."""
    host = inputs(dtype, batch, n)
    ours = {name: st.asarray(x) for name, x in host.items()}
    names = ours | {"np": np, "xp": st, "la": st.linalg, "sp": st.scipy.linalg}
    try:
        with warnings.catch_warnings(action="ignore"):
            expected = eval(call, host | {"np": np, "xp": np, "la": np.linalg, "sp": scipy.linalg})
    except (TypeError, ValueError) as error:
        with pytest.raises(type(error)):
            eval(call, names)
        return False
    tolerance = 2e-4 if dtype in ("float32", "complex64") or "complex64" in call else 1e-11
    assert_alike(eval(call, names), expected, tolerance, f"{dtype} {batch} {n}")
    for name, x in host.items():
        assert_same(ours[name], x, name)
    return True


@pytest.mark.filterwarnings("ignore:Casting complex")
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.devices("cpu-interpreter", "cpu-simt", "cuda")
def test_call_gives_what_numpy_gives(device, call):
    variants = [
        ("float64", (), 4),
        ("complex64", (2, 5), 4),
        ("float64", (2,), 0),
        ("float64", (0,), 4),
    ]
    if device.backend == "cpu":
        variants += [("int64", (3,), 4), ("float32", (), 1), ("complex128", (), 4)]
    worked = [assert_as_numpy(call, *variant) for variant in variants]
    assert worked[0] != call.endswith("# raises")


def test_parameters_have_numpys_names():
    for ours, theirs in ((st.linalg, np.linalg), (st.scipy.linalg, scipy.linalg)):
        for name in set(ours.__all__) - {"LinAlgError"}:
            parameters = inspect.signature(getattr(ours, name)).parameters
            assert {"queue", "depends"} <= set(parameters), name
            assert getattr(ours, name).__doc__, name
            for each in inspect.signature(getattr(theirs, name)).parameters.values():
                assert each.kind == each.POSITIONAL_ONLY or each.name in parameters, name


def test_numpys_functions_stay_on_the_device(device):
    assert np.linalg.inv(st.eye(2, dtype="float32")).device == device


def test_scalar_results_are_values(device):
    a = st.eye(2, dtype="float32")
    for value in (
        st.linalg.det(a),
        st.linalg.norm(a[0]),
        st.linalg.cond(a),
        st.linalg.matrix_rank(a) - 1,
    ):
        alias = value
        alias += 1
        assert {value: "hashed"}[1] == "hashed"


@pytest.mark.parametrize("name", ["det", "slogdet", "qr", "norm", "trace"])
def test_function_that_cannot_fail_does_not_hold_the_host(device, name):
    function, a = getattr(st.linalg, name), st.eye(3, dtype="float32") * 2
    expected = function(a)
    with pending_event() as gate:
        found = function(a, queue=st.Queue(), depends=gate)
        finish_other_work(device)
        assert not as_tuple(found)[-1].event.done
    for ours, again in zip(as_tuple(found), as_tuple(expected), strict=True):
        assert_same(ours, again)


def test_bad_pivots_are_refused(device):
    a = st.eye(2, dtype="float32")
    for pivots, error in (
        ([0, 2], IndexError),
        ([-1, 1], IndexError),
        ([0], ValueError),
        ([0.0, 1.0], ValueError),
    ):
        with pytest.raises(error, match="pivot"):
            st.scipy.linalg.lu_solve((a, pivots), a)


def test_lu_factor_warns_of_a_singular_matrix(device):
    with pytest.warns(RuntimeWarning, match="singular"):
        st.scipy.linalg.lu_factor(st.ones((2, 2), "float32"))
