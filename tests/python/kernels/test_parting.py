"""Items that part: barriers and collectives under conditions, `raise`, and named tuples."""

from typing import NamedTuple

import numpy as np
import pytest

import striate as st

pytestmark = pytest.mark.usefixtures("device")


@st.kernel
def sum_of_the_first(item, x, n):
    own = item.local_id(0)
    if own < n:
        tile = st.local_array(64, x.dtype)
        tile[own] = x[own]
        item.barrier()
        step = 1
        while step < n:
            if own % (2 * step) == 0 and own + step < n:
                tile[own] += tile[own + step]
            step *= 2
            item.barrier()
        x[own] = tile[0]


@pytest.mark.parametrize("n", [64, 37, 0])
def test_a_barrier_under_a_condition(n):
    x = st.arange(64)
    sum_of_the_first.launch(64, x, n, group=64)
    assert x.tolist() == [sum(range(n))] * n + list(range(n, 64))


@pytest.mark.devices("cpu-interpreter", "cpu-compiled")
def test_an_item_that_skips_one_barrier_must_not_reach_another():
    @st.kernel
    def skip(item, n):
        if item.local_id(0) < n:
            item.barrier()
        item.barrier()

    for n in (0, 8):
        skip.launch(8, n, group=8).wait()
    with pytest.raises(ValueError, match="after it skipped one"):
        skip.launch(8, 5, group=8).wait()


def counted(item, limits, out):
    i, total = item.global_id(0), 0
    for turn in range(limits[i]):
        total += item.sub_group.reduce(turn + i)
    out[i] = total


def until(item, limits, out):
    i, total, turn = item.global_id(0), 0, 0
    while turn < limits[i]:
        total += item.sub_group.reduce(turn + i)
        turn += 1
    out[i] = total


def with_break(item, limits, out):
    i, total, turn = item.global_id(0), 0, 0
    while True:
        if turn >= limits[i]:
            break
        total += item.sub_group.reduce(turn + i)
        turn += 1
    out[i] = total


def with_continue(item, limits, out):
    i, total = item.global_id(0), 0
    for turn in range(8):
        if turn >= limits[i]:
            continue
        total += item.sub_group.reduce(turn + i)
    out[i] = total


def with_helper(item, limits, out):
    def term(turn):
        if turn >= limits[i]:
            return 0
        return item.sub_group.reduce(turn + i)

    i = item.global_id(0)
    for turn in range(8):
        out[i] += term(turn)


def with_return(item, limits, out):
    i = item.global_id(0)
    for turn in range(i % 2 + 8):
        if turn >= limits[i]:
            return
        for part in range(2):
            out[i] += item.sub_group.reduce(i if part else turn)


@pytest.mark.parametrize(
    "function", [counted, until, with_break, with_continue, with_helper, with_return]
)
def test_a_collective_counts_the_items_that_are_still_in_its_loop(function):
    limits = np.random.default_rng(0).integers(0, 8, 128)
    limits[32:64], limits[64:96] = 3, 0
    turns, items = np.arange(8)[:, None, None], np.arange(128).reshape(4, 32)
    inside = turns < limits.reshape(4, 32)
    expected = (((turns + items) * inside).sum(2, keepdims=True) * inside).sum(0)
    out = st.zeros(128, st.int64)
    st.kernel(function).launch(128, st.asarray(limits), out, group=64)
    assert out.tolist() == expected.ravel().tolist()


class Negative(ArithmeticError):
    pass


def checked(x):
    for _ in range(2):
        if x > 100:
            return 100
        if x < 0:
            raise Negative("below", 0)
    return x


@pytest.mark.parametrize("cooperates", [False, True])
def test_raise_ends_the_item_from_inside_a_helper(cooperates):
    @st.kernel
    def add_up(item, x, out):
        i = item.global_id(0)
        for element in x[i]:
            out[i] += checked(element)
            if cooperates:
                item.barrier()
        out[i] += 1000

    out = st.zeros(3, st.int64)
    with pytest.raises(Negative) as caught:
        add_up.launch(3, st.asarray([[1, 2, 300], [4, -5, 6], [7, 8, 9]]), out).wait()
    assert caught.value.args == ("below", 0)
    assert f":{checked.__code__.co_firstlineno + 5}: " in caught.value.__notes__[0]
    assert out.tolist() == [1103, 4, 1024]


@pytest.mark.devices("cpu-interpreter")
def test_raise_without_source():
    namespace = {}
    exec("def f(item, x):\n    if x[0]:\n        raise KeyError('k')\n    x[0] = 1", namespace)
    kernel, x = st.kernel(namespace["f"]), st.zeros(1)
    kernel.launch(1, x).wait()
    with pytest.raises(KeyError, match="k"):
        kernel.launch(1, x).wait()


def test_a_result_that_may_be_none_is_checked_where_it_is_used():
    def half(n):
        if n % 2 == 0:
            return n // 2

    @st.kernel
    def halve(item, x):
        i = item.global_id(0)
        x[i] = half(x[i]) + 1

    x = st.asarray([4, 6])
    halve.launch(2, x)
    assert x.tolist() == [3, 4]
    with pytest.raises(TypeError, match="not None"):
        halve.launch(2, x).wait()
    assert x.tolist() == [3, 3]


class Point(NamedTuple):
    x: float
    y: float

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return Point(factor * self.x, factor * self.y)

    def dot(self, other):
        return self.x * other.x + self.y * other.y

    @property
    def square(self):
        return self.dot(self)


def test_named_tuples_as_arguments_with_methods_and_operators():
    @st.kernel
    def walk(item, step, out):
        i = item.global_id(0)
        position = Point(0.0, 1.0)
        for _ in range(i):
            position += 2 * step
        out[i] = position.square

    out = st.zeros(3)
    walk.launch(3, Point(1.0, 0.5), out)
    assert out.tolist() == [1, 8, 25]
