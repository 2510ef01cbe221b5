"""The kernel language, against the same functions run as plain Python on NumPy's values."""

import cmath
import functools
import importlib.util
import itertools
import math
import operator
import random
import runpy
import subprocess
import sys
import types
import typing

import numpy as np
import pytest
from support import assert_same, counting, run_python

import striate as st

one_device = pytest.mark.devices("cpu-interpreter")


class Point(typing.NamedTuple):
    x: int
    y: int


def without_source(function):
    """A copy that can only be read from its bytecode, as if it were typed at the prompt."""
    code = function.__code__.replace(co_filename="<stdin>")
    return types.FunctionType(
        code, function.__globals__, None, function.__defaults__, function.__closure__
    )


@st.kernel
def tabulate(item, functions, out, *columns):
    i = item.global_id(0)
    for row, function in enumerate(functions):
        out[row, i] = function(*(column[i] for column in columns))


def results_of(functions, dtype, *columns):
    out = st.zeros((len(functions), len(columns[0])), dtype)
    tabulate.launch(len(columns[0]), tuple(functions), out, *map(st.asarray, columns))
    return st.to_numpy(out)


def check_exactly(functions, dtype, *columns):
    for function, row in zip(functions, results_of(functions, dtype, *columns), strict=True):
        expected = np.array([function(*values) for values in zip(*columns, strict=True)], dtype)
        label = f"{function.__name__} at line {function.__code__.co_firstlineno}"
        assert_same(row, expected, label, columns)


def check_like_python(function, count, *arrays):
    """Runs a kernel's body for each index in turn, and as a kernel."""
    expected = [array.copy() for array in arrays]
    for index in range(count):
        function(types.SimpleNamespace(global_id=lambda axis, index=index: index), *expected)
    actual = [st.asarray(array) for array in arrays]
    st.kernel(function).launch(count, *actual)
    for position, pair in enumerate(zip(actual, expected, strict=True)):
        assert_same(*pair, f"argument {position}")


def branches(a, b):
    if a < 0 and b < 0:
        kind = 1
    elif a == b or not b:
        kind = 2
    elif 0 < a < b <= 5:
        return 7
    else:
        kind = 3 if a % 2 else 4
    return kind * 10 + (a or b) + (a and b)


def jumps(a, b):
    total = 0
    for i in range(a, 9):
        if i == b:
            continue
        for j in range(i, b, -2):
            if j == 3:
                break
            if i * j == 20:
                return -total
            total += j
        else:
            total += 100
        if total > 400:
            break
    return total


def collatz(a, b):
    n, steps = abs(a) + 1, 0
    while n != 1:
        steps += 1
        if n % 2 == 0:
            n //= 2
            continue
        if steps > b + 6:
            break
        n = 3 * n + 1
    else:
        steps = -steps
    return steps


def fibonacci(a, b):
    pair = (a, b)
    while True:
        x, y = pair
        x, y = y, x + y
        pair = (x, y)
        if (size := abs(x) + abs(y)) > 50 or size == 0:
            break
    first, *rest = (*pair, size)
    return first + 3 * rest[0] - rest[-1]


def unrolled(a, b):
    total = 0
    for weight, step in zip((3, a, 5), (b, 1, 2), strict=True):
        if weight == 2:
            continue
        if step == 4:
            break
        total += weight * step
    else:
        total += 1000
    for index, value in enumerate(reversed(range(b, 7, 3)), 1):
        total += index * value
    return total + (10, 20, 30)[a % 6 - 3] + (a in (1, 5)) + 2 * ((a, b) != (2, 3))


@st.function
def scaled(x, factor=2, *, shift=1):
    if x < 0:
        return -x, shift
    return x * factor, x + shift


def twice(function, x):
    return function(function(x))


def helpers(a, b):
    def offset(x):
        return x + b

    point = Point(*scaled(a, shift=b))
    nested = twice(lambda x: twice(offset, x), a)
    return point.x * 7 + point.y + nested + sum(scaled(b, 3)) + operator.mul(a, b)


def if_positive(x):
    if x > 0:
        return x


def optional(a, b):
    best = None
    for k in range(a):
        if k % 3 == b % 3 and (best is None or k > best):
            best = k
    return (if_positive(b) or -1) if best is None else best


def builtins(a, b):
    quotient, remainder = divmod(a, b or 3)
    extremes = min(a, b, 2) + 3 * max((a, b)) + math.gcd(a, b) + math.lcm(a, b) + pow(a, 3)
    rounded = round(a / 2) + int(b / 2) + math.floor(a / 4) + math.ceil(b / 4)
    votes = any((a > 3, b > 3)) + 2 * all((a, b))
    return quotient + 5 * remainder + 11 * extremes + 101 * rounded + votes + (~a >> 1 ^ b << 2)


CONTROL = (branches, jumps, collatz, fibonacci, unrolled, helpers, optional, builtins)
PAIRS = np.array(list(itertools.product(range(-4, 9), repeat=2))).T.copy()


def test_control_flow(device):
    check_exactly(CONTROL, np.int64, *PAIRS)


@pytest.mark.devices("cpu-interpreter", "cpu-simt")
def test_control_flow_without_source(device):
    check_exactly([without_source(function) for function in CONTROL], np.int64, *PAIRS)


def random_condition(rng, depth=0):
    kind = rng.randrange(6 if depth < 2 else 2)
    if kind < 2:
        x, y, z = rng.choices("abcd123", k=3)
        return f"({x} + c) % 3 == {y} % 2" if kind else f"{x} <= {y} < {z} + 4"
    first, second = random_condition(rng, depth + 1), random_condition(rng, depth + 1)
    return f"not ({first})" if kind == 2 else f"({first} {rng.choice(['and', 'or'])} {second})"


def random_block(rng, depth, in_loop):
    """Lines of Python that change a, b, c and d, and always finish."""

    def nested(header, in_loop, *first):
        return [
            header,
            *(f"    {line}" for line in (*first, *random_block(rng, depth + 1, in_loop))),
        ]

    lines = []
    for _ in range(rng.randint(1, 3)):
        x, y, z = rng.choices("abcd", k=3)
        kind = rng.randrange(7 if depth < 3 else 3)
        if kind == 0:
            lines += [f"{x} = ({y} * 3 + ({z} if {random_condition(rng)} else 1)) % 11"]
        elif kind in (1, 2):
            lines += [f"{x}, {y} = {y} or {z}, ({x} + 1) % 7"]
        elif kind in (3, 4):
            lines += nested(f"if {random_condition(rng)}:", in_loop)
        elif kind == 5:
            lines += nested(f"for {x} in {rng.choice([f'range({y} % 4)', f'({z}, 2)'])}:", True)
        else:
            count = f"n{depth}"
            test = rng.choice(["True", f"{count} < {y} % 4", random_condition(rng)])
            first = (f"{count} += 1", f"if {count} > 3: break")
            lines += [f"{count} = 0", *nested(f"while {test}:", True, *first)]
        if kind > 2 and rng.random() < 0.4:
            lines += nested("else:", in_loop)
    if depth and rng.random() < 0.35:
        lines += [rng.choice(["return a - b", *["break", "continue"] * 2 * in_loop])]
    return lines


def random_source(seed):
    body = ["c = d = 1", *random_block(random.Random(seed), 0, False)]
    return "\n    ".join(["def function(a, b):", *body, "return a + 20 * b + 400 * c + 8000 * d\n"])


@pytest.mark.programs(interpreted=3, compiled=1)
def test_random_control_flow(device, seeds, tmp_path):
    for seed in seeds:
        path = tmp_path / f"program_{seed}.py"
        path.write_text(random_source(seed))
        function = runpy.run_path(str(path))["function"]
        check_exactly([function, without_source(function)], np.int64, *PAIRS)


def test_arithmetic_follows_numpy(device):
    def accumulate(small, x):
        total = 0
        for _ in range(5):
            total += x * 0.1
        return total

    def widen(small, x):
        value = small
        if x > 0:
            value = x
        return value

    functions = [
        accumulate,
        widen,
        lambda small, x: small + 100,
        lambda small, x: small // 7 * (small % -5),
        lambda small, x: small / 3 + x,
        lambda small, x: x / 3 + 0.1,
        lambda small, x: float(small) * x,
        lambda small, x: np.float64(x) / 3,
        lambda small, x: st.int16(small) * 100,
        lambda small, x: x.dtype.type(small) / 7 + np.sqrt(abs(x)) ** 2,
        lambda small, x: np.where(x > 1, np.maximum(x, small), np.clip(x, -1, 0.5)),
        lambda small, x: np.round(x, 1) + x.view(np.int32) % 7,
        lambda small, x: min(x, math.nan) + isinstance(x, np.float32) + isinstance(small, float),
    ]
    rng = np.random.default_rng(0)
    small = rng.integers(-128, 128, 100).astype(np.int8)
    with np.errstate(over="ignore"):
        check_exactly(functions, np.float64, small, rng.normal(0, 3, 100).astype(np.float32))


def check_closely(functions, dtype, values, tolerance):
    for function, row in zip(functions, results_of(functions, dtype, values), strict=True):
        expected = [function(value) for value in values.tolist()]
        np.testing.assert_allclose(row, expected, rtol=tolerance, err_msg=repr(function))


def test_math(device):
    functions = [
        *(math.erf, math.erfc, math.gamma, math.cbrt, math.exp2, math.degrees, math.atan),
        lambda x: math.lgamma(x) + 100,
        lambda x: math.log(abs(x), 3) + math.hypot(x, 2, 3) + 1000,
        lambda x: math.ldexp(*math.frexp(x)) + math.modf(x)[0],
        lambda x: math.isclose(x, 0.31, abs_tol=0.5) + math.sqrt(2),
        lambda x: math.remainder(x, 2),
        functools.partial(math.copysign, 2),
    ]
    rng = np.random.default_rng(1)
    values = np.concatenate([rng.uniform(-26, 26, 200), rng.normal(0, 1, 200), [1, 3, 5, 1e-200]])
    check_closely(functions, np.float64, values, 1e-14)


@one_device
def test_math_at_the_extremes(device):
    inf, nan = math.inf, math.nan
    values = np.array([0.0, -0.0, inf, -inf, nan, -2.0, 200.0])
    expected = {
        math.erf: [0, -0.0, 1, -1, nan, math.erf(-2), 1],
        math.erfc: [1, 1, 0, 2, nan, math.erfc(-2), 0],
        math.gamma: [inf, -inf, inf, nan, nan, nan, inf],
        math.lgamma: [inf, inf, inf, inf, nan, inf, math.lgamma(200)],
        math.cbrt: np.cbrt(values),
    }
    actual = results_of(list(expected), np.float64, values)
    np.testing.assert_allclose(actual, list(expected.values()), rtol=1e-15)


def test_complex_numbers(device):
    functions = [
        lambda z: z * z.conjugate() + 2j / z,
        lambda z: complex(z.imag, abs(z)) - 1,
        lambda z: cmath.exp(z) + cmath.sqrt(z.real),
        lambda z: cmath.rect(*cmath.polar(z)),
        cmath.log,
    ]
    rng = np.random.default_rng(2)
    check_closely(functions, np.complex128, rng.normal(0, 2, (50, 2)) @ [1, 1j], 1e-14)


def row_of(matrix, i):
    if matrix.ndim == 1:
        return matrix
    return matrix[i]


def views(item, matrix, out, copies):
    i = item.global_id(0)
    row = row_of(matrix, i)
    rows, columns = matrix.shape
    out[i, 0] = row[-1] + matrix[-1 - i, -2] + matrix.T[2, i] + matrix[..., 1][i]
    out[i, 1] = rows * 1000 + columns * 100 + matrix.size + len(row[i:]) + matrix.ndim
    out[i, 2] = sum(row[1:-1:2]) + sum(row[::-1][: i + 1]) + sum(matrix[i:, 0])
    for k, (a, b) in enumerate(zip(row, matrix[:, 0], strict=False)):
        out[i][3] += k * a - b
    out[i, 4] = i < columns and row[i] > 10
    out[i, 5] = row[i] if i < columns else -1
    out[i, 6:8] = (i, -i)
    out[i, 8:] = 5
    copies[i] = row


def check_views(function):
    matrix = np.arange(35, dtype=np.int32).reshape(7, 5) * 3 % 17
    check_like_python(function, 7, matrix, np.zeros((7, 10), np.int64), np.zeros_like(matrix))


def test_views(device):
    check_views(views)


def test_records(device):
    # Only `size` and `at` are unaligned.
    place = np.dtype([("x", "f4"), ("z", "c8")])
    fields = [("v", "f8", 2), ("flag", "u1"), ("size", "i8"), ("at", place), ("padding", "u1", 3)]
    dtype = np.dtype(fields)

    @st.kernel
    def update(item, source, target):
        i = item.global_id(0)
        target[i] = source[len(source) - 1 - i]
        record = target[i]
        record.size -= 1000 * int(record["flag"])
        record.at = (record.at.z.imag, record.at.x * 1j)
        target["v"][i, 1] += source.at.x[i]

    source = np.zeros(9, dtype)
    source["flag"], source["size"] = np.arange(9), np.arange(9) << 33
    source["at"]["x"], source["at"]["z"] = np.arange(9) / 4, np.arange(9) * (1 + 2j)
    source["v"] = np.arange(18).reshape(9, 2)
    expected = source[::-1].copy()
    expected["size"] -= 1000 * expected["flag"].astype(int)
    expected["at"]["x"] = source["at"]["z"].imag[::-1]
    expected["at"]["z"] = source["at"]["x"][::-1] * 1j
    expected["v"][:, 1] += source["at"]["x"]
    target = st.asarray(np.zeros(9, dtype))
    update.launch(9, st.asarray(source), target)
    np.testing.assert_array_equal(st.to_numpy(target), expected)


def unions(item, values, doubled, copies, filled):
    i = item.global_id(0)
    value = values[i]
    copies[i] = value if i != 0 else None
    filled[i] = -1 if values[i] is None else values[i] + 1
    if value is None:
        doubled[i] = 0
        return
    if isinstance(value, st.int32):
        doubled[i] = value << 1
    else:
        doubled[i] = value * 2 if value > 0 else None


def check_unions(function):
    union = st.Union(st.int32, st.float32, None)
    values = st.asarray([1, 2.5, None, -3, -0.5], dtype=union)
    doubled, copies = (st.asarray([7] * 5, dtype=union) for _ in range(2))
    filled = st.zeros(5)
    st.kernel(function).launch(5, values, doubled, copies, filled)
    assert repr(doubled.tolist()) == "[2, 5.0, 0, -6, None]"
    assert repr(copies.tolist()) == "[None, 2.5, None, -3, -0.5]"
    assert filled.tolist() == [2, 3.5, -1, -2, 0.5]


def test_unions(device):
    check_unions(unions)


@one_device
def test_views_and_unions_without_source(device):
    check_views(without_source(views))
    check_unions(without_source(unions))


def test_a_variable_has_the_type_of_its_last_assignment(device):
    @st.kernel
    def mix(item, small, single, out):
        x = small[0]
        out[0] = x * 100
        x = single[0]
        y = 0.1
        out[1] = y
        y = x
        out[2] = y

    out = st.zeros(3)
    mix.launch(1, st.asarray([100], dtype=st.int8), st.asarray([1.5], dtype=st.float32), out)
    assert st.to_numpy(out).tolist() == [16, 0.1, 1.5]


def test_print_and_assert(device, capsys):
    @st.kernel
    def report(item, x):
        i = item.global_id(0)
        assert x[i] < 3, "too large"
        if i == 1:
            print('100% {of} "%s"\\', i, x[i], (i, x[i] > 0), f"x[{i}]={x[i] * 1j}", sep="|")

    report.launch(2, st.asarray([0.0, 1.5], dtype=st.float32)).wait()
    assert capsys.readouterr().out == '100% {of} "%s"\\|1|1.5|(1, True)|x[1]=(0+1.5j)\n'
    with pytest.raises(AssertionError, match="too large"):
        report.launch(1, st.asarray([3.0, 0.0], dtype=st.float32)).wait()


@one_device
def test_annotations_and_constants(device):
    @st.kernel
    def fill(item, out: st.float64, x: st.float32, mode: st.Constant, extra=None):
        total: st.int8 = 100
        total += 100
        if mode == "sum" and extra is None:
            out[0] = x + total
        elif mode == "first":
            out[0] = extra[0]
        else:
            out[0] = [this_is_never_traced]  # noqa: F821

    out = st.zeros(1)
    fill.launch(1, out, 0.1, "sum")
    assert out[0] == np.float32(0.1) + np.int8(-56)
    fill.launch(1, out, 0.1, "first", st.full(1, 4.0))
    assert out[0] == 4


SCALE = 2


@one_device
def test_nothing_is_served_stale(device, monkeypatch):
    offset, table, settings = 10, [100], types.SimpleNamespace(bias=1000)

    def helper(x, sign=1):
        return abs(x) * sign

    @st.kernel
    def compute(item, out):
        out[0] = helper(-SCALE) + offset + table[0] + settings.bias

    def result():
        out = st.zeros(1, st.int64)
        compute.launch(1, out)
        return int(out[0])

    assert result() == 1112
    with counting() as growth:
        assert result() == 1112
    assert growth.compiles == 0
    monkeypatch.setitem(globals(), "SCALE", 3)
    assert result() == 1113
    offset = 20
    assert result() == 1123
    table[0] = 200
    assert result() == 1223
    settings.bias = 2000
    assert result() == 2223
    monkeypatch.setitem(globals(), "abs", lambda x: 4)
    assert result() == 2224
    helper.__defaults__ = (-1,)
    assert result() == 2216
    helper.__code__ = (lambda x, sign: 5).__code__
    assert result() == 2225


PROGRAM = """\
import striate as st
@st.kernel
def squares(item, out):
    i = item.global_id(0)
    assert 0 <= i < 4, "outside"
    if i > 0 and i != 2:
        out[i] = i * i

out = st.zeros(4, st.int32, device="cpu")
_ = squares.launch(4, out)
print(out.tolist())
"""


def test_the_prompt_and_the_command_line():
    assert run_python(PROGRAM) == "[0, 1, 0, 9]\n"
    prompt = subprocess.run(
        [sys.executable, "-i"], input=PROGRAM, capture_output=True, text=True, check=True
    )
    assert prompt.stdout == "[0, 1, 0, 9]\n", prompt.stderr


@one_device
@pytest.mark.parametrize("edit", [("+", "-"), ("and", "or "), ("1", "2"), ("def", "\n\n(")])
def test_an_edited_file_is_not_misread(device, tmp_path, edit):
    source = "def function(a, b):\n    return (a and b) + 1\n"
    path = tmp_path / "edited.py"
    path.write_text(source)
    specification = importlib.util.spec_from_file_location("edited", path)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    path.write_text(source.replace(*edit))
    check_exactly([module.function], np.int64, *PAIRS)


@one_device
def test_a_counter_can_index_a_tuple_of_arrays(device):
    @st.kernel
    def add_all(item, arrays, out):
        for k in range(len(arrays)):
            out[0] += arrays[k][k]

    out = st.zeros(1)
    add_all.launch(1, (st.asarray([1, 2]), st.asarray([0.25, 0.5])), out)
    assert out[0] == 1.5


@pytest.mark.devices("cpu-simt")
def test_barriers_stay_uniform_without_source(device):
    def scan(item, x):
        i = item.local_id(0)
        if i >= len(x) or x[i] < 0:
            return
        distance = 1
        while distance < len(x):
            addend = x[i - distance] if i >= distance and i > 0 else 0
            item.barrier()
            if addend > 0 or i == 3:
                x[i] += addend
            item.barrier()
            distance *= 2
            if distance == 2:
                continue
            item.barrier()

    x = st.arange(13)
    st.kernel(without_source(scan)).launch(16, x, group=16)
    assert_same(x, np.arange(13).cumsum())


def test_helpers_are_plain_python_outside_kernels():
    assert scaled(3, shift=4) == (6, 7)
    with pytest.raises(RuntimeError, match="local_array works only inside a kernel"):
        st.local_array(4, st.float32)
    with pytest.raises(RuntimeError, match=r"atomic\.add works only inside a kernel"):
        st.atomic.add(np.zeros(1), 0, 1)
