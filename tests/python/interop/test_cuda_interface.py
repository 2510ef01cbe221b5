"""`__cuda_array_interface__`, in both directions."""

import gc
import types

import numpy as np
import pytest
from exchange import (
    IMMEDIATE,
    VIEWS,
    launches_of_three_operations,
    on_cuda,
)
from support import assert_same, whole_numbers

import striate as st


def offering(interface, owner=None):
    return types.SimpleNamespace(__cuda_array_interface__=interface, owner=owner)


def test_only_cuda_memory_has_the_interface(device):
    for holder in (st.zeros(3), st.Memory(3)):
        assert hasattr(holder, "__cuda_array_interface__") == (device.backend == "cuda")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "'version' must be"),
        ({"version": None}, "'version' must be"),
        ({"shape": 4}, "'shape' must be"),
        ({"shape": (2.5,)}, "'shape' must be"),
        ({"shape": (-4,)}, "negative"),
        ({"shape": (1,) * 33}, "33 axes"),
        ({"shape": (1 << 70,)}, "out of bounds"),
        ({"shape": (1 << 40, 1 << 40)}, "address space"),
        ({"strides": (1 << 62,)}, "address space"),
        ({"strides": (4, 4)}, "do not go with"),
        ({"typestr": ">f4"}, "'typestr' must be"),
        ({"typestr": "|O8"}, "'typestr' must be"),
        ({"typestr": None}, "'typestr' must be"),
        ({"data": 16}, "'data' must be"),
        ({"data": (16,)}, "'data' must be"),
        ({"data": (0, False)}, "not in CUDA's memory"),
        ({"stream": 0}, "'stream' must be"),
        ({"stream": "default"}, "'stream' must be"),
        ({"mask": ()}, "'mask' must be"),
        ({}, "not in CUDA's memory"),
    ],
    ids=str,
)
def test_lying_interface_is_refused(change, message):
    host = np.zeros(4, np.float32)
    interface = {"version": 3, "shape": (4,), "typestr": "<f4", "data": (host.ctypes.data, False)}
    with pytest.raises(BufferError, match=message), st.borrow(offering(interface | change)):
        pass


@on_cuda
def test_interface_describes_the_view(device):
    x = st.zeros((4, 6), np.float32)
    whole, part = x.__cuda_array_interface__, x[1:, ::-2].__cuda_array_interface__
    address = whole["data"][0]
    common = {"version": 3, "typestr": "<f4", "stream": 1}
    assert whole == common | {"shape": (4, 6), "strides": None, "data": (address, False)}
    assert part == common | {"shape": (3, 3), "strides": (24, -8), "data": (address + 44, False)}
    assert x[:0].__cuda_array_interface__["data"] == (0, False)
    assert st.broadcast_to(x, (2, 4, 6)).__cuda_array_interface__["data"] == (address, True)


@on_cuda
def test_interface_shares_for_ever(device):
    x = st.zeros(100, np.int32)
    assert x.__cuda_array_interface__["shape"] == (100,)
    gc.collect()
    assert launches_of_three_operations(x) == IMMEDIATE


@on_cuda
@pytest.mark.parametrize("kind", ["device", "shared", "host"])
def test_interface_round_trip_shares_every_layout(device, kind):
    for name, view in VIEWS.items():
        expected = whole_numbers((4, 6), np.int16)
        x = st.array(expected, memory=kind)
        imported = st.asarray(offering(view(x).__cuda_array_interface__, x), copy=False)
        assert imported.device == device
        imported += 5
        view(expected)[...] += 5
        assert_same(x, expected, name)


@on_cuda
def test_interface_of_a_value_is_a_copy_that_lives_with_it(device):
    total = st.sum(st.arange(5))
    imported = st.asarray(offering(total.__cuda_array_interface__, total), copy=False)
    st.wait(*(st.full((), -1) for _ in range(4)))
    assert_same(imported, np.int64(10))
    imported[...] = 0
    assert_same(total, np.int64(10))


@on_cuda
def test_interface_that_reaches_past_cuda_memory_is_refused(device):
    x = st.zeros(4, np.float32)
    stranger = offering(x.__cuda_array_interface__ | {"shape": (1 << 50,)}, x)
    with pytest.raises(BufferError, match="not in CUDA's memory"), st.borrow(stranger):
        pass
