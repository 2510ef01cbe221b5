"""Whatever state the kernel cache is in, a new process gets right results and runs only its own."""

import json
import stat
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest
from support import run_python

pytestmark = pytest.mark.devices("cpu-compiled", "cuda", "opencl")

PROGRAM = """
    import json
    import striate as st

    x = st.asarray([1, 2, 3], dtype="int32")
    assert (x * x).tolist() == [1, 4, 9] and (x + x).tolist() == [2, 4, 6]
    mapped = open("/proc/self/maps").read()
    print(json.dumps([st.stats().compiler_runs, st.stats().disk_hits, mapped]))
"""
KERNELS = 2
# Root ignores a folder's permissions until it gives up its capabilities.
AS_A_PLAIN_USER = """
    import ctypes

    version_3 = (ctypes.c_uint32 * 2)(0x20080522, 0)
    assert ctypes.CDLL(None).capset(version_3, (ctypes.c_uint32 * 6)()) == 0
"""


class Outcome(NamedTuple):
    compiled: int
    found: int


COLD, WARM = Outcome(KERNELS, 0), Outcome(0, KERNELS)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / """it's a "cache"; $(exit 1) %n größe"""


@pytest.fixture
def run(device, folder):
    def run(prelude=""):
        settings = {"STRIATE_DEVICE": device.filter, "STRIATE_CPU_TIER": "compiled"}
        output = run_python(prelude + PROGRAM, STRIATE_CACHE_DIR=folder, **settings)
        compiled, found, mapped = json.loads(output)
        # Nothing is mapped from the folder, so it may be mounted `noexec`.
        assert str(folder) not in mapped
        return Outcome(compiled, found)

    return run


def entries(folder):
    return sorted(folder.glob("*.kernel*"))


def test_eight_processes_fill_a_cold_cache(run, folder):
    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(lambda _: run(), range(8)))
    assert all(sum(outcome) == KERNELS for outcome in outcomes)
    assert [stat.S_IMODE(entry.stat().st_mode) for entry in entries(folder)] == [0o600] * KERNELS
    assert run() == WARM


def test_truncated_and_foreign_entries_are_replaced(run, folder):
    assert run() == COLD
    first, second = entries(folder)
    contents = first.read_bytes()
    first.write_bytes(contents[: len(contents) // 2])
    second.write_bytes(contents)
    assert run() == COLD
    assert run() == WARM


def test_read_only_folder_serves_what_it_has(run, folder):
    assert run() == COLD
    lost, kept = entries(folder)
    lost.unlink()
    folder.chmod(0o500)
    assert run(AS_A_PLAIN_USER) == Outcome(compiled=1, found=1)
    assert entries(folder) == [kept]


def test_folder_that_others_can_write_is_neither_read_nor_written(run, folder):
    assert run() == COLD
    lost, kept = entries(folder)
    lost.unlink()
    folder.chmod(0o1777)
    assert run() == COLD
    assert entries(folder) == [kept]
