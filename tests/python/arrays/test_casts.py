"""Conversions between all dtypes, by `astype` and by assignment."""

import numpy as np
import pytest
import rules
from support import DTYPES, FLOATS, INTEGERS, assert_all_same, assert_same, special_values

import striate as st

pytestmark = pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")


def values_to_cast(dtype):
    """Special values, and those at which a narrower dtype overflows or rounds to even."""
    values = special_values(dtype)
    if dtype in FLOATS:
        limits = 2.0 ** np.array([7, 8, 15, 16, 31, 32, 63, 64, 128])
        # Rounding first to float32 would put the last two on a tie between float16 values.
        ties = [
            65_519.9,
            65_520,
            2.0**-25,
            1 + 2.0**-11,
            1 + 2.0**-11 + 2.0**-40,
            2.0**-25 + 2.0**-70,
        ]
        with np.errstate(over="ignore"):
            edges = np.concatenate([limits, limits - 1, limits - 0.5, limits + 1, ties]).astype(
                dtype
            )
        edges = np.concatenate([edges, np.nextafter(edges, 0)])
        return np.concatenate([values, edges, -edges])
    if dtype in ("int64", "uint64"):
        # Rounding first to float64 would put this on a tie between float32 values.
        return np.concatenate([values, np.array([2**60 + 2**36 + 1, 2049, 65_519, 65_520], dtype)])
    return values


@pytest.mark.parametrize("source", DTYPES)
def test_every_pair_of_dtypes(device, source):
    host = values_to_cast(source)
    x = st.asarray(host)
    actual, expected = {}, {}
    for dtype in DTYPES:
        actual[f"astype {dtype}"] = st.astype(x, dtype)
        actual[f"stored in {dtype}"] = st.empty(host.shape, dtype=dtype)
        actual[f"stored in {dtype}"][...] = x
        expected[f"astype {dtype}"] = expected[f"stored in {dtype}"] = rules.astype(host, dtype)
    assert_all_same(actual, expected, (host,))


def test_floats_saturate_and_nan_becomes_zero(device):
    x = st.asarray([np.nan, np.inf, -np.inf, 1e30, -1e30, -0.9, 1.9])
    limits = {dtype: np.iinfo(dtype) for dtype in INTEGERS}
    assert_all_same(
        {dtype: x.astype(dtype) for dtype in INTEGERS},
        {
            dtype: np.array([0, info.max, info.min, info.max, info.min, 0, 1], dtype)
            for dtype, info in limits.items()
        },
    )


def test_every_float16_survives_widening(device):
    host = np.arange(2**16, dtype=np.uint16).view(np.float16)
    wide = st.asarray(host).astype("float32")
    assert_same(wide, rules.astype(host, "float32"))
    assert_same(wide.astype("float16"), host)


def test_each_cast_in_a_chain_rounds(device):
    def program(xp):
        x = xp.asarray(np.linspace(-100, 100, 77))
        through = ("float16", "float32", "int8", "bool")
        return {dtype: x.astype(dtype).astype("float64") for dtype in through}

    assert_all_same(program(st), program(np))


def test_astype_copies_unless_told_not_to():
    x = st.zeros(3)
    st.astype(x, "float64")[0] = 1
    assert_same(x, [0.0, 0.0, 0.0])
    assert st.astype(x, "float64", copy=False) is x
    assert st.astype(x, "float32", copy=False).dtype == np.float32


@pytest.mark.parametrize(
    "spelling", [np.float32, np.dtype("f4"), "f4", "float32", float, int, bool]
)
def test_spellings_of_a_dtype(spelling):
    dtype = st.zeros(1).astype(spelling).dtype
    assert isinstance(dtype, np.dtype)
    assert dtype == np.dtype(spelling)


@pytest.mark.parametrize("name", DTYPES)
def test_dtypes_are_numpys_own(name):
    assert getattr(st, name) == getattr(np, name)
