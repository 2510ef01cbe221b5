"""Big integers, changing types, Python's objects and the statements around a loop."""

import contextlib
import sys
from fractions import Fraction

import numpy as np
import pytest

import striate as st

from .harness import LONG, agree, agree_on, explained, floats

GAIN = 2.0
OFFSETS = np.array([1.0, 2.0])
turns = 0


@pytest.mark.parametrize("n", [20, 21, 40])
def test_factorial_passes_64_bits(n):
    def factorial(n, digits):
        product = 1
        for i in range(1, n + 1):
            product *= i
            digits[i] = product % 1009
        return product

    agree(factorial, n, np.zeros(41, "int32"))


@pytest.mark.parametrize("start", [1, 2**63 - 2, -(2**63), 2**64, -(10**30)])
def test_integers_at_the_edge_of_64_bits(start):
    def edges(value, out):
        for i in range(4):
            out[i, 0] = (value + i) % 1009
            out[i, 1] = (value - i) % 1009
            out[i, 2] = -value % 1009 + abs(value) % 7
            out[i, 3] = value // -1 % 1009
            out[i, 4] = (value << 21 * i) % 1009 + (value >> 30 * i) % 7
            out[i, 5] = value**i % 1009
        return value + i

    agree(edges, start, np.zeros((4, 6), "int64"))


def test_generator_whose_products_pass_64_bits():
    def congruential(state, out):
        for i in range(len(out)):
            state = (state * 6364136223846793005 + 1442695040888963407) & (2**64 - 1)
            out[i] = state >> 33
        return state

    agree(congruential, 1, np.zeros(50, "int64"))


def test_range_beyond_64_bits():
    def last_digits(start, out):
        for i in range(start, start + len(out)):
            out[i - start] = i % 10
        return i

    agree(last_digits, 2**63 - 3, np.zeros(6))


def test_sum_of_independent_turns_passes_64_bits():
    def total(n):
        found = 0
        for i in range(n):
            found += i << 40
        return found

    agree(total, LONG)


def test_large_integers_compare_and_divide_exactly():
    def exactly(start, out):
        for i in range(len(out)):
            out[i, 0] = start + i == float(start)
            out[i, 1] = (start + i) / 3
            out[i, 2] = int(1e18 * (5 * i + 0.5)) % 1009

    agree(exactly, 2**53, np.zeros((4, 3)))


@pytest.mark.parametrize("size", [0, 1, 6])
def test_type_depends_on_the_turns_taken(size):
    def accumulate(x):
        total, best, either = 0, -1, True
        for i in range(len(x)):
            total += x[i]
            best = max(best, x[i])
            either = i if i % 2 else 0.5
        return total, best, either

    agree(accumulate, floats(size).astype("float32"))


def test_array_changes_dtype_and_rank_between_turns():
    def morph(x):
        for i in range(4):
            x = x / 2 if i == 1 else x + 1
            if i == 2:
                x = x[np.newaxis]
        return x

    agree(morph, np.arange(3, dtype="int32"))


def test_objects_in_a_rare_branch_see_every_earlier_store():
    def watch(x, log, counts):
        total = 0.0
        for i in range(1, len(x)):
            x[i] += x[i - 1]
            total += x[i]
            if i % 7 == 0:
                print(f"{i}: {total} {x[i - 1 : i + 2]}")
                log.append(x.tolist())
                counts[i % 3] = counts.get(i % 3, 0) + 1
                total = float(len(log))
        return total

    report = explained(watch, floats(30), [], {})
    assert report.loops[0].compiled and report.exits > 0


def test_arrays_kept_in_a_list_are_distinct_and_views_stay_views():
    def history(x, copies, views):
        for i in range(3):
            step = x + i
            copies.append(step)
            views.append(x[i:])
            x[-1] += 1

    agree(history, floats(4), [], [])


def test_python_code_changes_what_the_loop_reads():
    class State:
        def __init__(self):
            self.grid, self.rate = floats(8), 0.5

        def replace(self):
            vars(self).update(grid=self.grid[::-1].astype("float32"), rate=3)

    def run(state, out):
        for i in range(8):
            out[i] = state.grid[i] * state.rate
            if i == 3:
                state.replace()

    agree(run, State(), np.zeros(8))


def test_property_is_read_each_time():
    class Ticker:
        reads = 0

        @property
        def next(self):
            self.reads += 1
            return self.reads

    def tick(ticker, out):
        for i in range(len(out)):
            out[i] = ticker.next

    agree(tick, Ticker(), np.zeros(5))


class Doubling(np.ndarray):
    def __getitem__(self, index):
        return 2 * super().__getitem__(index)


@pytest.mark.parametrize(
    "x",
    [
        [1, 2.5, 3],
        np.array([Fraction(1, 3), 2**70, 1], object),
        np.arange(3.0).view(Doubling),
        np.arange(3, dtype=">i4"),
        np.arange(3, dtype="float16"),
        np.zeros(3, "i1, f8")["f1"],
    ],
    ids=["list", "objects", "subclass", "big-endian", "float16", "unaligned"],
)
def test_unusual_containers(x):
    def prefix_sums(x):
        for i in range(1, len(x)):
            x[i] += x[i - 1] + 1
        return x[-1] == 0, str(x)

    agree(prefix_sums, x)


def test_unaligned_array():
    def double(x):
        for i in range(len(x)):
            x[i] = 2 * x[i] + i

    agree_on(double, lambda: (np.zeros(8 * 100 + 1, "uint8")[1:].view("float64"),))


def test_recursion():
    def descend(x, depth):
        total = 0.0
        for i in range(depth):
            total += x[i] + descend(x, i)
        return total

    agree(descend, floats(5), 5)


def test_handlers_around_a_loop_see_its_variables():
    def guarded(x, log):
        total = 0.0
        try:
            for i in range(len(x) + 3):
                total += 1.5
                x[i] = total
        except IndexError:
            log.append((i, total))
        finally:
            log.append(x[-1])
        return i

    assert explained(guarded, floats(5), []).loops[0].compiled


def test_finally_inside_a_loop_runs_after_each_jump():
    def tidy(x):
        for i in range(len(x)):
            try:
                if i == 1:
                    continue
                x[i] = 1 // (i - 2)
                if i == 4:
                    return i
            except ZeroDivisionError:
                x[i] = -5
            finally:
                x[0] += 1

    agree(tidy, floats(7))


@pytest.mark.parametrize("limit", [0.5, 2])
def test_with_around_a_loop_that_returns_or_raises(limit):
    @contextlib.contextmanager
    def noting(x):
        try:
            yield
        finally:
            print(x.tolist())

    def search(x, limit):
        with noting(x), contextlib.suppress(IndexError):
            for i in range(len(x) + 1):
                if x[i] > limit:
                    return i
                x[i] = 0
        return -i

    assert explained(search, floats(9), limit).loops[0].compiled


def test_generator_function_stays_lazy():
    def partial_sums(table):
        for row in table:
            total = 0.0
            for value in row:
                total += value
            yield total

    table = np.ones((3, 4))
    sums = st.jit(partial_sums)(table)
    assert next(sums) == 4
    table[1] = 2
    assert list(sums) == [8, 4]


def test_loop_over_a_generator_that_reads_its_stores():
    def consume(x):
        for i, value in enumerate(x[k] * 2 for k in range(len(x) - 1)):
            x[i + 1] += value

    agree(consume, floats(6))


def test_closure_shares_the_loops_variables():
    def observed(x):
        total, seen = 0.0, []

        def reset():
            nonlocal total
            seen.append((i, total))
            total = 0.0

        for i in range(len(x)):
            total += x[i]
            if i % 4 == 3:
                reset()
        return seen, (lambda: (i, total))()

    agree(observed, floats(10))


def test_nonlocal_is_written_even_if_the_loop_raises():
    total = 0

    @st.jit
    def add(x, n):
        nonlocal total
        for i in range(n):
            total += int(x[i])

    add(np.arange(5), 5)
    with pytest.raises(IndexError):
        add(np.arange(5), 6)
    assert total == 20


def test_global_is_written(monkeypatch):
    def so_far():
        return turns

    @st.jit
    def count(out):
        global turns
        for i in range(len(out)):
            turns += 1
            out[i] = so_far()
        return out

    monkeypatch.setitem(globals(), "turns", 10)
    assert (count(np.zeros(3)).tolist(), turns) == ([11, 12, 13], 13)


def shape(value):
    return value + 1


def test_globals_are_read_anew_at_each_call(monkeypatch):
    def apply(x):
        for i in range(len(x)):
            x[i] = shape(abs(x[i])) * GAIN + OFFSETS[i % 2]

    def other_shape(value, power=2):
        return value * power

    compiled, module = st.jit(apply), sys.modules[__name__]
    agree(apply, floats(4), compiled=compiled)
    changes = [
        (module, "GAIN", 3.0),
        (module, "GAIN", np.float32(0.1)),
        (module, "OFFSETS", np.array([5, 6])),
        (module, "shape", other_shape),
        (other_shape, "__defaults__", (7,)),
        (module, "abs", shape),
    ]
    for owner, name, value in changes:
        monkeypatch.setattr(owner, name, value, raising=False)
        agree(apply, floats(4), compiled=compiled)
    OFFSETS[0] = 9
    agree(apply, floats(4), compiled=compiled)
    monkeypatch.delattr(module, "GAIN")
    agree(apply, floats(4), compiled=compiled, raises=NameError)


def test_closures_of_one_function_keep_their_own_values():
    def adding(amount):
        @st.jit
        def add(x):
            for i in range(len(x)):
                x[i] += amount
            return x

        return add

    assert [adding(amount)(np.zeros(1))[0] for amount in (1, 2, 0.5)] == [1, 2, 0.5]
