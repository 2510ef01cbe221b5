"""Which loops are spread over lanes and threads, and what `prange` allows."""

import math
import zlib

import numpy as np
import pytest
from support import whole_numbers

import striate as st

from .harness import LONG, agree, agree_on, compiles, explained, floats, in_new_process

SIDE = 384


def elementwise(x, y):
    for i in range(len(x)):
        y[i] = x[i] * x[i] + y[i]


def with_a_branch_and_a_temporary(x, y):
    for i in range(1, len(x) - 1):
        slope = x[i + 1] - x[i - 1]
        if slope > 0:
            y[i] = math.sqrt(slope)


def even_from_odd(x, y):
    for i in range(len(x) // 2):
        x[2 * i] = x[2 * i + 1] + y[i]


def flattened(x, y):
    width = 256
    for i in range(len(x) // width):
        for j in range(width):
            y[i * width + j] = x[i * width + j] - x[j]


def recurrence(x, y):
    for i in range(1, len(x)):
        x[i] = 0.5 * x[i - 1] + y[i]


def carried_number(x, y):
    level = x[0]
    for i in range(len(x)):
        level = 0.9 * level + x[i]
        y[i] = level


def ordered_sum(x, y):
    total = x[0]
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@pytest.mark.parametrize(
    "function", [elementwise, with_a_branch_and_a_temporary, even_from_odd, flattened]
)
def test_independent_turns_are_parallel_without_being_asked(function):
    report = compiles(function, floats(LONG), floats(LONG, seed=1))
    assert report.loops[0].parallel, str(report)


def test_independent_turns_are_vectorised():
    (loop,) = compiles(elementwise, floats(1001), floats(1001, seed=1)).loops
    assert loop.vectorised


@pytest.mark.parametrize("function", [recurrence, carried_number, ordered_sum])
def test_dependent_turns_stay_in_order(function):
    (loop,) = compiles(function, floats(LONG), floats(LONG, seed=1)).loops
    assert not loop.parallel


def test_rows_are_parallel_inside_serial_steps():
    def heat(old, new):
        for _ in range(2):
            for i in range(1, len(old) - 1):
                new[i, 1:-1] = old[i - 1, 1:-1] + old[i + 1, 1:-1] - old[i, :-2] - old[i, 2:]
            old, new = new, old

    steps, rows = compiles(heat, floats(SIDE, SIDE), np.zeros((SIDE, SIDE))).loops
    assert (steps.parallel, rows.parallel) == (False, True)


def test_each_turn_has_its_own_temporaries():
    def spans(table, out):
        for i in range(len(table)):
            scratch = np.zeros(table.shape[1])
            scratch[1:] += table[i, :-1]
            out[i] = (scratch - table[i]).max()

    assert compiles(spans, floats(4096, 64), np.zeros(4096)).loops[0].parallel


def test_variables_end_as_the_last_turn_leaves_them():
    def last(x, y):
        for i in range(len(x)):
            square = x[i] * x[i]
            if x[i] > 0.749:
                rare = i
            y[i] = square
        return i, square, rare

    compiles(last, floats(LONG), np.zeros(LONG))


def test_repeated_indices_keep_their_order():
    def scatter(where, x, sums, latest):
        for i in range(len(x)):
            sums[where[i]] += x[i]
            latest[where[i]] = i

    where = np.random.default_rng(0).integers(-500, 500, LONG)
    compiles(scatter, where, floats(LONG), np.zeros(500), np.zeros(500, "int32"))


def test_negative_indices_that_meet_positive_ones():
    def twice(x):
        for i in range(-len(x), len(x)):
            x[i] = x[i] * 0.5 + i

    compiles(twice, floats(LONG // 2))


OVERLAPS = {
    "apart": lambda memory: (memory[: LONG // 2], memory[LONG // 2 :]),
    "same": lambda memory: (memory, memory),
    "ahead": lambda memory: (memory[1:], memory[:-1]),
    "behind": lambda memory: (memory[:-3], memory[3:]),
    "reversed": lambda memory: (memory, memory[::-1]),
    "interleaved": lambda memory: (memory[::2], memory[1::2]),
    "one element": lambda memory: (np.broadcast_to(memory[7:8], memory.shape), memory),
    "other dtype": lambda memory: (memory.view("uint8")[: len(memory)], memory),
}


@st.jit
def blend(x, y):
    for i in range(len(x)):
        y[i] = 0.5 * x[i] + 0.25 * y[i]


@pytest.mark.parametrize("overlap", OVERLAPS)
def test_arguments_that_overlap_after_a_call_where_they_did_not(overlap):
    blend(floats(LONG), floats(LONG))
    agree_on(blend.py_func, lambda: OVERLAPS[overlap](floats(LONG)), compiled=blend)


def test_array_statement_reads_all_before_it_writes():
    def shift(x, y):
        for k in range(1, 4):
            x[k:] += y[:-k]
            y[:] = x[::-1]

    agree_on(shift, lambda: (floats(LONG),) * 2)


def test_prange_is_a_range_outside_jit():
    assert list(st.prange(3)) == [0, 1, 2]
    assert list(st.prange(7, 1, -3)) == [7, 4]


@pytest.mark.parametrize("bounds", [(0, LONG, 1), (LONG - 1, 2, -3)])
def test_prange_is_taken_at_its_word(bounds):
    def permute(order, x, y, start, stop, step):
        for i in st.prange(start, stop, step):
            y[order[i]] = x[i]

    order = np.random.default_rng(0).permutation(LONG)
    (loop,) = compiles(permute, order, floats(LONG), np.zeros(LONG), *bounds).loops
    assert loop.parallel
    agree(permute, order, floats(LONG), np.zeros(LONG), 5, 5, 1)


def test_prange_reduces_into_numbers():
    def statistics(x):
        total, sign, low, high, count = x[0], x[1], x[0], x[0], 5
        for i in st.prange(len(x)):
            total += x[i]
            sign *= -1.0 if x[i] < 0 else 1.0
            low = min(low, x[i])
            high = max(high, x[i] + i)
            if x[i] > 2:
                count -= 1
        return total, sign, low, high, count

    x = whole_numbers(LONG, "float64")
    x[:2] = 3
    assert compiles(statistics, x).loops[0].parallel


def test_prange_reduces_into_arrays():
    def totals(points, labels, counts):
        centre = np.ones(3)
        for i in st.prange(len(points)):
            centre += points[i]
            counts[labels[i]] += 1
        return centre

    points = whole_numbers((LONG // 2, 3), "float64")
    report = compiles(totals, points, np.arange(LONG // 2) % 7, np.arange(7))
    assert report.loops[0].parallel


def test_nested_pranges():
    def total_of_products(x, out):
        total = 0
        for i in st.prange(len(x)):
            for j in st.prange(len(x)):
                out[i, j] = x[i] * x[j]
                total += i ^ j
        return total

    assert compiles(total_of_products, floats(SIDE), np.zeros((SIDE, SIDE))).loops[0].parallel


def test_prange_with_a_python_object_is_still_right():
    def collect(x, found):
        for i in st.prange(len(x)):
            if x[i] > 0.745:
                found.add(i)
        return sorted(found)

    assert st.jit(collect)(floats(5000), set()) == collect(floats(5000), set())


def test_error_in_a_prange_is_pythons():
    def gather(order, x):
        out = np.zeros(len(order))
        for i in st.prange(len(order)):
            out[i] = x[order[i]]
        return out

    order = np.arange(LONG)
    order[LONG // 3] = LONG
    agree(gather, order, floats(LONG), raises=IndexError)


def rounded_sums(points):
    total, centre, bins = 0.0, np.zeros(3), np.zeros(5)
    for i in st.prange(len(points)):
        total += points[i, 0] * points[i, 1]
        centre += points[i]
        bins[i % 5] += points[i, 2]
    return np.array([total, *centre, *bins])


def print_digests():
    compiled = st.jit(rounded_sums)
    for size in (1, 1000, 300_007):
        print(zlib.crc32(compiled(floats(size, 3))))


def test_prange_sums_have_the_same_bits_on_any_number_of_threads():
    agree(rounded_sums, floats(5000, 3), rough=("result",))
    assert len({in_new_process(print_digests, STRIATE_NUM_THREADS=n) for n in (1, 2, 7)}) == 1


def reads_a_neighbour(x, where):
    for i in st.prange(1, len(x)):
        x[i] = x[i - 1] + 1


def writes_twice(x, where):
    for i in st.prange(len(x)):
        x[where[i] // 2] = i


def lies_in_slices(x, where):
    for i in st.prange(len(x) // 2 - 1):
        x[2 * i : 2 * i + 3] = where[i]


@pytest.mark.parametrize("function", [reads_a_neighbour, writes_twice, lies_in_slices])
def test_check_catches_a_prange_that_lies(function, monkeypatch):
    monkeypatch.setenv("STRIATE_CHECK", "1")
    with pytest.raises(st.CheckError):
        st.jit(function)(floats(20), np.arange(20))


def test_check_catches_a_lie_through_overlapping_arguments(monkeypatch):
    def copy(x, y):
        for i in st.prange(len(x)):
            y[i] = x[i]

    monkeypatch.setenv("STRIATE_CHECK", "1")
    compiled, memory = st.jit(copy), floats(20)
    compiled(memory, memory)
    with pytest.raises(st.CheckError):
        compiled(memory[1:], memory[:-1])


def test_check_allows_reductions_temporaries_and_dependent_ranges(monkeypatch):
    def honest(table, out):
        total, centre = 0.0, np.zeros(3)
        for i in st.prange(len(table)):
            scratch = table[i] + table[0]
            for j in range(1, 3):
                scratch[j] += scratch[j - 1]
            out[i] = scratch[2]
            total += scratch[1]
            centre += scratch
        return total, centre

    monkeypatch.setenv("STRIATE_CHECK", "1")
    explained(honest, whole_numbers((20, 3), "float64"), np.zeros(20))


@pytest.mark.parametrize(("shift", "width"), [(0, 1), (1, 1), (0, 0), (3, 2)])
def test_prange_updates_that_meet_only_for_some_arguments(shift, width):
    def spread(out, n, shift, width):
        for i in st.prange(n):
            out[i] += 1
            out[i + shift] += 2
            for j in range(width + 1):
                out[i + j] += j

    compiles(spread, np.zeros(LONG + 8), LONG, shift, width)


@pytest.mark.parametrize("start", [-1.0, 0, 7.5])
def test_extremes_that_start_as_python_numbers_are_parallel(start):
    def extremes(x, start):
        top, bottom = start, -start
        for i in st.prange(len(x)):
            top = max(top, x[i])
            if x[i] < bottom:
                bottom = x[i]
        return top, bottom

    assert compiles(extremes, floats(LONG), start).loops[0].parallel


@pytest.mark.parametrize("length", [479, 480, 481, 5000])
def test_long_masks_with_runs_that_pick_all_some_or_none(length):
    def picks(x, levels):
        for level in levels:
            kept = x[x > level]
            rest = (2 * x)[x <= level]
            x = np.concatenate((kept, rest))
        return x

    x = np.linspace(0, 1, length) + 0.1 * floats(length)
    compiles(picks, x, np.array([0.3, -1, 0.5, 1000, 2]))
