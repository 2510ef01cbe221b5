"""Result dtypes, and which operands are refused, are NumPy 2's."""

import itertools
import operator

import numpy as np
import pytest
from functions import BINARY, OPERATORS, REDUCTIONS, UNARY, UPDATES
from support import DTYPES, INTEGERS, assert_all_same, assert_same, special_values

import striate as st

WEAK = (True, 1, 1.0, 1j)
STRONG = tuple(np.dtype(dtype).type(1) for dtype in DTYPES)


def outcome(function, *operands):
    """The dtype of the result, or the kind of error."""
    try:
        with np.errstate(all="ignore"):
            return function(*operands).dtype
    except TypeError:
        return TypeError
    except OverflowError:
        return OverflowError


def outcomes(xp, function, combinations):
    """Each string among the operands stands for an array of that dtype."""
    return {
        repr(operands): outcome(
            function, *(xp.ones(2, dtype=x) if isinstance(x, str) else x for x in operands)
        )
        for operands in combinations
    }


def assert_promotes_as_numpy(function, combinations):
    if isinstance(function, str):
        ours, numpys = getattr(st, function), getattr(np, function)
    else:
        ours = numpys = function
    assert outcomes(st, ours, combinations) == outcomes(np, numpys, combinations)


def on_either_side(numbers, dtypes=DTYPES):
    return [*itertools.product(dtypes, numbers), *itertools.product(numbers, dtypes)]


@pytest.mark.parametrize("name", UNARY + REDUCTIONS)
def test_one_operand(name):
    assert_promotes_as_numpy(name, [(dtype,) for dtype in DTYPES])


@pytest.mark.parametrize("name", BINARY)
def test_two_arrays(name):
    assert_promotes_as_numpy(name, list(itertools.product(DTYPES, DTYPES)))


@pytest.mark.parametrize("name", BINARY)
def test_python_numbers_are_weak(name):
    assert_promotes_as_numpy(name, on_either_side(WEAK))


@pytest.mark.parametrize("name", ["add", "divide", "less", "bitwise_and", "hypot"])
def test_numpy_scalars_are_strong(name):
    assert_promotes_as_numpy(name, on_either_side(STRONG))


@pytest.mark.parametrize("name", ["add", "divide", "less", "atan2"])
def test_two_numbers(name):
    assert_promotes_as_numpy(name, list(itertools.product((*WEAK, np.float32(1)), repeat=2)))


@pytest.mark.parametrize("symbol", OPERATORS)
def test_operators(symbol):
    assert_promotes_as_numpy(OPERATORS[symbol], on_either_side(DTYPES + WEAK + STRONG))


@pytest.mark.parametrize("symbol", UPDATES)
def test_in_place_operators_cast_within_a_kind(symbol):
    assert_promotes_as_numpy(UPDATES[symbol], list(itertools.product(DTYPES, DTYPES + WEAK)))


def test_where():
    choices = DTYPES + WEAK
    assert_promotes_as_numpy("where", list(itertools.product(["bool"], choices, choices)))


def test_arrays_without_axes_are_strong():
    assert (st.ones(2, dtype="float32") + st.asarray(1.0)).dtype == np.float64
    assert (st.ones(2, dtype="int8") + st.sum(st.ones(2, dtype="int8"))).dtype == np.int64


def test_result_type():
    for first, second in itertools.product(DTYPES, DTYPES + WEAK):
        assert st.result_type(st.ones(1, dtype=first), second) == np.result_type(first, second)


@pytest.mark.parametrize("symbol", ["+", "*", "/", "//", "&", "<<", "==", "<"])
@pytest.mark.parametrize("dtype", INTEGERS)
def test_python_integers_at_the_ends_of_the_range(symbol, dtype):
    info = np.iinfo(dtype)
    numbers = (info.min - 1, info.min, info.max, info.max + 1, 2**70, -(2**70))
    assert_promotes_as_numpy(OPERATORS[symbol], on_either_side(numbers, [dtype]))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64"])
def test_comparisons_with_integers_out_of_range_are_exact(device, dtype):
    host, info = special_values(dtype), np.iinfo(dtype)

    def comparisons(x):
        return {
            (compare.__name__, number): compare(x, number)
            for compare in (operator.eq, operator.ne, operator.lt, operator.ge)
            for number in (info.min - 1, info.max, info.max + 1, 2**70, -(2**70))
        }

    assert_all_same(comparisons(st.asarray(host)), comparisons(host), (host,))


def test_weak_numbers_round_to_the_dtype_of_the_array(device):
    def program(xp):
        half, single = xp.ones(3, dtype="float16"), xp.ones(3, dtype="float32")
        return {
            "float16": half * 0.1 + 2049,
            "overflow": single * 1e300,
            "underflow": single * 1e-300,
            "huge integer": single * 2**70,
            "large unsigned": xp.ones(3, dtype="uint64") + (2**64 - 2),
            "quotient": xp.ones(3, dtype="int8") / 1000,
        }

    with np.errstate(all="ignore"):
        assert_all_same(program(st), program(np))


def test_numpy_scalar_on_the_left_gives_a_striate_array():
    result = np.float32(2) * st.asarray([1, 2], dtype="int8")
    assert isinstance(result, st.ndarray)
    assert_same(result, np.float32([2, 4]))
