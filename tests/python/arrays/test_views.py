"""Basic indexing, assignment and the functions that make views."""

import numpy as np
import pytest
from support import assert_all_same, assert_same, contiguity

import striate as st

INDICES = [
    *("1", "-1", "1, 2", "np.int8(1), ::2", "1, 2, 3, ...", "()", "...", "None", "..., None"),
    *(":", "1:", ":-1", "::2", "::-1", "::-2", "2:0:-1", "-100:100", "100:-100:-1", "::100"),
    *("2:1", "5:", ":, 4:", "..., 1", "1, ..., ::-3", ":, None, 1:3, None", "::-1, ::-1, ::-1"),
    *("-10**30:10**30", ":, np.int64(1):np.uint8(3)"),
]
FUNCTIONS = [
    *("x.T", "x.mT", "x.transpose()", "x.transpose(1, 0, 2)", "x.transpose((2, 0, 1))"),
    *("xp.permute_dims(x, (-1, 0, 1))", "xp.matrix_transpose(x)", "xp.swapaxes(x, 0, -1)"),
    *("xp.moveaxis(x, 0, -1)", "xp.moveaxis(x, (0, 1), (2, 0))", "xp.flip(x)"),
    *("xp.flip(x, axis=1)", "xp.flip(x, axis=(0, -1))", "xp.expand_dims(x, axis=-1)"),
    *("xp.expand_dims(x, axis=(0, 2))", "xp.squeeze(x[:1, :, :1])", "x.real"),
    *("xp.squeeze(x[:1, :, :1], axis=2)", "x.copy()", "xp.copy(x.T)"),
]
# Some of these can be views and some must be copies.
RESHAPES = [
    *("x.reshape(-1)", "x.reshape(6, 10)", "x.reshape((2, -1, 1, 3))", "xp.reshape(x, 60)"),
    *("x.T.reshape(-1)", "x.T.reshape(5, 2, 2, 3)", "x.T.reshape(20, 3, order='F')"),
    *("x.reshape(6, 10, order='F')", "x[::2].reshape(2, 20)", "x[::2].reshape(40)"),
    *("x[:, :, ::2].reshape(12, 3)", "x[:, ::2].reshape(6, 5)", "x[::-1, ::-1].reshape(12, 5)"),
    *("x[:, :0].reshape(0, 7)", "x[:1, :1, :1].reshape(())", "xp.reshape(x, (60,), copy=True)"),
    *("x.ravel()", "xp.ravel(x.T)", "x.T.ravel('F')", "x[0, :, 0].ravel()", "x.flatten()"),
]
STORES = [
    *("x[1] = 7", "x[1, 2, 3] = -1.9", "x[...] = True", "x[:, 1] = [1, 2, 3, 4, 5]"),
    *("x[::-2, :, 0] = np.arange(4.0)", "x[0] = xp.ones((1, 1, 4, 1))", "x[2:1] = 9"),
    *("x[0, 0, 0] = x[2, 3, 4]", "x[...] = x", "x[...] = x[::-1]", "x[1:] = x[:-1]"),
    *("x[..., :-1] = x[..., 1:]", "x[...] = x[1, 2]", "x[:, :3, :3] = x[:, :3, :3].T"),
    *("x[..., ::2][..., :2] = x[..., 1::2]", "x += x[0, 0, 1, ...]", "x[1:] -= x[:-1] * 2"),
    *("x[0], x[1] = x[1], x[0]", "x[0, 0, 0], x[0, 0, 1] = x[0, 0, 1], x[0, 0, 0]"),
]


def numbered(xp):
    return xp.asarray(np.arange(60, dtype=np.int32).reshape(3, 4, 5))


def long_strides(array):
    """The strides that matter: NumPy leaves the others arbitrary."""
    pairs = zip(array.strides, array.shape, strict=True)
    return [stride for stride, extent in pairs if extent > 1 and array.size > 0]


@pytest.mark.parametrize("source", [f"x[{index}]" for index in INDICES] + FUNCTIONS + RESHAPES)
def test_view_reads_and_writes_the_elements_that_numpys_does(source):
    x, host = numbered(st), numbered(np)
    actual = eval(source, {"np": np, "xp": st, "x": x})
    expected = eval(source, {"np": np, "xp": np, "x": host})
    assert_same(actual, expected)
    assert long_strides(actual) == long_strides(expected)
    assert contiguity(actual) == contiguity(expected)
    actual[...] = expected[...] = -1
    assert_same(x, host, "the base after a write")


@pytest.mark.parametrize("source", STORES)
def test_assignment(device, source):
    x, host = numbered(st), numbered(np)
    exec(source, {"np": np, "xp": st, "x": x})
    exec(source, {"np": np, "xp": np, "x": host})
    assert_same(x, host)


def test_overlapping_store_reads_before_it_writes(device):
    x = st.arange(10)
    x[::2] = x[1:6]
    assert_same(x, [1, 1, 2, 3, 3, 5, 4, 7, 5, 9])


def test_views_of_a_result_that_has_not_run(device):
    def program(xp):
        x = numbered(xp)
        return {
            "transposed": (x + 1).T * 2,
            "sliced": (x * 3)[::-1, 1, 1::2] - 1,
            "reshaped": (x[:, ::-1] - 5).reshape(6, 10)[1:, ::3] + 1,
            "broadcast": xp.broadcast_to(x[0, 0] * x[1, 1], (7, 5)) + 1,
            "reduced": xp.sum(x, axis=1).T[::-1] * 2,
        }

    assert_all_same(program(st), program(np))


def test_write_through_a_view_of_a_result_that_has_not_run(device):
    def program(xp):
        y = numbered(xp) + 1
        before = y * 2
        y.T[1] = 0
        return {"y": y, "before": before, "after": y * 2}

    assert_all_same(program(st), program(np))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_real_and_imag_are_views(device, dtype):
    def program(xp):
        z = xp.asarray([1 + 2j, 3 - 4j, 5j], dtype=dtype) * 2
        z.real[1:] = z.imag[:-1]
        xp.imag(z)[...] += 1
        return z + z

    assert_same(program(st), program(np))


def test_view_outlives_its_base(device):
    view = (numbered(st) + 1)[1, ::-1]
    st.wait(st.full((3, 4, 5), -1, dtype="int32"))
    assert_same(view, (numbered(np) + 1)[1, ::-1])


def test_broadcast_view_follows_its_base():
    row = st.zeros(3)
    view = st.broadcast_to(row, (2, 3))
    row[1] = 5
    assert view.strides == (0, 8)
    assert_same(view, [[0.0, 5.0, 0.0]] * 2)


def test_broadcast_shapes():
    assert st.broadcast_shapes((3, 1), (4,), (), (2, 1, 1)) == (2, 3, 4)
    assert st.broadcast_shapes((0, 1), (1, 5)) == (0, 5)


def test_attributes_and_iteration():
    x, host = numbered(st)[:, ::2], numbered(np)[:, ::2]
    for name in ("shape", "ndim", "size", "dtype", "itemsize", "nbytes", "strides"):
        assert getattr(x, name) == getattr(host, name), name
    assert len(x) == len(host)
    assert x.tolist() == host.tolist()
    assert_all_same(dict(enumerate(x)), dict(enumerate(host)))
