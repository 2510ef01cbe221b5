"""Numbers have the types and the values that Numba gives them."""

import cmath
import itertools
import math

import numpy as np
import pytest

from striate import cuda

pytestmark = pytest.mark.usefixtures("device")

INTEGERS = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
NUMBERS = [*INTEGERS, "f4", "f8", "c8", "c16"]


def evaluate(function, *values):
    """What a device function gives, with its dtype."""
    helper = cuda.jit(device=True)(function)

    @cuda.jit
    def run(codes, out, values):
        result = helper(*values)
        codes[0] = result.dtype.num
        for place in out:
            if place.dtype == result.dtype:
                place[0] = result

    codes, out = np.zeros(1, int), tuple(np.zeros(1, dtype) for dtype in NUMBERS)
    run[1, 1](codes, out, values)
    return next(place[0] for place in out if place.dtype.num == codes[0])


def joined(a, b):
    total = 0.0
    if b:
        total = a
    return total


f4, i4, u1, u4, u8 = np.float32, np.int32, np.uint8, np.uint32, np.uint64


@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (lambda a: a + a, [u1(200)], u8(400)),
        (lambda a: a + 1, [u1(255)], np.int64(256)),
        (lambda a: a - 1, [u8(0)], np.int64(-1)),
        (lambda a: a * a, [i4(2**20)], np.int64(2**40)),
        (lambda a: a + a, [True], np.int64(2)),
        (lambda a: a << 8, [u4(2**31)], u8(2**39)),
        (lambda a: ~a, [u1(1)], u8(2**64 - 2)),
        (lambda a: a * 0.1, [f4(3)], np.float64(3 * 0.1)),
        (lambda a: a * 2, [f4(3)], np.float64(6)),
        (lambda a, b: a * b, [f4(3), np.int16(2)], f4(6)),
        (lambda a: a**2, [f4(3)], f4(9)),
        (lambda a, b: a**b, [2, -1], np.int64(0)),
        (lambda a, b: a**b, [f4(2), -2], f4(0.25)),
        (lambda a, b: a // b, [7, 0], np.int64(0)),
        (lambda a: u1(200) + u1(200) + a, [u1(0)], u8(400)),
        (lambda a: u1(300) * a, [u1(1)], u8(44)),
        (lambda a: a if a > 0 else 0.0, [f4(1)], np.float64(1)),
        (joined, [f4(1), True], np.float64(1)),
        (lambda a: math.floor(a), [f4(2.5)], f4(2)),
        (lambda a: math.sqrt(a), [u1(4)], np.float64(2)),
        (lambda a: math.sqrt(-1.0) + a, [0], np.float64("nan")),
        (lambda a: math.pow(a, 2), [f4(3)], np.float64(9)),
        (lambda a: np.sqrt(a), [u1(2)], np.sqrt(f4(2))),
        (lambda a: np.add(a, 1), [f4(2)], f4(3)),
        (lambda a, b: cmath.rect(a, b), [math.inf, 0.0], np.complex128(math.inf)),
        (lambda a, b: cmath.rect(a, b), [0.0, math.nan], np.complex128(0)),
        (lambda a: float(a), [f4(1)], f4(1)),
        (lambda a: int(a), [u1(1)], u1(1)),
        (lambda a, b: max(a, b), [math.nan, f4(1)], np.float64(1)),
        (lambda a: min(a, 300), [u1(7)], np.int64(7)),
        (lambda a: round(a), [2.5], np.int64(2)),
        (lambda a, b: round(a, b), [f4(2.25), 1], f4(2.2)),
        (lambda a: cuda.threadIdx.x, [0], i4(0)),
        (lambda a: cuda.clz(cuda.threadIdx.x), [0], i4(32)),
        (lambda a: cuda.popc(a), [np.int8(-1)], np.int8(8)),
        (lambda a: cuda.brev(a), [u4(6)], u4(0x60000000)),
        (lambda a: cuda.ffs(a), [np.int8(-128)], u4(8)),
        (lambda a: cuda.ffs(a), [np.int64(-(2**63))], u4(64)),
        (lambda a: cuda.float32x2(a, 2).y, [0], f4(2)),
    ],
)
def test_type_and_value(function, values, expected):
    np.testing.assert_array_equal(evaluate(function, *values), expected, strict=True)


def test_small_integers_add_up_and_stores_wrap():
    @cuda.jit
    def add_up(x, out):
        total = 0
        for element in x:
            total += element
        out[0] = total
        x[0] = 300

    x, out = np.full(9, 200, np.uint8), np.zeros(1, int)
    add_up[1, 1](x, out)
    assert (out[0], x[0]) == (1800, 44)


@pytest.mark.devices("cpu-interpreter")
@pytest.mark.parametrize("symbol", ["+", "/", "//", "%", "**", "<<", ">>", "&", "<", "=="])
def test_operators_choose_the_signature_that_numba_does(symbol):
    numba = pytest.importorskip("numba")
    from numba.core.registry import cpu_target
    from numba.core.utils import BINOPS_TO_OPERATORS

    context = cpu_target.typing_context
    context.refresh()
    operator, function = BINOPS_TO_OPERATORS[symbol], eval(f"lambda a, b: a {symbol} b")
    for pair in itertools.product(map(np.dtype, NUMBERS), repeat=2):
        kinds = {dtype.kind for dtype in pair}
        if ("c" in kinds and symbol in ("//", "%", "<")) or (kinds & {*"fc"} and symbol in "<<>>&"):
            continue
        if "b" in kinds and symbol in ("<<", ">>"):
            continue
        given = tuple(map(numba.from_dtype, pair))
        signature = context.resolve_function_type(operator, given, {})
        found = evaluate(function, *(dtype.type(1) for dtype in pair))
        assert numba.from_dtype(found.dtype) == signature.return_type, pair
