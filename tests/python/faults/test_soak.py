"""The soak runs, and can tell a leak from noise."""

import subprocess
import sys
from pathlib import Path

import pytest
from scripts import soak
from support import run_python, searched_first

STEADY = soak.Usage(
    resident_bytes=10**8,
    heap_bytes=10**7,
    array_bytes=1000,
    python_blocks=10**5,
    threads=4,
    descriptors=6,
)


def number_printed(source, **environment):
    """Runs `source` in a new process, which can import `soak`."""
    path = searched_first("PYTHONPATH", Path(soak.__file__).parent)
    return int(run_python(source, PYTHONPATH=path, **environment))


def test_shortest_soak():
    command = [sys.executable, soak.__file__, "--seconds=0", "--device=cpu"]
    process = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    # Four rounds do not fill the caches, so only the results and the arrays' memory are settled.
    assert "steps were right" in process.stdout, process.stderr
    assert "array_bytes" not in process.stderr


def test_leak_is_found():
    samples = [STEADY._replace(descriptors=6 + round // 10) for round in range(40)]
    assert soak.growths(samples) == ["descriptors grew from 7 to 9"]


def test_filling_caches_and_spikes_are_no_leak():
    samples = [STEADY._replace(resident_bytes=10**7)] * 10 + [STEADY] * 30
    samples[-1] = STEADY._replace(descriptors=11, threads=9)
    assert soak.growths(samples) == []


def test_kernel_that_is_defined_again_and_again_keeps_no_memory():
    source = """
        import numpy as np
        import soak

        def resident_after(count):
            for _ in range(count):
                soak.new_kernels(np.arange(3))
            return soak.measure().resident_bytes

        before = resident_after(1000)
        print(resident_after(5000) - before)
    """
    assert number_printed(source, STRIATE_DEVICE="cpu", STRIATE_CPU_TIER="interpreter") < 2**19


@pytest.mark.devices("cuda", "opencl")
@pytest.mark.parametrize(
    "work",
    [
        "soak.new_kernels(np.arange(3))",
        # More lengths than cuFFT's plans are kept for.
        "soak.expect(st.rint(st.fft.fft(st.ones(turn % 40 + 2))[0].real), turn % 40 + 2)",
    ],
    ids=["kernel", "fft"],
)
def test_threads_that_load_code_keep_no_memory(device, work):
    source = f"""
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        import soak
        import striate as st

        def heap_after(count):
            for turn in range(count):
                with ThreadPoolExecutor(1) as pool:
                    pool.submit(lambda: {work}).result()
            return soak.measure().heap_bytes

        before = heap_after(1200)
        print((heap_after(1200) - before) // 1200)
    """
    # NVIDIA's libraries would lose 288 bytes or more a thread. PoCL's log grows by under 100.
    assert number_printed(source, STRIATE_DEVICE=device.filter) < 200
