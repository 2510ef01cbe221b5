"""Small operations that the CPU does at once: the same bits and order as lazy ones."""

import itertools
import resource
import threading
import weakref

import functions
import numpy as np
import pytest
from gates import pending_event
from support import (
    DTYPES,
    assert_all_same,
    assert_same,
    counting,
    running_on,
    special_values,
    whole_numbers,
)

import striate as st

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(autouse=True)
def _on_the_cpu():
    with running_on("cpu"):
        yield


def assert_tiers_agree(compute):
    """`compute` gives a dictionary of arrays. It must need no launch when done at once."""
    with running_on("cpu-interpreter"):
        lazy = {label: st.to_numpy(x) for label, x in compute().items()}
    with running_on("cpu-immediate"), counting() as count:
        at_once = compute()
    assert count.launches == 0
    assert_all_same(at_once, lazy)


def begin_a_loop():
    x = st.asarray(np.zeros(8))
    for _ in range(300):
        x += 1


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float32", "float64", "complex128"])
def test_reductions_have_the_bits_of_lazy_ones(dtype):
    rng = np.random.default_rng(0)
    real, imaginary = rng.normal(size=(2, 2, 15000)) * 10.0 ** rng.integers(-3, 3, 15000)
    data = real + 1j * imaginary if dtype == "complex128" else real.astype("int64").astype(dtype)
    a, b = st.asarray(real.astype(dtype) if dtype.startswith("f") else data)
    names = ["sum"] if dtype == "complex128" else ["sum", "prod", "min", "argmax", "var"]
    st.wait()

    def compute():
        results = {}
        lengths = [*range(1, 11), 31, 32, 33, 100, 2047, 2048, 2049, 5000]
        for length, step in itertools.product(lengths, (1, -1, 3)):
            x, y = a[::step][:length], b[:length]
            results[f"dot {length} {step}"] = x @ y
            results |= {f"{name} {length} {step}": getattr(st, name)(x) for name in names}
        return results

    assert_tiers_agree(compute)


@pytest.mark.parametrize("dtype", DTYPES)
def test_functions_of_elements_have_the_bits_of_lazy_ones(dtype):
    x = st.asarray(special_values(dtype)[::4])
    others = (x[1 % len(x)], st.asarray([-3], "int16")[0], 2, 0.5, np.float32(3), True)
    st.wait()

    def compute():
        results = {}
        calls = [(name, ()) for name in functions.UNARY if name != "round"]
        calls += [(name, (y,)) for name in functions.BINARY if name != "pow" for y in others]
        for (number, (name, more)), i in itertools.product(enumerate(calls), range(len(x))):
            try:
                results[f"{name} {number} {i}"] = getattr(st, name)(x[i], *more)
            except TypeError:
                results[f"{name} {number} {i} is refused"] = x[0]
        return results

    assert_tiers_agree(compute)


def test_elements_need_no_launch_and_no_memory():
    x = st.asarray(np.arange(6.0).reshape(2, 3))
    before = st.stats().bytes_in_use
    with counting() as count:
        x[0, 1] += x[-1, -1] * np.float64(2)
        kept = [st.sqrt(x[1, 1]), x[0, 1] > 3]
    assert (count.launches, st.stats().bytes_in_use) == (0, before)
    assert (x[0, 1], *kept) == (11, 2, True)


def test_element_is_an_array_to_everything_else():
    x = st.asarray([1.5, 2.5])
    assert (x[0].shape, x[0].dtype, x[0].device) == ((), np.float64, x.device)
    assert weakref.ref(kept := x[0])() is kept
    assert_same(x[1] * st.ones(1000), np.full(1000, 2.5))
    assert_same(st.broadcast_to(x[0] + 1, (3, 400)).sum(), np.float64(3000))
    assert_same(np.from_dlpack(st.asarray(x[1] - 1)), np.array(1.5))
    assert x[0].event.done


def test_array_of_one_element_can_be_written_again():
    x = st.asarray([3]) + 1
    first = x * st.arange(1000)
    x += 1
    x[0] = x[0] * 2
    assert_same(first, 4 * np.arange(1000))
    assert_same(x, np.array([10]))


def test_bad_elements_are_refused():
    x = st.asarray([1, 2], "uint8")
    with pytest.raises(IndexError, match="index -3 is out of bounds for axis 0 with size 2"):
        x[-3]
    with pytest.raises(IndexError, match="index 2 is out of bounds"):
        x[2] = x[0]
    with pytest.raises(OverflowError, match="300"):
        x[0] + 300
    with pytest.raises(ValueError, match="read-only"):
        st.broadcast_to(x, (2,))[0] = x[1]
    assert x[0] < 300
    assert_same(x, np.array([1, 2], "uint8"))


def test_reading_an_element_raises_a_deferred_error():
    x, indices = st.zeros(4), st.asarray([1, 9])
    x[indices] = 5
    with pytest.raises(IndexError, match="index 9"):
        float(x[1])
    assert x[1] == 0


def test_elements_keep_their_order_with_lazy_work():
    def program(xp):
        x = xp.asarray(np.arange(100_000.0))
        doubled = x * 2
        x[0] = x[5]
        x[1] = doubled[0] + doubled[7]
        x += 1
        x[2] = x[1]
        return xp.concatenate([x, doubled])

    assert_same(program(st), program(np))


def test_elements_wait_for_events():
    x = st.asarray([1.0, 2.0])
    with pending_event() as event:
        x.device.default_queue.barrier([event])
        x[0] = x[1] + 1
        assert not x.event.done
    assert_same(x, np.array([3.0, 2.0]))


def test_short_program_fuses_and_a_loop_does_not_record():
    x = st.asarray(np.arange(10.0))
    assert len(st.explain(x * 2 + 1).kernels) == 1
    with counting() as count:
        for _ in range(20_000):
            x[1:] += x[0] + 1
    assert count.launches < 400
    assert_same(x[1:], np.arange(1.0, 10) + 20_000)
    assert len(st.explain(x * 2 + 1).kernels) == 1


def test_loop_whose_sizes_change_stops_planning():
    host = whole_numbers(6000, "float64")
    x, y = st.asarray(host), st.zeros(6000)
    with counting() as count:
        for n in range(1000, 6000):
            y[:n] += 2 * x[-n:]
    assert count.plans < 10
    expected = np.zeros(6000)
    for n in range(1000, 6000):
        expected[:n] += 2 * host[-n:]
    assert_same(y, expected)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
def test_short_gathers_in_a_loop(dtype):
    host = np.arange(600) * 1j
    table = st.asarray(host)[::-2]
    indices = np.array([5, 127, 0, -1, -128, 7]).astype(dtype)
    good = indices[indices < 300]
    on_device, bad = st.asarray(good), st.asarray([0, 300], "uint16")
    st.trim()
    begin_a_loop()
    taken = [table[on_device[::-1]] for _ in range(20)][-1]
    assert st.explain(taken).kernels == ()
    with pytest.raises(IndexError, match="index 300 is out of bounds"):
        st.to_numpy(table[bad])
    assert_same(taken, host[::-2][good[::-1]])


def test_threads_update_their_own_elements():
    x = st.asarray(np.zeros(4))

    def count(i):
        for _ in range(5000):
            x[i] += 1
            if i == 0:
                st.sum(x).item()

    threads = [threading.Thread(target=count, args=(i,)) for i in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_same(x, np.full(4, 5000.0))


def test_million_steps_hold_memory_flat():
    def resident():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * resource.getpagesize()

    x, y = st.asarray(np.zeros(1000)), st.asarray(np.zeros(2000))

    def steps(count):
        for i in range(count // 5):
            x[: i % 1000] += x[-1] + 1
            y[:] += 1
        st.wait()

    steps(100_000)
    before = resident(), st.stats().bytes_in_use
    steps(1_000_000)
    assert resident() - before[0] < 16 << 20
    assert st.stats().bytes_in_use == before[1]
    assert_same(y, np.full(2000, 220_000.0))
