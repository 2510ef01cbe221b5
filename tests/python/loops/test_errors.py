"""An exception is Python's own, at the user's line, with exactly the earlier stores done."""

import math
import traceback
import warnings

import numpy as np
import pytest

import striate as st

from .harness import LONG, agree, agree_on, floats, line_of


def gather(order, x, before, after):
    for i in range(len(order)):
        before[i] += 1
        after[i] += x[order[i]]


@pytest.mark.parametrize(("size", "bad"), [(9, 9), (9, -10), (LONG, LONG), (LONG, -(2**63))])
def test_bad_index_halfway(size, bad):
    order = np.arange(size) - 3
    order[size // 2] = bad
    outcome = agree(gather, order, floats(size), floats(size), floats(size), raises=IndexError)
    assert outcome.error[2:] == (line_of(gather, "after[i]"), True)


def test_first_of_two_bad_indices_is_the_one_reported():
    order = np.arange(LONG)
    order[[LONG // 2 - 1, LONG // 2 + 1]] = LONG + 1, LONG + 2
    agree(gather, order, floats(LONG), floats(LONG), floats(LONG), raises=IndexError)


def test_parallel_loop_that_runs_off_a_short_array():
    def add(x, y):
        for i in range(len(x)):
            x[i] += y[i]

    assert st.jit(add).explain(floats(LONG), floats(LONG)).loops[0].parallel
    agree(add, floats(LONG), floats(LONG // 2 + 3), raises=IndexError)


def test_nest_that_could_be_interchanged_stops_in_pythons_order():
    def by_columns(table, divisors):
        for j in range(table.shape[1]):
            for i in range(table.shape[0]):
                table[i, j] += 1 / int(divisors[i, j])

    divisors = np.ones((300, 300), "int32")
    divisors[200, 100] = divisors[5, 250] = 0
    agree(by_columns, floats(300, 300), divisors, raises=ZeroDivisionError)


def bump(x, i):
    x[0] += 1
    x[i] += 1
    return x[0]


def bump_twice(x, i):
    return bump(x, i) + bump(x, 2 * i)


def bump_all(x, out):
    for i in range(len(out)):
        out[i] = bump_twice(x, i)


def test_bad_index_in_a_callee_repeats_no_store():
    agree(bump_all, floats(7), np.zeros(7), raises=IndexError)


def test_traceback_has_the_frames_of_callees():
    with pytest.raises(IndexError) as caught:
        st.jit(bump_all)(floats(7), np.zeros(7))
    frames = [each for each in traceback.extract_tb(caught.tb) if each.filename == __file__]
    assert [(frame.name, frame.line) for frame in frames[-3:]] == [
        ("bump_all", "out[i] = bump_twice(x, i)"),
        ("bump_twice", "return bump(x, i) + bump(x, 2 * i)"),
        ("bump", "x[i] += 1"),
    ]


def second_of_two_targets(x, small):
    for i in range(6):
        x[i], x[2 * i] = i, -i


def divides_by_zero(x, small):
    for i in range(6):
        x[i] = 7 // (3 - i)


def divides_a_float_by_zero(x, small):
    for i in range(6):
        x[i] = 1.0 / (3.0 - i)


def leaves_the_domain(x, small):
    for i in range(6):
        x[i] = math.sqrt(2.5 - i)


def leaves_the_range(x, small):
    for i in range(6):
        x[i] = math.exp(200.0 * i)


def truncates_a_nan(x, small):
    for i in range(6):
        small[i] = int(x[i] if i < 3 else x[i] * math.nan)


def stores_too_much(x, small):
    for i in range(6):
        small[i] = 100 * i


def adds_too_much(x, small):
    for i in range(6):
        x[i] = small[i] + 100 * i


def shifts_backwards(x, small):
    for i in range(6):
        x[i] = 1 << (3 - i)


def steps_by_zero(x, small):
    for i in range(6):
        for j in range(0, 6, 3 - i):
            x[j] += 1


def mismatches_shapes(x, small):
    for i in range(6):
        x[i : i + 3] += x[:3]


def reduces_nothing(x, small):
    for i in range(9):
        x[0] = x[i:].max()


def gathers_too_far(x, small):
    for _ in range(9):
        x[:] = x[small] + 1
        small[3] += 2


def makes_a_negative_size(x, small):
    for i in range(6):
        x[i] = len(np.zeros(3 - i))


def casts_in_place(x, small):
    for i in range(6):
        x[i] = i
        if i == 3:
            small += x


def reads_too_early(x, small):
    for i in range(6):
        if i > 4:
            late = 1.0
        x[i] = late if i == 3 else i


def raises_its_own(x, small):
    for i in range(6):
        x[i] = i
        if i == 3:
            raise LookupError(f"turn {i} of {len(x)}")


FAILURES = {
    second_of_two_targets: IndexError,
    divides_by_zero: ZeroDivisionError,
    divides_a_float_by_zero: ZeroDivisionError,
    leaves_the_domain: ValueError,
    leaves_the_range: OverflowError,
    truncates_a_nan: ValueError,
    stores_too_much: OverflowError,
    adds_too_much: OverflowError,
    shifts_backwards: ValueError,
    steps_by_zero: ValueError,
    mismatches_shapes: ValueError,
    reduces_nothing: ValueError,
    gathers_too_far: IndexError,
    makes_a_negative_size: ValueError,
    reads_too_early: UnboundLocalError,
    raises_its_own: LookupError,
}


@pytest.mark.parametrize("function", FAILURES)
def test_other_errors_halfway(function):
    agree(function, floats(6), np.ones(6, "uint8"), raises=FAILURES[function])


def test_update_that_would_need_an_unsafe_cast():
    outcome = agree_on(casts_in_place, lambda: (floats(6), np.ones(6, "uint8")))
    assert "Cannot cast" in outcome.error[1]


@pytest.mark.parametrize("first", [2, 9])
def test_read_only_array_raises_only_at_a_store(first):
    def late_store(x, frozen):
        for i in range(len(x)):
            x[i] = frozen[i]
            if i >= first:
                frozen[i] = 0

    def arguments():
        frozen = floats(5, seed=1)
        frozen.flags.writeable = False
        return floats(5), frozen

    compiled = st.jit(late_store)
    compiled(floats(5), floats(5))
    assert bool(agree_on(late_store, arguments, compiled=compiled).error) == (first == 2)


def test_loop_without_turns_raises_nothing_and_binds_nothing():
    def hoistable(x, n, zero):
        for i in range(n):
            x[i] = x[100] + 1 // zero
        x[0] = 5
        return i

    agree(hoistable, floats(3), 0, 0, raises=UnboundLocalError)


def test_numpys_numbers_divide_by_zero_and_wrap_without_a_warning():
    def divide(x, whole):
        for i in range(len(x)):
            x[i] = x[i] / 0 + np.sqrt(x[i])
            whole[i] = whole[i] // (i - 1) + whole[i] % (i - 2) + whole[i] * whole[i]

    arguments = np.array([1.0, 0.0, -1.0]), np.array([-(2**63), 5, 2**62])
    agree(divide, *arguments)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        st.jit(divide)(*arguments)
