"""Makes each request of impossible_requests.txt under a memory cap, and prints what goes wrong."""

import itertools
import pickle
import resource
import signal
import sys
from pathlib import Path

import numpy as np
from faults.injection import hear_failures

import striate as st

HEADROOM_BYTES = 2**31
# Of processor time for each request. They take far less, and this only stops one that runs away.
PATIENCE_SECONDS = 30
REFUSALS = (ValueError, MemoryError, OverflowError, IndexError, TypeError, BufferError)


@st.function
def countdown(n):
    return 0 if n <= 0 else countdown(n - 1)


@st.function
def even(n):
    return 1 if n == 0 else odd(n - 1)


@st.function
def odd(n):
    return 0 if n == 0 else even(n - 1)


@st.kernel
def recursive(item, out):
    out[0] = countdown(out[1])


@st.kernel
def mutually_recursive(item, out):
    out[0] = even(out[1])


@st.kernel
def local(item, out, shape: st.Constant):
    out[0] = st.local_array(shape, st.float64).size


@st.kernel
def private(item, out, shape: st.Constant):
    out[0] = st.private_array(shape, st.float64).size


def nested(item, depth, kind=list):
    for _ in range(depth):
        item = kind([item])
    return item


def operands():
    cycle = []
    cycle += [cycle, cycle]
    row = st.asarray(np.arange(4.0))
    return {
        "itertools": itertools,
        "pickle": pickle,
        "cycle": cycle,
        "x": st.asarray(np.ones((3, 4))),
        "row": row,
        "index": st.asarray(np.arange(4)),
        "huge": st.broadcast_to(row[1], 2**45),
        "square": st.broadcast_to(row[1], (2**24, 2**24)),
        "rng": st.random.default_rng(0),
    }


def cap_memory():
    data_pages = int(Path("/proc/self/statm").read_text().split()[5])
    cap = data_pages * resource.getpagesize() + HEADROOM_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    st.set_memory_limit(st.Device(), HEADROOM_BYTES)


def is_refused(request, names):
    try:
        result = eval(request, names)
        st.wait(*(result if isinstance(result, tuple | list) else [result]))
    except (*REFUSALS, RecursionError) as error:
        return not str(error).startswith("wait:")
    return False


def main():
    names = globals() | operands()
    st.wait(names["x"] @ names["x"].T, st.fft.fft(names["row"]))
    cap_memory()
    lines = Path(__file__).with_name("impossible_requests.txt").read_text().splitlines()
    for request in (line for line in lines if line and not line.startswith("#")):
        # A failing test shows this, so its last line names a request that killed the process.
        print(request, file=sys.stderr)
        signal.setitimer(signal.ITIMER_PROF, PATIENCE_SECONDS)
        if not is_refused(request, names):
            print(request, "was not refused")
        hear_failures()
        if (names["x"] + names["row"]).tolist() != [[1, 2, 3, 4]] * 3:
            print(request, "changed an array")
