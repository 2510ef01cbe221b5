"""Others' memory in our arrays, with no copy."""

import array
import ctypes
import weakref

import numpy as np
import pytest
from exchange import (
    IMMEDIATE,
    IMPORTS,
    VIEWS,
    each,
    launches_of_three_operations,
    on_cpu,
)
from support import DTYPES, assert_same, run_python, whole_numbers

import striate as st


@on_cpu
@each(IMPORTS)
def test_import_shares_every_layout(device, function):
    for name, view in VIEWS.items():
        host = whole_numbers((4, 6), np.complex64)
        expected = host.copy()
        x = function(view(host))
        assert_same(x, view(expected), name)
        x += 2
        view(expected)[...] += 2
        assert_same(host, expected, name)


@on_cpu
@each(IMPORTS)
def test_import_keeps_every_dtype(device, function):
    for dtype in (*DTYPES, "longlong", "ulonglong"):
        host = whole_numbers(5, dtype)
        assert_same(function(host), host, dtype)


@on_cpu
@each(IMPORTS)
def test_import_is_immediate(device, function):
    host = np.zeros(100, np.int32)
    x = function(host)
    doubled = x * 2
    host[:] = 5
    assert_same(doubled, np.zeros(100, np.int32))
    assert launches_of_three_operations(x) == IMMEDIATE
    assert_same(host, np.full(100, 9, np.int32))


def test_foreign_data_is_copied_by_default(device):
    host = np.arange(5)
    x, total = st.asarray(host), st.zeros(5, np.int64) + host
    host[:] = 0
    assert_same(x, np.arange(5))
    assert_same(total, np.arange(5))


@on_cpu
@each(IMPORTS)
def test_read_only_import_cannot_be_written(device, function):
    frozen = np.arange(4)
    frozen.flags.writeable = False
    windows = np.lib.stride_tricks.as_strided(np.arange(5), (3, 3), (8, 8), writeable=True)
    for host in (frozen, windows):
        x = function(host)
        assert_same(x + 1, host + 1)
        with pytest.raises(ValueError, match="read-only"):
            x[...] = 0


@on_cpu
@each(IMPORTS)
def test_imports_that_overlap_behave_as_views(device, function):
    host = np.arange(5000)
    expected = host.copy()
    later, earlier, backwards = function(host[1:]), function(host[:-1]), function(host[:0:-1])
    later += earlier
    later[...] = backwards
    expected[1:] += expected[:-1]
    expected[1:] = expected[:0:-1].copy()
    assert_same(host, expected)


@on_cpu
@each(IMPORTS)
def test_import_of_an_export_overlaps_the_array(device, function):
    x = st.arange(5000)
    x[...] = function(np.asarray(x)[::-1])
    assert_same(x, np.arange(5000)[::-1])


@on_cpu
@each(IMPORTS)
def test_import_keeps_its_source_until_the_last_view_is_gone(device, function):
    host = np.arange(1000)
    source = weakref.ref(host)
    view = function(host)[10:]
    del host
    assert source() is not None
    result = view + 1
    del view
    st.wait()
    assert source() is None
    assert_same(result, np.arange(11, 1001))


@on_cpu
def test_other_buffers_can_be_shared(device):
    grid = (ctypes.c_int16 * 3 * 2)()
    for source in (bytearray(4), array.array("d", [1, 2]), array.array("I", [3]), grid):
        expected = np.array(source) + 1
        x = st.asarray(source, copy=False)
        x += 1
        assert_same(np.array(source), expected)
    assert not st.asarray(b"abc", copy=False).flags.writeable


@on_cpu
def test_import_holds_the_buffer(device):
    source = bytearray(8)
    x = st.asarray(source, copy=False)
    with pytest.raises(BufferError):
        source.clear()
    del x
    st.wait()
    source.clear()


@pytest.mark.parametrize(
    "host",
    [
        np.zeros(17, np.uint8)[1:].view(np.float64),
        np.zeros(3, [("a", np.int32), ("b", np.int8)])["a"],
        np.zeros(3, ">f4"),
        np.zeros(3, np.longdouble),
        np.zeros(3, "U2"),
    ],
    ids=["address", "stride", "byte order", "long double", "text"],
)
def test_memory_that_kernels_cannot_use_is_not_borrowed(host):
    with pytest.raises(BufferError), st.borrow(host):
        pass


def test_exit_with_live_exchanges_is_clean():
    source = """
        import numpy as np, striate as st
        imported = st.from_dlpack(np.arange(5))
        exported = np.from_dlpack(imported), memoryview(imported), imported.__dlpack__()
        cycle = [st.asarray(exported[0], copy=False)]
        cycle.append(cycle)
        loan = st.borrow(np.arange(5))
        pending = loan.__enter__() + 1
        print(int(imported.sum()))
    """
    assert run_python(source) == "10\n"


def test_only_all_of_our_own_memory_counts_as_owned():
    x = st.ones((4, 4), device="cpu")
    views = [x, x[1], x[:, ::2], st.broadcast_to(x[0], (4, 4)), st.from_dlpack(np.ones(4))]
    assert [view.flags.owndata for view in views] == [True, False, False, False, False]
