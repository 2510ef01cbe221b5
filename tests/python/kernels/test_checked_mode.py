"""The checked mode, which reports data races and reads of unwritten local memory."""

import inspect
import re

import numpy as np
import pytest

import striate as st


@pytest.fixture(autouse=True)
def checked_mode(monkeypatch):
    """Each test defines its own kernels, since the setting is read when they are built."""
    monkeypatch.setenv("STRIATE_CHECK", "1")
    with st.default_device("cpu"):
        yield


def run(kernel, extents, *arguments, **options):
    kernel.launch(extents, *arguments, **options).wait()


def finding(kernel, extents, *arguments, **options):
    """The report, with each place replaced by the comment on its line of this file."""
    with pytest.raises(st.CheckError) as caught:
        run(kernel, extents, *arguments, **options)
    lines = inspect.getsource(inspect.getmodule(finding)).splitlines()
    return re.sub(
        r"\S*test_checked_mode\.py:(\d+)",
        lambda match: lines[int(match[1]) - 1].partition("# ")[2],
        str(caught.value),
    )


def test_a_correct_kernel_gives_its_results():
    @st.kernel
    def mirror(item, x, y, total):
        tile = st.local_array(8, x.dtype)
        digits = st.private_array(2, x.dtype)
        i, own = item.global_id(0), item.local_id(0)
        digits[0], digits[1] = x[i] % 10, x[i] // 10
        tile[own] = 0
        while tile[own] < x[i]:
            tile[own] += 7
        item.barrier()
        y[i] = tile[7 - own] + digits[i % 2] + item.group.reduce(x[i])
        st.atomic.add(total, 0, x[i])

    x = np.arange(24, dtype=np.int32) * 3
    y, total = np.zeros_like(x), np.zeros(1, np.int32)
    run(mirror, x.shape, x, y, total, group=(8,))
    rows = x.reshape(3, 8)
    expected = (-(-rows // 7) * 7)[:, ::-1] + rows.sum(axis=1, keepdims=True)
    digits = np.where(np.arange(24) % 2, x // 10, x % 10)
    np.testing.assert_array_equal(y, expected.ravel() + digits)
    assert total[0] == x.sum()


def test_a_missing_barrier_names_both_items_and_lines():
    @st.kernel
    def mirror(item, x):
        tile = st.local_array(4, x.dtype)
        own = item.local_id(0)
        tile[own] = x[own]  # fill
        x[own] = tile[3 - own]  # drain

    report = finding(mirror, (4,), np.zeros(4), group=(4,))
    assert "data race on element 2 of 'tile'" in report
    assert "work-item 1 of group 0 reads 'tile' at drain" in report
    assert "work-item 2 of group 0 writes 'tile' at fill" in report


def test_a_barrier_does_not_order_groups():
    @st.kernel
    def shift(item, x, y):
        i = item.global_id(0)
        x[i] = i  # before
        item.barrier()
        y[i] = x[max(i - 1, 0)]  # after

    run(shift, (8,), np.zeros(8), np.zeros(8), group=(8,))
    report = finding(shift, (8,), np.zeros(8), np.zeros(8), group=(4,))
    assert "element 3 of 'x'" in report
    assert "work-item 3 of group 0 writes 'x' at before" in report
    assert "work-item 0 of group 1 reads 'x' at after" in report


def test_equal_values_race_and_the_kernel_still_finishes():
    @st.kernel
    def mark(item, flag, done):
        flag[0] = 1
        done[item.global_id(0)] = 1

    done = np.zeros(12)
    assert "element 0 of 'flag'" in finding(mark, done.shape, np.zeros(1), done, group=(4,))
    assert done.all()


def test_arguments_that_overlap_race():
    @st.kernel
    def copy(item, source, target):
        i = item.global_id(0)
        target[i] = source[i]

    x = np.zeros(9, np.int32)
    run(copy, (8,), x, x)
    for source in (x[1:], x.view(np.uint8)[3:]):
        report = finding(copy, (8,), source, x)
        assert "reads 'source'" in report
        assert "writes 'target'" in report


def test_an_atomic_races_with_a_plain_access_unless_both_read():
    @st.kernel
    def count(item, counter, seen, updates):
        seen[item.global_id(0)] = counter[0]  # plain
        if updates:
            st.atomic.add(counter, 0, 1)  # atomic
        else:
            st.atomic.load(counter, 0)

    counter, seen = np.zeros(1, np.int32), np.zeros(4, np.int32)
    run(count, (4,), counter, seen, False)
    report = finding(count, (4,), counter, seen, True)
    assert "work-item 0 of group 0 atomically updates 'counter' at atomic" in report
    assert "work-item 1 of group 0 reads 'counter' at plain" in report


@pytest.mark.parametrize("releases", [False, True])
@pytest.mark.parametrize("acquires", [False, True])
def test_atomics_order_accesses_only_between_fences(releases, acquires):
    @st.kernel
    def last_group_adds(item, parts, arrived, total):
        parts[item.global_id(0)] = item.global_id(0)
        item.barrier()
        if item.local_id(0) == 0:
            if releases:
                st.atomic.fence()
            if st.atomic.add(arrived, 0, 1) == 2:
                if acquires:
                    st.atomic.fence()
                for k in range(len(parts)):
                    total[0] += parts[k]

    parts, arrived, total = np.zeros(12), np.zeros(1, np.int32), np.zeros(1)
    if releases and acquires:
        run(last_group_adds, (12,), parts, arrived, total, group=(4,))
    else:
        assert "of 'parts'" in finding(last_group_adds, (12,), parts, arrived, total, group=(4,))
    assert total[0] == sum(range(12))


def test_a_lock_orders_accesses():
    @st.kernel
    def locked(item, lock, total):
        done = False
        while not done:
            if st.atomic.exchange(lock, 0, 1, order="acquire") == 0:
                total[0] += 1
                st.atomic.store(lock, 0, 0, order="release")
                done = True

    total = np.zeros(1)
    run(locked, (64,), np.zeros(1, np.int32), total, group=(16,))
    assert total[0] == 64


def test_local_memory_is_unwritten_again_in_each_group():
    @st.kernel
    def stale(item, x):
        tile = st.local_array(4, x.dtype)
        if item.global_id(0) != 6:
            tile[item.local_id(0)] = 1
        item.barrier()
        x[item.global_id(0)] = tile[3 - item.local_id(0)]  # read

    report = finding(stale, (8,), np.zeros(8), group=(4,))
    assert "unwritten local memory, element 2 of 'tile'" in report
    assert "work-item 1 of group 1 reads 'tile' at read" in report


def test_an_atomic_reads_the_local_memory_that_it_updates():
    @st.kernel
    def count(item, x):
        counts = st.local_array(1, x.dtype)
        x[item.global_id(0)] = st.atomic.add(counts, 0, 1)

    assert "unwritten local memory" in finding(count, (4,), np.zeros(4, np.int32), group=(4,))


def test_items_that_have_returned_count_as_arrived():
    @st.kernel
    def partial(item, x):
        tile = st.local_array(4, x.dtype)
        own = item.local_id(0)
        tile[own] = own
        if own >= 2:
            return
        item.barrier()
        x[own] = tile[own + 2]

    x = np.zeros(2)
    run(partial, (4,), x, group=(4,))
    assert x.tolist() == [2, 3]


def test_a_group_that_has_returned_reads_nothing():
    @st.kernel
    def spread(item, x):
        tile, i = st.local_array(4, x.dtype), item.global_id(0)
        if i >= len(x):
            return
        tile[item.local_id(0)] = x[i]
        item.barrier()
        x[i] = tile[0]

    x = np.arange(1, 5)
    run(spread, (8,), x, group=(4,))
    assert x.tolist() == [1, 1, 1, 1]
