"""JAX, whose arrays never change, and which chooses its own streams."""

import numpy as np
import pytest
from peer_libraries import (
    ROUNDS,
    SIZE,
    STALL_SIZE,
    STALL_STEPS,
    filled,
    on_either,
    settled,
)
from support import assert_same, whole_numbers

import striate as st

pytestmark = on_either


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
