"""Exchanges with PyTorch, CuPy, JAX and Numba. Each test skips without its library.

A missing wait shows only while the other side is still busy, so these tests stall it first. They
repeat, since compiling or allocating in the first round may wait for the device by accident.
PyTorch and JAX also run on the CPU.
"""

import contextlib
import types

import numpy as np
import pytest
from support import DTYPES, assert_same, counting, whole_numbers

import striate as st

pytestmark = pytest.mark.devices("cuda:0", "cpu-interpreter")
on_cuda = pytest.mark.devices("cuda:0")

SIZE = 1 << 16
ROUNDS = (1, 2, 3)
# About a tenth of a second on a large GPU, either way.
STALL_CYCLES = 200_000_000
STALL_SIZE, STALL_STEPS = 1 << 27, 300

VIEWS = {
    "whole": lambda a: a,
    "transposed": lambda a: a.T,
    "block": lambda a: a[1:, 1::2],
    "no axes": lambda a: a[1, 2, ...],
    "empty": lambda a: a[2:2],
}


def filled(value):
    return np.full(SIZE, value, np.int32)


def settled(value):
    x = st.asarray(filled(value))
    st.wait()
    return x


def only_interface(array):
    """Hides DLPack, which striate would prefer."""
    interface = array.__cuda_array_interface__
    return types.SimpleNamespace(array=array, __cuda_array_interface__=interface)


class Torch:
    def __init__(self, device):
        self.torch = pytest.importorskip("torch")
        self.device = device.backend
        if self.device == "cuda" and not self.torch.cuda.is_available():
            pytest.skip("PyTorch has no CUDA")
        self.from_dlpack = self.torch.from_dlpack

    def from_interface(self, x):
        return self.torch.as_tensor(only_interface(x), device="cuda")

    def upload(self, host):
        tensor = self.torch.from_numpy(host.copy()).to(self.device)
        self.wait()
        return tensor

    def download(self, tensor):
        return tensor.cpu().numpy().copy()

    def full(self, value):
        return self.torch.full((SIZE,), value, dtype=self.torch.int32, device=self.device)

    def fill(self, tensor, value):
        tensor.fill_(value)

    def new_stream(self):
        return self.torch.cuda.Stream()

    def using(self, stream):
        return self.torch.cuda.stream(stream)

    def stall(self):
        if self.device == "cuda":
            self.torch.cuda._sleep(STALL_CYCLES)

    def wait(self):
        if self.device == "cuda":
            self.torch.cuda.synchronize()


class CuPy:
    SPIN = """
        extern "C" __global__ void spin(long long cycles) {
          const long long start = clock64();
          while (clock64() - start < cycles) {}
        }
    """

    def __init__(self, device):
        if device.backend != "cuda":
            pytest.skip("CuPy needs a GPU")
        self.cupy = pytest.importorskip("cupy")
        self.spin = self.cupy.RawKernel(self.SPIN, "spin")
        self.from_dlpack = self.cupy.from_dlpack

    def from_interface(self, x):
        return self.cupy.asarray(only_interface(x))

    def upload(self, host):
        array = self.cupy.array(host)
        self.wait()
        return array

    def download(self, array):
        return array.get()

    def full(self, value):
        return self.cupy.full(SIZE, value, np.int32)

    def fill(self, array, value):
        array.fill(value)

    def new_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def using(self, stream):
        return stream

    def stall(self):
        self.spin((1,), (1,), (np.int64(STALL_CYCLES),))

    def wait(self):
        self.cupy.cuda.Device().synchronize()


@pytest.fixture(params=[Torch, CuPy], ids=["torch", "cupy"])
def peer(request, device):
    library = request.param(device)
    yield library
    library.wait()


@pytest.fixture
def cupy(device):
    library = CuPy(device)
    yield library
    library.wait()


@pytest.fixture(params=["default stream", "side stream"])
def their_stream(request, peer, device):
    """Makes a context in which the peer uses that stream. A side stream ignores the default one."""
    if request.param == "default stream":
        yield contextlib.nullcontext
        return
    if device.backend != "cuda":
        pytest.skip("the CPU has no streams")
    stream = peer.new_stream()
    yield lambda: peer.using(stream)
    st.wait()
    peer.wait()


@pytest.fixture(params=["default queue", "own queue"])
def queue(request, device):
    return st.current_queue(device) if request.param == "default queue" else st.Queue(device)


@pytest.fixture
def stall(device):
    """Gives a queue enough work that whatever follows it there is still pending."""
    ballast = st.zeros(STALL_SIZE if device.backend == "cuda" else SIZE, np.float32)
    st.wait()

    def run(queue):
        for _ in range(STALL_STEPS):
            st.add(ballast, 1, out=ballast, queue=queue)
            queue.flush()

    return run


# What crosses.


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


# Order at an exchange.


def test_peer_waits_for_our_write(peer, their_stream, queue, stall):
    for number in ROUNDS:
        x = settled(0)
        stall(queue)
        st.add(x, number, out=x, queue=queue)
        with their_stream():
            assert_same(peer.download(peer.from_dlpack(x) * 2), filled(2 * number))


def test_peers_write_waits_for_our_read(peer, their_stream, queue, stall):
    for number in ROUNDS:
        x = settled(number)
        stall(queue)
        doubled = st.multiply(x, 2, queue=queue)
        with their_stream():
            theirs = peer.from_dlpack(x)
            peer.fill(theirs, -1)
        peer.wait()
        assert_same(doubled, filled(2 * number))


def test_we_wait_for_the_peers_write(peer, their_stream, queue):
    for number in ROUNDS:
        theirs = peer.upload(filled(0))
        with their_stream():
            peer.stall()
            peer.fill(theirs, number)
            x = st.from_dlpack(theirs)
        assert_same(st.multiply(x, 2, queue=queue), filled(2 * number))


@pytest.mark.parametrize(
    "copy", [st.asarray, lambda a: st.from_dlpack(a, copy=True)], ids=["asarray", "from_dlpack"]
)
def test_peer_may_overwrite_what_we_have_copied(peer, their_stream, queue, stall, copy):
    for number in ROUNDS:
        theirs = peer.upload(filled(number))
        stall(queue)
        with their_stream(), queue:
            x = copy(theirs)
            peer.fill(theirs, -1)
        assert_same(x, filled(number))
        peer.wait()


def test_borrow_is_lazy_and_ordered_at_both_ends(peer, their_stream, queue, stall):
    def compute(x):
        x += 1
        x *= 2

    for number in ROUNDS:
        theirs = peer.upload(filled(0))
        with their_stream():
            peer.stall()
            peer.fill(theirs, number)
            with queue, st.borrow(theirs) as x:
                compute(x)
            assert_same(peer.download(theirs), filled(2 * number + 2))
            with queue, st.borrow(theirs) as x:
                stall(queue)
                compute(x)
            assert_same(peer.download(theirs), filled(4 * number + 6))

    theirs = peer.upload(filled(0))
    with counting() as count, queue, st.borrow(theirs) as x:
        compute(x)
    assert count.launches == 1


# Order after it.


def take_turns(peer, theirs, x, queue, stall):
    """Each side's step follows the other's, which has not run yet. Both hold zeros at first."""
    for _ in ROUNDS:
        peer.stall()
        theirs += 1
        st.multiply(x, 2, out=x, queue=queue)
        stall(queue)
        st.multiply(x, 2, out=x, queue=queue)
        theirs += 3
    assert_same(peer.download(theirs), filled(147))
    assert_same(x, filled(147))


def test_default_stream_needs_no_more_waits_after_an_export(peer, queue, stall):
    x = settled(0)
    take_turns(peer, peer.from_dlpack(x), x, queue, stall)


def test_default_stream_needs_no_more_waits_after_an_import(peer, queue, stall):
    theirs = peer.upload(filled(0))
    take_turns(peer, theirs, st.from_dlpack(theirs), queue, stall)


@on_cuda
def test_consumer_that_names_no_stream_needs_no_waits(peer, queue, stall):
    # So does mpi4py, which then uses the memory outside all of our streams.
    def without_stream(x):
        return types.SimpleNamespace(
            __dlpack__=lambda **options: x.__dlpack__(**options | {"stream": -1}),
            __dlpack_device__=x.__dlpack_device__,
        )

    stream = peer.new_stream()
    for number in ROUNDS:
        x = settled(0)
        stall(queue)
        st.add(x, number, out=x, queue=queue)
        with peer.using(stream):
            theirs = peer.from_dlpack(without_stream(x))
            assert_same(peer.download(theirs), filled(number))
            stall(queue)
            st.multiply(x, 2, out=x, queue=queue)
            assert_same(peer.download(theirs), filled(2 * number))
            stall(queue)
            queue.memcpy(x, st.full(SIZE, 7, np.int32, queue=queue))
            assert_same(peer.download(theirs), filled(7))


@on_cuda
def test_side_stream_stays_in_order_as_a_queue(peer, device, stall):
    theirs, stream = peer.upload(filled(0)), peer.new_stream()
    with peer.using(stream):
        take_turns(peer, theirs, st.from_dlpack(theirs), st.Queue(device, stream=stream), stall)


# Lifetimes.


def test_peers_memory_is_not_reused_under_our_work(peer, their_stream, queue, stall):
    for number in ROUNDS:
        with their_stream():
            x = st.from_dlpack(peer.full(number))
            stall(queue)
            doubled = st.multiply(x, 2, queue=queue)
            del x
            noise = [peer.full(-1) for _ in range(8)]
        assert_same(doubled, filled(2 * number))
        peer.wait()
        del noise


def test_our_memory_is_not_reused_under_the_peers_work(peer, queue):
    for number in ROUNDS:
        theirs = peer.from_dlpack(st.full(SIZE, number, np.int32, queue=queue))
        peer.stall()
        doubled = theirs * 2
        del theirs
        st.wait(*(st.full(SIZE, -1, np.int32, queue=queue) for _ in range(8)))
        assert_same(peer.download(doubled), filled(2 * number))


# The CUDA array interface.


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


# Other kinds of memory.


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


# JAX, whose arrays never change, and which chooses its own streams.


@pytest.fixture
def jax(device, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    module = pytest.importorskip("jax")
    if device.backend == "cuda" and module.default_backend() != "gpu":
        pytest.skip("JAX has no CUDA")
    with module.default_device(module.devices("gpu" if device.backend == "cuda" else "cpu")[0]):
        yield module


def test_dtypes_cross_to_and_from_jax(jax, device):
    # JAX narrows the others by default.
    for dtype in ("bool", "int8", "uint16", "int32", "float16", "float32", "complex64"):
        host = whole_numbers((4, 6), dtype)
        assert_same(np.asarray(jax.numpy.from_dlpack(st.asarray(host))), host, dtype)
        x = st.from_dlpack(jax.numpy.asarray(host))
        assert x.device == device
        assert_same(x, host, dtype)


def test_jax_waits_for_our_write(jax, queue, stall):
    for number in ROUNDS:
        x = settled(0)
        stall(queue)
        st.add(x, number, out=x, queue=queue)
        assert_same(np.asarray(jax.numpy.from_dlpack(x) * 2), filled(2 * number))


def test_we_wait_for_jax(jax, device, queue):
    size = STALL_SIZE if device.backend == "cuda" else SIZE

    @jax.jit
    def slowly(array):
        return jax.lax.fori_loop(0, STALL_STEPS, lambda step, array: (array ^ step) + 1, array)

    for number in ROUNDS:
        expected = number
        for step in range(STALL_STEPS):
            expected = (expected ^ step) + 1
        x = st.from_dlpack(slowly(jax.numpy.full(size, number, np.int32)))
        assert_same(st.multiply(x[-SIZE:], 2, queue=queue), filled(2 * expected))


# Their kernels.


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
