"""Work that lasts as long as a test likes, and Ctrl-C."""

import contextlib
import os
import signal
import threading

import numpy as np

import striate as st

FOREVER = 2**62


@st.kernel
def spin(item, flag, rounds, out):
    for _ in range(rounds):
        if st.atomic.load(flag, 0, scope="system") != 0:
            break
    out[0] += 1


class Spinner:
    """Launches a kernel that runs on the device until `release`, and then adds 1 to `out[0]`."""

    def __init__(self, out):
        self._flag = st.zeros(1, "int32", memory="host")
        self._view = np.asarray(self._flag)
        self._out = out

    def launch(self, rounds=FOREVER):
        """The host shares the flag, so this waits."""
        spin.launch(1, self._flag, rounds, self._out)

    def release(self):
        self._view[0] = 1


def press_ctrl_c_soon():
    threading.Timer(0.25, os.kill, (os.getpid(), signal.SIGINT)).start()


@contextlib.contextmanager
def interrupted():
    """The block must go on until Ctrl-C is pressed."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        press_ctrl_c_soon()
        yield
    except KeyboardInterrupt:
        return
    raise AssertionError("the block ended by itself")
