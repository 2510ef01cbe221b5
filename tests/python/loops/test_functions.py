"""Single expressions in a compiled loop, over several dtypes and special values."""

import bisect
import cmath
import itertools
import math

import numpy as np
import pytest

from .harness import agree_on, compiles

NAMES = {"np": np, "math": math, "cmath": cmath, "bisect": bisect, "itertools": itertools}

# `x` and `y` are vectors, `m` is a matrix, `edges` is sorted, and `i` counts from -7 to 7.
OF_ARRAYS = [
    "np.roll(x, i)",
    "np.roll(m, i)",
    "np.roll(m.T, (i, 2), (0, -1))",
    "np.roll(m, (i, 1), axis=1)",
    "np.diff(x)",
    "np.diff(m, 2, axis=0)",
    "np.cumsum(x)",
    "m.cumsum(axis=0)",
    "np.cumprod(m)",
    "np.sort(x)",
    "np.sort(m, axis=0)",
    "np.sort(m, None)",
    "np.argsort(m, kind='stable')",
    "np.median(m)",
    "np.median(x[: i % 5 + 1])",
    "np.searchsorted(edges, x)",
    "edges.searchsorted(i, 'right')",
    "np.searchsorted(edges[: i + 7], m, side='right')",
    "np.isclose(x, y, 0.5)",
    "np.isclose(i, 1.00001)",
    "np.allclose(x, x + 1e-9 * i)",
    "np.array_equal(x, y)",
    "np.diag(x)",
    "np.diag(m) * 1",
    "m.T.trace()",
    "np.nonzero(m)",
    "np.where(x > i)",
    "np.flatnonzero(m.T > 1)",
    "np.stack((x, y), axis=-1)",
    "np.append(m, i)",
    "np.append(m, m[:1], 0)",
    "np.ptp(m, axis=1)",
    "np.inner(x, y)",
    "np.round(x / 7, 2)",
    "x % (i or 1)",
    "x // (i + 0.5)",
    "sum(a * b for a, b in zip(x, y))",
    "sum(m[j, k] for j in range(i % 4) for k in range(j) if m[j, k] > 0)",
    "max(x[k] - k for k in range(i % 9 + 1))",
    "min(row[i % 3] for row in m)",
    "any(x[k] > i for k in range(len(x)))",
    "all(x[k] >= i for k in range(i % 9))",
    "(any(x), all(m[0]))",
    "np.array([x[k] * i for k in range(4) if k != 2])",
    "sum(m[j, k] for j, k in np.ndindex(m.shape))",
    "np.ravel(m[i % 2 : i % 2 + 2, 1:4])",
    "m.T.ravel()",
    "x[i].astype(int)",
    "(x[i].astype('float32'), y[i].astype(bool), y[i].astype(np.int8))",
    "sum(j * k for j, k in itertools.product(range(i), range(5, i, -2)))",
]
OF_NUMBERS = [
    "np.linspace(i, 9.5, 12)",
    "np.linspace(0, 1, i + 9, endpoint=False)",
    "np.interp(i / 2, edges, x)",
    "np.interp(m / 2, edges, y)",
    "np.angle(x + 1j * i)",
    "np.vdot(x * 1j, y)",
    "(bisect.bisect_left(edges, i), bisect.bisect(edges, i))",
    "(math.gamma(i + 0.5), math.comb(9, abs(i)), math.hypot(i, 2, x[0]))",
    "(round(i / 7, 3), pow(3, i + 7, 11), i.bit_length())",
    "(cmath.sqrt(i), math.isclose(i, 3, abs_tol=1.5), np.spacing(x[i]))",
]


def function_of(expression, folder):
    source = (
        "def each_turn(x, y, m, edges):\n"
        "    results = []\n"
        "    for i in range(-7, 8):\n"
        f"        results.append({expression})\n"
        "    return results\n"
    )
    path = folder / "each_turn.py"
    path.write_text(source)
    namespace = dict(NAMES)
    exec(compile(source, path, "exec"), namespace)
    return namespace["each_turn"]


def arguments_of(dtype, specials=()):
    values = np.random.default_rng(0).integers(-4, 6, 38).astype(dtype)
    values[2 : 5 * len(specials) : 5] = specials
    return values[:9], values[9:18], values[18:].reshape(4, 5), np.sort(values[:9])


@pytest.mark.parametrize("expression", OF_ARRAYS + OF_NUMBERS)
def test_it_compiles(tmp_path, expression):
    rough = [f"result[{n}]" for n in range(15)] if "angle" in expression else ()
    compiles(function_of(expression, tmp_path), *arguments_of("float64"), rough=rough)


@pytest.mark.parametrize("expression", [*OF_ARRAYS, *OF_NUMBERS[2:4], OF_NUMBERS[6]])
def test_other_dtypes_and_special_values(tmp_path, expression):
    function = function_of(expression, tmp_path)
    specials = [np.nan, np.inf, np.nan, -np.inf, np.inf, np.nan]
    for dtype, values in (("int8", ()), ("bool", ()), ("float32", specials)):
        agree_on(function, lambda dtype=dtype, values=values: arguments_of(dtype, values))


@pytest.mark.parametrize(
    "expression",
    [
        "np.argsort(x)",
        "np.sort(np.arange(10 * i + 80)[::-1])",
        "np.linspace(1, 1, 3)",
        "np.linspace(0, 1, 2 - i)",
        "np.roll(x[: 5 - i], 1)",
        "np.array_equal(x[:i], x[:3])",
        "min(x[k] for k in range(3 - i))",
        "math.factorial(4 * i + 28)",
        "math.gamma(3 - i)",
        "np.diag(m).flags.writeable",
        "(x[i] * 70).astype('uint8')",
        "(x[i] * 1e19).astype(int)",
        "(i / 2).astype(int)",
    ],
)
def test_rare_cases_are_pythons(tmp_path, expression):
    agree_on(function_of(expression, tmp_path), lambda: arguments_of("float64"))


def keeps_the_diagonal(m):
    for _ in range(3):
        diagonal = np.diag(m)
        m[0, 0] += 1
    return diagonal, diagonal.flags.writeable


def walks_a_grid(m):
    for j, k in itertools.product(range(1, 4), range(4, -1, -1)):
        m[j, k] += m[j - 1, k]
        if m[j, k] == 3:
            print(j, k)


def test_a_diagonal_is_a_read_only_view():
    compiles(keeps_the_diagonal, arguments_of("float64")[2])


def test_python_goes_on_in_the_middle_of_a_product():
    assert agree_on(walks_a_grid, lambda: arguments_of("int64")[2:3]).printed


def test_ravel_copies_only_what_has_gaps():
    def bump(grid):
        for width in range(1, 8):
            for rows in (1, 2):
                flat = grid[1 : 1 + rows, :width].ravel()
                flat[-1] += 10 * width + rows

    agree_on(bump, lambda: (np.zeros((4, 5)),))
