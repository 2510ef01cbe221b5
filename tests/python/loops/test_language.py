"""What compiles: each function here does what the plain one does, and leaves nothing to Python."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from support import whole_numbers

import striate as st

from .harness import agree, compiles, floats

WEIGHTS = np.array([0.25, 0.5, 0.25])
STEPS = ((0, 1), (1, 0), (0, -1), (-1, 0))


class Spring(NamedTuple):
    stiffness: float
    rest: np.ndarray


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "int64", "float32", "complex128"])
def test_elements_keep_numpys_types(dtype):
    def running(x, out):
        total = x[0]
        for i in range(1, len(x)):
            total = total + x[i] * x[i - 1]
            out[-i] = total
        return total, i

    compiles(running, whole_numbers(90, dtype), np.zeros(90, dtype))


@pytest.mark.parametrize("wanted", [3, 40, 1000])
def test_break_continue_else_and_return(wanted):
    def search(table, wanted):
        skipped = 0
        for i in range(table.shape[0]):
            j = -1
            while j < table.shape[1] - 1:
                j += 1
                if table[i, j] % 7 == 0:
                    skipped += 1
                    continue
                if table[i, j] == wanted:
                    return i, j, skipped
                if table[i, j] % 11 == 10:
                    break
            else:
                skipped += 100
        else:
            skipped = -skipped
        return skipped

    compiles(search, np.arange(48).reshape(6, 8), wanted)


@pytest.mark.parametrize("bounds", [(0, 9, 1), (8, -1, -3), (2, 9, 4), (5, 5, 1), (7, 2, 1)])
def test_range_with_any_step_leaves_its_last_value(bounds):
    def visit(x, start, stop, step):
        i = -7
        for i in range(start, stop, step):
            x[i] += i
        return i

    (compiles if range(*bounds) else agree)(visit, floats(9), *bounds)


def test_body_cannot_change_the_turns_of_a_range():
    def meddle(x, n):
        for i in range(n):
            n -= 1
            x[i] = n
            i += 5
        return i, n

    compiles(meddle, floats(6), 6)


def test_iterators():
    def walk(x, y, table):
        total = 0.0
        for i, (a, b) in enumerate(zip(x, y), 1):  # noqa: B905
            total += i * a - b
        for a in reversed(x[1:]):
            total = total * 0.5 + a
        for row in table:
            for down, right in STEPS:
                row[right] += down * total
        return total, row

    compiles(walk, floats(7), floats(5, seed=1), floats(3, 4))


def test_iteration_sees_later_elements_change():
    def carry(x):
        for i, value in enumerate(x):
            if i + 1 < len(x):
                x[i + 1] += value

    compiles(carry, floats(40))


def test_slices_whose_bounds_depend_on_the_loop():
    def shuffle(table):
        for i in range(len(table) + 2):
            table[i : i + 2, :i] *= 0.5
            table[0, i:] += table[::-1, 1][i:]
            table.T[2, ::2] -= table[3, 1::2]
            table[:i, -i:] += table[:i, 0, np.newaxis]

    compiles(shuffle, floats(6, 6))


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", "mean", "any", "all", "argmax"])
def test_reductions(name):
    reduce = getattr(np, name)

    def reductions(table, out):
        for i in range(1, len(table)):
            last = reduce(table[i, :i])
            out[i] = reduce(table[:i], axis=0) + last
            out[:i] += reduce(table[:i], axis=-1, keepdims=True)
        return last

    compiles(reductions, whole_numbers((5, 5), "float64") % 3 + 1, np.zeros((5, 5)))


def test_products():
    def products(table, x, out):
        for i in range(len(table)):
            out[i] = table @ table[i] + np.dot(x, table) + x[:i] @ table[i, :i]
            out += np.outer(x, table[i]) + table.T @ table
            length = np.linalg.norm(table[i]) + table[:, i].argmin()
        return length

    compiles(products, whole_numbers((4, 4), "float64"), np.arange(4.0), np.zeros((4, 4)))


def test_masks_and_gathers():
    def neighbours(starts, edges, values, out):
        for node in range(len(out)):
            near = values[edges[starts[node] : starts[node + 1]]]
            out[node] = near[near > 0].sum()
            values[values > node + 2] -= 1

    edges = np.array([1, 2, -1, 0, 0, 3, 4], "int32")
    compiles(neighbours, np.array([0, 3, 3, 7]), edges, np.arange(5.0) - 1, np.zeros(3))


def test_arrays_made_inside_a_loop():
    def make(x, out):
        for i in range(1, len(x)):
            ramp = np.arange(i) + np.ones(i, np.int32)
            scratch = np.empty((2, i))
            scratch[0] = np.full(i, 0.5) + np.zeros_like(x[:i])
            scratch[1] = x[:i].astype(np.float32)
            corner = np.array([x[i], i, 1.5])
            saved = x.copy()
            x[i] = 0
            out[:i] += scratch[0] * scratch[1] + ramp + corner[i % 3] + saved[i] + np.zeros(1)
        return ramp, scratch, corner, saved

    compiles(make, floats(6), np.zeros(6))


def test_array_of_an_earlier_turn_is_not_reused():
    def fibonacci(n):
        previous, current = np.zeros(3), np.ones(3)
        for i in range(n):
            following = previous + current
            if i == 2:
                kept = following[1:]
            previous, current = current, following
        return kept, previous, current

    compiles(fibonacci, 9)


@pytest.mark.parametrize("steps", [0, 1, 4])
def test_swapped_arrays_keep_their_identity(steps):
    def diffuse(old, new, steps):
        for _ in range(steps):
            new[1:-1] = 0.5 * (old[:-2] + old[2:])
            old, new = new, old
        return old, new

    agree(diffuse, floats(9), np.zeros(9), steps)


def test_rebinding_leaves_the_argument_and_an_update_does_not():
    def both(x, y):
        for _ in range(3):
            x = x + 1
            y += x
            y = y[::-1]
        return x, y

    compiles(both, floats(4), floats(4))


def test_tuples_globals_and_closures():
    damping = 0.75

    def pull(spring, x, limits):
        for i in range(1, len(x) - 1):
            low, high = limits
            pair = (x[i] - spring.rest[i], WEIGHTS[i % 3])
            x[i] = min(max(x[i] - spring.stiffness * pair[0] * pair[-1] * damping, low), high)
        return pair

    compiles(pull, Spring(0.3, floats(8, seed=1)), floats(8), (0.0, 0.5))


def test_method_reads_attributes_of_self():
    class Plate:
        def __init__(self):
            self.grid, self.rate = floats(5, 6), 0.25

        def relax(self, steps):
            for _ in range(steps):
                for i in range(1, len(self.grid)):
                    self.grid[i] += self.rate * self.grid[i - 1]
            return self.grid

        quickly = st.jit(relax)

    compiles(Plate.relax, Plate(), 2)
    plate = Plate()
    assert plate.quickly(steps=2) is plate.grid
    assert plate.grid.tolist() == Plate().relax(2).tolist()


def test_math_has_pythons_bits():
    def functions(x, out):
        for i in range(len(x)):
            v = x[i] * 7
            out[i, 0] = math.sin(v) + math.cos(v) * math.tan(v)
            out[i, 1] = math.exp(v) - math.log(abs(v)) + math.log1p(abs(v))
            out[i, 2] = math.atan2(v, 0.3) * math.tanh(v) + math.erf(v)
            out[i, 3] = math.sqrt(abs(v)) * math.pi + math.pow(abs(v), 0.3)
            whole = math.floor(v) + math.ceil(v)
        return whole

    compiles(functions, floats(500), np.zeros((500, 4)))


def test_numpys_transcendental_functions_are_close():
    def functions(x, out):
        for i in range(len(x)):
            out[i] = np.exp(x[i]) + np.cos(x[i]) + abs(x[i]) ** 1.7

    compiles(functions, floats(100), np.zeros(100), rough=("arguments[1]",))


def test_builtins_round_and_divide_as_pythons_do():
    def builtins(out):
        for i in range(-9, 9):
            quotient, rest = divmod(i, -4)
            half = i / 2
            out[i, 0] = quotient * 100 + rest
            out[i, 1] = round(half) + 100 * int(half)
            out[i, 2] = half // 0.75 + half % -0.75
            out[i, 3] = abs(i) + bool(i % 3) + float(min(i, 2, -i)) + (i >> 1)
        return quotient, half, round(half), i > 0

    compiles(builtins, np.zeros((18, 4)))


def clamp(value, low=0.0, high=0.5):
    if value < low:
        return low
    return min(value, high)


def extremes(row):
    low = high = float(row[0])
    for value in row:
        low, high = min(low, float(value)), max(high, float(value))
    return clamp(low), clamp(high, high=0.6)


def exchange(x, i, j):
    x[i], x[j] = x[j], x[i]


def test_own_functions_need_no_decorator():
    def spread(table, out):
        for i in range(len(table)):
            low, high = extremes(table[i])
            out[i] = high - low
            exchange(table[i], 0, -1)

    report = compiles(spread, floats(5, 4), np.zeros(5))
    assert {loop.function for loop in report.loops} == {"spread", "extremes"}


def test_jit_function_calls_another():
    inner = st.jit(extremes)

    def widths(table, out):
        for i in range(len(table)):
            low, high = inner(table[i])
            out[i] = high - low

    compiles(widths, floats(5, 4), np.zeros(5))


def test_striates_arrays_with_work_pending_before_and_after():
    def smooth(x):
        y = x * 2 + 1
        out = st.zeros(len(x))
        for i in range(1, len(y)):
            out[i] = out[i - 1] * 0.5 + y[i]
            x[i - 1 : i + 1] += st.ones(2)
        return out - y, out[3], x

    with st.default_device("cpu"):
        compiles(smooth, st.asarray(floats(12)))


def test_hypot_has_pythons_bits():
    def lengths(x, y, out):
        for i in range(len(x)):
            out[i] = math.hypot(x[i], y[i])

    compiles(lengths, floats(5000), floats(5000, seed=1), np.zeros(5000))
