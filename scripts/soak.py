"""Mixes arrays, queues, kernels, exports, errors and threads, and checks every result.

It fails unless memory, threads and file descriptors stay flat.
"""

from __future__ import annotations

import argparse
import array
import ctypes
import gc
import os
import pickle
import random
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

import striate as st

THREADS = 8
STEPS_PER_ROUND = 40
LENGTHS = (7, 300, 5000, 70_000)
MIB = 2**20

Host = np.ndarray[Any, Any]


def expect(actual: Any, expected: Any) -> None:
    if not np.array_equal(st.to_numpy(actual), expected):
        raise AssertionError(f"{actual!r} is not {expected!r}")


def expect_error(kind: type[Exception], work: Callable[[], object]) -> None:
    try:
        work()
    except kind:
        return
    raise AssertionError(f"no {kind.__name__} was raised")


@st.kernel
def gather(item, out, x, where):  # type: ignore[no-untyped-def]
    i = item.global_id(0)
    out[i] = x[where[i]]


def fused(host: Host) -> None:
    x = st.asarray(host)
    y = x * 2 - st.max(x)
    y[1:] += y[:-1]
    expected = host * 2 - host.max()
    expected[1:] += expected[:-1]
    expect(y, expected)


def primitives(host: Host) -> None:
    x = st.asarray(host)
    expect(st.cumsum(st.sort(x[x > 0])), np.cumsum(np.sort(host[host > 0])))


def libraries(host: Host) -> None:
    square = np.resize(host, (16, 16)).astype(np.float32)
    x = st.asarray(square)
    expect(st.rint(st.fft.ifft(st.fft.fft(x)).real) @ x, square @ square)


def random_numbers(host: Host) -> None:
    expect(st.sort(st.random.default_rng().permutation(st.asarray(host))), np.sort(host))


def small_steps(host: Host) -> None:
    x = st.asarray(host[:7])
    for i in range(1, 7):
        x[i] += x[i - 1]
    expect(x, np.cumsum(host[:7]))


def queues(host: Host) -> None:
    first, second = st.Queue(), st.Queue()
    x = st.empty(host.shape, host.dtype)
    upload = first.memcpy(x, host)
    doubled = st.add(x, x, queue=second, depends=upload)
    del first, second, x
    expect(doubled.to_device("cpu"), host * 2)


def kernels(host: Host) -> None:
    x, out = st.asarray(host), st.empty(host.shape, host.dtype)
    gather.launch(len(host), out, x, st.arange(len(host))[::-1])
    expect(out, host[::-1])


def new_kernels(host: Host) -> None:
    @st.kernel
    def pick(item, out, x):  # type: ignore[no-untyped-def]
        out[0] = x[abs(x[0])]

    out = st.empty(1, host.dtype)
    pick.launch(1, out, st.asarray(host))
    expect(out[0], host[abs(host[0])])


def exports(host: Host) -> None:
    x = st.asarray(host, device="cpu") + 1
    shared: Host = np.from_dlpack(x)
    shared -= 1
    del shared
    with st.borrow(np.asarray(x)) as borrowed:
        doubled = borrowed * 2
    expect(pickle.loads(pickle.dumps(st.from_dlpack(host) + doubled)), host * 3)


def errors(host: Host) -> None:
    x = st.asarray(host)
    expect_error(IndexError, x[x + 2 * len(host)].tolist)
    expect_error(ValueError, lambda: x + x[1:])
    expect_error(MemoryError, (st.broadcast_to(x[0], 2**50) + 1).__array__)
    expect(x, host)


ACTIVITIES = (
    *(fused, primitives, libraries, random_numbers, small_steps),
    *(queues, kernels, new_kernels, exports, errors),
)


class Workers:
    """Each round has new threads, which share a counter and a queue."""

    def __init__(self) -> None:
        self.steps = 0
        self._counter = st.zeros(1000, "int64")
        self._queue = st.Queue()

    def run_round(self) -> None:
        with ThreadPoolExecutor(THREADS - 1) as pool:
            others = pool.map(self._work, range(self.steps + 1, self.steps + THREADS))
            # The main thread waits in its own way, so that Ctrl-C can reach it.
            self._work(self.steps)
            list(others)
        self.steps += THREADS * STEPS_PER_ROUND
        expect(self._counter, np.full(1000, self.steps))

    def _work(self, seed: int) -> None:
        chooser, numbers = random.Random(seed), np.random.default_rng(seed)
        for _ in range(STEPS_PER_ROUND):
            host = numbers.integers(-4, 5, chooser.choice(LENGTHS))
            with chooser.choice([st.current_queue(), self._queue, st.Queue()]):
                st.add(self._counter, 1, out=self._counter)
            with st.Queue():
                chooser.choice(ACTIVITIES)(host)


class Usage(NamedTuple):
    resident_bytes: int
    heap_bytes: int
    array_bytes: int
    python_blocks: int
    threads: int
    descriptors: int


# By how much a floor may rise with nothing amiss.
SLACK = Usage(
    resident_bytes=8 * MIB,
    heap_bytes=4 * MIB,
    array_bytes=0,
    python_blocks=2000,
    threads=1,
    descriptors=0,
)


class HeapInfo(ctypes.Structure):
    """The C library's `struct mallinfo2`."""

    _fields_ = (("counts", ctypes.c_size_t * 10),)


def heap_bytes() -> int:
    """What malloc has handed out. It shows a small leak long before resident memory does."""
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = HeapInfo
    _, _, _, _, mapped, _, _, in_arenas, _, _ = mallinfo2().counts
    return int(mapped + in_arenas)


def measure() -> Usage:
    gc.collect()
    st.wait()
    st.trim()
    ctypes.CDLL(None).malloc_trim(0)
    with open("/proc/self/statm") as file:
        resident = int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return Usage(
        resident,
        heap_bytes(),
        st.stats().bytes_in_use,
        sys.getallocatedblocks(),
        len(os.listdir("/proc/self/task")),
        len(os.listdir("/proc/self/fd")),
    )


def growths(samples: list[Usage]) -> list[str]:
    """Compares the last quarter with the second: the first fills the caches.

    A leak raises the floor, while work that is still under way only raises single samples.
    """
    quarter = len(samples) // 4
    found = []
    for name, slack, counts in zip(Usage._fields, SLACK, zip(*samples, strict=True), strict=True):
        before, after = min(counts[quarter : 2 * quarter]), min(counts[-quarter:])
        if after > before + slack:
            found.append(f"{name} grew from {before} to {after}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1200)
    parser.add_argument("--device", help="a filter; by default, the default device")
    options = parser.parse_args()
    st.set_default_device(st.Device(options.device) if options.device else st.Device())

    # As objects, the samples would themselves look like a leak.
    workers, counts, width = Workers(), array.array("q"), len(Usage._fields)
    start = next_report = time.monotonic()
    while (now := time.monotonic()) < start + options.seconds or len(counts) < 4 * width:
        workers.run_round()
        counts.extend(usage := measure())
        if now >= next_report:
            print(f"{now - start:5.0f} s, {workers.steps} steps: {usage}", flush=True)
            next_report += options.seconds / 20
    print(f"{workers.steps} steps were right on {st.Device().filter}")
    samples = [Usage(*counts[at : at + width]) for at in range(0, len(counts), width)]
    if found := growths(samples):
        sys.exit("; ".join(found))
    print("Memory, threads and file descriptors stayed flat")


if __name__ == "__main__":
    main()
