"""A write that is meant for another library's memory lands there, or is refused."""

import gc

import numpy as np
import pytest
from PIL import Image
from support import assert_same

import striate as st

VIEWS = """
    ravel(h); reshape(h, -1); transpose(h); swapaxes(h, 0, 1); moveaxis(h, 0, 1); rollaxis(h, 1)
    squeeze(h); expand_dims(h, 0); flip(h); fliplr(h); rot90(h); real(h); matrix_transpose(h)
    atleast_2d(h); atleast_3d(h); split(h, 2)[0]; unstack(h)[0]; broadcast_arrays(h, h)[0]
    trim_zeros(h[0]); real_if_close(h); as_strided(h, (2,), (8,)); meshgrid(h[0], copy=False)[0]
    sliding_window_view(h, (2, 2), writeable=True); ravel(memoryview(h)); ravel(h)[1:]
"""


@pytest.mark.parametrize("call", [c.strip() for c in VIEWS.strip().replace("\n", ";").split(";")])
def test_view_of_a_host_array_is_read_only(call):
    view = eval(call, vars(st) | {"h": np.ones((2, 2))})
    assert view.min() == 1
    with pytest.raises(ValueError, match="read-only"):
        view[...] = 0
    with pytest.raises(ValueError, match="cannot make this array writeable"):
        view.setflags(write=True)


@pytest.mark.parametrize(
    "call",
    [
        "nan_to_num(h, copy=False)",
        "put(h, 0, 1)",
        "copyto(h, 1)",
        "fill_diagonal(h, 1)",
        "putmask(h, h != 0, 1)",
        "add(1, 1, out=h)",
        "add.at(h, 0, 1)",
        "cumsum(h, 0, out=h)",
        "random.default_rng(0).random(out=h)",
    ],
)
def test_host_array_is_refused_as_a_destination(call):
    with pytest.raises(TypeError, match="striate array"):
        eval(call, vars(st) | {"h": np.full((2, 2), np.nan)})


def test_copies_that_were_asked_for_can_be_written(device):
    host = np.ones(2)
    for x in (st.asarray(host), st.copy(host), st.nan_to_num(host), st.ravel([1.0, 1.0])):
        x[0] = 5
    assert host.tolist() == [1, 1]


@pytest.mark.parametrize(
    "make",
    [lambda b: st.frombuffer(b, np.int16, 2, 2), lambda b: st.ndarray(2, np.int16, b, 2)],
)
def test_array_over_a_buffer(device, make):
    buffer = bytearray([0, 0, 1, 0, 2, 0])
    x = make(buffer)
    assert (x.tolist(), x.device) == ([1, 2], device)
    if device.backend == "cpu":
        x += 1
        assert list(buffer) == [0, 0, 2, 0, 3, 0]
        with pytest.raises(BufferError):
            buffer.clear()
    else:
        with pytest.raises(ValueError, match="read-only"):
            x += 1


@pytest.mark.parametrize(
    ("buffer", "dtype", "offset"),
    [
        (bytes(range(8)), "i2", 0),
        (bytearray(range(9)), "i4", 1),
        (bytearray(range(8)), ">i2", 0),
        (bytes(range(8)), "i2,i2", 0),
    ],
)
def test_buffer_that_is_not_shared_is_read_only(buffer, dtype, offset):
    x = st.frombuffer(buffer, dtype, offset=offset)
    assert x.tolist() == np.frombuffer(buffer, dtype, offset=offset).tolist()
    assert not x.flags.writeable


class Described:
    def __init__(self, x):
        self.__array_interface__, self.owner = x.__array_interface__, x


EXPORTS = {
    "buffer": lambda x: np.ndarray(x.shape, x.dtype, buffer=x),
    "memoryview": lambda x: np.ndarray(x.shape, x.dtype, buffer=memoryview(x)),
    "frombuffer": lambda x: np.frombuffer(x, x.dtype).reshape(x.shape),
    "interface": lambda x: np.asarray(Described(x)),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_consumer_that_keeps_only_an_object_stays_in_step(name):
    x = st.zeros(1000, device="cpu")
    host = EXPORTS[name](x)
    earlier = x + 1
    host[:] = 5
    x += 1
    assert (host[0], earlier[0]) == (6, 1)

    total = EXPORTS[name](st.arange(1000.0, device="cpu").sum())
    gc.collect()
    others = [np.asarray(st.ones(3, device="cpu").sum()) for _ in range(20)]
    assert (total, others[0], total.flags.writeable) == (499500, 3, False)


def test_array_interface_is_there_if_the_host_reaches_the_memory(device):
    host = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    x = st.asarray(host)
    if device.backend != "cpu":
        assert not hasattr(x, "__array_interface__")
        return
    for key in (..., np.s_[::-1, ::2], np.s_[..., 0]):
        assert_same(np.asarray(Image.fromarray(x[key])), host[key])
    assert x[1].ctypes.data == np.asarray(x).ctypes.data + 12


def test_a_value_gives_the_same_memory_each_time():
    total = st.arange(1000.0, device="cpu").sum()
    assert len({total.__array_interface__["data"] for _ in range(10)}) == 1
    assert float(total + 1) == 499501


def test_failed_work_is_raised_through_the_interface():
    x = st.arange(1000, device="cpu")
    with pytest.raises(IndexError):
        Described(x[x + 1])
