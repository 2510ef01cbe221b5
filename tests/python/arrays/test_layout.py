"""Flags follow NumPy's relaxed-strides rule, and results lie in memory as NumPy's do."""

import itertools

import numpy as np
import pytest
from support import contiguity

import striate as st

BOTH = {"C": True, "F": True}

# Each makes an array of shape (2, 3, 4).
LAYOUTS = {
    "C": lambda xp: xp.ones((2, 3, 4)),
    "F": lambda xp: xp.ones((2, 3, 4), order="F"),
    "permuted": lambda xp: xp.ones((3, 4, 2)).transpose(2, 0, 1),
    "strided C": lambda xp: xp.ones((2, 6, 8))[:, ::2, ::-2],
    "strided F": lambda xp: xp.ones((8, 6, 2))[::-2, ::2].T,
    "broadcast rows": lambda xp: xp.broadcast_to(xp.ones(4), (2, 3, 4)),
    "broadcast F": lambda xp: xp.broadcast_to(xp.ones((2, 1, 4), order="F"), (2, 3, 4)),
}


def test_axes_of_length_one_are_ignored():
    row = st.zeros((5, 100))[:1, :10]
    assert (row.shape, row.strides) == ((1, 10), (800, 8))
    assert contiguity(row) == BOTH
    assert contiguity(st.permute_dims(st.zeros((1, 2, 3)), (2, 0, 1))) == {"C": False, "F": True}


def test_empty_arrays_and_arrays_without_axes_are_both():
    assert contiguity(st.zeros((4, 6))[::2, 3:3]) == BOTH
    assert contiguity(st.zeros(())) == BOTH
    assert contiguity(st.zeros((4, 6))[1, 2]) == BOTH


def test_flags_of_every_small_view():
    slices = (np.s_[:], np.s_[:1], np.s_[1:], np.s_[::2], np.s_[::-1])
    x, host = st.zeros((2, 3, 4)), np.zeros((2, 3, 4))
    for index in itertools.product(slices, repeat=3):
        for order in itertools.permutations(range(3)):
            actual, expected = x[index].transpose(order), host[index].transpose(order)
            assert contiguity(actual) == contiguity(expected), (index, order)


def test_flags_by_key():
    flags = st.zeros((2, 3)).flags
    assert (flags["C_CONTIGUOUS"], flags["F_CONTIGUOUS"], flags["WRITEABLE"]) == (True, False, True)


def test_read_only_views_stay_read_only():
    view = st.broadcast_to(st.zeros(3), (2, 3))
    assert not view.flags.writeable
    assert not view[0].flags.writeable
    assert not view.T.flags.writeable
    assert not st.zeros(3).imag.flags.writeable
    assert (view + 1).flags.writeable
    assert view.copy().flags.writeable


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "source",
    [
        *("-x", "x + 1", "x > 0", "x * xp.ones(4)", "x * xp.ones((2, 1, 1))", "x.copy()"),
        *("xp.copy(x)", "x.astype('int8')", "xp.empty_like(x)", "xp.zeros_like(x)"),
        *("xp.ones_like(x)", "xp.full_like(x, 2)", "xp.where(x, 1, 0)", "xp.clip(x, 0, 1)"),
        *(f"xp.copy(x, order={order!r})" for order in "CFAK"),
        *(f"xp.zeros_like(x, order={order!r})" for order in "CFAK"),
    ],
)
def test_result_of_one_operand(layout, source):
    actual, expected = (eval(source, {"xp": xp, "x": LAYOUTS[layout](xp)}) for xp in (st, np))
    assert actual.strides == expected.strides


@pytest.mark.parametrize("first", LAYOUTS)
def test_result_of_two_operands(first):
    for second, make in LAYOUTS.items():
        actual, expected = (xp.add(LAYOUTS[first](xp), make(xp)) for xp in (st, np))
        assert actual.strides == expected.strides, second


@pytest.mark.parametrize("layout", ["C", "F", "permuted"])
def test_asarray_keeps_the_order_of_host_data(layout):
    host = LAYOUTS[layout](np)
    assert st.asarray(host).strides == host.strides
