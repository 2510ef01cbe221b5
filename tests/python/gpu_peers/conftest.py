"""Exchanges with PyTorch, CuPy, JAX and Numba. Each test skips without its library.

A missing wait shows only while the other side is still busy, so these tests stall it first. They
repeat, since compiling or allocating in the first round may wait for the device by accident.
PyTorch and JAX also run on the CPU.
"""

import contextlib

import numpy as np
import pytest
from peer_libraries import SIZE, STALL_SIZE, STALL_STEPS, CuPy, Torch

import striate as st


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
