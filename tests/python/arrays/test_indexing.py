"""Indexing by arrays: any mix of entries, what fuses, and what a bad index does."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gates import pending_event
from support import assert_same, counting, run_python, whole_numbers

import striate as st


def random_key(rng, shape):
    key, axis, length = [], 0, int(rng.integers(1, 4))
    while axis < len(shape) and rng.random() < 0.85:
        extent, kind = shape[axis], rng.integers(9)
        if kind == 0:
            key.append(int(rng.integers(-extent, extent)))
        elif kind == 1:
            key.append(slice(int(rng.integers(-3, 3)), None, int(rng.choice([1, 2, -1]))))
        elif kind in (2, 3, 4):
            key.append(rng.integers(-extent, extent, [(length,), (2, 1), (2, length)][kind - 2]))
        elif kind == 5:
            key.append(rng.random(shape[axis : axis + int(rng.integers(1, 3))]) < 0.4)
            axis += key[-1].ndim - 1
        elif kind == 6 and not any(entry is ... for entry in key):
            key.append(...)
            axis = int(rng.integers(axis, len(shape) + 1)) - 1
        else:
            key.append([None, True][kind % 2])
            axis -= 1
        axis += 1
    return tuple(key)


@pytest.mark.programs(interpreted=600, compiled=12)
def test_any_mix_of_entries_reads_and_writes_as_in_numpy(device, seeds):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        axes = rng.permutation(4)
        host = np.arange(120).reshape(2, 3, 4, 5).transpose(axes)[::-1]
        x = st.arange(120).reshape(2, 3, 4, 5).transpose(axes.tolist())[::-1]
        key = random_key(rng, host.shape)
        ours = tuple(st.asarray(k) if isinstance(k, np.ndarray) and seed % 2 else k for k in key)
        try:
            expected = host[key]
        except IndexError:
            with pytest.raises(IndexError):
                st.to_numpy(x[ours])
            continue
        assert_same(x[ours], expected, f"seed {seed}")
        value = rng.integers(-99, 0, np.shape(expected)[rng.integers(np.ndim(expected) + 1) :])
        host[key], x[ours] = value, value
        np.multiply.at(host, key, value)
        st.multiply.at(x, ours, value)
        assert_same(x, host, f"seed {seed}")


def test_gather_fuses_with_what_comes_before_and_after(device):
    table, steps = st.arange(1000.0), st.arange(5000)
    with counting() as growth:
        result = st.sqrt(table[steps * 7 % 1000]) + 1
    assert growth.launches == 1
    assert_same(result, np.sqrt(np.arange(5000) * 7 % 1000) + 1)


def test_gather_sees_the_table_as_it_was(device):
    table, indices = st.arange(6) * 2, st.asarray([5, 0, 3])
    before = table[indices] + 1
    table[:3] = table[indices]
    indices[:] = 0
    assert (before.tolist(), table.tolist()) == ([11, 1, 7], [10, 0, 6, 6, 8, 10])


def test_indexing_does_not_wait_for_the_device(device):
    x, indices = st.arange(8.0), st.asarray([1, 1, 6])
    st.wait()
    with pending_event() as event:
        device.default_queue.barrier([event])
        x[x > 4] = -1
        st.add.at(x, indices, x[indices])
        x[indices] = st.cumsum(st.sort(x))[:3]
        assert not x.event.done
    assert x.tolist() == [0, -3, 2, 3, 4, -1, -4, -1]


@pytest.mark.parametrize("index", [5, -6, 2**40, -(2**63)])
def test_index_that_the_host_knows_is_refused_at_the_call(device, index):
    x = st.arange(5)
    for key in ([0, index], np.array([index])):
        with pytest.raises(IndexError, match=f"index {index} is out of bounds for axis 0"):
            x[key]
        with pytest.raises(IndexError, match=f"index {index} is out"):
            x[key] = 9
    assert x.tolist() == [0, 1, 2, 3, 4]


def test_failure_that_a_store_raises_is_not_raised_again_by_a_wait(device):
    x, existing = st.arange(3), st.zeros(1)
    bad = x[st.asarray([3])]
    st.flush()
    # Further checks make the host look at the earlier ones.
    for _ in range(40):
        x[st.asarray([0])]
    with pytest.raises(IndexError, match="index 3"):
        existing += bad
        st.wait()
    st.wait()


@pytest.mark.parametrize(("index", "dtype"), [(5, "int8"), (-6, "int64"), (2**64 - 1, "uint64")])
def test_bad_index_spoils_only_the_results_that_depend_on_it(device, index, dtype):
    x, existing = st.arange(10).reshape(2, 5), st.zeros(2)
    earlier = x[:, st.asarray([4])]
    bad = st.take(x, st.asarray([0, index], dtype), 1)
    existing += bad[0]
    later, unrelated = st.sort(bad + earlier).to_device("cpu"), x[st.asarray([1])]
    message = f"take: index {index} is out of bounds for axis 1 with size 5"
    with pytest.raises(IndexError, match=message):
        st.wait()
    st.wait()
    for spoiled in (bad, later, later * 2, st.concat([earlier, bad], 1)):
        for read in (
            st.to_numpy,
            st.wait,
            np.asarray,
            lambda x: np.empty(0) == np.asarray(x.sum()),
        ):
            with pytest.raises(IndexError, match=message):
                read(spoiled)
    with pytest.raises(IndexError, match=message):
        device.default_queue.memcpy(np.empty((2, 2), int), bad)
    assert (earlier.tolist(), unrelated.tolist()) == ([[4], [9]], [[5, 6, 7, 8, 9]])
    assert existing.tolist() == [0, 0]


def test_bad_index_is_reported_though_its_element_is_never_used(device):
    x = st.arange(4)
    first = x[st.asarray([0, 4])][0]
    with pytest.raises(IndexError, match="index 4"):
        int(first)
    x[st.asarray([-5])]
    with pytest.raises(IndexError, match="index -5"):
        st.wait()


def test_bad_index_is_found_inside_a_fused_reduction(device):
    indices = st.arange(200_000) % 7
    indices[123_456] = 7
    st.wait()
    with pytest.raises(IndexError, match="index 7"):
        float(st.arange(7.0)[indices].sum())


@pytest.mark.parametrize("count", [1, 3, 3000])
def test_store_with_a_bad_index_writes_nothing(device, count):
    x, indices = st.zeros(4, st.float32), st.arange(count) % 4
    indices[-1] = 4
    for store in (x.__setitem__, lambda *operands: st.add.at(x, *operands)):
        for value in (1, st.ones(count, st.float32)):
            store(indices, value)
            with pytest.raises(IndexError, match="index 4"):
                st.wait()
            assert not x.any()


def test_index_into_an_empty_axis(device):
    with pytest.raises(IndexError, match="index 0 is out of bounds for axis 0 with size 0"):
        st.zeros((0, 3))[st.asarray([0])]


def test_checks_can_outnumber_their_slots(device):
    x, step = st.arange(5), st.asarray([1, 2, 3, 4, 0])
    st.wait(x[step])
    before = st.stats().bytes_in_use
    for _ in range(2003):
        x = x[step]
    assert x.tolist() == [3, 4, 0, 1, 2]
    st.wait()
    assert st.stats().bytes_in_use == before


@pytest.mark.devices("cpu-interpreter", "cuda")
def test_threads_each_get_their_own_results(device):
    table, outcomes = st.arange(100), {}

    def work(number):
        with st.Queue(device):
            indices = st.full(3, number)
            outcomes[number] = sum(int(table[indices + k].sum()) for k in range(90))

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert outcomes == {number: 3 * sum(range(number, number + 90)) for number in range(4)}


@pytest.mark.devices("opencl")
def test_bad_index_is_found_on_a_device_with_plain_buffers(device):
    source = """
        import striate as st
        print(st.arange(3)[st.asarray([2])].tolist())
        try:
            st.arange(3)[st.asarray([3])].tolist()
        except IndexError as error:
            print(error)
    """
    assert run_python(source, STRIATE_DEVICE=device.filter, STRIATE_OPENCL_DISABLE="usm,svm") == (
        "[2]\nindexing: index 3 is out of bounds for axis 0 with size 3\n"
    )


def test_negative_integer_power_is_raised_at_the_read(device):
    powers = st.arange(3) ** st.asarray([1, -1, 2])
    with pytest.raises(ValueError, match="negative integer powers"):
        powers.tolist()


def test_as_strided_stays_within_the_memory(device):
    x = st.arange(6, dtype=st.int32)[2:]
    assert st.as_strided(x, (3,), (-4,)).tolist() == [2, 1, 0]
    for shape, strides in [((5,), (4,)), ((4,), (-4,)), ((2, 2), (2**62, 2**62)), ((2,), (2,))]:
        with pytest.raises(ValueError, match="as_strided"):
            st.as_strided(x, shape, strides)
    st.as_strided(x, (2, 2), (8, 4))[1] = 0
    assert x.tolist() == [2, 3, 0, 0]
    with pytest.raises(ValueError, match="read-only"):
        st.as_strided(x, (2, 2), (4, 4))[0] = 1


def gathering_program(xp, seed, flushes=False):
    """Gathers and searches among stores to their tables, their indices and views of both."""
    rng = np.random.default_rng(seed)
    rows, columns = [(5, 7), (3, 40), (40, 3), (70, 1100)][seed % 4]
    arrays = [xp.asarray(rng.integers(0, 99, (rows, columns))) for _ in range(3)]

    def pick():
        x = arrays[rng.integers(len(arrays))]
        return x[:: rng.choice([1, -1]), :: rng.choice([1, -1])]

    steps = [
        lambda: pick()[pick()[:, 0] % rows],
        lambda: pick()[:, pick()[0] % columns - columns],
        lambda: (pick() + 1)[pick() % rows, pick()[:1] % columns],
        lambda: xp.take_along_axis(pick(), (pick() + pick().max(1, keepdims=True)) % columns, 1),
        lambda: pick() - pick()[0][pick() % columns].sum(rng.integers(2), keepdims=True) % 7,
        lambda: pick() + pick()[0][pick().sum(1) % columns][:, None],
        lambda: xp.searchsorted(xp.sort(pick()[0]), pick()),
        lambda: (
            (pick() % 5) @ (xp.eye(columns, dtype=int)[::-1] if columns < 99 else pick().T[:, :1])
            + pick() % 3
        ),
        lambda: xp.cumsum(pick(), rng.integers(2)) % 99,
    ]
    for _ in range(12):
        value, action = steps[rng.integers(len(steps))](), rng.integers(6)
        if action == 0:
            pick()[...] = value
        elif action == 1:
            pick()[pick() % 2 == 0] = value[0, 0]
        elif action == 2:
            pick()[pick()[:, 0] % rows] = value
        elif action == 3:
            xp.add.at(pick(), (slice(None), pick()[0] % columns), value % 3)
        else:
            arrays[rng.integers(len(arrays))] = value % 99
        del value
        if flushes:
            st.flush()
    return arrays


@pytest.mark.programs(interpreted=100, compiled=2)
def test_gathers_among_stores_keep_numpys_results(device, seeds):
    for seed in seeds:
        results = gathering_program(st, seed, flushes=seed % 5 == 4)
        for result, wanted in zip(results, gathering_program(np, seed), strict=True):
            assert_same(result, wanted, f"seed {seed}")


SPOILED_STORES = {
    "index": lambda a, bad: a.__setitem__(bad, -1),
    "update": lambda a, bad: st.add.at(a, bad, 1),
    "value": lambda a, bad: a.__setitem__([1, 2], bad),
    "mask": lambda a, bad: a.__setitem__(a > bad[1], -1),
}


@pytest.mark.parametrize("name", SPOILED_STORES)
def test_store_with_a_spoiled_operand_writes_nothing(device, name):
    a = st.asarray([2, 3, 4])
    bad = st.asarray([2, 1, 0])[st.asarray([1, 7])]
    with pytest.raises(IndexError, match="index 7"):
        SPOILED_STORES[name](a, bad)
        st.wait()
    for store in (SPOILED_STORES[name], lambda a, bad: a.__setitem__(slice(2), bad + 5)):
        with pytest.raises(IndexError, match="index 7"):
            store(a, bad)
    assert a.tolist() == [2, 3, 4]


@pytest.mark.devices("cpu-interpreter", "cpu-simt", "cuda")
def test_selection_and_sort_see_one_state_of_an_array_that_another_thread_writes(device):
    size = 20_000
    x, mask, keys = st.arange(size), st.zeros(size, bool), st.zeros(size, st.uint8)
    mask[0], done = True, threading.Event()

    def toggle():
        while not done.is_set():
            for state in (True, False):
                mask[1:], keys[::2] = state, state
            st.wait()

    with ThreadPoolExecutor(1) as other:
        other.submit(toggle)
        try:
            for _ in range(25):
                kept = x[mask]
                assert kept.size in (1, size) and st.array_equal(kept, x[: kept.size])
                assert_same(np.sort(st.to_numpy(st.argsort(keys))), np.arange(size))
        finally:
            done.set()


@pytest.mark.devices("cpu-interpreter", "cpu-simt", "cuda")
def test_open_mesh_is_written_without_storing_all_its_offsets(device):
    host, indices = np.zeros((1500, 1500), np.uint8), np.arange(1500) * 7 % 1400
    x, mesh = st.asarray(host), st.ix_(indices, indices)
    st.wait()
    st.reset_peak()
    before = st.stats().bytes_in_use
    x[mesh] = 3
    st.wait()
    assert st.stats().peak_bytes - before <= 2 * x.nbytes
    x[mesh], host[np.ix_(indices, indices)] = indices % 251, indices % 251
    assert_same(x, host)


def test_array_that_indexes_itself_is_read_before_it_is_written(device):
    host = (np.arange(600_000, dtype=np.int32) * 7) % 600_000
    x = st.asarray(host)[::-1].copy()
    host = host[::-1].copy()
    x[x], host[host.copy()] = st.arange(600_000), np.arange(600_000)
    assert_same(x, host)


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "int64", "complex128"])
def test_masks_with_runs_across_chunks(device, dtype):
    rng = np.random.default_rng(0)
    mask = np.repeat(np.arange(2000) % 2 == 0, rng.choice([1, 2, 63, 64, 200], 2000))[:99_999]
    mask = mask.reshape(9, -1)
    host = whole_numbers(mask.shape, dtype)
    values = whole_numbers(int(mask.sum()), dtype, seed=1)
    x, where = st.asarray(host), st.asarray(mask.view(np.uint8) * 6).view(bool)
    assert_same(x[where], host[mask])
    assert_same(st.flatnonzero(where), np.flatnonzero(mask))
    with pytest.raises(ValueError, match="could not be broadcast"):
        x[where] = values[1:]
    assert_same(x, host)
    x[where] = values
    host[mask] = values
    assert_same(x, host)


def test_sequence_protocol_wraps_a_position_once():
    get = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_ssize_t)(
        ("PySequence_GetItem", ctypes.pythonapi)
    )
    assert get(st.arange(3), -1) == 2
    with pytest.raises(IndexError, match="index -5"):
        get(st.arange(3), -5)
