"""Kernels in CUDA C and OpenCL C, on our arrays."""

import functools
import pickle

import numpy as np
import pytest
from gates import finish_other_work, pending_event
from support import assert_same, counting

import striate as st

pytestmark = pytest.mark.devices("cuda", "opencl")

PRELUDES = {
    "cuda": """
        #define KERNEL extern "C" __global__
        #define GLOBAL
        #define INT64 long long
        #define X (blockIdx.x * blockDim.x + threadIdx.x)
        #define Y (blockIdx.y * blockDim.y + threadIdx.y)
        #define GROUP_WIDTH blockDim.x
    """,
    "opencl": """
        #define KERNEL __kernel
        #define GLOBAL __global
        #define INT64 long
        #define X get_global_id(0)
        #define Y get_global_id(1)
        #define GROUP_WIDTH get_local_size(0)
    """,
}
SOURCE = """
    KERNEL void axpy(INT64 n, float a, GLOBAL const float* x, GLOBAL float* y) {
      if (X < n) y[X] += a * x[X];
    }

    typedef struct { short column; int row; } Place;
    KERNEL void locate(GLOBAL Place* places, int width) {
      places[Y * width + X].column = X + SCALE * GROUP_WIDTH;
      places[Y * width + X].row = Y;
    }
"""
HOST = np.arange(6, dtype=np.float32)
TWO = np.float32(2)


@functools.cache
def raw(backend, name):
    return st.RawKernel(PRELUDES[backend] + SOURCE, name, options=["-DSCALE=100"])


def test_runs_in_order_on_arrays_and_memory(device):
    axpy = raw(device.backend, "axpy")
    x, y, memory = st.asarray(HOST), st.ones(8, np.float32), st.Memory(7, np.float32)
    before = y * 1
    axpy.launch(6, 6, TWO, x + 1, y[1:7], group=4)
    memory[1:] = HOST
    with counting() as growth:
        axpy.launch(6, 6, TWO, memory[1:], y[1:7])
    assert (growth.launches, growth.compiles) == (1, 0)
    assert_same(y - before, np.pad(4 * HOST + 2, 1))


def test_last_axis_is_x_and_records_are_structs(device):
    places = st.zeros((4, 6), np.dtype([("column", "i2"), ("row", "i4")], align=True))
    raw(device.backend, "locate").launch((4, 6), places, np.int32(6), group=(2, 3))
    assert places.tolist() == [[(300 + x, y) for x in range(6)] for y in range(4)]


def test_takes_a_queue_and_depends(device):
    axpy, x, y = raw(device.backend, "axpy"), st.asarray(HOST), st.asarray(HOST)
    axpy.launch(6, 6, TWO, x, y).wait()
    with pending_event() as gate:
        event = axpy.launch(6, 6, TWO, x, y, queue=st.Queue(), depends=[gate])
        device.default_queue.wait()
        finish_other_work(device)
        assert not event.done
    assert_same(y, 5 * HOST)


def test_takes_host_buffers_only_on_a_cpu(device):
    axpy, x, y = raw(device.backend, "axpy"), st.asarray(HOST), HOST.copy()
    if device.type == "cpu":
        axpy.launch(6, 6, TWO, x, y)
        assert_same(y, 3 * HOST)
    else:
        with pytest.raises(ValueError, match="asarray"):
            axpy.launch(6, 6, TWO, x, y)


@pytest.mark.devices("cuda")
def test_dynamic_shared_memory(device):
    source = """
        extern "C" __global__ void reverse(float* x) {
          extern __shared__ float tile[];
          tile[threadIdx.x] = x[threadIdx.x];
          __syncthreads();
          x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
        }
    """
    x = st.asarray(HOST)
    st.RawKernel(source, "reverse").launch(6, x, group=6, local_bytes=x.nbytes)
    assert_same(x, HOST[::-1])


def test_misuse_is_explained(device):
    axpy, x = raw(device.backend, "axpy"), st.asarray(HOST)
    with pytest.raises(ValueError, match="contiguous"):
        axpy.launch(3, 3, TWO, x[::2], x)
    with pytest.raises(TypeError, match=r"list.*asarray"):
        axpy.launch(3, 3, TWO, [1, 2, 3], x)
    with pytest.raises(ValueError, match="CUDA or OpenCL"):
        axpy.launch(6, 6, TWO, x.to_device("cpu"), x.to_device("cpu"))
    with pytest.raises(TypeError, match="bytes"):
        st.RawKernel(SOURCE.encode(), "axpy")
    assert pickle.loads(pickle.dumps(axpy)).options == ("-DSCALE=100",)
