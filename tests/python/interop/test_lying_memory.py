"""Capsules and interfaces whose elements are not where they say are refused, not read."""

import ctypes
import mmap
import types
from importlib.util import find_spec

import numpy as np
import pytest
from support import assert_same, run_python

import striate as st
from interop.test_dlpack import CUDA, Producer, integers
from interop.test_sycl import LIBRARIES

FAR = 1 << 50


@pytest.mark.parametrize(
    "fields",
    [
        {"data": 8},
        {"byte_offset": FAR},
        {"byte_offset": 2**64 - FAR},
        {"shape": integers(FAR, 4)},
        {"strides": integers(-FAR, 1)},
    ],
    ids="+".join,
)
@pytest.mark.parametrize("take", [st.from_dlpack, st.asarray])
def test_capsule_that_points_outside_the_process(device, fields, take):
    producer = Producer(**fields)
    with pytest.raises(BufferError, match="not in this process's memory"):
        take(producer)
    st.wait()
    assert len(producer.deletions) == len(producer.capsules) > 0


def test_capsule_of_memory_that_has_been_unmapped():
    producer = Producer()
    with mmap.mmap(-1, 1 << 30, prot=mmap.PROT_WRITE) as pages:
        # Later mappings fill the gap from its top.
        producer.managed.tensor.data = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    with pytest.raises(BufferError, match="not in this process's memory"):
        st.from_dlpack(producer)


@pytest.mark.devices("cuda")
def test_capsule_that_is_not_in_cuda_memory(device):
    x = st.arange(12, dtype=st.int32)
    address = x.__cuda_array_interface__["data"][0]
    for fields in ({}, {"data": address, "shape": integers(FAR, 4)}):
        with pytest.raises(BufferError, match="not in CUDA's memory"):
            st.from_dlpack(Producer(device_type=CUDA, device_id=device.index, **fields))
    assert int(st.sum(x)) == 66


HOST = np.arange(4, dtype=np.int32)


def offering(**changes):
    return types.SimpleNamespace(__array_interface__=HOST.__array_interface__ | changes)


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"data": (8, False)}, BufferError),
        ({"shape": (FAR,)}, BufferError),
        ({"strides": (-FAR,)}, BufferError),
        ({"typestr": ">i4", "descr": [("", ">i4")], "shape": (FAR,)}, BufferError),
        ({"data": bytes(15)}, BufferError),
        ({"data": bytes(16), "offset": 4}, BufferError),
        ({"data": bytes(16), "strides": (-4,)}, BufferError),
        ({"shape": (-1,)}, ValueError),
        ({"strides": (4, 4)}, ValueError),
        ({"typestr": "|O", "shape": (2,), "data": (8, False)}, TypeError),
        ({"typestr": "<U1", "data": (8, False)}, TypeError),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_array_interface_that_lies(device, changes, error):
    for dtype in (None, st.float32):
        with pytest.raises(error):
            st.asarray(offering(**changes), dtype)


def test_array_interface_that_is_true(device):
    assert_same(st.asarray(offering()), HOST)
    assert_same(st.asarray(offering(data=HOST.tobytes(), strides=(-4,), offset=12)), HOST[::-1])
    assert_same(st.asarray(offering(data=b"", shape=(0,))), HOST[:0])


@pytest.mark.skipif(find_spec("dpnp") is None, reason="dpnp is not installed")
def test_sycl_interface_that_lies():
    source = """
        import types

        import dpctl
        import dpnp
        import pytest

        import striate as st

        queue = dpctl.SyclQueue(next(d for d in dpctl.get_devices() if "Intel" in d.vendor))
        lies = [
            *({"shape": shape} for shape in [(5,), (1 << 40,), (-1,)]),
            *({"strides": strides} for strides in [(1 << 30,), (-1,), (1, 1)]),
            *({"offset": offset} for offset in [1, -5, 1 << 40]),
            *({"data": (8, False)}, {"syclobj": None}, {"typestr": "|O"}, {"version": 2}),
        ]
        for kind in ("device", "shared"):
            x = dpnp.arange(4, dtype="float32", usm_type=kind, sycl_queue=queue)
            for lie in lies:
                interface = x.__sycl_usm_array_interface__ | lie
                with pytest.raises((BufferError, ValueError)):
                    st.asarray(types.SimpleNamespace(__sycl_usm_array_interface__=interface))
            assert st.asarray(x).tolist() == [0, 1, 2, 3]
    """
    intel = {"LD_LIBRARY_PATH": LIBRARIES, "OCL_ICD_FILENAMES": LIBRARIES / "libintelocl.so"}
    run_python(source, STRIATE_DEVICE="cpu", **intel)
