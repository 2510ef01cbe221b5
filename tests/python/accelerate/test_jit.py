"""What a jit function leaves to Python fuses, and its caller sees only NumPy's arrays."""

import warnings

import numpy as np
import pytest

import striate as st

N = 50_000
kept = None


@pytest.fixture(autouse=True)
def unwatched():
    """pytest records warnings, and where they are recorded NumPy does the work."""
    recorder = warnings._showwarnmsg_impl
    warnings._showwarnmsg_impl = lambda message: recorder(message)
    yield
    warnings._showwarnmsg_impl = recorder


def launches(function, *arguments):
    before = st.stats().launches
    result = function(*arguments)
    return st.stats().launches - before, result


def scaled(x):
    return np.sqrt(x) * 2


def test_statements_fuse_on_borrowed_arrays():
    @st.jit
    def blend(a, b, out):
        difference = a - b
        weight = np.exp(-difference * difference)
        out[1:] = (weight * a)[1:]

    @st.jit
    def mixed(a, b):
        total = a + b
        product = a * b
        return np.sqrt(total) - product

    a, b = np.random.default_rng(0).random((2, N))
    out = np.zeros(N)
    blend(a, b, out)
    np.testing.assert_allclose(out[1:], (np.exp(-((a - b) ** 2)) * a)[1:])
    count, result = launches(mixed, a, b)
    assert (count, type(result)) == (1, np.ndarray)
    assert np.array_equal(result, np.sqrt(a + b) - a * b)


class Holder:
    def __init__(self, value=None):
        self.value = value


def test_only_numpys_arrays_leave():
    def leave(a, holder, items, table):
        global kept
        b = kept = a + 1
        c = scaled(a)
        holder.value = c
        items.append(c * 2)
        items += [c * 3]
        table["d"], e = c * 4, c * 5
        table["pair"] = (c, [c * 6])
        for row in (c * 7).reshape(2, -1):
            items.append(row)
        f = c * 8
        return b, {"e": e}, Holder(c * 9), lambda: f, [x for x in (f,)], max([c * 10])  # noqa: C416

    def arrays(function):
        holder, items, table = Holder(), [], {}
        b, e, made, closure, inner, largest = function(np.arange(N * 1.0), holder, items, table)
        pair = table["pair"]
        left = (kept, holder.value, *items, table["d"], pair[0], *pair[1])
        return [*left, b, e["e"], made.value, closure(), *inner, largest]

    for ours, theirs in zip(arrays(st.jit(leave)), arrays(leave), strict=True):
        assert type(ours) is np.ndarray
        assert np.array_equal(ours, theirs)


def test_arguments_are_read_before_any_alias_writes_them():
    def spoil(holder):
        holder.value[:] = -1

    def function(a, alias, holder):
        first = a * 2
        alias[:3] = 7
        second = a * 3
        spoil(holder)
        third = a * 4
        alias += 1
        fourth = a * 5
        np.add(alias[:2], 1, alias[:2])
        fifth = a * 6
        for i in range(9):
            alias[i] = i
        a[1:] = alias[:-1] + a[1:]
        return first, second, third, fourth, fifth, a

    def results(function):
        a = np.arange(N * 1.0)
        return function(a, a[:], Holder(a))

    assert all(map(np.array_equal, results(st.jit(function)), results(function)))


def test_error_is_numpys_and_earlier_stores_are_done():
    @st.jit
    def function(a, indices):
        a[:] = a + 1
        b = a[indices]
        a[:] = b

    a = np.zeros(N)
    with pytest.raises(IndexError, match=f"index {N} is out of bounds for axis 0 with size {N}"):
        function(a, np.arange(N) + 1)
    assert (a == 1).all()


def test_random_numbers_and_other_dtypes_are_numpys():
    def function(a):
        noise = np.random.default_rng(3).normal(size=N)
        return (a + noise).astype(str)[:3], np.ma.masked_less(a * noise, 0).sum(), (a * 2).sum()

    for ours, theirs in zip(st.jit(function)(np.ones(N)), function(np.ones(N)), strict=True):
        assert type(ours) is type(theirs)
        assert np.array_equal(ours, theirs)


def test_loop_reads_both_kinds_of_array(device):
    @st.jit
    def function(host, own):
        total = 0.0
        for i in range(1, len(host)):
            host[i] = own[i - 1] + 1
            own[i] = host[i] * 2
            total += host[i] * own[i]
        return total

    host, own, expected = np.zeros(9), st.zeros(9), np.zeros((2, 9))
    total = function.py_func(*expected)
    assert function(host, own) == total
    assert [host.tolist(), own.tolist()] == expected.tolist()
    if device.backend != "cpu":
        assert "mixes" in function.explain(host, own).loops[0].reason
    elif device == st.Device("cpu"):
        assert function.explain(host, own).loops[0].compiled
