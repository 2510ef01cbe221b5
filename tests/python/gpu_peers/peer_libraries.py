"""PyTorch and CuPy behind one interface, and what the tests of exchanges with them share."""

import types

import numpy as np
import pytest
from support import assert_same

import striate as st

on_either = pytest.mark.devices("cuda:0", "cpu-interpreter")
on_cuda = pytest.mark.devices("cuda:0")

SIZE = 1 << 16
ROUNDS = (1, 2, 3)
# About a tenth of a second on a large GPU, either way.
STALL_CYCLES = 200_000_000
STALL_SIZE, STALL_STEPS = 1 << 27, 300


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
