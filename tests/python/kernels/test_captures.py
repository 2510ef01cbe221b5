"""A kernel's hidden arguments: global arrays, and the counter of a grid barrier on the CPU."""

import gc
import weakref

import numpy as np
import pytest

import striate as st

pytestmark = pytest.mark.usefixtures("device")


def test_a_kernel_sees_the_present_array_and_its_present_elements():
    table, counts = st.asarray([1, 2]), [st.zeros(1, st.int64)]

    def look_up(i):
        st.atomic.add(counts[0], 0, 1)
        return table[i]

    @st.kernel
    def add(item, out, scale: st.Constant):
        out[item.global_id(0)] += scale * look_up(item.global_id(0))

    out = st.zeros(2, st.int64)
    assert add.inspect(2, out, 1, group=2).group == (2,)
    add.launch(2, out, 1)
    table[0] = 10
    before = st.stats().compiles
    add.launch(2, out, 1)
    assert st.stats().compiles == before
    table = st.asarray([100, 200])
    add.launch(2, out, 2, group=1)
    assert (out.tolist(), counts[0].tolist()) == ([211, 404], [6])


@pytest.mark.devices("cpu-interpreter")
def test_an_array_that_a_name_no_longer_means_is_freed():
    table = np.ones(1)

    @st.kernel
    def read(item, out):
        out[0] += table[0]

    out, first = np.zeros(1), weakref.ref(table)
    read.launch(1, out)
    table = np.full(1, 2.0)
    read.launch(1, out)
    st.wait()
    gc.collect()
    assert (out[0], first()) == (3, None)


@st.kernel
def mirror(item, rows, n):
    i = item.global_id(0)
    if i >= n:
        return
    for row in range(1, len(rows)):
        rows[row, i] = rows[row - 1, n - 1 - i] + 1
        item.grid_barrier()


@pytest.mark.devices("cpu-interpreter", "cpu-compiled", "cuda")
@pytest.mark.parametrize("n", [256, 100])
@pytest.mark.parametrize("checked", ["0", "1"])
def test_a_grid_barrier_counts_items_that_have_returned(monkeypatch, n, checked):
    monkeypatch.setenv("STRIATE_CHECK", checked)
    rows = st.zeros((4, n), st.int64)
    rows[0] = st.arange(n)
    st.kernel(mirror.__wrapped__).launch(256, rows, n, group=32)
    assert rows[3].tolist() == list(range(n + 2, 2, -1))


@pytest.mark.devices("cpu-interpreter", "cpu-compiled", "cuda")
def test_a_grid_barrier_under_a_condition():
    @st.kernel
    def swap(item, x, out):
        i = item.global_id(0)
        x[i] = i
        if i % 50 == 7:
            item.grid_barrier()
            out[i] = x[-1 - i]

    out = st.zeros(128, st.int64)
    swap.launch(128, st.zeros(128, st.int64), out, group=16)
    assert out[7::50].tolist() == [120, 70, 20]


@pytest.mark.devices("cpu-compiled")
def test_the_largest_grid_on_the_cpu():
    rows = st.zeros((3, 2**18), st.int64)
    mirror.launch(2**18, rows, 2**18, group=256)
    assert (rows[2] == 2).all()
    with pytest.raises(ValueError, match="at most 262144 items"):
        mirror.launch(2**19, rows, 1, group=256)
