"""New arrays have NumPy's values, dtype and layout."""

import array

import numpy as np
import pytest
from support import DTYPES, assert_all_same, assert_same, contiguity, special_values, whole_numbers

import striate as st

PYTHON_DATA = [
    True,
    3,
    2.5,
    1j,
    2**63,
    [],
    [[], []],
    [True, False],
    [True, 2],
    [1, 2.5],
    [1, 2j],
    (1, 2),
    [[1, 2, 3], (4, 5, 6)],
    range(4),
    np.float16(1.5),
    [np.int8(1), np.uint8(2)],
    [np.float32([1, 2]), np.float32([3, 4])],
    array.array("h", [1, -2]),
]

HOST_LAYOUTS = {
    "C": lambda x: x,
    "F": np.asfortranarray,
    "permuted": lambda x: x.transpose(1, 2, 0),
    "strided": lambda x: x[::2, 1:, ::3],
    "reversed": lambda x: x[::-1, :, ::-1],
    "broadcast": lambda x: np.broadcast_to(x[:, :1], x.shape),
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "unaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1),
    "empty": lambda x: x[:, :0],
    "no axes": lambda x: x[1, 1, 1, ...],
}


@pytest.mark.parametrize("data", PYTHON_DATA, ids=repr)
def test_asarray_of_python_data(data):
    assert_same(st.asarray(data), np.asarray(data))


@pytest.mark.parametrize("dtype", DTYPES)
def test_asarray_with_a_dtype(dtype):
    assert_same(st.asarray([0, 1.75, 100], dtype=dtype), np.asarray([0, 1.75, 100], dtype=dtype))


@pytest.mark.parametrize("dtype", DTYPES)
def test_round_trip_keeps_every_bit(device, dtype):
    host = special_values(dtype)
    x = st.asarray(host)
    assert x.device == device
    assert st.to_numpy(x).tobytes() == host.tobytes()


@pytest.mark.parametrize("layout", HOST_LAYOUTS)
def test_asarray_of_any_host_layout(device, layout):
    for dtype in ("int16", "complex128"):
        host = HOST_LAYOUTS[layout](whole_numbers((3, 4, 5), dtype))
        assert_same(st.asarray(host), host.astype(dtype))


def test_large_transfers(device):
    host = np.arange(20_000_003, dtype=np.int32)
    assert_same(st.asarray(host), host)


def test_asarray_and_to_numpy_copy(device):
    host = np.zeros(3)
    x = st.asarray(host)
    host[0] = 1
    st.to_numpy(x)[1] = 2
    before = st.to_numpy(x)
    x[2] = 3
    assert_same(x, [0.0, 0.0, 3.0])
    assert_same(before, [0.0, 0.0, 0.0])


def test_asarray_of_an_array_copies_only_if_it_must():
    x = st.zeros(3)
    assert st.asarray(x) is x
    assert st.asarray(x, dtype="float64") is x
    st.asarray(x, copy=True)[0] = 1
    st.asarray(x, dtype="float32")[1] = 1
    assert_same(x, [0.0, 0.0, 0.0])


def test_constant_arrays_of_every_dtype(device):
    def program(xp):
        results = {f"zeros {dtype}": xp.zeros((2, 3), dtype=dtype) for dtype in DTYPES}
        results |= {f"ones {dtype}": xp.ones((2, 3), dtype=dtype) for dtype in DTYPES}
        return results | {f"full {dtype}": xp.full((2, 3), 7, dtype=dtype) for dtype in DTYPES}

    assert_all_same(program(st), program(np))


def test_full_takes_its_dtype_from_the_value(device):
    def program(xp):
        values = (True, -3, -0.0, np.nan, 1j, np.float16(0.1), np.uint64(2**64 - 1))
        results = {repr(value): xp.full((2, 3), value) for value in values}
        return results | {"row": xp.full((2, 3), xp.asarray([1, 2, 3], dtype="int8"))}

    assert_all_same(program(st), program(np))


def test_like_functions(device):
    def program(xp):
        x = xp.asarray(whole_numbers((2, 3), "int16"))
        return {
            "zeros": xp.zeros_like(x),
            "ones": xp.ones_like(x, dtype="float32"),
            "full": xp.full_like(x, 2.9),
        }

    assert_all_same(program(st), program(np))


@pytest.mark.parametrize("shape", [3, np.int8(3), (), [2, 3], (2, 0), (np.int64(2), 1)], ids=repr)
@pytest.mark.parametrize("name", ["empty", "zeros", "ones"])
def test_spellings_of_a_shape(name, shape):
    actual, expected = getattr(st, name)(shape), getattr(np, name)(shape)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert contiguity(actual) == contiguity(expected)


def test_zeros_are_zero_in_reused_memory(device):
    st.wait(st.full(5000, 7.0))
    x = st.zeros(5000)
    x[10] = 1
    assert_same(x, np.where(np.arange(5000) == 10, 1.0, 0.0))


def test_thirty_two_axes(device):
    def program(xp):
        x = xp.reshape(xp.arange(2**8), (2, 1, 1, 1) * 8)
        return xp.sum(x + x.T[..., 0, None].T, axis=(0, 12, 28))

    assert_same(program(st), program(np))


def test_arange(device):
    arguments = [(5,), (0,), (-3,), (2, 9), (9, 2), (9, 2, -2), (2**62, 2**62 + 3), (3.0,)]
    arguments += [(0, 1, 0.1), (1, 1.3, 0.1), (-1.5, 1000, 0.7), (1, -1, -0.3), (70_001,)]
    assert_all_same({a: st.arange(*a) for a in arguments}, {a: np.arange(*a) for a in arguments})


def test_arange_with_a_dtype(device):
    def program(xp):
        results = {dtype: xp.arange(3, 100, 7, dtype=dtype) for dtype in DTYPES[1:]}
        return results | {"fractions": xp.arange(0.1, 1.45, 0.1, dtype="float32")}

    assert_all_same(program(st), program(np))


def test_linspace(device):
    def program(xp):
        return {
            "default": xp.linspace(0, 1),
            "falling": xp.linspace(0.3, -7.1, 1001),
            "open": xp.linspace(0.1, 0.9, 13, endpoint=False),
            "constant": xp.linspace(2, 2, 13),
            "float32": xp.linspace(0.1, 0.9, 13, dtype="float32"),
            "integers round down": xp.linspace(-5, 5, 13, dtype="int32"),
            "one": xp.linspace(3, 4, 1),
            "none": xp.linspace(3, 4, 0),
            "array ends": xp.linspace(xp.asarray([0.0, 1.0]), 10, 7),
        }

    assert_all_same(program(st), program(np))


def test_calling_the_type_gives_an_empty_array(device):
    class Tagged(st.ndarray):
        pass

    x = st.ndarray((2, 3), dtype=np.int16, order="F")
    assert (x.shape, x.dtype, x.strides, x.device) == ((2, 3), np.int16, (2, 4), device)
    assert st.ndarray(4).dtype == np.float64
    assert type(Tagged(2)) is Tagged
    with pytest.raises(TypeError, match="need a buffer"):
        st.ndarray(1, "uint8", strides=(2,))
    with pytest.raises(TypeError):
        object.__new__(st.ndarray)
