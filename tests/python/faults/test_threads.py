"""Eight threads share arrays, queues, kernels and generators, with or without a GIL."""

import gc
import sys
import sysconfig
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gates import pending_event
from support import assert_same, run_python

import striate as st

THREADS = 8


@pytest.fixture(autouse=True)
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def together(work):
    start, device = threading.Barrier(THREADS), st.Device()

    def run(number):
        start.wait()
        with st.default_device(device):
            return work(number)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="Python has a GIL")
def test_import_leaves_the_gil_off():
    assert run_python("import sys, striate; print(sys._is_gil_enabled())") == "False\n"


def test_arrays_and_queues_are_all_shared(device):
    queues = [device.default_queue, st.Queue(device), st.Queue(device)]
    counters = [st.zeros(3000, "int32") for _ in range(2)]

    def work(number):
        for step in range(12):
            queue = queues[(number + step) % len(queues)]
            counter = counters[step % 2]
            st.add(counter, 1, out=counter, queue=queue)
            if step % 3 == 0:
                seen = np.empty(3000, np.int32)
                queue.memcpy(seen, counter)
                assert seen.min() == seen.max() > 0
            if step % 4 == number % 4:
                queue.barrier(depends=counters[0].event).wait()

    together(work)
    for counter in counters:
        assert_same(counter, np.full(3000, 6 * THREADS, np.int32))


def test_kernel_is_specialised_by_all_at_once(device):
    @st.kernel
    def scale(item, out, factor: st.Constant):
        out[item.global_id(0)] *= factor

    def work(number):
        x = st.ones(64, "int32")
        for step in range(12):
            scale.launch(64, x, 1 + (number + step) % 3)
        return x

    for result in together(work):
        assert_same(result, np.full(64, 6**4, np.int32))


def test_elements_become_arrays_on_all_at_once(device):
    x = st.asarray(np.arange(300))
    elements = [x[i] for i in range(300)]

    def work(number):
        return [int(each.reshape(1)[0] if number % 2 else each + 0) for each in elements]

    assert together(work) == [list(range(300))] * THREADS


def test_generator_gives_no_number_twice(device):
    generator = st.random.default_rng(0)
    draws = together(lambda _: [generator.bit_generator.random_raw(16) for _ in range(5)])
    numbers = np.concatenate([st.to_numpy(each) for own in draws for each in own])
    assert len(np.unique(numbers)) == numbers.size


def test_each_hears_of_its_own_bad_index(device):
    x = st.arange(10)

    def work(number):
        for _ in range(5):
            picked = x[st.full(3, 10 * (number % 2) + number)]
            if number % 2 == 0:
                assert picked.tolist() == [number] * 3
                continue
            with pytest.raises(IndexError, match=str(10 + number)):
                picked.tolist()

    together(work)


def test_host_memory_outlives_the_work_in_flight_and_no_more(device):
    if not device.has("host_memory"):
        pytest.skip("its copies take the host's memory at once")
    queue = st.Queue(device)

    def work(number):
        pinned = st.full(5000, number, "int32", memory="host")
        view = np.asarray(pinned)
        target = st.empty(5000, "int32")
        queue.memcpy(target, view, depends=held)
        # Memory that was wrongly freed would now be used again.
        del pinned
        return target, weakref.ref(view)

    with pending_event() as held:
        targets, views = zip(*together(work), strict=True)
        gc.collect()
        np.asarray(st.empty(5000, "int32", memory="host"))[:] = -1
    for number, target in enumerate(targets):
        assert_same(target, np.full(5000, number, np.int32))
    st.wait()
    assert [view() for view in views] == [None] * THREADS


@pytest.mark.devices("cpu")
def test_wrapped_numpy_arrays_are_dropped_as_they_are_used(device):
    queue = st.Queue(device)

    def work(number):
        totals, hosts = [], []
        for _ in range(10):
            hosts.append(weakref.ref(host := np.full(40_000, number)))
            with st.borrow(host) as x:
                del host
                totals.append(st.sum(x, queue=queue))
            totals.append(st.sum(st.from_dlpack(np.full(40_000, number)), queue=queue))
        return [int(total) for total in totals], hosts

    results = together(work)
    st.wait()
    gc.collect()
    for number, (totals, hosts) in enumerate(results):
        assert totals == [40_000 * number] * 20
        assert [host() for host in hosts] == [None] * 10
