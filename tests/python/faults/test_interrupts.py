"""Ctrl-C ends a wait and loses nothing. The work here outlasts the test, so none needs a clock."""

import textwrap

import pytest
from support import run_python

PRELUDE = """
import os, signal
import numpy as np
import striate as st
from faults.stuck_work import Spinner, interrupted, press_ctrl_c_soon

# A wait that cannot be interrupted fails here, sooner than at the suite's own limit.
signal.alarm(60)
"""

WAITS = """
waits = [
    lambda: st.wait(),
    lambda: st.wait(x),
    lambda: x.event.wait(),
    lambda: queue.wait(),
    lambda: float(x[0]),
    lambda: st.to_numpy(x),
    lambda: x[:6:2].tolist(),
    lambda: np.asarray(x),
    lambda: queue.memcpy(np.empty(8), x[:8]),
]
"""


def run(*parts, device="cpu"):
    return run_python(PRELUDE + "".join(map(textwrap.dedent, parts)), STRIATE_DEVICE=device)


@pytest.mark.devices("cpu-interpreter", "cuda", "opencl")
def test_waits_for_a_queue_that_is_held_back(device):
    body = """
        earlier, queue, gate = st.asarray(np.arange(5)), st.Queue(), st._core.gate()
        x = st.add(st.ones(2**18), 1, queue=queue, depends=gate.event)
        for wait in [gate.event.wait, lambda: queue.native_handle, *waits]:
            with interrupted():
                wait()
        gate.open()
        print(earlier.tolist(), float(st.sum(x)))
    """
    assert run(WAITS, body, device=device.filter) == "[0, 1, 2, 3, 4] 524288.0\n"


@pytest.mark.devices("cpu-interpreter", "cuda", "opencl")
def test_waits_for_a_kernel_that_is_running(device):
    if not device.has("host_memory"):
        pytest.skip("the host cannot tell a running kernel to stop")
    body = """
        x, queue = st.zeros(2**18), st.current_queue()
        spinner = Spinner(x)
        # Drivers wait for a running kernel before they load another, or pin memory.
        spinner.launch(rounds=1)
        for wait in waits:
            wait()

        with interrupted():
            spinner.launch()
        for wait in waits:
            with interrupted():
                wait()
        spinner.release()
        print(x[:2].tolist())
    """
    assert run(WAITS, body, device=device.filter) == "[2.0, 0.0]\n"


@pytest.mark.parametrize(
    "computation",
    [
        "float(st.sum(st.sin(st.broadcast_to(x[0], (2**40, 1000)))))",
        "st.linalg.eig(st.random.default_rng(0).random((4000, 4000)))",
        "st.wait(count_up(earlier + 2**60))",
    ],
)
def test_cpu_is_usable_while_it_finishes_an_interrupted_computation(computation):
    body = f"""
        @st.vectorize
        def count_up(n):
            total = 0.0
            for i in range(n):
                total += st.sin(total + i)
            return total

        earlier, x = st.asarray(np.arange(5)), st.ones((4, 1000))
        st.wait()
        with interrupted():
            {computation}
        print(earlier.tolist(), float(st.sum(x + 1)), flush=True)
        os._exit(0)
    """
    assert run(body) == "[0, 1, 2, 3, 4] 8000.0\n"


def test_interrupted_loop_leaves_its_state_at_a_whole_step():
    body = """
        state, steps = st.zeros((2, 2**20), "int64"), 0
        with interrupted():
            while True:
                state += state[::-1] * 0 + 1
                steps += 1
        host = st.to_numpy(state)
        print(host.min() == host.max(), host[0, 0] - steps in (0, 1))
    """
    assert run(body) == "True True\n"


def test_handler_may_use_the_library_and_let_the_wait_go_on():
    body = """
        def save(number, frame):
            with st.Queue():
                print(int(st.sum(earlier)))
            spinner.release()

        earlier, x = st.asarray(np.arange(5)), st.zeros(1)
        spinner = Spinner(x)
        spinner.launch(rounds=1)
        signal.signal(signal.SIGINT, save)
        press_ctrl_c_soon()
        spinner.launch()
        print(x.tolist())
    """
    assert run(body) == "10\n[2.0]\n"


def test_error_of_any_handler_ends_the_wait():
    body = """
        def give_up(number, frame):
            raise TimeoutError("too long")

        signal.signal(signal.SIGINT, give_up)
        try:
            press_ctrl_c_soon()
            st._core.gate().event.wait()
        except TimeoutError as error:
            print(error)
    """
    assert run(body) == "too long\n"
