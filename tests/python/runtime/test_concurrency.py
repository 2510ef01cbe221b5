"""Threads share arrays safely, and the CPU keeps working after a fork."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, run_python

import striate as st

THREADS = 6


def on_threads(work):
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, range(THREADS)))


def test_threads_run_their_own_programs(device):
    def work(number):
        x = st.full(70_000, number, device=device)
        totals = []
        for _ in range(20):
            x = x + 1
            totals.append(int(st.sum(x)))
        return totals

    expected = [[70_000 * (number + step) for step in range(1, 21)] for number in range(THREADS)]
    assert on_threads(work) == expected


def test_threads_write_their_own_rows_of_one_array(device):
    x = st.zeros((THREADS, 5000), dtype="int32")

    def work(row):
        for step in range(1, 41):
            x[row] += row
            if step % 4 == 0:
                assert_same(x[row], np.full(5000, row * step, np.int32))

    on_threads(work)
    assert_same(x[:, -1], np.arange(THREADS, dtype=np.int32) * 40)


def test_no_update_of_a_shared_array_is_lost_or_seen_in_part(device):
    x = st.zeros(70_000, dtype="int32")

    def work(_):
        for _ in range(15):
            st.add(x, 1, out=x)
            seen = st.to_numpy(x)
            assert seen.min() == seen.max()

    on_threads(work)
    assert_same(x, np.full(70_000, 15 * THREADS, np.int32))


def test_pending_result_outlives_its_thread(device):
    results = on_threads(lambda number: st.arange(5, device=device) * number)
    for number, result in enumerate(results):
        assert_same(result, np.arange(5) * number)


@pytest.mark.parametrize("tier", ["auto", "compiled"])
def test_cpu_works_on_both_sides_of_a_fork(tier):
    source = """
        import multiprocessing
        import striate as st

        x = st.ones(3_000_000)
        st.wait(x * 2)
        pending = x + 1

        def child():
            x[:] = 5
            assert float(st.sum(pending * x - 3)) == 21_000_000

        process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
        process.start()
        process.join(120)
        print(process.exitcode, float(st.sum(pending + x)))
    """
    assert run_python(source, STRIATE_DEVICE="cpu", STRIATE_CPU_TIER=tier) == "0 9000000.0\n"


def test_exit_with_work_pending(device):
    source = """
        import striate as st

        started = st.exp(st.ones(3_000_000))
        st.flush()
        pending = started + 1
        print("done")
    """
    assert run_python(source, STRIATE_DEVICE=device.filter) == "done\n"


def test_child_repeats_the_wait_that_its_parent_was_in():
    source = """
        import os
        import striate as st

        gate = st._core.gate()
        held = st.add(st.ones(3), 1, depends=gate.event)
        st.flush()
        if (child := os.fork()) == 0:
            gate.open()
            print(int(st.sum(held)), flush=True)
            os._exit(0)
        gate.open()
        print(os.waitpid(child, 0)[1], held.tolist())
    """
    assert run_python(source, STRIATE_DEVICE="cpu") == "6\n0 [2.0, 2.0, 2.0]\n"


def test_child_finishes_the_work_that_was_in_flight_at_the_fork():
    source = """
        import os
        import striate as st

        for _ in range(5):
            x = st.ones(3_000_000)
            for _ in range(20):
                x = st.sqrt(x)
            st.flush()
            if (child := os.fork()) == 0:
                os._exit(0 if (st.to_numpy(x) == 1).all() else 1)
            assert os.waitpid(child, 0)[1] == 0
            x[:] = 0
            st.wait()
        print("done")
    """
    assert run_python(source, STRIATE_DEVICE="cpu") == "done\n"


def test_fork_waits_for_a_thread_that_is_submitting_work():
    source = """
        import os, signal, threading
        import numpy as np
        import striate as st

        entered, forking = threading.Event(), threading.Event()

        def allocate(nbytes):
            entered.set()
            forking.wait()
            return np.empty(nbytes, np.uint8)

        st.set_allocator("cpu", allocate)
        threading.Thread(target=st.Memory, args=(64,)).start()
        entered.wait()
        os.register_at_fork(before=forking.set)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(int(st.sum(st.arange(5))))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run_python(source, STRIATE_DEVICE="cpu") == "10\n"


def test_allocator_that_calls_striate_is_an_error_and_not_a_deadlock():
    source = """
        import striate as st

        st.set_allocator("cpu", lambda nbytes: st.Memory(nbytes))
        try:
            st.Memory(64)
        except st.DeviceError as error:
            print(error)
    """
    assert "must not call striate" in run_python(source, STRIATE_DEVICE="cpu")


def test_garbage_is_not_collected_inside_an_allocator():
    source = """
        import gc
        import numpy as np
        import striate as st

        def allocate(nbytes):
            cycle = [pins.pop()]
            cycle.append(cycle)
            del cycle
            # Enough new containers to set off the collector. Dropping the pin waits for the device.
            [[] for _ in range(10_000)]
            return np.empty(nbytes, np.uint8)

        pins = [st.pin(np.zeros(8))]
        st.set_allocator("cpu", allocate)
        print(len(st.Memory(64)), gc.isenabled())
    """
    assert run_python(source, STRIATE_DEVICE="cpu") == "64 True\n"
