"""Elementwise functions and operators give NumPy's bits, for every dtype and special value."""

import numpy as np
import pytest
import rules
from functions import (
    EXACT_BINARY,
    EXACT_UNARY,
    OPERATORS,
    ROUNDED_BINARY,
    ROUNDED_IF_COMPLEX,
    ROUNDED_UNARY,
    UPDATES,
    on_numpy,
    reference,
)
from support import (
    COMPLEXES,
    DTYPES,
    FLOATS,
    INTEGERS,
    all_pairs,
    assert_all_same,
    assert_same,
    assert_within,
    special_values,
    whole_numbers,
)

import striate as st

REALS = ("bool", *INTEGERS, *FLOATS)


def check_functions(names, *hosts):
    expected = on_numpy({name: (reference(name), *hosts) for name in names})
    arrays = [st.asarray(host) for host in hosts]
    assert_all_same({name: getattr(st, name)(*arrays) for name in expected}, expected, hosts)


def without(names, *unwanted):
    return [name for name in names if name not in unwanted]


def random_bits(dtype, seed):
    """Every exponent, NaN and subnormal has its chance."""
    return np.frombuffer(np.random.default_rng(seed).bytes(4000 * np.dtype(dtype).itemsize), dtype)


@pytest.mark.parametrize("dtype", REALS)
def test_unary_functions(device, dtype):
    x = special_values(dtype)
    if dtype != "bool":
        x = np.concatenate([x, random_bits(dtype, 0)])
    check_functions(without(EXACT_UNARY, "signbit", "reciprocal"), x)
    # The sign of NaN is unspecified, and NumPy's integer 1 / 0 depends on the processor.
    usable = ~np.isnan(x) if dtype in FLOATS else x != 0
    check_functions(["signbit", "reciprocal"], x[usable])


@pytest.mark.parametrize("dtype", REALS)
def test_binary_functions(device, dtype):
    x, y = all_pairs(special_values(dtype), special_values(dtype))
    if dtype != "bool":
        x, y = (np.concatenate([z, random_bits(dtype, seed)]) for seed, z in enumerate((x, y)))
    check_functions(without(EXACT_BINARY, "copysign", "nextafter"), x, y)
    # Between zeros of opposite signs, NumPy's float16 nextafter differs from its wider ones.
    usable = ~np.isnan(y) & ((x != 0) | (y != 0) | (dtype != "float16"))
    check_functions(["copysign", "nextafter"], x[usable], y[usable])


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_complex_functions_that_do_not_round(device, dtype):
    x, y = all_pairs(special_values(dtype), special_values(dtype))
    check_functions(without(EXACT_UNARY, *ROUNDED_IF_COMPLEX), x)
    check_functions(without(EXACT_BINARY, *ROUNDED_IF_COMPLEX, "maximum", "minimum"), x, y)
    x, y = whole_numbers(200, dtype, seed=1), whole_numbers(200, dtype, seed=2)
    check_functions(["multiply", "maximum", "minimum"], x, y)


@pytest.mark.parametrize("dtype", FLOATS)
def test_division_of_nearby_magnitudes(device, dtype):
    rng = np.random.default_rng(0)
    x, y = (rng.normal(scale=scale, size=5000).astype(dtype) for scale in (100, 3))
    # Multiples of the divisor are where a quotient that is rounded first goes wrong.
    x[::2] = y[::2] * rng.integers(-50, 50, 2500).astype(dtype)
    check_functions(["divide", "floor_divide", "remainder", "fmod"], x, y)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64"])
def test_rounded_functions_convert_integers_first(device, dtype):
    x, y = whole_numbers(64, dtype, seed=1), whole_numbers(64, dtype, seed=2)
    operands = dict.fromkeys(ROUNDED_UNARY, (x,))
    operands |= dict.fromkeys(without(ROUNDED_BINARY, "pow"), (x, y))
    expected = on_numpy({name: (getattr(np, name), *hosts) for name, hosts in operands.items()})
    arrays = st.asarray(x), st.asarray(y)
    actual = {name: getattr(st, name)(*arrays[: len(hosts)]) for name, hosts in operands.items()}
    st.wait()
    for name, wanted in expected.items():
        size = np.abs(np.where(np.isfinite(wanted), wanted, 0))
        assert_within(actual[name], wanted, 8 * np.finfo(wanted.dtype).eps * size, name)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_powers_wrap(device, dtype):
    values = special_values(dtype)
    x, y = all_pairs(values, values[values >= 0])
    a, b = st.asarray(x), st.asarray(y)
    assert_all_same(
        {"pow": st.pow(a, b), "**": a**b, "** 0": a**0, "** 2": a**2, "** 5": a**5, "3 **": 3**b},
        {"pow": np.pow(x, y), "**": x**y, "** 0": x**0, "** 2": x**2, "** 5": x**5, "3 **": 3**y},
        (x, y),
    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_powers_that_numpy_computes_exactly(device, dtype):
    host = special_values(dtype)
    x = st.asarray(host)
    with np.errstate(all="ignore"):
        expected = {exponent: host**exponent for exponent in (2, 1, 0, -1, 0.5)}
    assert_all_same({exponent: x**exponent for exponent in expected}, expected, (host,))


@pytest.mark.parametrize(
    "dtypes",
    [
        ("int64", "uint64"),
        ("uint64", "int8"),
        ("int8", "uint8"),
        ("uint32", "int32"),
        ("bool", "int16"),
        ("int64", "float32"),
        ("uint8", "float16"),
        ("float16", "int16"),
        ("float32", "float64"),
    ],
    ids="-".join,
)
def test_operands_of_different_dtypes(device, dtypes):
    x, y = all_pairs(*map(special_values, dtypes))
    check_functions(without(EXACT_BINARY, "copysign", "nextafter"), x, y)


@pytest.mark.parametrize("dtype", REALS)
def test_operators_with_a_number_on_either_side(device, dtype):
    host = special_values(dtype)
    number = {"b": True, "i": -3, "u": 3, "f": 0.3}[host.dtype.kind]

    def calls(x):
        right = {f"x {symbol} n": (apply, x, number) for symbol, apply in OPERATORS.items()}
        return right | {f"n {symbol} x": (apply, number, x) for symbol, apply in OPERATORS.items()}

    expected = on_numpy(calls(host))
    actual = calls(st.asarray(host))
    actual = {label: actual[label][0](*actual[label][1:]) for label in expected}
    assert_all_same(actual, expected, (host,))


@pytest.mark.parametrize("dtype", ["bool", "int16", "uint64", "float32"])
def test_operators_between_arrays(device, dtype):
    x, y = all_pairs(special_values(dtype), special_values(dtype))
    a, b = st.asarray(x), st.asarray(y)
    table = OPERATORS | {
        "-x": lambda x, _: -x,
        "+x": lambda x, _: +x,
        "~x": lambda x, _: ~x,
        "abs": lambda x, _: abs(x),
        "divmod[0]": lambda x, y: divmod(x, y)[0],
        "divmod[1]": lambda x, y: divmod(x, y)[1],
    }
    expected = on_numpy({symbol: (apply, x, y) for symbol, apply in table.items()})
    assert_all_same({symbol: table[symbol](a, b) for symbol in expected}, expected, (x, y))


@pytest.mark.parametrize(
    "dtypes",
    [("bool", "bool"), ("int32", "int32"), ("int8", "int64"), ("float32", "float64")],
    ids="-".join,
)
def test_in_place_operators_write_to_their_target(device, dtypes):
    x, y = all_pairs(*map(special_values, dtypes))
    expected = on_numpy({symbol: (update, x.copy(), y) for symbol, update in UPDATES.items()})
    operand = st.asarray(y)
    targets = {symbol: st.asarray(x) for symbol in expected}
    for symbol, target in targets.items():
        assert UPDATES[symbol](target, operand) is target
    assert_all_same(targets, expected, (x, y))


def test_in_place_power(device):
    x = view = st.asarray([1, 2, -3])
    x **= 3
    assert_same(view, [1, 8, -27])


@pytest.mark.parametrize("dtype", DTYPES)
def test_where_and_clip(device, dtype):
    x, y = all_pairs(special_values(dtype), special_values(dtype))

    def results(xp, clip, x, y, mask):
        chosen = {"mask": xp.where(mask, x, y), "truth": xp.where(x, y, x)}
        chosen |= {"number": xp.where(mask, x, 2), "numbers": xp.where(y, 1, 0.5)}
        if dtype in COMPLEXES:
            return chosen
        return chosen | {"clip": clip(x, 1, 7), "crossed": clip(x, 7, 1), "bound": clip(x, y, 7)}

    hosts = x, y, whole_numbers(len(x), "bool")
    expected = results(np, rules.clip, *hosts)
    assert_all_same(results(st, st.clip, *map(st.asarray, hosts)), expected, hosts)


def test_clip_with_one_end(device):
    host = np.array([-np.inf, -3, 0.5, 4, np.nan], np.float32)
    x = st.asarray(host)
    assert_same(st.clip(x, 1, None), np.clip(host, 1, None))
    assert_same(st.clip(x, None, 1), np.clip(host, None, 1))


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
def test_round_to_decimals(device, dtype):
    host = (np.arange(-2000, 2000) * 0.625).astype(dtype)
    x = st.asarray(host)
    places = (-2, -1, 0, 1, 2)
    assert_all_same({n: st.round(x, n) for n in places}, {n: np.round(host, n) for n in places})


def test_negative_zero_orders_below_positive_zero(device):
    x, y = st.asarray([0.0, -0.0, 0.0, -0.0]), st.asarray([-0.0, 0.0, 0.0, -0.0])
    assert_same(st.maximum(x, y), [0.0, 0.0, 0.0, -0.0])
    assert_same(st.minimum(x, y), [-0.0, -0.0, 0.0, -0.0])


def test_out_receives_the_result_and_is_returned(device):
    def program(xp):
        x = xp.asarray(whole_numbers((3, 4), "int8") * 30)
        wider, larger, strided = xp.zeros((3, 4)), xp.zeros((2, 3, 4), "int8"), xp.ones((4, 6))
        assert xp.add(x, x, out=wider) is wider
        assert xp.negative(x, out=larger) is larger
        xp.multiply(x, 0.5, out=strided[:, ::-2].T)
        xp.subtract(x[0], x, out=x)
        return {"wider": wider, "larger": larger, "strided": strided, "overlapping": x}

    assert_all_same(program(st), program(np))


def test_dtype_chooses_the_arithmetic(device):
    def program(xp):
        x, y = xp.asarray(np.int8([100, -100])), xp.asarray([0.1, 1e-9])
        return {"wider": xp.add(x, x, dtype="int16"), "narrower": xp.add(y, 1, dtype="float32")}

    assert_all_same(program(st), program(np))


def test_host_operands_are_copied_at_the_call(device):
    x, host = st.asarray([1.0, 2.0]), np.array([10.0, 20.0])
    results = x + host, host - x, st.multiply([3, 4], x)
    host[:] = 0
    for result, expected in zip(results, ([11.0, 22.0], [9.0, 18.0], [3.0, 8.0]), strict=True):
        assert isinstance(result, st.ndarray)
        assert_same(result, expected)


def test_every_length_around_a_vector_or_a_block(device):
    host = whole_numbers(4200, "float32")
    x = st.asarray(host)
    for length in (*range(70), 255, 256, 257, 1023, 1024, 1025, 4095, 4096, 4097):
        actual, expected = st.asarray(host), host.copy()
        actual[4 : 4 + length] = x[:length] * 2 + 1
        expected[4 : 4 + length] = host[:length] * 2 + 1
        assert_same(actual, expected, f"length {length}")


@pytest.mark.parametrize(
    "shape", [(65, 67), (256, 512), (261, 259), (150, 3, 161), (30_000, 3)], ids=str
)
@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
def test_transposed_operands(device, shape, dtype):
    def program(xp):
        x, y = (xp.asarray(whole_numbers(extents, dtype)) for extents in (shape, shape[::-1]))
        return x + y.T - y.T[::-1]

    assert_same(program(st), program(np))
