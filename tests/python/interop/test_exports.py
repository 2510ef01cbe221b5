"""Our memory in others' hands: buffers, `__array__` and DLPack on the host."""

import ctypes
import gc
import threading

import numpy as np
import pytest
from exchange import (
    EXPORTS,
    IMMEDIATE,
    IMPORTS,
    LAZY,
    VIEWS,
    each,
    launches_of_three_operations,
    off_cpu,
    on_cpu,
    reachable_kinds,
)
from support import DTYPES, assert_same, whole_numbers

import striate as st


@pytest.fixture(params=[0, -1], ids=["first kind", "last kind"])
def reachable(request, device):
    """Makes arrays on the device whose memory the host can reach."""
    kinds = reachable_kinds(device)
    if len(kinds) <= -request.param:
        pytest.skip(f"{device} has no such kind of memory")
    return lambda values: st.array(values, memory=kinds[request.param])


@each(EXPORTS)
def test_export_shares_every_layout(reachable, function):
    for name, view in VIEWS.items():
        expected = whole_numbers((4, 6), np.float32)
        x = reachable(expected)
        host = function(view(x))
        assert_same(host, view(expected), name)
        host[...] = 50
        view(expected)[...] = 50
        assert_same(x, expected, name)


@each(EXPORTS)
def test_export_keeps_every_dtype(reachable, function):
    for dtype in DTYPES:
        expected = whole_numbers(5, dtype)
        assert_same(function(reachable(expected)), expected, dtype)


@each(EXPORTS)
@pytest.mark.lazy
def test_array_is_immediate_only_while_an_export_lives(reachable, function):
    x = reachable(np.zeros(100, np.int32))
    assert launches_of_three_operations(x) == LAZY
    first, second = function(x), function(x[10:])
    assert launches_of_three_operations(x) == IMMEDIATE
    del first
    assert launches_of_three_operations(x) == IMMEDIATE
    del second
    assert launches_of_three_operations(x) == LAZY
    assert_same(x, np.full(100, -15, np.int32))


@each(EXPORTS)
def test_export_runs_pending_readers_and_writers(reachable, function):
    x = reachable(np.arange(100_000))
    x += 1
    doubled = x * 2
    with st.Queue(x.device):
        tripled = x * 3
    host = function(x)
    assert_same(host, np.arange(100_000) + 1)
    host[:] = 0
    assert_same(doubled, (np.arange(100_000) + 1) * 2)
    assert_same(tripled, (np.arange(100_000) + 1) * 3)


@each(EXPORTS)
def test_both_sides_see_each_others_writes_in_order(reachable, function):
    x = reachable(np.zeros(200_000, np.int64))
    host, queue = function(x), st.Queue(x.device)
    totals = []
    for step in range(4):
        host[:] = step
        totals.append(st.sum(x))
        st.add(x, 10, out=x, queue=queue if step % 2 else None)
        assert host[0] == host[-1] == step + 10
    assert [int(total) for total in totals] == [0, 200_000, 400_000, 600_000]


@each(EXPORTS)
def test_export_outlives_the_array(reachable, function):
    host = function(reachable(np.arange(4096.0)))
    st.trim()
    st.wait(*(reachable(np.full(4096, -1.0)) for _ in range(4)))
    assert_same(host, np.arange(4096.0))


@each(EXPORTS)
def test_memory_returns_with_the_last_export(reachable, function):
    st.wait()
    gc.collect()
    before = st.stats().bytes_in_use
    host = function(reachable(np.zeros(1 << 20, np.uint8)))
    st.wait()
    assert st.stats().bytes_in_use >= before + (1 << 20)
    del host
    st.wait()
    assert st.stats().bytes_in_use == before


@each(EXPORTS)
def test_read_only_array_gives_a_read_only_export(reachable, function):
    host = function(st.broadcast_to(reachable(np.arange(3)), (2, 3)))
    assert_same(host, np.broadcast_to(np.arange(3), (2, 3)))
    assert not host.flags.writeable


@each(EXPORTS)
def test_no_export_can_change_a_value(device, function):
    if function is EXPORTS["memoryview"] and device.backend != "cpu":
        pytest.skip("the host cannot reach a result")
    total = st.sum(st.arange(5))
    host = function(total)
    assert_same(host, np.int64(10))
    # As a consumer does that ignores the read-only flag.
    ctypes.memset(host.ctypes.data, 0, host.nbytes)
    assert_same(total, np.int64(10))


@pytest.mark.lazy
def test_numpy_copies_are_writable_and_leave_the_array_lazy(device):
    x = st.arange(6)
    for host in (np.array(x), np.asarray(x, copy=True), x.__array__(copy=True), st.to_numpy(x)):
        host[:] = -1
        assert_same(x, np.arange(6))
    assert launches_of_three_operations(x) == LAZY


def test_numpy_converts_the_dtype(device):
    x = st.arange(6)
    assert_same(np.asarray(x, np.float32), np.arange(6, dtype=np.float32))
    assert_same(x.__array__(np.int8), np.arange(6, dtype=np.int8))
    with pytest.raises(ValueError, match="copy"):
        x.__array__(np.float32, copy=False)


@off_cpu
def test_device_memory_gives_a_read_only_copy(device):
    x = st.arange(6)
    host = np.asarray(x)
    assert_same(host, np.arange(6))
    with pytest.raises(ValueError, match="read-only"):
        host[0] = 1
    with pytest.raises(ValueError, match="copy=False"):
        np.asarray(x, copy=False)
    with pytest.raises(BufferError, match="cannot reach"):
        memoryview(x)
    assert launches_of_three_operations(x) == LAZY


@on_cpu
def test_failed_result_cannot_be_exported(device):
    result = st.ones(1 << 28, np.uint8)
    st.set_memory_limit(device, 1 << 27)
    try:
        for function in EXPORTS.values():
            with pytest.raises(MemoryError):
                function(result)
    finally:
        st.set_memory_limit(device, None)
    assert not st._core.is_shared(result)


@pytest.mark.devices("cpu")
def test_error_survives_a_consumer_that_drops_it(device):
    x = st.arange(1 << 18, dtype=float)
    for consume in (np.asarray, memoryview):
        x[:2] = x[st.asarray([0, 1 << 18])]
        with pytest.raises(IndexError, match="out of bounds"):
            consume(x)
        assert np.from_dlpack(x)[2] == 2


@each(IMPORTS)
def test_numpy_view_of_any_kind_of_memory_is_a_cpu_array(reachable, function):
    x = reachable(np.arange(6))
    for host in (np.asarray(x), np.from_dlpack(x)):
        imported = function(host)
        assert imported.device == st.device_of(host) == st.Device("cpu")
        imported += 1
    assert_same(x, np.arange(6) + 2)


@pytest.mark.lazy
def test_threads_export_and_release_at_once(reachable):
    x = reachable(np.zeros((4, 64), np.int64))

    def work(row):
        for _ in range(50):
            x[row] += 1
            np.asarray(x[row])[:] += 1

    threads = [threading.Thread(target=work, args=(row,)) for row in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_same(x, np.full((4, 64), 100))
    assert launches_of_three_operations(x) == LAZY


# The flags of a buffer request.

WRITABLE, FORMAT, ND, STRIDES = 0x1, 0x4, 0x8, 0x18
C_CONTIGUOUS, F_CONTIGUOUS, ANY_CONTIGUOUS, INDIRECT = 0x38, 0x58, 0x98, 0x118


class PyBuffer(ctypes.Structure):
    _fields_ = (
        ("buf", ctypes.c_void_p),
        ("obj", ctypes.c_void_p),
        ("len", ctypes.c_ssize_t),
        ("itemsize", ctypes.c_ssize_t),
        ("readonly", ctypes.c_int),
        ("ndim", ctypes.c_int),
        ("format", ctypes.c_char_p),
        ("shape", ctypes.POINTER(ctypes.c_ssize_t)),
        ("strides", ctypes.POINTER(ctypes.c_ssize_t)),
        ("suboffsets", ctypes.c_void_p),
        ("internal", ctypes.c_void_p),
    )


def request_buffer(exporter, flags):
    view = PyBuffer()
    ctypes.pythonapi.PyObject_GetBuffer(ctypes.py_object(exporter), ctypes.byref(view), flags)
    try:
        shape, strides = (
            each[: view.ndim] if each else None for each in (view.shape, view.strides)
        )
        first = ctypes.string_at(view.buf, min(view.len, view.itemsize))
        return view.len, view.itemsize, view.readonly, view.format, shape, strides, first
    finally:
        ctypes.pythonapi.PyBuffer_Release(ctypes.byref(view))


@pytest.mark.parametrize(
    "name", ["whole", "transposed", "block", "reversed", "no axes", "repeated"]
)
def test_buffer_requests_are_answered_as_by_numpy(reachable, name):
    host = whole_numbers((4, 6), np.float32)
    x = reachable(host)
    if name == "repeated":
        x, host = st.broadcast_to(x, (2, 4, 6)), np.broadcast_to(host, (2, 4, 6))
    else:
        x, host = VIEWS[name](x), VIEWS[name](host)
    # The last is the request of `np.ndarray(buffer=x)`, whose export lasts.
    for layout in (0, ND, STRIDES, C_CONTIGUOUS, F_CONTIGUOUS, INDIRECT, ANY_CONTIGUOUS):
        for flags in (layout, layout | WRITABLE, layout | FORMAT):
            try:
                expected = request_buffer(host, flags)
            except ValueError:
                with pytest.raises(BufferError, match="copy it first"):
                    request_buffer(x, flags)
            else:
                assert request_buffer(x, flags) == expected, hex(flags)
        assert layout == ANY_CONTIGUOUS or not st._core.is_shared(x)


def test_buffers_serve_the_standard_library(reachable, tmp_path):
    host = whole_numbers((3, 5), np.int16)
    path = tmp_path / "bytes"
    path.write_bytes(reachable(host))
    x = reachable(np.zeros_like(host))
    with path.open("rb") as file:
        assert file.readinto(x) == host.nbytes
    assert_same(x, host)
    assert memoryview(x.T).tolist() == host.T.tolist()
    assert bytes(x[:0]) == b""


def test_memory_has_the_same_protocols(device):
    for kind in reachable_kinds(device):
        memory = st.Memory(6, np.int32, kind=kind)
        for number, function in enumerate(EXPORTS.values()):
            function(memory)[:] = number
            assert_same(memory.view(np.int32, (2, 3)), np.full((2, 3), number, np.int32))
    memory = st.Memory(6, np.int32)
    st.from_dlpack(memory)[...] = 7
    assert_same(np.asarray(memory), np.full(6, 7, np.int32))
