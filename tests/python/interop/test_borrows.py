"""Others' memory, on which operations stay lazy."""

import weakref

import numpy as np
import pytest
from exchange import (
    IMMEDIATE,
    LAZY,
    launches_of_three_operations,
    on_cpu,
)
from support import assert_same, counting

import striate as st


@on_cpu
@pytest.mark.lazy
def test_borrowed_memory_is_lazy_and_then_shared(device):
    host = np.zeros(100, np.int32)
    with st.borrow(host) as x:
        assert launches_of_three_operations(x) == LAZY
        x += 10
        doubled = x * 2
    assert_same(host, np.full(100, 9, np.int32))
    host[:] = 0
    assert_same(doubled, np.full(100, 18, np.int32))
    assert launches_of_three_operations(x) == IMMEDIATE


@on_cpu
def test_borrow_copies_nothing(device):
    source, target = np.arange(1 << 20, dtype=np.float32), np.zeros(1 << 20, np.float32)
    with counting() as count, st.borrow(source) as x, st.borrow(target) as y:
        assert np.shares_memory(np.asarray(x), source)
        y[...] = st.sqrt(x * 2 + 1)
    assert_same(target, np.sqrt(source * 2 + 1))
    assert count.launches == 1


@on_cpu
def test_borrow_waits_also_after_an_exception(device):
    host = np.zeros(4)
    with pytest.raises(KeyError), st.borrow(host) as x:
        x += 1
        raise KeyError
    assert_same(host, np.ones(4))


@on_cpu
def test_borrow_waits_for_every_queue(device):
    host = np.zeros(1 << 20)
    with st.borrow(host) as x:
        st.add(x, 1, out=x, queue=st.Queue(device))
        total = st.sum(x, queue=st.Queue(device))
    assert host[-1] == 1
    host[:] = 0
    assert float(total) == 1 << 20


@on_cpu
def test_borrows_that_overlap_behave_as_views(device):
    host = np.arange(5000)
    expected = host.copy()
    shared = st.from_dlpack(host)
    with st.borrow(host[1:]) as later, st.borrow(host[:-1]) as earlier:
        later += earlier
        before = earlier * 1
        later *= 2
        total = st.sum(shared)
        earlier -= 1
    expected[1:] += expected[:-1]
    assert_same(before, expected[:-1])
    expected[1:] *= 2
    assert int(total) == expected.sum()
    expected[:-1] -= 1
    assert_same(host, expected)


@on_cpu
def test_borrowed_source_lives_until_its_work_is_done(device):
    host = np.arange(1 << 20)
    source = weakref.ref(host)
    with st.borrow(host) as x:
        total = st.sum(x * 2, queue=st.Queue(device))
        st.flush()
        del host, x
    st.wait()
    assert source() is None
    assert int(total) == (1 << 20) * ((1 << 20) - 1)


@pytest.mark.lazy
def test_borrowing_a_private_array_leaves_it_lazy(device):
    x = st.asarray(np.zeros(100, np.int32))
    with st.borrow(x) as borrowed:
        assert launches_of_three_operations(borrowed) == LAZY
    assert_same(x, np.full(100, -1, np.int32))
    assert launches_of_three_operations(x) == LAZY


@on_cpu
@pytest.mark.lazy
def test_borrow_in_a_loop_is_lazy_every_time(device):
    host = np.zeros(100, np.int32)
    for _ in range(3):
        # The last pass's x, which is shared by now, still covers the same memory.
        with st.borrow(host) as x:
            assert launches_of_three_operations(x) == LAZY
    assert_same(host, np.full(100, -7, np.int32))


def test_borrow_needs_memory():
    for source in ([1, 2], None, st.sum(st.arange(3))):
        with pytest.raises(TypeError, match="borrow"), st.borrow(source):
            pass
