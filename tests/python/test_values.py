"""Where NumPy gives a scalar, striate gives an array without axes that behaves as a value."""

import operator

import numpy as np
import pytest
from support import assert_same

import striate as st


def test_element_does_not_follow_later_writes(device):
    a = st.asarray([1, 2, 3])
    t = a[0]
    a[0] = 9
    assert isinstance(t, st.ndarray)
    assert_same(t, 1)


@pytest.mark.parametrize("make", [lambda a: a[2], st.max, lambda a: a[0, ...] + 2])
def test_update_changes_no_other_name(device, make):
    a = st.asarray([1, 2, 3])
    t = alias = make(a)
    t += 1
    assert_same(t, 4)
    assert_same(alias, 3)
    assert_same(a, [1, 2, 3])


def test_update_may_change_the_dtype():
    t = st.asarray([1, 2, 3])[0]
    t /= 2
    assert_same(t, 0.5)


def test_index_with_an_ellipsis_stays_a_view(device):
    a = st.asarray([1, 2, 3])
    view = a[0, ...]
    a[0] = 9
    assert_same(view, 9)
    view += 1
    assert_same(a, [10, 2, 3])


def test_array_made_without_axes_is_mutable():
    a = alias = st.zeros(())
    value = a[()]
    a += 1
    assert_same(alias, 1.0)
    assert_same(value, 0.0)


def test_value_cannot_be_written():
    t = st.asarray([1, 2, 3])[0]
    with pytest.raises(TypeError):
        t[...] = 5
    assert_same(t, 1)


def test_value_accepts_a_masked_store_only_if_it_changes_nothing(device):
    zero, missing = st.asarray([0.0, np.nan])
    zero[zero > 0] = 5
    missing[st.isnan(missing)] = np.nan
    for number in (5, -0.0):
        with pytest.raises(TypeError, match="never changes"):
            zero[zero == 0] = number
    assert_same(zero, 0.0)


def test_update_of_an_element(device):
    a = st.asarray([1, 2, 3])
    a[1] += a[2]
    a[0] *= 2.75
    assert_same(a, [2, 5, 3])


@pytest.mark.parametrize(
    "convert",
    [bool, int, float, complex, hash, str, round, lambda t: round(t, 1), lambda t: t.item()],
)
@pytest.mark.parametrize(
    "scalar", [np.int16(-7), np.uint64(2**64 - 1), np.float32(2.75), np.float64(0)]
)
def test_conversions(convert, scalar):
    assert convert(st.asarray([scalar])[0]) == convert(scalar)


@pytest.mark.parametrize(
    ("scalar", "spec"),
    [(np.float64(2 / 3), ".3f"), (np.int8(5), "04d"), (np.complex64(1j), ".1f"), (np.True_, "")],
)
def test_format(scalar, spec):
    assert format(st.asarray([scalar])[0], spec) == format(scalar, spec)


def test_round_without_digits_gives_an_integer():
    assert type(round(st.asarray([2.5])[0])) is int


def test_value_as_a_key():
    assert {3: "found"}[st.sum(st.asarray([1, 2]))] == "found"


def test_value_as_an_index_or_a_size(device):
    a = st.asarray([5, 9, 7])
    position = st.argmax(a)
    assert operator.index(position) == 1
    assert "abc"[position] == "b"
    assert_same(a[position], 9)
    assert_same(a[position:], [9, 7])
    assert st.zeros(position).shape == (1,)


def test_truth_of_one_element():
    assert st.ones((1, 1))
    assert not st.zeros(1)


def test_flip_of_no_axes_does_not_follow_later_writes(device):
    x = st.arange(3)
    flipped = st.flip(x[1, ...])
    x[1] = 7
    assert flipped == 1
