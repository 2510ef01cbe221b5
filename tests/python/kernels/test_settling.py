"""The smallest cases of what random kernels and reviews have found, mostly in how traces settle."""

import numpy as np
import pytest
from support import assert_same

import striate as st
from kernels.test_language import without_source


def twice(number):
    if number < 0:
        number = -number
    return number + number


def test_call_that_the_first_turn_skips_keeps_its_own_dtype(device):
    @st.kernel
    def kernel(item, narrow, wide, out):
        turn = 0
        while turn < 2:
            if turn == 1:
                out[0] = twice(narrow[0])
            out[1] = twice(wide[0])
            turn += 1

    out = st.zeros(2, st.int32)
    kernel.launch(1, st.full(1, 100, st.int8), st.full(1, 100, st.int32), out)
    assert out.tolist() == [-56, 200]


def test_call_that_a_compiled_in_argument_skips_lends_its_dtype_to_no_other(device):
    @st.kernel
    def kernel(item, length, narrow, wide, out):
        scratch = st.private_array(length, st.int32)
        scratch[0] = 0
        if length > 4:
            scratch[0] = twice(wide[0])
        out[0] = twice(narrow[0]) + scratch[0]

    out = st.zeros(1, st.int32)
    kernel.launch(1, 2, st.full(1, 100, st.int8), st.full(1, 100, st.int32), out)
    assert out.tolist() == [-56]


def test_collective_follows_a_jump_that_the_first_turn_skips(device):
    @st.kernel
    def kernel(item, out):
        i, turn = item.global_id(0), 0
        while turn < 3:
            turn += 1
            if turn == 2:
                continue
            if i > 0:
                out[i] += item.group.reduce(i)
            item.barrier()

    out = st.zeros(4, st.int32)
    kernel.launch(4, out, group=(4,))
    assert out.tolist() == [0, 12, 12, 12]


def test_unrolled_bytecode_takes_nothing_from_the_copy_before(device):
    def kernel(item, rows, n):
        for k in (0, 1):
            rows[k][0] += 1 if n > 5 or n < 0 else (2 if n == k else 3)
            rows[k][1] += (1 if n == 8 else 4) if n <= 12 or n < k else 5

    rows = st.zeros((2, 2), st.int32)
    st.kernel(without_source(kernel)).launch(1, rows, 1)
    assert rows.tolist() == [[3, 4], [2, 4]]


def test_constants_saturate_as_other_floats_do(device):
    constants = tuple(np.float32([1e10, -1e10, np.nan, 2.0**31, -2.5]))

    @st.kernel
    def kernel(item, out):
        for k, constant in enumerate(constants):
            out[k] = st.int32(constant)

    out = st.zeros(5, st.int64)
    kernel.launch(1, out)
    assert_same(out, [2**31 - 1, -(2**31), 0, 2**31 - 1, -2])


def test_known_floats_have_their_truth(device):
    @st.kernel
    def kernel(item, out):
        out[0] = np.logical_and(0.5, item.local_size(0))
        out[1] = np.logical_xor(item.local_size(0), -0.25)

    out = st.zeros(2, st.bool)
    kernel.launch(1, out, group=(1,))
    assert out.tolist() == [True, False]


@pytest.mark.devices("cpu-interpreter")
@pytest.mark.parametrize("prepare", [lambda function: function, without_source])
def test_update_of_an_array_with_no_axes_is_never_dropped(device, prepare):
    def ambiguous(item, total):
        total += 1

    def explicit(item, total):
        total[()] += total + 2

    total = st.ones(())
    with pytest.raises(st.KernelError, match=r"write `x\[\(\)\] \+= 1`"):
        st.kernel(prepare(ambiguous)).launch(1, total)
    st.kernel(prepare(explicit)).launch(1, total)
    assert total == 4


def test_collective_follows_a_return_whose_condition_is_found_late_to_vary(device):
    @st.kernel
    def kernel(item, out, n):
        i = item.global_id(0)

        def own(number):
            if i == 1:
                number = -number
            return number + number

        for turn in range(n):
            if own(n) > 0:
                if turn == 1:
                    return
                out[i] += item.group.reduce(i)
            item.barrier()
            out[i] += 100

    out = st.zeros(4, st.int32)
    kernel.launch(4, out, 3, group=(4,))
    assert out.tolist() == [105, 300, 105, 105]


@st.kernel
def branch_on_short_truth(item, out, a, b):
    """NVIDIA's assembler crashes on this if each result of 16 bits is inverted twice."""
    truth = st.uint16(b < a)
    other = st.uint16(0)
    if int(truth) % 4 != 0:
        other = ~truth
    out[item.global_id(0)] = a if other != 0 else b


def test_branch_on_a_truth_value_of_16_bits(device):
    out = st.zeros(2, st.int64)
    branch_on_short_truth.launch(1, out, 5, 3)
    branch_on_short_truth.launch(1, out[1:], 3, 7)
    assert out.tolist() == [5, 7]
