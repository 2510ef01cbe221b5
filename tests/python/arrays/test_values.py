"""Where NumPy gives a scalar, striate gives an array without axes that behaves as a value."""

import numbers
import operator

import numpy as np
import pytest
from support import DTYPES, assert_same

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


KINDS = (float, int, complex, bool, np.generic, np.floating, np.integer, np.bool, np.float32)
KINDS += (numbers.Number, numbers.Real, numbers.Integral, np.ndarray)


@pytest.mark.parametrize("dtype", DTYPES)
def test_value_answers_isinstance_as_a_scalar_without_being_read(device, dtype):
    x, scalar = st.ones(1000, dtype), np.ones(1, dtype)[0]
    launches = st.stats().launches
    value = x.max()
    assert [isinstance(value, kind) for kind in KINDS] == [isinstance(scalar, k) for k in KINDS]
    assert hasattr(value, "is_integer") == hasattr(scalar, "is_integer")
    assert st.stats().launches == launches
    assert isinstance(x[0], type(scalar)) and not isinstance(x[0, ...], KINDS)
    assert type(value) is st.ndarray and value.__array_namespace__() is st


@pytest.mark.parametrize("scalar", [np.float64(2.5), np.float32(3), np.int8(-7), np.True_])
def test_members_of_scalars(scalar):
    x = st.asarray([scalar])
    for name in ("as_integer_ratio", "bit_count", "hex", "is_integer", "numerator", "denominator"):
        assert hasattr(x[0], name) == hasattr(scalar, name) and not hasattr(x, name)
        if hasattr(scalar, name):
            ours, theirs = getattr(x[0], name), getattr(scalar, name)
            assert ours() == theirs() if callable(theirs) else ours == theirs


@pytest.mark.lazy
def test_value_as_an_argument_is_not_read(device):
    value = st.arange(1000.0).mean()
    launches = st.stats().launches
    st.logspace(0, 1, 3, base=value), st.full(3, value), st.clip(st.ones(3), value, value)
    st.isclose(value, 1), st.r_[value, 1], st.asarray([value, 1]), st.zeros(3, int).fill(value)
    assert st.stats().launches == launches


def store_element(xp, target, value):
    target[0] = value


def store_list(xp, target, value):
    target[:] = [1, value]


@pytest.mark.parametrize("store", [store_element, store_list])
@pytest.mark.parametrize("computed", [False, True])
@pytest.mark.parametrize(
    ("scalar", "dtype"),
    [
        (np.float64("nan"), "int64"),
        (np.float16("-inf"), "int64"),
        (np.float64(2**63), "int64"),
        (np.float64(-(2**63)), "int64"),
        (np.uint64(2**63), "int64"),
        (np.float32(-128.5), "int8"),
        (np.float32(128), "int8"),
        (np.int64(-129), "int8"),
        (np.uint8(127), "int8"),
        (np.int64(300), "uint8"),
    ],
)
def test_store_into_integers_is_checked(device, store, computed, scalar, dtype):
    def outcome(xp):
        source, target = xp.asarray(np.full(20_000, scalar)), xp.ones(2, dtype)
        try:
            store(xp, target, source.max() if computed else source[0])
            return target.tolist()
        except (ValueError, OverflowError) as error:
            return type(error)

    assert outcome(st) == outcome(np)
