"""The members of `ndarray` that change it in place, or tell of its memory."""

import io
import pickle

import numpy as np
import pytest
from support import assert_same

import striate as st


def test_assigning_the_shape_changes_only_that_object(device):
    x = st.arange(6)
    earlier = x[:]
    x.shape = (3, -1)
    x[2, 1] = 9
    assert_same(x + 0, [[0, 1], [2, 3], [4, 9]])
    assert_same(earlier, [0, 1, 2, 3, 4, 9])
    x.dtype = np.int32
    assert x.shape == (3, 4)


def test_shape_that_cannot_be_assigned():
    x = st.zeros((2, 3)).T
    for target, shape, error in ((x, 6, AttributeError), (x, 5, ValueError)):
        with pytest.raises(error):
            target.shape = shape
    with pytest.raises(AttributeError, match="never changes"):
        x.sum().shape = (1,)
    assert x.shape == (3, 2)


VIEWS_AND_COPIES = """
    x[1:] x[0][1:] x.T x.reshape(-1) x.ravel() x.view() x.real x.diagonal() x.swapaxes(0,1)
    xp.split(x,2)[1] xp.flip(x) x+1 x.copy() x[0,0] x.sum() x.flatten() x
"""


@pytest.mark.parametrize("view", VIEWS_AND_COPIES.split())
def test_base(view):
    def facts(xp):
        x = xp.zeros((2, 2), complex)
        result = eval(view, {"x": x, "xp": xp})
        return result.base is x, result.base is None, result.flags.owndata

    assert facts(st) == facts(np)


def test_views_of_views_keep_no_chain():
    class Other(st.ndarray):
        pass

    x = first = st.zeros(2)
    for _ in range(5):
        x = st.asarray(x.view(Other)[:])
    assert x.base is first


def test_freezing(device):
    x = st.arange(4)
    earlier = x[:]
    x.setflags(write=False)
    later = x[1:]
    for write in (lambda: x.fill(0), lambda: later.__iadd__(1), lambda: x.__setitem__(0, x[1])):
        with pytest.raises(ValueError, match="read-only"):
            write()
    with pytest.raises(ValueError, match="cannot make this array writeable"):
        later.flags.writeable = True
    earlier[0] = 7
    x.flags["WRITEABLE"] = later.flags.writeable = True
    later[0] = 8
    assert_same(x, [7, 8, 2, 3])


def test_what_cannot_become_writeable():
    x, frozen = st.zeros(2), np.frombuffer(bytes(8))
    for target in (x[0], st.broadcast_to(x, (2, 2)), st.asarray(frozen, device="cpu", copy=False)):
        with pytest.raises(ValueError, match="setflags"):
            target.setflags(write=True)
    with pytest.raises(AttributeError, match="only writeable"):
        x.flags.c_contiguous = False


@pytest.mark.parametrize("dtype", [">u2", ">i8", ">f4", ">c8"])
def test_other_byte_order(device, dtype):
    host = np.arange(6).reshape(2, 3).T
    x, expected = st.asarray(host), host.astype(dtype)
    for actual in (x.astype(dtype), st.astype(x, dtype)):
        assert (actual.dtype, actual.tobytes("A")) == (expected.dtype, expected.tobytes("A"))
    assert st.asarray(expected).byteswap().view(dtype).tolist() == expected.tolist()
    with pytest.raises(TypeError, match="forbids"):
        x.astype(dtype, casting="no")


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "complex128"])
def test_byteswap(device, dtype):
    host = np.arange(6).astype(dtype)
    x = st.asarray(host)
    assert x[::2].byteswap().tobytes() == host[::2].byteswap().tobytes()
    assert x.byteswap(inplace=True) is x and x.tobytes() == host.byteswap().tobytes()


def test_fields_of_bytes(device):
    x = st.asarray([1 + 2j, 3 + 4j])
    x.setfield(7, np.float64, 8)
    assert_same(x.getfield(np.float64), [1.0, 3])
    assert_same(x, [1 + 7j, 3 + 7j])
    with pytest.raises(ValueError, match="offset 9"):
        x.getfield(np.float64, 9)


def test_dump_and_choose(tmp_path):
    x, file = st.asarray([1, 0]), io.BytesIO()
    x.dump(file)
    x.dump(tmp_path / "x")
    assert (tmp_path / "x").read_bytes() == file.getvalue()
    assert_same(pickle.loads(file.getvalue()).choose([1, 2], [3, 4]), [3, 2])


def test_device_equals_the_filters_that_select_it(device):
    assert device == device.filter and st.Device("cpu") == "cpu"
    assert all(device != text for text in ("", "no such device", "cpu:7", None))
    assert (device == "cpu") == (device.backend == "cpu")
