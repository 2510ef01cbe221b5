"""An operand that means more than its numbers gets NumPy's answer, or a TypeError."""

import array
import collections
import decimal
import fractions
import operator

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xarray as xr
from support import assert_same, to_host

import striate as st

DATA = np.array([4.0, -9999.0, 8.0])


class Metres(np.ndarray):
    pass


RICH = {
    "masked": lambda: np.ma.masked_equal(DATA, -9999),
    "series": lambda: pd.Series([4, None, 8], index=[2, 0, 1], dtype=float),
    "nullable": lambda: pd.Series([4, None, 8], dtype="Int64"),
    "frame": lambda: pd.DataFrame([[4, None, 8], [1, 2, 3]], columns=list("cab"), dtype=float),
    "xarray": lambda: xr.DataArray([4, np.nan, 8], {"depth": [5, 3, 1]}),
    "matrix": lambda: np.arange(1.0, 10).reshape(3, 3).view(np.matrix),
    "subclass": lambda: DATA.view(Metres),
}


def assert_alike(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, pd.Series | pd.DataFrame):
        assert actual.equals(expected)
    elif isinstance(expected, xr.DataArray):
        assert actual.copy(data=actual.to_numpy()).identical(expected)
    else:
        assert repr(actual) == repr(expected)


@pytest.mark.parametrize("kind", RICH)
@pytest.mark.parametrize(
    "call",
    [
        "x + r",
        "x < r",
        "x == r",
        "x * r",
        "r * x",
        "r - x",
        "x[1] * r",
        "r * x[1]",
        "xp.subtract(x, r)",
        "xp.maximum(r, x)",
        "np.maximum(x, r)",
        "xp.negative(r)",
        "xp.modf(r)[0]",
        "xp.mean(r)",
        "xp.min(r, axis=0)",
        "xp.argmax(r)",
        "xp.cumsum(r)",
        "xp.round(r, 1)",
        "xp.clip(r, 0, 5)",
    ],
)
def test_operand_answers_through_its_protocols(device, kind, call):
    host = np.array([1.0, 2, 8])

    def result(xp):
        return eval(call, {"np": np, "xp": xp, "x": xp.asarray(host), "r": RICH[kind]()})

    try:
        expected = result(np)
    except (TypeError, ValueError) as error:
        with pytest.raises(type(error)):
            result(st)
    else:
        assert_alike(result(st), expected)


def test_values_land_in_their_own_rows():
    table = pd.DataFrame({"a": [1.0, 10.0, 100.0]})
    table["b"] = st.log10(table.sort_values("a", ascending=False).a)
    assert table.b.tolist() == [0, 1, 2]


def test_xarray_keeps_our_arrays_on_their_device(device):
    x = st.arange(3.0)
    labelled = xr.DataArray(x, dims="t")
    for result in (x + labelled, st.sin(labelled), st.add(x, labelled)):
        assert (result.dims, result.data.device) == (("t",), device)


@st.kernel
def clear(item, x):
    x[item.global_id(0)] = 0


@pytest.mark.parametrize(
    "statement",
    [
        "x += m",
        "x[:] = m",
        "x[0] = np.ma.masked",
        "x[[0, 1, 2]] = m",
        "x[i]",
        "x[:] = [1, np.ma.masked, 2]",
        "x.flat = m",
        "x + [m]",
        "st.add(x, m, out=x)",
        "st.add.at(x, [0, 1, 2], m)",
        "st.sum(m[None], axis=0, out=x)",
        "st.put(x, i, 1)",
        "st.copyto(x, m)",
        "st.take(x, i)",
        "st.concatenate([x, m])",
        "np.concatenate([x, m])",
        "st.mean([[m], [m]])",
        "st.median(m)",
        "st.dot(x, m)",
        "st.histogram(m)",
        "st.where(x > 0, x, m)",
        "st.quantile(x, m / 8)",
        "st.erf(m)",
        "st.fft.fft(m)",
        "st.linalg.norm(m)",
        "st.random.default_rng(0).normal(m)",
        "st.vectorize(lambda v: v)(m)",
        "clear.launch(3, m)",
        "st.borrow(m).__enter__()",
    ],
)
def test_mask_is_never_dropped(statement):
    x, m = st.ones(3), RICH["masked"]()
    names = {"i": np.ma.array([0, 1, 2], mask=[0, 1, 0]), "clear": clear, "st": st, "np": np}
    with pytest.raises(TypeError, match=r"Masked.*asarray"):
        exec(statement, names | {"x": x, "m": m})
    assert (x.tolist(), m.data.tolist()) == ([1, 1, 1], DATA.tolist())


@pytest.mark.parametrize("kind", RICH)
def test_explicit_conversion_takes_the_numbers(device, kind):
    rich = RICH[kind]()
    assert_same(st.asarray(rich), np.asarray(rich))
    assert_same(st.array([rich, rich], float), np.array([np.asarray(rich)] * 2))


def test_conversions_that_keep_a_subclass_keep_the_mask():
    m = RICH["masked"]()
    for same in (st.asanyarray(m), st.array(m, subok=True), st.require(m), st.astype(m, int)):
        assert same.tolist() == [4, None, 8]


def test_labels_are_ignored_where_numpy_ignores_them(device):
    x, series = st.arange(3.0), pd.Series([2, 0, 1], index=[1, 2, 0])
    assert_same(x[series], [2.0, 0.0, 1.0])
    assert_same(x[series > 0], [0.0, 2.0])
    assert_same(st.take(x, series), [2.0, 0.0, 1.0])
    assert st.concatenate([x, series]).device == device
    alias = x
    x += series
    assert x is alias and x.tolist() == [2, 1, 3]


class Hooked:
    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        return ufunc, method

    def __array_function__(self, function, types, args, keywords):
        return function

    def __array__(self, dtype=None, copy=None):
        return np.zeros(3, dtype)


def test_hooks_get_numpys_functions():
    x, other = st.ones(3), Hooked()
    assert x + other == other + x == st.add(x, other) == (np.add, "__call__")
    assert st.add.reduce(other) == (np.add, "reduce")
    assert x @ other == (np.matmul, "__call__")
    assert st.concatenate([x, other]) is np.concatenate
    assert st.linalg.norm(other) is np.linalg.norm
    with pytest.raises(TypeError, match="Hooked means more than its numbers"):
        x[:] = other


def test_hook_that_knows_only_numpy_gets_host_arrays(device):
    class Wrapper:
        def __array_ufunc__(self, ufunc, method, first, second):
            return first.tolist() if type(first) is np.ndarray else NotImplemented

    assert st.ones(2) + Wrapper() == [1, 1]


@pytest.mark.parametrize("members", [{"__array_ufunc__": None}, {"__array_priority__": 10}])
def test_operator_defers(members):
    reflecting = {"__radd__": lambda self, other: "theirs", "__array__": Hooked.__array__}
    assert st.ones(3) + type("Other", (), members | reflecting)() == "theirs"


def test_update_defers_to_a_priority():
    x, expected = st.ones((2, 2)), np.ones((2, 2))
    x += scipy.sparse.eye_array(2).tocsr()
    expected += scipy.sparse.eye_array(2).tocsr()
    assert x.tolist() == expected.tolist()


def test_opting_out_of_ufuncs():
    x, other = st.ones(3), type("Other", (), {"__array_ufunc__": None})()
    for apply in (st.add, operator.iadd):
        with pytest.raises(TypeError, match="does not support ufuncs"):
            apply(x, other)


class Column:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values, dtype)


class Described:
    def __init__(self, values):
        self.host = np.array(values)
        self.__array_interface__ = self.host.__array_interface__


class Row:
    def __init__(self, values):
        self.values = values

    def __len__(self):
        return len(self.values)

    def __getitem__(self, position):
        return self.values[position]


@pytest.mark.parametrize(
    "make",
    [Column, Described, Row, collections.deque, bytearray, lambda v: array.array("q", v)],
)
def test_plain_array_like_is_an_operand_and_an_index(device, make):
    host, other = np.array([2, 1, 1]), make([2, 0, 1])
    for apply in (operator.eq, operator.ne, operator.mul, operator.matmul, operator.getitem):
        assert_same(apply(st.asarray(host), other), apply(host, other))
    x = st.asarray(host)
    x -= other
    assert_same(other - x, [2, -1, 1])


def test_equality_with_other_objects_is_never_one_bool():
    x = st.asarray([0.5, 2])
    for other in (object(), {}, np.str_("a")):
        assert to_host(x == other).tolist() == [False, False]
        assert to_host(x != other).tolist() == [True, True]
    assert x == pytest.approx([0.5, 2])
    assert x[1] == decimal.Decimal(2) and x[0] == fractions.Fraction(1, 2)
    with pytest.raises(TypeError, match="Fraction"):
        _ = x == fractions.Fraction(1, 2)


def test_where_takes_a_list_of_integers(device):
    x = st.asarray([2.0, 3.0, 5.0])
    assert st.sum(x, where=[1, 0, 2]) == st.nansum(x, where=[1, 0, 1]) == 7
    assert_same(st.negative(x, out=st.zeros(3), where=[0, 1, 1]), [0.0, -3, -5])
    with pytest.raises(TypeError):
        st.sum(x, where=np.array([1, 0, 1]))
