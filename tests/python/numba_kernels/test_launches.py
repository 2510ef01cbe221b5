"""Kernels in Numba's spelling: launches, memory, atomics, warps and what is refused."""

import enum
import math
import pickle

import numpy as np
import pytest

import striate as st
from striate import cuda
from striate.cuda import float32, int32, void
from striate.cuda import random as rng

pytestmark = pytest.mark.usefixtures("device")
one_device = pytest.mark.devices("cpu-interpreter")
FULL = 0xFFFFFFFF


@cuda.jit
def positions(out):
    x, y, z = cuda.grid(3)
    assert x == cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    assert cuda.gridsize(2)[1] == cuda.gridDim.y * cuda.blockDim.y
    out[x, y, z] = 100 * x + 10 * y + z


@pytest.mark.parametrize(("grid", "block"), [((2, 3), (4, 1, 2)), (3, 2), ([1, 2], 4)])
def test_x_comes_first(grid, block):
    shape = [
        math.prod(np.append(each, [1, 1])[axis] for each in (grid, block)) for axis in range(3)
    ]
    out = np.zeros(shape, int)
    positions[grid, block](out)
    assert (out == np.tensordot([100, 10, 1], np.indices(shape), 1)).all()


@cuda.jit
def double(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] *= 2


def test_host_arrays_are_copied_in_and_back():
    host = np.arange(6.0)
    double.forall(3)(host[::2])
    double.forall(6)(cuda.In(host))
    double.forall(0)(host)
    assert host.tolist() == [0, 1, 4, 3, 8, 5]


def test_device_arrays_streams_and_events():
    stream, start, end = cuda.stream(), cuda.event(), cuda.event()
    host = np.arange(6, dtype="f4")
    x = cuda.to_device(host, stream)
    start.record(stream)
    double[1, 8, stream](x[1:])
    end.record(stream)
    end.synchronize()
    assert start.elapsed_time(end) >= 0
    x[0] = 7
    assert x.reshape(2, 3).T.copy_to_host().tolist() == [[7, 6], [2, 8], [4, 10]]
    assert (x[5], host[5], x.striate.sum()) == (10, 5, 37)
    x.copy_to_device(host)
    assert x.copy_to_host(np.empty(6, "f4")).tolist() == host.tolist()
    with pytest.raises(TypeError, match="incompatible dtype"):
        x.copy_to_host(np.empty(6))


@pytest.mark.parametrize("make", [cuda.pinned_array, cuda.mapped_array, cuda.managed_array])
def test_arrays_that_the_host_can_reach(make):
    x = make(4, np.int32)
    x[:] = range(4)
    double[1, 4](x)
    double[1, 4](x[2:])
    assert x.tolist() == [0, 2, 8, 12]


def test_signatures_convert_numbers_and_check_arrays():
    @cuda.jit("int32(int32, float32)", device=True)
    def scaled(a, b):
        return a * b

    @cuda.jit([void(float32[:], int32), "void(int32[:], float64)"])
    def store(out, value):
        out[0] = scaled(value * 2, b=1.25)

    floats, integers = np.zeros(1, "f4"), np.zeros(1, "i4")
    store[1, 1](floats, 3.9)
    store[1, 1](integers, 3.9)
    assert (floats[0], integers[0]) == (7, 8)
    with pytest.raises(TypeError, match=r"No matching definition .* array\(float64, 1d\)"):
        store[1, 1](np.zeros(1), 1)


@cuda.jit
def reverse(x):
    own, length = cuda.threadIdx.x, cuda.blockDim.x
    if own < length:
        cuda.shared.array(0, float32)[own] = x[own]
    fixed, mine = cuda.shared.array(8, np.float32), cuda.local.array((2, 2), float32)
    mine[1, 1] = fixed[own] = own
    count = cuda.syncthreads_count(own % 2)
    dynamic = cuda.shared.array(0, float32)
    x[own] = dynamic[length - 1 - own] + mine[1, 1] + fixed[-1 - own] + count * dynamic.size


def test_shared_and_local_arrays():
    for size in (32, 40):
        x = np.arange(8, dtype="f4")
        reverse[1, 8, 0, size](x)
        assert x.tolist() == [7 - i + 7 + size for i in range(8)]


def test_calls_of_a_device_function_share_its_shared_arrays():
    @cuda.jit(device=True)
    def exchange(value, stores):
        kept, other = cuda.shared.array(4, int32), cuda.shared.array(4, int32)
        if stores:
            kept[cuda.threadIdx.x], other[cuda.threadIdx.x] = value, 100
        cuda.syncthreads()
        return kept[3 - cuda.threadIdx.x] + other[0]

    @cuda.jit
    def reflect(x):
        if x.size > 1:
            exchange(x[cuda.threadIdx.x], True)
        x[cuda.threadIdx.x] = exchange(0, False)

    x = np.arange(4, dtype="i4")
    reflect[1, 4](x)
    assert x.tolist() == [103, 102, 101, 100]


def test_dynamic_shared_arrays_are_one_memory():
    @cuda.jit
    def mix(out):
        wide, narrow = cuda.shared.array(0, np.float64), cuda.shared.array(0, int32)
        wide[1] = 1.0
        out[0], out[1], out[2] = narrow[3], len(wide), len(narrow)

    out = np.zeros(3, int)
    mix[1, 1, 0, 20](out)
    assert out.tolist() == [0x3FF00000, 2, 5]


def test_globals_are_frozen_but_for_the_contents_of_device_arrays():
    table, live, factor = np.array([1, 2]), cuda.to_device(np.array([10, 20])), 1

    @cuda.jit
    def read(out):
        i = cuda.grid(1)
        out[i] = factor * (cuda.const.array_like(table)[i] + live[i])

    out = np.zeros(2)
    read[1, 2](out)
    table[0], live[1], factor = 5, 30, 2
    read[2, 1](out)
    assert out.tolist() == [11, 32]

    @cuda.jit
    def write():
        table[0] = 1

    with pytest.raises(ValueError, match="'table', which is read-only"):
        write[1, 1]()


@pytest.mark.parametrize(
    ("name", "start", "values", "expected"),
    [
        ("add", np.float32(1), [2, 3], 6),
        ("sub", np.uint32(1), [2, 3], 2**32 - 4),
        ("max", 1.0, [math.nan, 3, 2], 3),
        ("min", 1.0, [math.nan, 0, 2], 0),
        ("max", math.nan, [3], math.nan),
        ("min", math.nan, [3], math.nan),
        ("nanmax", math.nan, [3, math.nan, 2], 3),
        ("nanmin", math.nan, [3, math.nan, 2], 2),
        ("inc", np.uint32(0), [2] * 7, 1),
        ("dec", np.uint64(9), [2] * 5, 1),
        ("xor", 1, [3, 4], 6),
        ("exch", 1, [5], 5),
    ],
)
def test_atomics(name, start, values, expected):
    atomic = getattr(cuda.atomic, name)

    @cuda.jit
    def update(x, values):
        atomic(x, (0, 0), values[cuda.grid(1)])

    x = np.full((1, 1), start)
    update[1, len(values)](x, np.array(values))
    np.testing.assert_equal(x[0, 0], expected)


@cuda.jit
def warps(out):
    i, lane = cuda.grid(1), cuda.laneid
    out[i, 0] = cuda.shfl_sync(FULL, i, 3) + cuda.shfl_xor_sync(FULL, i, 1)
    out[i, 1] = cuda.shfl_up_sync(FULL, i, 2) + cuda.shfl_down_sync(FULL, i, 30)
    out[i, 2] = cuda.ballot_sync(0xFFFF << lane // 16 * 16, lane % 8 == 7)
    out[i, 3] = cuda.match_any_sync(FULL, lane // 4 * 0.5)
    if lane < 5:
        cuda.syncwarp(31)
        out[i, 4] = cuda.activemask() & cuda.lanemask_lt()
        out[i, 5] = cuda.all_sync(31, i < 5) + 2 * cuda.match_all_sync(31, i // 34)[1]
    cuda.syncthreads()


def test_warps():
    out = np.zeros((64, 6), int)
    warps[1, 64](out)
    i = np.arange(64)
    lane = i % 32
    expected = [
        i - lane + 3 + (i ^ 1),
        np.where(lane < 2, 2 * i + 30, 2 * i - 2),
        (0x8080 << lane // 16 * 16).astype("i4"),
        (15 << lane // 4 * 4).astype("i4"),
        ((1 << lane) - 1) * (lane < 5),
        3 * (i < 5),
    ]
    np.testing.assert_array_equal(out.T, expected)


@pytest.mark.devices("cpu-interpreter", "cpu-compiled", "cuda")
def test_the_grid_syncs():
    @cuda.jit("void(int64[:, ::1])")
    def mirror(rows):
        i, grid = cuda.grid(1), cuda.cg.this_grid()
        for row in range(1, len(rows)):
            rows[row, i] = rows[row - 1, -1 - i] + 1
            grid.sync()

    assert mirror.overloads["void(int64[:, ::1])"].max_cooperative_grid_blocks(32) >= 8
    rows = np.zeros((6, 256), np.int64)
    rows[0] = range(256)
    mirror[8, 32](rows)
    assert (rows[5] == rows[0, ::-1] + 5).all()


def test_ufuncs_and_reductions():
    @cuda.vectorize(["uint8(uint8, uint8)", "float32(float32, float32)"], target="cuda")
    def mean(a, b):
        return (a + b) / 2

    @cuda.guvectorize([(int32[:], int32, int32[:])], "(n),()->()", target="cuda")
    def count_above(row, threshold, count):
        count[0] = 0
        for element in row:
            count[0] += element > threshold

    pixels = np.array([200, 100], np.uint8)
    np.testing.assert_array_equal(mean(pixels, pixels[:1]), np.uint8([200, 150]), strict=True)
    assert mean(cuda.to_device(np.float32([1, 2])), 2).copy_to_host().tolist() == [1.5, 2]
    assert count_above(np.arange(6, dtype="i4").reshape(2, 3), 1).tolist() == [1, 3]
    with pytest.raises(TypeError, match="no matching version"):
        mean(np.ones(2), np.ones(2))
    total = cuda.reduce(lambda a, b: a + b)
    assert total(np.arange(10_000), size=5000, init=1) == 1 + sum(range(5000))


def xoroshiro(seed, jumps, count):
    """The published algorithm, on Python's integers."""
    mask = 2**64 - 1

    def step(a, b):
        b ^= a
        return ((a << 55 | a >> 9) ^ b ^ b << 14) & mask, (b << 36 | b >> 28) & mask

    z = seed + 0x9E3779B97F4A7C15 & mask
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & mask
    z = (z ^ z >> 27) * 0x94D049BB133111EB & mask
    state = (z ^ z >> 31,) * 2
    for _ in range(jumps):
        a = b = 0
        for bit in range(128):
            if 0xD86B048B86AA9922BEAC0467EBA5FACB >> bit & 1:
                a, b = a ^ state[0], b ^ state[1]
            state = step(*state)
        state = a, b
    for _ in range(count):
        yield ((sum(state) & mask) >> 11) / 2**53
        state = step(*state)


def test_xoroshiro():
    @cuda.jit
    def draw(states, out):
        i = cuda.grid(1)
        out[i, 0] = rng.xoroshiro128p_uniform_float64(states, i)
        out[i, 1] = rng.xoroshiro128p_normal_float32(states, i)

    out = np.zeros((3, 2))
    draw[1, 3](rng.create_xoroshiro128p_states(3, seed=7, subsequence_start=2), out)
    for i, (uniform, normal) in enumerate(out):
        first, radius, angle = xoroshiro(7, i + 2, 3)
        assert uniform == first
        expected = math.sqrt(-2 * math.log(radius)) * math.cos(math.tau * angle)
        assert normal == pytest.approx(expected, abs=1e-5)


@one_device
def test_errors_as_the_kernel_runs():
    def divide(x, n):
        x[n] = 1 // n

    x = np.ones(1)
    cuda.jit(divide)[1, 1](x, 0)
    assert x[0] == 0
    with pytest.raises(ZeroDivisionError):
        cuda.jit(debug=True)(divide)[1, 1](x, 0)
    with pytest.raises(IndexError, match="index 1 is out of bounds"):
        cuda.jit(divide)[1, 1](x, 1)


class Colour(enum.Enum):
    RED, BLUE = 1, 2


@one_device
def test_enumerations_and_pickles():
    @cuda.jit
    def is_red(out, colour):
        out[0] += colour == Colour["RED"]

    out = np.zeros(1)
    for colour in (Colour.RED, Colour.BLUE, Colour.RED):
        is_red[1, 1](out, colour)
    pickle.loads(pickle.dumps(double[1, 1]))(out)
    assert out[0] == 4


@one_device
def test_refusals_name_what_is_missing():
    @cuda.jit
    def two_types(out):
        cuda.atomic.add(cuda.shared.array(0, int32), 0, cuda.shared.array(0, np.uint8)[0])

    with pytest.raises(st.KernelError, match="a view under a second dtype"):
        two_types[1, 1, 0, 4](np.zeros(1))
    with pytest.raises(NotImplementedError, match="compile_ptx"):
        cuda.compile_ptx(double, ())
    with pytest.raises(NotImplementedError, match="link"):
        cuda.jit(link=["add.cu"])
    with pytest.raises(ValueError, match="configuration was not specified"):
        double(np.zeros(1))
    with pytest.raises(TypeError, match="sequence of integers"):
        double[1.5, 1]


@one_device
def test_numbas_own_types_and_functions_are_taken():
    numba = pytest.importorskip("numba")
    half = numba.njit(lambda x: x / 2)

    @cuda.jit(numba.void(numba.float32[:], numba.int32))
    def store(out, n):
        out[0] = half(n) + len(cuda.local.array(2, numba.int8)) + numba.uint8(257)

    out = np.zeros(1, "f4")
    store[1, 1](out, 3.5)
    assert out[0] == 4.5
