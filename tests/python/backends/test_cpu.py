"""The CPU gives the same bits however it is set up."""

import platform
from pathlib import Path

import pytest
from support import run_python

INSTRUCTION_SETS = {"x86_64": ["sse2", "avx2", "avx512"], "aarch64": ["neon"]}[platform.machine()]


def digests(tier, **environment):
    source = "import workloads; print(workloads.digests())"
    output = run_python(source, STRIATE_DEVICE="cpu", STRIATE_CPU_TIER=tier, **environment)
    return output.splitlines()


@pytest.fixture(scope="module")
def expected():
    return digests("interpreter", STRIATE_NUM_THREADS=1)


@pytest.mark.parametrize(
    ("tier", "threads"), [("interpreter", 2), ("interpreter", 7), ("compiled", 3), ("auto", 4)]
)
def test_same_bits_with_any_number_of_threads(expected, tier, threads):
    assert digests(tier, STRIATE_NUM_THREADS=threads) == expected


@pytest.mark.parametrize("tier", ["interpreter", "compiled"])
@pytest.mark.parametrize(("isa", "flag"), [("avx2", "avx2"), ("avx512", "avx512vl")])
def test_same_bits_with_any_instruction_set(expected, tier, isa, flag):
    if isa not in INSTRUCTION_SETS or flag not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this processor has no {isa}")
    assert digests(tier, STRIATE_CPU_ISA=isa) == expected


@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
def test_outputs_that_are_written_past_the_caches(isa):
    source = """
        import numpy as np
        import striate as st

        for dtype, start in [("float64", 0), ("float32", 3), ("uint8", 1), ("complex64", 1)]:
            host = np.resize(np.arange(101, dtype=dtype), 2**25 // np.dtype(dtype).itemsize + 77)
            out = st.zeros(len(host) + 8, dtype)
            st.wait(out)
            st.add(st.asarray(host), 1, out=out[start : start + len(host)])
            print(np.array_equal(st.to_numpy(out), np.pad(host + 1, (start, 8 - start))))
    """
    environment = {"STRIATE_DEVICE": "cpu", "STRIATE_CPU_TIER": "compiled"}
    assert run_python(source, STRIATE_CPU_ISA=isa, **environment) == "True\n" * 4
