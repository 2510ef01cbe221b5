"""Unusual arguments, for which NumPy has a definite answer."""

import array
import collections
import math

import numpy as np
import pytest
from support import assert_all_same, assert_same

import striate as st


def evaluate(xp, source):
    names = {
        "xp": xp,
        "np": np,
        "x": xp.asarray([[1.5, 2.5, -0.75, 0.5], [1, 2, 3, 6]]),
        "small": xp.asarray([1, 200, 255], dtype="uint8"),
    }
    return eval(source, names)


@pytest.mark.parametrize(
    "source",
    [
        "xp.abs(2**63)",
        "xp.less(2**63 - 1, 2**63)",
        "xp.equal(2**63, 2**63 + 1)",
        "xp.greater(2**64, 2**64 - 1)",
        "xp.less(-(2**63) - 1, -(2**63))",
        "small < 10**400",
        "small == -(10**400)",
        "xp.zeros(1, xp.result_type(2**63))",
        "xp.arange(0, 1, np.float32(0.01))",
        "xp.arange(np.float32(0.1), 1, 0.1)",
        "xp.arange(np.float16(0.1), 2, np.float16(0.3))",
        "xp.arange(-0.0, 3)",
        "xp.arange(2**63 - 2, 2**63 + 1)",
        "xp.linspace([0, 1], [0, 2.3], 7)",
        "xp.round(xp.asarray([1e-23 / 3]), 25)",
        "xp.round(xp.asarray([1.5, -2.25, 1e3], dtype='float32') / 7, 2, out=xp.zeros(3))",
        "xp.round(xp.asarray([1.255]), 2, out=xp.zeros(1, 'float32'))",
        "xp.var(x, axis=1, dtype='int64')",
        "xp.std(x, dtype='int64')",
        "x + range(4)",
        "x == range(4)",
        "x == None",
        "x != 'text'",
        "xp.divmod(small, 7, dtype='float32')[1]",
    ],
)
def test_result_is_numpys(device, source):
    assert_same(evaluate(st, source), evaluate(np, source))


@pytest.mark.parametrize(
    ("source", "error", "text"),
    [
        ("x + 10**400", OverflowError, "1024 bits"),
        ("small + 10**400", OverflowError, "uint8"),
        ("xp.arange(0, -np.inf)", ValueError, "-inf"),
        ("xp.round(x, 2**40)", OverflowError, str(2**40)),
        ("xp.swapaxes(x, 0, 2**70)", OverflowError, str(2**70)),
        ("xp.linspace(0, 1, 2**64)", ValueError, str(2**64)),
        ("xp.std(x, axis=1, dtype='int64')", TypeError, "int64"),
        ("xp.std(x, axis=1, out=xp.zeros(2, 'int8'))", TypeError, "int8"),
        ("xp.ptp(x, axis=1, out=xp.zeros(2, 'int8'))", TypeError, "int8"),
        ("xp.divmod(x, 2, out=x)", TypeError, "tuple"),
        ("xp.divmod(x, 2, out=(x,))", ValueError, "two"),
    ],
)
def test_error_is_numpys(source, error, text):
    with pytest.raises(error):
        evaluate(np, source)
    with pytest.raises(error, match=text):
        evaluate(st, source)


@pytest.mark.parametrize(
    ("value", "error"),
    [
        (np.ones(1), ValueError),
        (np.int64(300), OverflowError),
        (np.float32(300), OverflowError),
        (np.float64("nan"), ValueError),
    ],
)
@pytest.mark.parametrize("xp", [np, st])
def test_element_refuses_what_it_cannot_hold(xp, value, error):
    x = xp.zeros(2, "int8")
    with pytest.raises(error):
        x[0] = value
    assert_same(x, np.zeros(2, "int8"))


def test_floats_saturate_however_they_reach_an_integer_array(device):
    host = np.array([300.5, -1.5, np.nan])
    expected = np.array([255, 0, 0], "uint8")
    assert_same(st.asarray(host, "uint8"), expected)
    assert_same(st.asarray(host.astype(">f4"), "uint8"), expected)
    x = st.ones(3, "uint8")
    x[:] = host
    assert_same(x, expected)
    assert_same(st.asarray([st.full((), value, "uint8") for value in host.tolist()]), expected)


def test_any_sequence_is_an_operand(device):
    x = st.asarray([1.0, 2.0])
    assert_same(x + collections.deque([3, 4]), [4.0, 6.0])
    assert_same(array.array("d", [3, 4]) * x, [3.0, 8.0])


def test_value_repeats_any_sequence_and_truncates():
    assert array.array("b", [7]) * st.arange(3)[2] == array.array("b", [7, 7])
    assert math.trunc(st.asarray([-2.5])[0]) == -2


def test_divmod_may_overwrite_its_operands(device):
    x, y = st.asarray([7, -7]), st.asarray([2, 3])
    quotient, remainder = st.divmod(x, y, out=(x, y))
    assert quotient is x
    assert remainder is y
    assert_same(x, [3, -3])
    assert_same(y, [1, 2])


@pytest.mark.parametrize("bad_first", [True, False])
@pytest.mark.parametrize("bad", [lambda: st.zeros(3), lambda: st.broadcast_to(st.zeros(1), 2)])
def test_divmod_writes_neither_output_if_one_is_refused(bad, bad_first):
    good = st.zeros(2)
    with pytest.raises(ValueError, match="shape"):
        st.divmod(st.asarray([7.0, 9.0]), 2, *((bad(), good) if bad_first else (good, bad())))
    assert_same(good, [0.0, 0.0])


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
def test_negated_integers_keep_their_sign_and_wrap(device, dtype):
    def results(xp):
        host = np.array([4, -1, 6, np.iinfo(dtype).min, -8], dtype)
        x, wide = xp.asarray(host), xp.asarray(np.tile(host, (16, 205)))
        limit = xp.asarray(np.asfortranarray(np.zeros(wide.shape, dtype)))
        derived, low, high = x[::-1] - (x[::-1] + x), x // 2, x // 3
        larger = xp.where(derived > low, derived, low)
        above = (-wide >= limit).astype(dtype)
        return {
            "maximum": xp.maximum(xp.abs(x), 5),
            "clip": xp.clip(-x, -3, 5),
            "ptp": xp.ptp(-x[:3]),
            "min": xp.min(0 - x),
            "max": xp.max(x * -1),
            "derived": xp.clip(x[::-1] - (x[::-1] + x), -3, 5),
            "chosen": xp.where(larger > high, larger, high),
            "above": above,
            "count": xp.sum(above, axis=-1),
        }

    assert_all_same(results(st), results(np))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_division_by_a_zero_that_the_compiler_finds_gives_nan(device, dtype):
    def results(xp):
        mask = xp.asarray(np.eye(3, dtype=bool))

        def zero():
            return (mask ^ mask).astype(dtype)

        return {
            "max": xp.max(zero() / zero()),
            "isnan": xp.isnan(zero() / zero()),
            "infinities": xp.isnan(1 / zero() - 1 / zero()),
            "minimum": xp.minimum(zero() * (1 / zero()), 5),
        }

    with np.errstate(all="ignore"):
        assert_all_same(results(st), results(np))
