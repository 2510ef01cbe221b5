"""The CUDA array interface, and the peers' kernels that take arrays by it."""

import numpy as np
import pytest
from peer_libraries import (
    ROUNDS,
    SIZE,
    filled,
    on_cuda,
    on_either,
    only_interface,
    settled,
    take_turns,
)
from support import assert_same, whole_numbers

import striate as st

pytestmark = on_either


@on_cuda
def test_interface_export_is_ordered(peer, queue, stall):
    for number in ROUNDS:
        x = settled(0)
        stall(queue)
        st.add(x, number, out=x, queue=queue)
        theirs = peer.from_interface(x)
        peer.stall()
        theirs *= 2
        assert_same(st.add(x, 1, queue=queue), filled(2 * number + 1))


@on_cuda
def test_interface_import_is_ordered(peer, queue, stall):
    theirs = peer.upload(filled(0))
    take_turns(peer, theirs, st.asarray(only_interface(theirs), copy=False), queue, stall)


@on_cuda
def test_interface_carries_negative_strides(cupy):
    host = whole_numbers((4, 6), np.float64)
    theirs = cupy.from_interface(st.asarray(host)[::-1, ::-2])
    assert_same(cupy.download(theirs + 0), host[::-1, ::-2])
    x = st.asarray(only_interface(cupy.upload(host)[::-1, ::-2]), copy=False)
    assert_same(x, host[::-1, ::-2])


@on_cuda
def test_we_wait_for_the_stream_in_an_interface(cupy, queue):
    stream = cupy.new_stream()
    for number in ROUNDS:
        theirs = cupy.upload(filled(0))
        with stream:
            cupy.stall()
            theirs.fill(number)
            offer = only_interface(theirs)
        assert offer.__cuda_array_interface__["stream"] == stream.ptr
        x = st.asarray(offer, copy=False)
        assert_same(st.multiply(x, 2, queue=queue), filled(2 * number))
    st.wait()


@on_cuda
def test_stream_in_an_interface_does_not_overtake_our_copy(cupy, queue, stall):
    stream = cupy.new_stream()
    for number in ROUNDS:
        theirs = cupy.upload(filled(number))
        stall(queue)
        with stream:
            x = st.asarray(only_interface(theirs), queue=queue)
            theirs.fill(-1)
        assert_same(x, filled(number))
        cupy.wait()
    st.wait()


@on_cuda
def test_consumers_stream_may_be_destroyed_after_the_exchange(cupy, stall, device):
    for number in ROUNDS:
        x = settled(0)
        stall(st.current_queue(device))
        x += number
        with cupy.new_stream():
            theirs = cupy.from_dlpack(x)
        assert_same(cupy.download(theirs), filled(number))
        st.wait()


@on_cuda
def test_cupy_kernels_work_on_our_array(cupy, queue, stall):
    source = 'extern "C" __global__ void twice(int* x) { x[blockIdx.x] *= 2; }'
    twice = cupy.cupy.RawKernel(source, "twice")
    increment = cupy.cupy.ElementwiseKernel("int32 x", "int32 y", "y = x + 1")
    for number in ROUNDS:
        x = settled(0)
        stall(queue)
        st.add(x, number, out=x, queue=queue)
        theirs = cupy.cupy.asarray(x)
        twice((SIZE,), (1,), (theirs,))
        increment(theirs, theirs)
        assert_same(st.add(x, 1, queue=queue), filled(2 * number + 2))


@pytest.fixture
def numba_cuda(device, monkeypatch):
    # numba-cuda still refers to this alias, which NumPy has removed.
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)
    module = pytest.importorskip("numba.cuda")
    if not module.is_available():
        pytest.skip("Numba has no CUDA")
    return module


@on_cuda
def test_numba_kernel_works_on_our_array(numba_cuda, queue, stall):
    @numba_cuda.jit
    def double(array):
        array[numba_cuda.grid(1)] *= 2

    for number in ROUNDS:
        x = settled(0)
        stall(queue)
        st.add(x, number, out=x, queue=queue)
        double[SIZE // 256, 256](numba_cuda.as_cuda_array(x))
        double[SIZE // 256, 256](x)
        assert_same(st.add(x, 1, queue=queue), filled(4 * number + 1))


@on_cuda
def test_we_wait_for_numbas_stream(numba_cuda, device, queue, stall):
    # Numba's own streams wait for the default one, which would hide a mistake.
    other = st.Queue(device)
    stream = numba_cuda.external_stream(other.native_handle)
    pinned = numba_cuda.pinned_array(SIZE, np.int32)
    theirs = numba_cuda.device_array(SIZE, np.int32, stream=stream)
    for number in ROUNDS:
        pinned[:] = number
        stall(other)
        # Asking for the handle hands that work to the driver.
        handle = other.native_handle
        theirs.copy_to_device(pinned, stream=stream)
        offer = only_interface(theirs)
        assert offer.__cuda_array_interface__["stream"] == handle
        x = st.asarray(offer, copy=False)
        assert_same(st.multiply(x, 2, queue=queue), filled(2 * number))
        other.wait()
