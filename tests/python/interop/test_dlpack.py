"""DLPack's capsules and keywords. Producers and consumers written with ctypes check the bytes."""

import ctypes
import gc
import sys
import threading
import types

import numpy as np
import pytest
from support import assert_same, counting

import striate as st

on_cpu = pytest.mark.devices("cpu")
on_cuda = pytest.mark.devices("cuda")
off_cpu = pytest.mark.devices("cuda", "opencl")

CPU, CUDA, CUDA_HOST, OPENCL, ROCM, CUDA_MANAGED = 1, 2, 3, 4, 10, 13
READ_ONLY, IS_COPIED = 1, 2
VERSION = (1, 0)

Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", Deleter),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


def capsule_function(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((f"PyCapsule_{name}", ctypes.pythonapi))


new_capsule = capsule_function(
    "New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)
capsule_name = capsule_function("GetName", ctypes.c_char_p, ctypes.py_object)
rename_capsule = capsule_function("SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)
capsule_pointer = capsule_function("GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)

# A capsule keeps only the address of its name.
VERSIONED_NAME, USED_NAME = b"dltensor_versioned", b"used_dltensor_versioned"


def contents(capsule):
    managed = Versioned.from_address(capsule_pointer(capsule, VERSIONED_NAME))
    managed.capsule = capsule
    return managed


def exported(x, **options):
    return contents(x.__dlpack__(max_version=VERSION, **options))


def integers(*values):
    return (ctypes.c_int64 * len(values))(*values)


class Producer:
    """Offers the numbers 0 to 11 in int32, as the fields describe them."""

    def __init__(self, major=1, flags=0, **fields):
        self.host = np.arange(12, dtype=np.int32)
        self.capsules, self.deletions = [], []
        usual = {"data": self.host.ctypes.data, "device_type": CPU, "ndim": 2}
        usual |= {"bits": 32, "lanes": 1, "shape": integers(3, 4)}
        self.tensor = Tensor(**usual | fields)
        self.deleter = Deleter(self.deletions.append)
        self.managed = Versioned(major, 3, None, self.deleter, flags, self.tensor)

    def __dlpack_device__(self):
        return CPU, 0

    def __dlpack__(self, **options):
        self.capsules.append(new_capsule(ctypes.addressof(self.managed), VERSIONED_NAME, None))
        return self.capsules[-1]


def stranger(x, method=None):
    """Hides what x is, so that only the protocol can reach it."""
    return types.SimpleNamespace(
        __dlpack__=method or x.__dlpack__, __dlpack_device__=x.__dlpack_device__
    )


def legacy(x):
    return stranger(x, lambda stream=None: x.__dlpack__(stream=stream))


def kinds_of(device):
    return ["device", *(k for k in ("shared", "host") if f"{k}_memory" in device.capabilities)]


# Export.


def test_device_follows_the_kind_of_memory(device):
    expected = {
        "cpu": {"device": (CPU, 0), "shared": (CPU, 0), "host": (CPU, 0)},
        "cuda": {
            "device": (CUDA, device.index),
            "shared": (CUDA_MANAGED, 0),
            "host": (CUDA_HOST, 0),
        },
        "opencl": {"device": (OPENCL, device.index), "shared": (CPU, 0), "host": (CPU, 0)},
    }[device.backend]
    for kind in kinds_of(device):
        x = st.zeros(3, memory=kind)
        assert x.__dlpack_device__() == expected[kind]
        for copy in (None, True) if expected[kind][0] != OPENCL else ():
            managed = exported(x, copy=copy)
            assert (managed.tensor.device_type, managed.tensor.device_id) == expected[kind]


@pytest.mark.devices("cpu", "cuda")
def test_tensor_describes_the_view(device):
    x = st.zeros((4, 6), np.complex64)
    whole, managed = exported(x), exported(x[1:, ::-2])
    tensor = managed.tensor
    assert (managed.major, managed.flags) == (1, 0)
    assert (tensor.code, tensor.bits, tensor.lanes) == (5, 64, 1)
    assert (tensor.ndim, tensor.shape[:2], tensor.strides[:2]) == (2, [3, 3], [6, -2])
    assert tensor.data + tensor.byte_offset == whole.tensor.data + 11 * 8
    empty, single = exported(x[:0]), exported(x[0, 1, ...])
    assert (empty.tensor.data, empty.tensor.shape[:2]) == (None, [0, 6])
    assert (single.tensor.data, single.tensor.ndim) == (whole.tensor.data + 8, 0)


@on_cpu
def test_max_version_chooses_the_capsule(device):
    x = st.arange(3)
    names = {None: b"dltensor", (0, 8): b"dltensor", (1, 0): VERSIONED_NAME, (2, 1): VERSIONED_NAME}
    for version, name in names.items():
        assert capsule_name(x.__dlpack__(max_version=version)) == name
    assert np.shares_memory(np.from_dlpack(legacy(x)), np.asarray(x))


@pytest.mark.devices("cpu", "cuda")
def test_read_only_array_needs_a_versioned_capsule(device):
    x = st.broadcast_to(st.arange(3), (2, 3))
    assert exported(x).flags == READ_ONLY
    assert exported(x, copy=True).flags == IS_COPIED
    assert capsule_name(x.__dlpack__(copy=True)) == b"dltensor"
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__()


def test_copy_leaves_the_array_private(device):
    for kind in kinds_of(device):
        x = st.array(np.arange(6), memory=kind)
        host = np.from_dlpack(x[::-1], device="cpu", copy=True)
        assert_same(host, np.arange(6)[::-1])
        host[:] = 0
        assert_same(x, np.arange(6))
        assert not st._core.is_shared(x)


@off_cpu
def test_device_memory_reaches_the_cpu_only_by_copy(device):
    x = st.arange(6)
    assert exported(x, dl_device=(CPU, 0)).flags == IS_COPIED
    assert_same(np.from_dlpack(x, device="cpu"), np.arange(6))
    with pytest.raises(BufferError, match="cannot reach"):
        exported(x, dl_device=(CPU, 0), copy=False)


@pytest.mark.devices("opencl")
def test_opencl_device_memory_is_not_exported(device):
    with pytest.raises(BufferError, match=r"dl_device=\(1, 0\)"):
        exported(st.arange(6))


@on_cuda
def test_cuda_is_a_target_for_other_memory(device):
    target = (CUDA, device.index)
    assert exported(st.zeros(3, device="cpu"), dl_device=target).flags == IS_COPIED
    for kind in ("shared", "host"):
        managed = exported(st.zeros(3, memory=kind), dl_device=target, copy=False)
        assert (managed.tensor.device_type, managed.flags) == (CUDA, 0)


@pytest.mark.devices("cpu", "cuda")
def test_value_is_exported_as_a_copy(device):
    total = st.sum(st.arange(5))
    assert exported(total).flags == IS_COPIED
    with pytest.raises(BufferError, match="scalar"):
        exported(total, copy=False)
    st.from_dlpack(total)[...] = 0
    st.from_dlpack(stranger(total))[...] = 0
    assert_same(total, np.int64(10))


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"stream": 1}, ValueError),
        ({"max_version": 1}, TypeError),
        ({"max_version": (1, "0")}, TypeError),
        ({"dl_device": "cpu"}, TypeError),
        ({"dl_device": ((1 << 32) + CPU, 0)}, ValueError),
        ({"dl_device": (CPU, 1)}, BufferError),
        ({"dl_device": (ROCM, 0)}, BufferError),
        ({"dl_device": (CUDA, 0), "copy": False}, BufferError),
    ],
    ids=str,
)
def test_bad_keywords_are_refused(options, error):
    x = st.zeros(3, device="cpu")
    with pytest.raises(error, match="__dlpack__"):
        x.__dlpack__(**options)
    assert not st._core.is_shared(x)


@on_cuda
def test_cuda_streams_are_checked(device):
    x = st.arange(3)
    for stream in (None, -1, 1, 2):
        assert exported(x, stream=stream).flags == 0
    for stream in (0, -2):
        with pytest.raises(ValueError, match="stream must be"):
            x.__dlpack__(stream=stream)


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("max_version", [None, VERSION])
def test_unused_capsule_releases_the_export(device, max_version):
    x = st.arange(3)
    capsule = x.__dlpack__(max_version=max_version)
    assert st._core.is_shared(x)
    del capsule
    assert not st._core.is_shared(x)


@pytest.mark.devices("cpu", "cuda")
def test_deleter_runs_on_a_thread_that_python_does_not_know(device):
    x = st.arange(3)
    managed = exported(x)
    rename_capsule(managed.capsule, USED_NAME)
    del managed.capsule
    assert st._core.is_shared(x)
    delete_on_a_native_thread(managed)
    assert not st._core.is_shared(x)


def delete_on_a_native_thread(managed):
    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    assert (
        libc.pthread_create(ctypes.byref(thread), None, managed.deleter, ctypes.byref(managed)) == 0
    )
    assert libc.pthread_join(thread, None) == 0


@on_cpu
def test_native_thread_can_drop_the_last_use_of_python_memory(device):
    host = np.arange(3)
    references = sys.getrefcount(host)
    managed = exported(st.asarray(host, copy=False))
    rename_capsule(managed.capsule, USED_NAME)
    assert sys.getrefcount(host) > references
    delete_on_a_native_thread(managed)
    st.wait()
    assert sys.getrefcount(host) == references


# Import.


@pytest.mark.parametrize(
    ("fields", "view"),
    [
        ({}, lambda a: a.reshape(3, 4)),
        ({"strides": integers(1, 3)}, lambda a: a.reshape(4, 3).T),
        ({"strides": integers(-4, -1), "byte_offset": 44}, lambda a: a[::-1].reshape(3, 4)),
        ({"ndim": 1, "byte_offset": 20}, lambda a: a[5:8]),
        ({"ndim": 0, "shape": None, "byte_offset": 8}, lambda a: a[2, ...]),
        ({"shape": integers(0, 4), "data": None}, lambda a: a[:0].reshape(0, 4)),
    ],
    ids=["no strides", "strides", "negative", "offset", "no axes", "empty"],
)
def test_tensor_is_read_as_specified(fields, view):
    producer = Producer(**fields)
    expected = producer.host.copy()
    x = st.from_dlpack(producer)
    assert_same(x, view(expected))
    x += 20
    view(expected)[...] += 20
    assert_same(producer.host, expected)
    del x
    st.wait()
    assert len(producer.deletions) == 1


def test_deleter_runs_once_when_the_last_view_goes_on_any_thread():
    producer = Producer()
    views = [st.from_dlpack(producer)[1]]
    assert [capsule_name(capsule) for capsule in producer.capsules] == [USED_NAME]
    gc.collect()
    assert producer.deletions == []
    thread = threading.Thread(target=views.clear)
    thread.start()
    thread.join()
    st.wait()
    assert producer.deletions == [ctypes.addressof(producer.managed)]


def test_deleter_may_be_null():
    producer = Producer()
    producer.managed.deleter = Deleter()
    assert int(st.sum(st.from_dlpack(producer))) == 66
    st.wait()


def test_deleter_may_use_striate():
    producer, totals = Producer(), []
    deleter = Deleter(lambda _: totals.append(int(st.sum(st.arange(5, device="cpu")))))
    producer.managed.deleter = deleter
    with st.borrow(producer) as x:
        total = st.sum(x)
        del x
    st.wait()
    assert (int(total), totals) == (66, [10])


def test_deleter_leaves_an_exception_on_its_way():
    producer = Producer()
    with pytest.raises(IndexError, match="out of bounds"):
        st.from_dlpack(producer)[3]
    st.wait()
    assert len(producer.deletions) == 1


def test_read_only_flag_is_kept():
    producer = Producer(flags=READ_ONLY)
    assert not st.from_dlpack(producer).flags.writeable
    assert st.from_dlpack(producer, copy=True).flags.writeable
    st.wait()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"major": 2, "ndim": -1}, "version 2"),
        ({"ndim": -1}, "axes"),
        ({"ndim": 1 << 20}, "axes"),
        ({"shape": None}, "shape is null"),
        ({"shape": integers(3, -4)}, "negative"),
        ({"shape": integers(1 << 40, 1 << 40)}, "address space"),
        ({"strides": integers(1 << 62, 1)}, "address space"),
        ({"data": None}, "null address"),
        ({"byte_offset": 1}, "int32"),
        ({"lanes": 4}, "4 lanes"),
        ({"bits": 4}, "4 bits"),
        ({"code": 4, "bits": 16}, "code 4"),
        ({"device_type": OPENCL}, r"device \(4, 0\)"),
        ({"device_type": CUDA_MANAGED}, "does not know its address"),
    ],
    ids=lambda value: value if isinstance(value, str) else "+".join(value),
)
def test_malformed_tensor_is_refused_and_deleted(fields, message):
    producer = Producer(**fields)
    with pytest.raises(BufferError, match=message):
        st.from_dlpack(producer)
    st.wait()
    assert len(producer.deletions) == len(producer.capsules) > 0


def test_only_an_unused_capsule_is_taken():
    host = np.arange(3)
    capsule = host.__dlpack__(max_version=VERSION)
    assert_same(st.from_dlpack(stranger(host, lambda **_: capsule)), host)
    for result in (capsule, None, new_capsule(8, b"other", None)):
        with pytest.raises(BufferError, match="not an unused DLPack capsule"):
            st.from_dlpack(stranger(host, lambda result=result, **_: result))
    with pytest.raises(AttributeError, match="__dlpack__"):
        st.from_dlpack([1, 2])


def test_legacy_producer_is_shared_read_only_as_in_numpy():
    host = np.arange(3)
    x = st.from_dlpack(legacy(host))
    host[0] = 7
    assert_same(x, host)
    assert not x.flags.writeable
    assert_same(st.from_dlpack(legacy(host), copy=True), host)


def test_producer_copies_what_cannot_be_shared():
    unaligned = np.zeros(17, np.uint8)[1:].view(np.int64)
    field = np.zeros(2, [("a", np.int64), ("b", np.int8)])["a"]
    for host in (unaligned, field):
        host[:] = 3, 4
        assert_same(st.from_dlpack(host), [3, 4])
        with pytest.raises(BufferError):
            st.from_dlpack(host, copy=False)


def test_producer_on_an_unknown_device_copies_only_when_a_device_is_named(device):
    def dlpack(*, dl_device=None, copy=None, **options):
        assert (dl_device, copy) == ((CPU, 0), True)
        return np.arange(3).__dlpack__(**options)

    producer = types.SimpleNamespace(__dlpack__=dlpack, __dlpack_device__=lambda: (ROCM, 0))
    x = st.from_dlpack(producer, device=device)
    assert x.device == device
    assert_same(x, np.arange(3))
    for options in ({}, {"device": device, "copy": False}):
        with pytest.raises(BufferError, match=r"device \(10, 0\)"):
            st.from_dlpack(producer, **options)


@pytest.mark.lazy
def test_own_array_gives_the_same_storage(device):
    x = st.asarray(np.arange(100))
    with counting() as count:
        y = st.from_dlpack(x, copy=False)
        y += 1
        x *= 2
    assert y.device == device
    assert count.launches == 1
    assert_same(y, (np.arange(100) + 1) * 2)


@pytest.mark.devices("cpu", "cuda")
def test_round_trip_keeps_the_device_and_the_kind(device):
    for kind in kinds_of(device):
        x = st.array(np.arange(6), memory=kind)
        y = st.from_dlpack(stranger(x[::-1]))
        assert y.device == st.device_of(stranger(x)) == device
        assert y.__dlpack_device__() == x.__dlpack_device__()
        y += x
        assert_same(x, np.full(6, 5))


def test_import_stays_where_it_is_unless_a_device_is_named(device):
    host = np.arange(6)
    assert st.from_dlpack(host).device == st.Device("cpu")
    copied = st.from_dlpack(host, device=device, copy=True)
    host[:] = 0
    assert copied.device == device
    assert_same(copied, np.arange(6))
    assert not st._core.is_shared(copied)


@off_cpu
def test_another_device_needs_a_copy(device):
    for source, target in ((np.arange(6), device), (st.arange(6), st.Device("cpu"))):
        moved = st.from_dlpack(source, device=target)
        assert moved.device == target
        assert_same(moved, np.arange(6))
        # The standard names both exceptions.
        for error in (BufferError, ValueError):
            with pytest.raises(error, match="copy=False"):
                st.from_dlpack(source, device=target, copy=False)


@off_cpu
def test_cpu_shares_memory_that_the_host_can_reach(device):
    for kind in kinds_of(device)[1:]:
        x = st.array(np.arange(6), memory=kind)
        y = st.from_dlpack(x, device="cpu", copy=False)
        assert y.device == st.Device("cpu")
        y += 1
        x *= 2
        assert_same(y, (np.arange(6) + 1) * 2)


@pytest.mark.parametrize("method", ["__dlpack__", "__array__"])
def test_copy_is_a_bool_or_none(method):
    with pytest.raises(TypeError, match="True, False or None"):
        getattr(st.ones(3, device="cpu"), method)(copy="never")
