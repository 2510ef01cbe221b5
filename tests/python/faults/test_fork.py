"""The CPU works in every child process, and a device that cannot says why."""

import os
import subprocess
import sys

import pytest
from support import run_python

POOL = """
import multiprocessing, sys
import striate as st

def work(x):
    return st.sort(x @ x + st.sum(st.ones(200_000)))[0]

if __name__ == "__main__":
    given = [[1.0, 2.0], [3.0, 4.0]]
    for used in (False, True):
        with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
            x = st.asarray(given) + 0 if used else pool.apply(st.asarray, (given,))
            print(*(row.tolist() for row in pool.map(work, [x, -x])))
        st.wait(work(x))
"""


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_pool_of_processes_before_and_after_first_use(method, tmp_path):
    script = tmp_path / "pool.py"
    script.write_text(POOL)
    printed = subprocess.check_output(
        [sys.executable, script, method],
        env=os.environ | {"STRIATE_DEVICE": "cpu"},
        text=True,
        timeout=300,
    )
    assert printed == "[200007.0, 200010.0] [200007.0, 200010.0]\n" * 2


@pytest.mark.devices("cuda", "opencl")
def test_device_works_in_a_child_forked_before_its_first_use(device):
    source = f"""
        import os, sys
        import striate as st

        st.wait(st.ones(3, device="cpu") + 1)
        child = os.fork()
        if child != 0:
            assert os.waitpid(child, 0)[1] == 0
        print(int(st.sum(st.arange(5, device={device.filter!r}))), flush=True)
    """
    assert run_python(source) == "10\n10\n"


@pytest.mark.devices("cuda", "opencl")
def test_child_of_a_parent_with_a_busy_device_keeps_the_cpu(device):
    source = """
        import os, signal
        import striate as st

        queue = st.Queue()
        done = st.arange(5)
        st.wait(done)
        started = st.multiply(done, 2, queue=queue)
        event = started.event
        recorded = done + 1
        if (child := os.fork()) == 0:
            signal.alarm(120)
            uses = [done.tolist, started.tolist, recorded.tolist, st.Queue, st.ones(3).tolist]
            for use in uses:
                try:
                    print(use())
                except st.DeviceError as error:
                    assert "forked" in str(error) and "spawn" in str(error), error
            del queue, done, started, event, recorded, uses
            on_cpu = st.arange(5, device="cpu") * 3
            st.wait()
            st.trim()
            print(on_cpu.tolist())
        else:
            print(os.waitpid(child, 0)[1], started.tolist(), recorded.tolist())
    """
    printed = run_python(source, STRIATE_DEVICE=device.filter)
    assert printed == "[0, 3, 6, 9, 12]\n0 [0, 2, 4, 6, 8] [1, 2, 3, 4, 5]\n"


def test_children_forked_while_threads_use_everything():
    source = """
        import os, signal, threading
        import numpy as np
        import striate as st

        @st.kernel
        def pick(item, out, x, where):
            out[item.global_id(0)] = x[where[item.global_id(0)]]

        @st.vectorize
        def twice(a):
            return 2 * a

        def use_everything():
            x, where, out = st.arange(64.0), twice(st.arange(8)), st.zeros(8)
            with st.Queue():
                pick.launch(8, out, x, where)
            square = x.reshape(8, 8) @ st.eye(8)
            noise = st.random.random(8)
            assert np.asarray(out + x[where]).tolist() == list(range(0, 32, 4))
            assert st.sort(-square)[0, 0] == -7 and noise.max() < 1

        def keep_busy():
            while not stop.is_set():
                use_everything()

        use_everything()
        stop = threading.Event()
        threads = [threading.Thread(target=keep_busy) for _ in range(3)]
        for thread in threads:
            thread.start()
        for _ in range(60):
            if (child := os.fork()) == 0:
                signal.alarm(30)
                use_everything()
                os._exit(0)
            if (status := os.waitpid(child, 0)[1]) != 0:
                break
        stop.set()
        print(status)
    """
    assert run_python(source, STRIATE_DEVICE="cpu", STRIATE_NUM_THREADS=4) == "0\n"
