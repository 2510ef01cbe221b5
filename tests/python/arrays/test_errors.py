"""Bad input raises what NumPy raises, names the values, and changes no array."""

import numpy as np
import pytest
from numpy.exceptions import AxisError
from support import assert_same

import striate as st

# A statement about `x`, an int32 array of shape (3, 4); its error; and what the message names.
BAD_INPUT = [
    ("x + xp.ones((5, 2))", ValueError, "(3, 4)", "(5, 2)"),
    ("xp.where(x, xp.ones(7), 0)", ValueError, "(3, 4)", "(7,)"),
    ("x += xp.ones((2, 3, 4), dtype='int32')", ValueError, "(3, 4)", "(2, 3, 4)"),
    ("x[...] = xp.ones(5)", ValueError, "(3, 4)", "(5,)"),
    ("x[0] = xp.ones((2, 4))", ValueError, "(4,)", "(2, 4)"),
    ("xp.add(x, 1, out=x[:2])", ValueError, "(3, 4)", "(2, 4)"),
    ("xp.sum(x, axis=0, out=x[:, 0])", ValueError, "(4,)", "(3,)"),
    ("xp.broadcast_to(x, (3, 5))", ValueError, "(3, 4)", "(3, 5)"),
    ("xp.broadcast_shapes((2, 3), (4,))", ValueError, "(2, 3)", "(4,)"),
    ("xp.full((2, 2), x)", ValueError, "(3, 4)", "(2, 2)"),
    ("x.reshape(5, 7)", ValueError, "(5, 7)"),
    ("x.reshape(5, -1)", ValueError, "5"),
    ("x.reshape(-1, -1)", ValueError, "-1"),
    ("xp.reshape(x.T, (12,), copy=False)", ValueError, "copy"),
    ("xp.squeeze(x, axis=1)", ValueError, "1"),
    ("xp.permute_dims(x, (1, 1))", ValueError, "1"),
    ("xp.permute_dims(x, (0,))", ValueError, "(0,)"),
    ("xp.matrix_transpose(x[0])", ValueError, "2"),
    ("xp.sum(x, axis=7)", AxisError, "7", "2"),
    ("xp.argmax(x, axis=-3)", AxisError, "-3", "2"),
    ("xp.var(x, axis=(0, 5))", AxisError, "5"),
    ("xp.permute_dims(x, (0, 5))", AxisError, "5"),
    ("xp.expand_dims(x, axis=6)", AxisError, "6"),
    ("xp.swapaxes(x, 0, 9)", AxisError, "9"),
    ("xp.flip(x, axis=9)", AxisError, "9"),
    ("xp.sum(x, axis=(1, -1))", ValueError, "1"),
    ("xp.sum(x, axis=1.0)", TypeError, "float"),
    ("xp.argmax(x, axis=(0, 1))", TypeError, "tuple"),
    ("xp.max(x[:0])", ValueError, "max"),
    ("xp.argmin(x[:0], axis=0)", ValueError, "argmin"),
    ("x[7]", IndexError, "7", "3"),
    ("x[0, -5] = 1", IndexError, "-5", "4"),
    ("x[10**30]", IndexError),
    ("x[0, 0, 0]", IndexError, "2", "3"),
    ("x[..., ...]", IndexError, "ellipsis"),
    ("x[1.5]", IndexError, "float"),
    ("x['row']", IndexError, "str"),
    ("x[1.5:]", TypeError),
    ("x[::0]", ValueError, "step"),
    ("del x[0]", ValueError),
    ("x += 0.5", TypeError, "float64", "int32"),
    ("x /= 2", TypeError, "float64", "int32"),
    ("xp.sqrt(x, out=x)", TypeError, "float64", "int32"),
    ("x & 1.5", TypeError, "bitwise_and"),
    ("-(x > 0)", TypeError, "negative", "bool"),
    ("xp.floor(x * 1j)", TypeError, "floor", "complex128"),
    ("x + None", TypeError, "NoneType"),
    ("x + 'text'", TypeError),
    ("x[0] = 1j", TypeError, "complex"),
    ("x.astype('float33')", TypeError, "float33"),
    ("x + 2**40", OverflowError, str(2**40), "int32"),
    ("x[0] = 2**40", OverflowError, str(2**40), "int32"),
    ("x.astype('uint8') + -1", OverflowError, "-1", "uint8"),
    ("xp.asarray([1, 300], dtype='int8')", OverflowError, "300", "int8"),
    ("x[0] = float('nan')", ValueError, "nan"),
    ("x **= -1", ValueError, "negative"),
    ("xp.broadcast_to(x, (3, 4))[0] = 1", ValueError, "read-only"),
    ("xp.add(x, 1, out=xp.broadcast_to(x, (3, 4)))", ValueError, "read-only"),
    ("xp.asarray([[1, 2], [3]])", ValueError, "(2,)"),
    ("x[:2, :2] = [[1, 2], [3]]", ValueError),
    ("xp.zeros((2, -3))", ValueError, "-3"),
    ("xp.zeros(2.5)", TypeError),
    ("xp.zeros(3, order='Z')", ValueError, "Z"),
    ("xp.zeros(2**62)", ValueError, str(2**62)),
    ("xp.zeros((2**40, 2**40))", ValueError, str(2**40)),
    ("xp.empty(2**50)", MemoryError, str(2**50)),
    ("xp.arange(0, 5, 0)", ZeroDivisionError),
    ("xp.arange(0, float('inf'))", ValueError),
    ("xp.linspace(0, 1, -4)", ValueError, "-4"),
    ("bool(x)", ValueError, "ambiguous"),
    ("float(x)", TypeError),
    ("x.item()", ValueError),
    ("hash(x)", TypeError, "unhashable"),
    ("len(x[0, 0, ...])", TypeError),
    ("list(x[0, 0, ...])", TypeError),
    ("range(x[0, 0] / 1)", TypeError),
]


def simplified(text):
    return text.replace(" ", "").lower()


@pytest.mark.parametrize("row", BAD_INPUT, ids=lambda row: row[0])
def test_bad_input(row):
    statement, error, *named = row
    host = np.arange(12, dtype=np.int32).reshape(3, 4)
    with pytest.raises(error):
        exec(statement, {"xp": np, "x": host.copy()})

    x = st.asarray(host) + 0
    with pytest.raises(error) as caught:
        exec(statement, {"xp": st, "x": x})
    assert_same(x, host)
    for value in named:
        assert simplified(value) in simplified(str(caught.value))


@pytest.mark.parametrize("dtype", ["object", "U3", "datetime64[s]", "longdouble"])
def test_dtype_that_only_numpy_has(dtype):
    with pytest.raises(TypeError) as caught:
        st.asarray(np.zeros(2, dtype))
    assert str(np.dtype(dtype)) in str(caught.value)


def test_too_many_axes():
    with pytest.raises(ValueError, match="32"):
        st.zeros((1,) * 33)


def test_negative_power_in_an_array_is_raised_before_any_write(device):
    base, exponent = st.asarray([2, 3, 4]), st.asarray([1, -2, 3])
    earlier = base + 1
    with pytest.raises(ValueError, match="negative"):
        st.wait(base**exponent)
    with pytest.raises(ValueError, match="negative"):
        base **= exponent
    assert_same(base, [2, 3, 4])
    assert_same(earlier, [3, 4, 5])
    assert_same(base ** abs(exponent), [2, 9, 64])
