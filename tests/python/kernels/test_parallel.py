"""The parallel model: positions, local memory, barriers, atomics and collectives."""

import numpy as np
import pytest
from support import assert_same, whole_numbers

import striate as st


def test_positions(device):
    @st.kernel
    def record(item, out):
        place = out[item.global_id()]
        for axis in range(item.ndim):
            place[0, axis] = item.global_id(axis)
            place[1, axis] = item.local_id(axis)
        place[2] = item.group_id()
        place[3] = item.global_size()
        place[4] = item.local_size()
        place[5] = item.group_count()
        place[6] = (item.global_linear_id(), item.local_linear_id(), item.global_id(-1), 0)

    shape, group = (2, 3, 5, 7), (1, 2, 2, 4)
    out = st.full((*shape, 7, 4), -1)
    record.launch(shape, out, group=group)
    record.launch((2, 0, 5, 7), out, group=group)
    ids = np.moveaxis(np.indices(shape), 0, -1)
    local = ids % group
    linear = [ids @ (105, 35, 7, 1), local @ (16, 8, 4, 1), ids[..., -1], 0 * ids[..., 0]]
    rows = [ids, local, ids // group, shape, group, (2, 2, 3, 2), np.stack(linear, -1)]
    assert_same(out, np.stack(np.broadcast_arrays(*rows), -2))


def test_local_and_private_arrays(device):
    @st.kernel
    def reverse_and_sum(item, x, reversed_, sums, copies):
        i, lane, size = item.global_id(0), item.local_id(0), item.local_size(0)
        tile = st.local_array((copies, size), x.dtype)
        own = st.private_array(3, x.dtype)
        for k in range(3):
            own[k] = x[i] * k
        tile[:, lane] = own[i % 2 + 1] // (i % 2 + 1)
        item.barrier()
        reversed_[i] = tile[-1, size - 1 - lane]
        stride = size // 2
        while stride > 0:
            if lane < stride:
                tile[0, lane] += tile[0, lane + stride]
            item.barrier()
            stride //= 2
        if lane == 0:
            sums[item.group_id(0)] = tile[0, 0]

    x = whole_numbers(192, np.int32)
    reversed_, sums = st.zeros(192, st.int32), st.zeros(3, st.int32)
    reverse_and_sum.launch(192, st.asarray(x), reversed_, sums, 2, group=64)
    assert_same(reversed_, x.reshape(3, 64)[:, ::-1].ravel())
    assert_same(sums, x.reshape(3, 64).sum(1, dtype=np.int32))


def neighbour(item, x, out):
    i, lane = item.global_id(0), item.local_id(0)
    tile = st.local_array(16, x.dtype)
    tile[lane] = x[i]
    if x[i] < 0:
        return
    item.barrier()
    out[i] = tile[lane - lane % 2] + 100 * item.group.reduce(1)


def test_padding_and_returned_items_reach_barriers(device):
    x = whole_numbers(41, np.int64)
    out = st.full(41, -1)
    with pytest.raises(ValueError, match=r"not a multiple of the group.*masked"):
        st.kernel(neighbour).launch(41, st.asarray(x), out, group=16)
    st.kernel(masked=True)(neighbour).launch(41, st.asarray(x), out, group=16)
    index = np.arange(41)
    present = np.bincount(index // 16, x >= 0).astype(int)[index // 16]
    assert_same(out, np.where(x < 0, -1, x[index - index % 2] + 100 * present))


@pytest.mark.parametrize("dtype", ["int32", "uint64", "float32", "float64"])
def test_atomics(device, dtype):
    @st.kernel
    def update(item, x, cells, tickets, swapped):
        i = item.global_id(0)
        value = x[i]
        shared = st.local_array(1, x.dtype)
        if item.local_id(0) == 0:
            st.atomic.store(shared, 0, 0, scope="group")
        item.barrier()
        st.atomic.add(shared, 0, value, scope="group")
        item.barrier()
        if item.local_id(0) == 0:
            st.atomic.add(cells, (0, 0), st.atomic.load(shared, 0), order="acq_rel")
        st.atomic.sub(cells[0], 1, value)
        st.atomic.min(cells, (0, 2), value)
        st.atomic.max(cells, (0, -1), value)
        tickets[i] = st.atomic.add(cells, (1, 0), 1)
        swapped[i] = st.atomic.exchange(cells, (1, 1), i)
        st.atomic.fence()
        seen = st.atomic.load(cells, (1, 2), order="acquire")
        while (old := st.atomic.compare_exchange(cells, (1, 2), seen, seen + 2)) != seen:
            seen = old
        if isinstance(value, int):
            st.atomic.and_(cells, (2, 0), value | 8)
            st.atomic.or_(cells, (2, 1), value)
            st.atomic.xor(cells, (2, 2), value)

    x = (whole_numbers(128, "uint8") + 1).astype(dtype)
    start = np.array([[0, 5000, 99, 0], [0, 128, 0, 0], [255, 0, 0, 0]], dtype)
    cells, tickets, swapped = st.asarray(start), st.zeros(128, dtype), st.zeros(128, dtype)
    update.launch(128, st.asarray(x), cells, tickets, swapped, group=32)
    cells = st.to_numpy(cells)
    assert cells[0].tolist() == [x.sum(), 5000 - x.sum(), x.min(), x.max()]
    assert sorted(tickets.tolist()) == list(range(128))
    assert sorted([*swapped.tolist(), cells[1, 1]]) == list(range(129))
    assert cells[1, 2] == 256
    if x.dtype.kind != "f":
        bits = [np.bitwise_and.reduce(x | 8), np.bitwise_or.reduce(x), np.bitwise_xor.reduce(x)]
        assert cells[2, :3].tolist() == bits


@pytest.mark.parametrize(("team", "size"), [("group", 96), ("sub_group", 32)])
def test_reductions_scans_and_votes(device, team, size):
    @st.kernel
    def combine(item, x, out):
        i = item.global_id(0)
        items = item.group if team == "group" else item.sub_group
        out[0, i] = items.reduce(x[i])
        out[1, i] = items.reduce(x[i] + i, op="max")
        out[2, i] = items.inclusive_scan(x[i] - i, min)
        out[3, i] = items.exclusive_scan(x[i])
        out[4, i] = items.any(i == 40) + 2 * items.all(i != 100)

    x = whole_numbers(192, np.float32)
    out = st.zeros((5, 192), st.float32)
    combine.launch(192, st.asarray(x), out, group=96)
    rows, ids = x.reshape(-1, size), np.arange(192).reshape(-1, size)
    expected = np.broadcast_arrays(
        rows.sum(1, keepdims=True),
        (rows + ids).max(1, keepdims=True),
        np.minimum.accumulate(rows - ids, 1),
        rows.cumsum(1) - rows,
        (ids == 40).any(1, keepdims=True) + 2 * (ids != 100).all(1, keepdims=True),
    )
    np.testing.assert_array_equal(st.to_numpy(out), np.reshape(expected, (5, 192)))


def test_shuffles(device):
    @st.kernel
    def exchange(item, x, out):
        i, lanes = item.global_id(0), item.sub_group
        out[0, i] = lanes.shuffle(x[i], 5 * lanes.local_id % lanes.size)
        out[1, i] = lanes.shuffle_up(x[i], 3)
        out[2, i] = lanes.shuffle_down(x[i], 2)
        out[3, i] = lanes.shuffle_xor(x[i], 9)
        out[4, i] = lanes.ballot(x[i] % 3 == 0)
        out[5, i] = lanes.id

    x = np.random.default_rng(0).integers(0, 2**40, 128)
    out = st.zeros((6, 128), st.int64)
    exchange.launch(128, st.asarray(x), out, group=64)
    rows, lane = x.reshape(4, 32), np.arange(32)
    expected = np.broadcast_arrays(
        rows[:, 5 * lane % 32],
        rows[:, np.where(lane < 3, lane, lane - 3)],
        rows[:, np.where(lane > 29, lane, lane + 2)],
        rows[:, lane ^ 9],
        ((rows % 3 == 0) << lane).sum(1, keepdims=True),
        np.arange(4)[:, None] % 2,
    )
    assert_same(out, np.reshape(expected, (6, 128)))


@pytest.mark.devices("cuda")
def test_grid_barrier(device):
    @st.kernel
    def reverse(item, scratch, out):
        i = item.global_id(0)
        scratch[i] = i
        item.grid_barrier()
        out[i] = scratch[-1 - i]

    out = st.zeros(512, st.int64)
    reverse.launch(512, st.zeros(512, st.int64), out, group=64)
    assert_same(out, np.arange(512)[::-1])


def test_bits_and_fma(device):
    @st.kernel
    def count(item, x, counts, y, residues):
        i = item.global_id(0)
        counts[i] = (st.popcount(x[i]), st.clz(x[i]), st.popcount(st.int8(x[i])))
        residues[i] = st.fma(y[i], y[i], -(y[i] * y[i]))

    x = np.array([0, 1, 255, 2**31, 0x00F0F0F0], np.uint32)
    y = np.float32(1) / np.arange(3, 8, dtype=np.float32)
    counts, residues = st.zeros((5, 3), st.int64), st.zeros(5, st.float32)
    count.launch(5, st.asarray(x), counts, st.asarray(y), residues)
    expected = [[n.bit_count(), 32 - n.bit_length(), (n & 255).bit_count()] for n in x.tolist()]
    assert counts.tolist() == expected
    assert_same(residues, (y.astype(np.float64) ** 2 - y * y).astype(np.float32))


def test_random_numbers(device):
    @st.kernel
    def draw(item, seed, bits, uniform, normal):
        i = item.global_id(0)
        bits[i] = (st.random_bits(seed, i), st.random_bits(seed, i, stream=1))
        uniform[i] = st.random_uniform(seed, i, dtype=st.float32)
        normal[i] = st.random_normal(seed, i, 2)

    count = 20_000
    bits, uniform, normal = st.zeros((count, 2), st.uint32), st.zeros(count), st.zeros(count)
    draw.launch(count, 0, bits, uniform, normal)
    bits, uniform, normal = map(st.to_numpy, (bits, uniform, normal))
    # The first word of Philox4x32-10 for a zero key and counter.
    assert bits[0, 0] == 0x6627E8D5
    assert len(np.unique(bits)) > 2 * count - 5
    assert uniform.min() >= 0
    assert uniform.max() < 1
    moments = [uniform.mean(), 12 * uniform.var(), normal.mean(), normal.var()]
    np.testing.assert_allclose(moments, [0.5, 1, 0, 1], atol=0.04)


def test_loops_of_any_length_beside_barriers(device):
    @st.kernel
    def count(item, out):
        i, total = item.global_id(0), 0
        for k in range(i):
            total += k
        item.barrier()
        for k in range(i + 1, 100, 2**63 - 1):
            total += 100 * k
        out[i] = total

    out = st.zeros(8, st.int64)
    count.launch(8, out, group=4)
    assert out.tolist() == [sum(range(i)) + 100 * (i + 1) for i in range(8)]


def test_a_loop_ends_when_all_its_items_have_returned(device):
    @st.kernel
    def count(item, turns):
        i = item.global_id(0)
        if i == 1:
            while True:
                turns[i] -= 1
                if turns[i] < -i:
                    return
        while True:
            item.barrier()
            if turns[i] == 20 * i:
                return
            turns[i] += 1

    turns = st.zeros(8, st.int64)
    count.launch(8, turns, group=4)
    assert turns.tolist() == [0, -2, *range(40, 160, 20)]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("negate", [lambda i: -i, lambda i: 0 - i, lambda i: i * -1])
def test_a_loop_may_end_at_a_negated_value(device, dtype, negate):
    @st.kernel
    def descend(item, depths, out):
        i = item.global_id(0)
        x = out[i]
        while True:
            x -= 1
            if x < negate(depths[i]):
                break
        out[i] = x

    out = st.zeros(40, dtype)
    descend.launch(40, st.arange(40, dtype=dtype), out)
    assert out.tolist() == list(range(-1, -41, -1))


def test_padding_reads_nothing_past_the_range(device):
    @st.kernel(masked=True)
    def spread(item, x, out, k):
        i = item.global_id(0)
        item.barrier()
        if 0 <= k <= i:
            out[i] = x[k]

    out = st.zeros(5, st.int64)
    for k in (3, 6):
        spread.launch(5, st.arange(5), out, k, group=8)
    assert out.tolist() == [0, 0, 0, 3, 3]


def test_an_early_return_leaves_later_loops_uniform(device):
    @st.kernel
    def halve(item, out):
        i = item.global_id(0)
        if i >= len(out):
            return
        stride = 4
        while stride > 0:
            out[i] += item.group.reduce(stride)
            stride //= 2

    out = st.zeros(6, st.int64)
    halve.launch(12, out, group=4)
    assert out.tolist() == [28] * 4 + [14] * 2


def test_a_loop_of_shuffles_under_a_condition(device):
    @st.kernel
    def total(item, out):
        value = i = item.global_id(0)
        if i < 32:
            distance = 16
            while distance > 0:
                value += item.sub_group.shuffle_down(value, distance)
                distance //= 2
        if i % 32 == 0:
            out[i // 32] = value

    out = st.zeros(2, st.int64)
    total.launch(64, out, group=64)
    assert out.tolist() == [sum(range(32)), 32]


def test_a_helper_that_returns_early_leaves_later_loops_uniform(device):
    def step(x):
        if x > 2:
            return 1
        return 0

    @st.kernel
    def count(item, out):
        i, turns = item.global_id(0), 2
        for k in range(i):
            out[i] += step(k)
        while turns > 0:
            item.barrier()
            turns -= 1

    out = st.zeros(6, st.int64)
    count.launch(6, out, group=6)
    assert out.tolist() == [0, 0, 0, 0, 1, 2]


def test_a_search_that_runs_off_its_array_ends(device):
    @st.kernel
    def search(item, x, out):
        i = k = item.global_id(0)
        while x[k] != 5:
            k += 1
        out[i] = k

    with pytest.raises(IndexError, match="index 8 is out of bounds"):
        search.launch(8, st.arange(8), st.zeros(8, st.int64)).wait()
