"""Rows, slices and small arrays in kernels, against the same functions run as plain Python."""

import types

import numpy as np
import pytest
from support import assert_same, counting

import striate as st

one_device = pytest.mark.devices("cpu-interpreter")

ITEMS = 37
# Rows of these lengths lie in variables, and are walked by a loop.
SHORT, LONG = 3, 40


def numbers(*shape, dtype="float64", seed=0):
    """Small whole numbers, whose sums do not depend on their order."""
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(dtype)


def as_python(function, count, *arguments):
    for index in range(count):
        function(types.SimpleNamespace(global_id=lambda axis, index=index: index), *arguments)


def agree(function, *arguments, count=ITEMS, close=False):
    def each(convert):
        return [convert(x) if isinstance(x, np.ndarray) else x for x in arguments]

    expected, actual = each(np.copy), each(st.asarray)
    as_python(function, count, *expected)
    st.kernel(function).launch(count, *actual).wait()
    for position, (found, wanted) in enumerate(zip(actual, expected, strict=True)):
        if isinstance(wanted, np.ndarray) and close:
            np.testing.assert_allclose(st.to_numpy(found), wanted, rtol=1e-5, atol=1e-12)
        elif isinstance(wanted, np.ndarray):
            np.testing.assert_array_equal(st.to_numpy(found), wanted, f"argument {position}")


def arithmetic(item, p, q, out):
    i = item.global_id(0)
    d = p[i] - q[(i + 1) % len(q)]
    out[i] = d * np.dot(d, d) - abs(-p[i]) // 2
    out[i, :] += np.maximum(p[i], 2) % 5
    out[i][1:] *= np.where(d > 0, d, q[0])[:-1]


def reductions(item, p, q, out):
    i = item.global_id(0)
    row = p[i]
    out[i, 0] = row.sum() + 10 * row.max() + 100 * np.min(row * q[i]) + row @ q[i]
    out[i, 1] = row.argmax() + 100 * np.argmin(q[i]) + 1000 * np.count_nonzero(row > q[i])
    out[i, 2] = (row > 8).any() + 2 * np.all(row != 0) + 4 * row[row > 0].sum() + sum(row)


def accumulates(item, p, q, out):
    i = item.global_id(0)
    total = np.zeros(p.shape[1], p.dtype)
    other = np.zeros_like(total)
    for j in range(i % 5):
        total += p[j] * q[i]
        other = other - total
    out[i] = total + 3 * other


def swaps(item, p, q, out):
    i = item.global_id(0)
    a, b = p[i], q[i]
    for _ in range(i % 4):
        a[1:] = b[:-1] + 1
        a, b = b, a
    out[i] = a - 2 * b


def swaps_new_arrays(item, p, q, out):
    i = item.global_id(0)
    a, b = p[i].copy(), np.ones_like(p[i])
    for _ in range(i % 6):
        a, b = b, a + b
        b[0] += 1
    out[i] = a - 2 * b


def hands_down(item, p, q, out):
    i = item.global_id(0)
    newer, older = p[i], q[i] * 1
    for _ in range(i % 5):
        newer, older = 2 * newer - older, newer
    out[i] = newer + 3 * older


def chooses(item, p, q, out):
    i = item.global_id(0)
    row = p[i] if i % 2 else q[i][::-1]
    row += 1
    if i % 3 == 0:
        row = row * 2
    out[i] = row


def keeps_the_best(item, p, q, out):
    i = item.global_id(0)
    best = p[i]
    for j in range(6):
        trial = p[i] - q[j]
        if trial.sum() < best.sum():
            best = trial
        elif trial[0] == 0:
            break
    out[i] = best


def clipped(v, most):
    if v.max() <= most:
        return v
    return np.clip(v, None, most)


def double_in_place(v):
    v *= 2


def helpers(item, p, q, out):
    i = item.global_id(0)
    v = clipped(p[i] + q[i], 10)
    double_in_place(v)
    double_in_place(p[i])
    out[i] = v


def reads_before_it_writes(item, p, q, out):
    i = item.global_id(0)
    before = p[i] * 1
    p[i] = q[i]
    p[i, 1:] = p[i, :-1]
    q[i] = q[i, ::-1] + q[i, 0]
    out[i] = before


def writes_through_views(item, p, q, out):
    i = item.global_id(0)
    new = p[i] + q[i]
    column = new[:, None]
    column[1] = 50
    same = np.asarray(new)
    np.multiply(same, 2, out=same)
    new.T[0] += 1
    out[i] = new


def masks_and_positions(item, p, q, out):
    i = item.global_id(0)
    out[i] = p[i]
    out[i][q[i] > 0] = 7
    out[i][p[i] < -3] -= 20
    out[i, [0, -1]] += q[i, [2, 1]]
    picked = q[i][q[i] > 2]
    for x in picked:
        out[i, 1] = 2 * out[i, 1] % 1000 + x
    out[i, 2] += len(picked)


def indexes_new_arrays(item, p, q, out):
    i = item.global_id(0)
    v = p[i] * 2
    v[i % 3] = q[i, 0]
    for k in range(3):
        v[k] += k
    x, y, z = (v + 1)[:3]
    out[i] = v * max(x, y, z)


def orders(item, p, q, out):
    i = item.global_id(0)
    ordered = np.sort(p[i])
    out[i] = np.cumsum(ordered) + 3 * np.roll(q[i], i) + np.searchsorted(ordered, q[i])
    out[i, np.argsort(q[i], kind="stable")[0]] += 2 * np.median(p[i])
    out[i, 1:] -= np.diff(q[i])


PROGRAMS = [
    arithmetic,
    reductions,
    accumulates,
    swaps,
    swaps_new_arrays,
    hands_down,
    chooses,
    keeps_the_best,
    helpers,
    reads_before_it_writes,
    writes_through_views,
    masks_and_positions,
    indexes_new_arrays,
    orders,
]


def arguments_of(length, dtype="float64"):
    return [numbers(ITEMS, length, dtype=dtype, seed=seed) for seed in range(3)]


@pytest.mark.parametrize("length", [SHORT, LONG])
@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_rows_give_numpys_results(device, function, length):
    agree(function, *arguments_of(length, "float32" if length == SHORT else "int32"))


@one_device
@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_rows_with_strides(device, function):
    wide = arguments_of(10)
    expected = [x.copy() for x in wide]
    actual = [st.asarray(x) for x in wide]
    as_python(function, ITEMS, *(x[::-1, 1::2] for x in expected))
    st.kernel(function).launch(ITEMS, *(x[::-1, 1::2] for x in actual))
    for pair in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(st.to_numpy(pair[0]), pair[1])


def forces(item, p, mass, out):
    i = item.global_id(0)
    force = np.zeros(3, p.dtype)
    for j in range(len(p)):
        if j != i:
            d = p[j] - p[i]
            force += d * (mass[j] / np.linalg.norm(d + 0.5) ** 3)
    out[i] = np.cross(force, np.array([0, 1, p[i, 2]], p.dtype))


def test_vectors_in_space(device):
    p = np.random.default_rng(0).random((ITEMS, 3), np.float32)
    agree(forces, p + 1, p[:, 0].copy(), np.zeros_like(p), close=True)


@one_device
def test_short_arrays_need_no_memory(device):
    p = st.ones((ITEMS, 3), st.float32)
    source = st.kernel(forces).inspect(ITEMS, p, p[:, 0].copy(), p.copy()).source
    assert "private" not in source
    assert "float64" not in source.replace("float64 = const", "")


def matrices(item, m, v, out):
    i = item.global_id(0)
    turn = np.array([[0, -1, 0], [1, 0, 0], [0, 0, i]], m.dtype)
    product = turn @ m[i].T + np.outer(v[i], v[i]) - np.eye(3, dtype=m.dtype)
    out[i] = product - product.max(axis=0) + m[i].sum(axis=1, keepdims=True)
    out[i, 0] += np.concatenate([m[i] @ v[i], v[i]]).reshape(3, 2)[:, 1]
    out[i, :, 1] += np.array([k * v[i, k] for k in range(3)]) * np.arange(3)
    out[i, 2, :2] = [1, v[i, 0]]


def test_small_matrices(device):
    m, v = numbers(ITEMS, 3, 3, dtype="int64"), numbers(ITEMS, 3, dtype="int64")
    agree(matrices, m, v, np.zeros_like(m))


def complex_rows(item, z, out):
    i = item.global_id(0)
    w = z[i] * np.conj(z[i, ::-1])
    w.imag[1:] += z[i].real[:-1]
    out[i] = w + w.sum()


@pytest.mark.parametrize("length", [SHORT, LONG])
def test_complex_rows(device, length):
    z = (numbers(ITEMS, length) + 1j * numbers(ITEMS, length, seed=1)).astype(np.complex64)
    agree(complex_rows, z, np.zeros_like(z))


def windows(item, x, weights, out):
    i = item.global_id(0)
    out[i] = np.dot(x[i : i + 3], weights) + x[max(i - 2, 0) : i + 1].max() + x[:i].sum()


def test_slices_whose_bounds_depend_on_the_item(device):
    agree(windows, numbers(ITEMS + 2), numbers(3), np.zeros(ITEMS))


def distances(item, p, q, out):
    i = item.global_id(0)
    d = p[i] - q[i]
    out[i] = d * 2
    out[i, 0] = np.dot(d, d)


@one_device
def test_long_rows_need_no_memory_and_share_a_kernel(device):
    kernel = st.kernel(distances)
    for length in (100_000, 5000, 17):
        p, q = numbers(2, length), numbers(2, length, seed=1)
        expected, out = np.zeros_like(p), st.zeros(p.shape)
        as_python(distances, 2, p, q, expected)
        arguments = st.asarray(p), st.asarray(q), out
        with counting() as counts:
            kernel.launch(2, *arguments).wait()
        assert counts.compiles <= (length == 100_000)
        np.testing.assert_array_equal(st.to_numpy(out), expected)


@one_device
def test_an_axis_of_one_broadcasts_after_a_launch_with_a_long_one(device):
    kernel = st.kernel(distances)
    for length in (LONG, 1):
        p, q = numbers(2, LONG), numbers(2, length, seed=1)
        expected, out = np.zeros_like(p), st.zeros(p.shape)
        as_python(distances, 2, p, q, expected)
        kernel.launch(2, st.asarray(p), st.asarray(q), out)
        np.testing.assert_array_equal(st.to_numpy(out), expected)


def shifts(item, a, b):
    i = item.global_id(0)
    twice = b[i] * 2
    a[i] = b[i] + b[i, ::-1]
    a[i] += twice


@pytest.mark.parametrize("length", [SHORT, LONG])
@pytest.mark.parametrize("shift", [0, 1])
def test_arguments_that_overlap(device, length, shift):
    expected = numbers(ITEMS, length + 1)
    actual = st.asarray(expected)
    as_python(shifts, ITEMS, expected[:, shift : shift + length], expected[:, :length])
    st.kernel(shifts).launch(ITEMS, actual[:, shift : shift + length], actual[:, :length])
    np.testing.assert_array_equal(st.to_numpy(actual), expected)


def smooths(item, u, first):
    for t in range(first, len(u)):
        u[t, 1:-1] = u[t - 1, 2:] - u[t - 1, :-2]


@one_device
def test_long_rows_of_one_array(device):
    agree(smooths, numbers(4, 50_000), 1, count=1)


@one_device
def test_rows_that_are_too_long_to_copy(device):
    @st.kernel
    def shift(item, x, source):
        x[0, 1:] = x[source, :-1]

    x = st.asarray(numbers(2, 50_000))
    shift.launch(1, x, 1).wait()
    before = st.to_numpy(x).copy()
    assert_same(x[0, 1:], before[1, :-1])
    with pytest.raises(ValueError, match="overlap, and are too long to copy"):
        shift.launch(1, x, 0).wait()
    assert_same(x, before)

    @st.kernel
    def reverse(item, x):
        x[0] = x[0, ::-1]

    with pytest.raises(st.KernelError, match="a temporary array of up to 50000 elements"):
        reverse.launch(1, x)


@pytest.mark.parametrize("length", [SHORT, LONG])
def test_indices_are_checked(device, length):
    @st.kernel
    def gather(item, p, rows, columns, out):
        i = item.global_id(0)
        out[rows[i]] = p[i] * 2
        out[i, :2] += p[i, columns[i]]

    p, out = st.ones((2, length)), st.zeros((2, length))
    with pytest.raises(IndexError, match="index 1000000 is out of bounds for axis 0 of 'out'"):
        gather.launch(2, p, st.asarray([0, 10**6]), st.zeros((2, 2), st.int32), out).wait()
    assert out[:, :3].tolist() == [[3, 3, 2], [1, 1, 0]]
    with pytest.raises(IndexError, match="an index is out of bounds"):
        gather.launch(2, p, st.arange(2), st.asarray([[0, -1], [0, 10**9]]), out).wait()
    assert out[:, :3].tolist() == [[3, 3, 2], [2, 2, 2]]


@pytest.mark.parametrize("lengths", [(3, 4, 3), (3, 3, 4), (LONG, 20, LONG), (20, 20, LONG)])
def test_shapes_are_checked(device, lengths):
    @st.kernel
    def add(item, p, q, out):
        i = item.global_id(0)
        out[i] = p[i] + q[i]

    p, q, out = (st.ones((2, length)) for length in lengths)
    with pytest.raises(ValueError, match=r"test_rows.py:\d+: the shapes of these arrays do not"):
        add.launch(2, p, q, out).wait()
    assert (st.to_numpy(out) == 1).all()


@one_device
def test_the_greatest_of_nothing_is_an_error(device):
    @st.kernel
    def running(item, x, out):
        i = item.global_id(0)
        out[i] = x[:i].max()

    with pytest.raises(ValueError, match="needs at least one element"):
        running.launch(3, st.ones(3), st.ones(3)).wait()


def test_rows_of_local_arrays(device):
    @st.kernel
    def differences(item, p, out):
        i, own = item.global_id(0), item.local_id(0)
        tile = st.local_array((4, p.shape[1]), p.dtype)
        tile[own] = p[i]
        item.barrier()
        d = tile[own] - tile[3 - own]
        item.barrier()
        tile[own] = 0
        item.barrier()
        out[i] = d + tile.sum(axis=0)

    for length in (SHORT, LONG):
        p, out = numbers(8, length), st.zeros((8, length))
        differences.launch(8, st.asarray(p), out, group=4)
        groups = p.reshape(2, 4, length)
        np.testing.assert_array_equal(st.to_numpy(out), (groups - groups[:, ::-1]).reshape(8, -1))


def test_rows_in_a_generalised_ufunc(device):
    @st.guvectorize("(n)->(n)")
    def centred(row, out):
        out[:] = row - row.min()

    p = numbers(5, LONG)
    assert_same(centred(st.asarray(p)), p - p.min(axis=1, keepdims=True))


@one_device
def test_fields_of_records(device):
    def moves(item, bodies):
        body = bodies[item.global_id(0)]
        body["position"] += 2 * body["speed"]

    for align in (True, False):
        fields = [("flag", "u1"), ("position", "f4", 3), ("speed", "f4", 3)]
        expected = np.zeros(4, np.dtype(fields, align=align))
        expected["position"], expected["speed"] = numbers(4, 3), numbers(4, 3, seed=1)
        actual = st.asarray(expected)
        as_python(moves, 4, expected)
        st.kernel(moves).launch(4, actual)
        assert st.to_numpy(actual).tobytes() == expected.tobytes()


@one_device
def test_half_precision_rows_are_copied_and_converted(device):
    def converts(item, p, q, out):
        i = item.global_id(0)
        out[i] = p[i]
        p[i] = 3
        q[i] = q[i].astype(np.float32) * 2

    agree(converts, *arguments_of(SHORT, "float16"))


@one_device
def test_two_names_for_a_new_array_are_not_parted_in_silence(device):
    @st.kernel
    def aliases(item, p):
        a = b = p[0]
        for _ in range(len(p)):
            a[0] += 1
            p[1] += b
            a = b = a * 2

    with pytest.raises(st.KernelError, match="give one of them a copy"):
        aliases.launch(1, st.ones((3, 3)))
