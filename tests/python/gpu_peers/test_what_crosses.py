"""The dtypes, views and kinds of memory that cross to PyTorch and CuPy, and back."""

import numpy as np
from peer_libraries import (
    SIZE,
    Torch,
    filled,
    on_cuda,
    on_either,
    only_interface,
    settled,
)
from support import DTYPES, assert_same, whole_numbers

import striate as st

pytestmark = on_either

VIEWS = {
    "whole": lambda a: a,
    "transposed": lambda a: a.T,
    "block": lambda a: a[1:, 1::2],
    "no axes": lambda a: a[1, 2, ...],
    "empty": lambda a: a[2:2],
}


def test_every_dtype_crosses(peer, device):
    for dtype in DTYPES:
        host = whole_numbers(7, dtype)
        assert_same(peer.download(peer.from_dlpack(st.asarray(host))), host, dtype)
        imported = st.from_dlpack(peer.upload(host))
        assert imported.device == device
        assert_same(imported, host, dtype)


def test_peer_writes_to_our_views(peer):
    for name, view in VIEWS.items():
        expected = whole_numbers((4, 6), np.float32)
        x = st.asarray(expected)
        theirs = peer.from_dlpack(view(x))
        assert_same(peer.download(theirs), view(expected), name)
        theirs += 20
        view(expected)[...] += 20
        assert_same(x, expected, name)


def test_we_write_to_the_peers_views(peer):
    for name, view in VIEWS.items():
        expected = whole_numbers((4, 6), np.float32)
        theirs = peer.upload(expected)
        x = st.from_dlpack(view(theirs), copy=False)
        assert_same(x, view(expected), name)
        x += 20
        view(expected)[...] += 20
        assert_same(peer.download(theirs), expected, name)


def test_asarray_copies_unless_told_not_to(peer, device):
    theirs = peer.upload(filled(1))
    copied, shared = st.asarray(theirs), st.asarray(theirs, copy=False)
    peer.fill(theirs, 2)
    assert copied.device == shared.device == st.device_of(theirs) == device
    assert_same(copied, filled(1))
    assert_same(shared, filled(2))


def test_peer_cannot_change_a_value(peer):
    total = st.sum(st.arange(5))
    theirs = peer.from_dlpack(total)
    assert_same(peer.download(theirs), np.int64(10))
    peer.fill(theirs, 0)
    assert_same(total, np.int64(10))


def test_array_is_lazy_again_when_the_peer_lets_go(peer):
    x = settled(0)
    theirs = peer.from_dlpack(x)
    assert st._core.is_shared(x)
    del theirs
    assert not st._core.is_shared(x)


@on_cuda
def test_managed_memory_crosses(cupy):
    x = st.array(filled(1), memory="shared")
    theirs = cupy.from_dlpack(x)
    cupy.stall()
    theirs += 1
    x *= 2
    assert_same(np.asarray(x), filled(4))

    theirs = cupy.cupy.ndarray(SIZE, np.int32, cupy.cupy.cuda.malloc_managed(4 * SIZE))
    for number, source in enumerate((theirs, only_interface(theirs)), 1):
        cupy.stall()
        theirs.fill(number)
        assert_same(np.asarray(st.asarray(source, copy=False)), filled(number))


@on_cuda
def test_pinned_tensor_is_shared(device):
    tensor = Torch(device).torch.zeros(SIZE).pin_memory()
    x = st.from_dlpack(tensor)
    x += 1
    assert x.device == st.device_of(tensor)
    assert_same(tensor.numpy(), np.ones(SIZE, np.float32))
