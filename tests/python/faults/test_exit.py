"""A process that ends with work in flight does so with no crash, hang or complaint."""

import os
import subprocess
import sys
import textwrap

import pytest

ENDINGS = {
    "held back for good": """
        gate, queue = st._core.gate(), st.Queue()
        x = st.add(st.asarray(np.ones(2**20)), 1, queue=queue, depends=gate.event)
        memory = "host" if x.device.has("host_memory") else "device"
        queue.memcpy(st.empty(2**20, memory=memory), x)
    """,
    "libraries on other queues": """
        x = st.random.default_rng(0).random((700, 700), "float32")
        queues = [st.Queue() for _ in range(3)]
        results = [st.matmul(x, x, queue=queues[0]), st.sort(x, queue=queues[1])]
        results.append(st.fft.fft(x[:, :512], queue=queues[2]))
        st.flush()
    """,
    "a device that is still starting": """
        threading.Thread(target=lambda: st.ones((64, 64)) @ st.eye(64), daemon=True).start()
        threading.Event().wait(0.05)
    """,
    "daemon threads": """
        def work():
            while True:
                with st.Queue():
                    x = st.asarray(np.ones(100_000))
                    np.asarray(st.cumsum(x * 2))
                started.release()

        started = threading.Semaphore(0)
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        for _ in range(6):
            started.acquire()
    """,
    "a check that has not ended": """
        gate = st._core.gate()
        x = st.take(st.arange(5), st.arange(5), queue=st.Queue(), depends=gate.event)
    """,
    "a handler that still computes": """
        x = st.arange(2**20) + 1
        st.flush()
        atexit.register(lambda: int(st.max(x)) == 2**20 or os._exit(1))
    """,
}


def run(source, device):
    return subprocess.run(
        [sys.executable, "-c", source],
        env=os.environ | {"STRIATE_DEVICE": device.filter},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


@pytest.mark.devices("cpu-compiled", "cuda", "opencl")
@pytest.mark.parametrize("ending", ENDINGS)
def test_exit(device, ending):
    source = "import atexit, os, sys, threading, numpy as np, striate as st\n"
    source += textwrap.dedent(ENDINGS[ending]) + "sys.exit(3)"
    process = run(source, device)
    assert (process.returncode, process.stderr) == (3, "")


@pytest.mark.devices("cpu-compiled", "cuda", "opencl")
def test_exit_after_an_import_off_the_main_thread(device):
    source = """
        import random, sys, threading

        def work():
            import striate as st

            x = st.arange(2.0**20, dtype="float32")
            for _ in range(30):
                x = st.sin(x) if random.random() < 0.5 else st.tanh(x) + x
            st.flush()
            kept.append(x)

        kept = []
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        sys.exit(3)
    """
    process = run(textwrap.dedent(source), device)
    assert (process.returncode, process.stderr) == (3, "")
