"""`poly1d`, and the functions that give one. `library/calls.txt` has their results on arrays."""

import pickle

import numpy as np
import pytest
from support import assert_same, assert_within

import striate as st

EXPRESSIONS = """
    p; +p; -p; p + q; p - q; p * q; p / q; p + 2; 2 - p; [1, 0] + p; 2.5 * p; p * [1, 1]; p / 2
    6 / q; [1, 0, 0] / q; p**0; p**3; p - p; p(q); p(2); p([0, 1.5]); p[0]; p[2]; p[7]; p[-1]
    p.deriv(); p.deriv(3); p.integ(); p.integ(2, [1, 2]); p.coeffs; p.c; p * p.c.sum()
    xp.poly1d([1, 2], r=True); xp.poly1d([]); xp.poly1d(3); xp.poly1d(p); xp.asarray(p); tuple(p)
    xp.polyadd(p, [1]); xp.polysub([1], p); xp.polymul(p, q); xp.polydiv(p, [1, 1])
    xp.polyder(p); xp.polyint(p); xp.polyval([1, 0, 1], q); xp.polyval(p, 3); p + np.poly1d([1, 1])
"""


def assert_alike(ours, theirs, label):
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair, label)
    elif isinstance(theirs, np.poly1d):
        assert isinstance(ours, st.poly1d), label
        assert_same(ours.coeffs, theirs.coeffs, label)
    else:
        assert_same(ours, theirs, label)


def test_arithmetic_is_numpys(device):
    names = [
        {"xp": xp, "np": np, "p": xp.poly1d([0, 1, -3, 2]), "q": xp.poly1d([2.0, 1.0])}
        for xp in (st, np)
    ]
    for expression in EXPRESSIONS.strip().replace("\n", ";").split(";"):
        assert_alike(*(eval(expression.strip(), each) for each in names), expression)


def test_it_describes_itself_as_numpys_does(device):
    ours, theirs = (xp.poly1d([1.5, 0, -6], variable="t") for xp in (st, np))
    for describe in (str, repr, len, lambda p: (p.order, p.variable, type(p)(p).variable)):
        assert describe(ours) == describe(theirs)
    assert_within(st.sort(ours.r), np.array([-2.0, 2.0]), 1e-14)
    assert ours == theirs and ours == pickle.loads(pickle.dumps(ours))
    assert ours != st.poly1d([1.5, 0]) and ours != 3


def test_coefficients_can_be_changed(device):
    p = st.poly1d([1, 2])
    p[0], p[3] = 5, 7
    p.coeffs *= 2
    assert p.coeffs.tolist() == [14, 0, 2, 10]


def test_misuse_is_explained():
    p = st.poly1d([1, 2])
    with pytest.raises(ValueError, match=r"one axis, but the shape is \(1, 1\)"):
        st.poly1d([[1]])
    with pytest.raises(ValueError, match="whole number"):
        p**0.5
    with pytest.raises(ValueError, match="at least 0, not -1"):
        p[-1] = 1
    with pytest.raises(AttributeError, match="make a new polynomial"):
        p.coeffs = st.ones(2)


@pytest.mark.parametrize(
    "coefficients",
    [[0, 1, -6, 11, -6, 0, 0], [1, 0, 4], [2, 1j, 3], [3], [0, 0], [5, 0], [], [True, True]],
)
def test_roots_and_back(device, coefficients):
    found, expected = st.roots(coefficients), np.roots(coefficients)
    assert_within(st.sort(found.round(9)), np.sort(expected.round(9)), 1e-9)
    assert_within(st.poly(expected), np.poly(expected), 1e-9)
