"""The CPU makes its own machine code. Where it cannot, the interpreter gives the same results."""

import subprocess

import numpy as np
import pytest
from support import assert_same, run_python, running_on

import striate as st

# A long scan is compiled before it runs.
LONG_SCAN = """
    import numpy as np
    import striate as st

    host = np.arange(4_000_000) % 7
    x = st.asarray(host)
    assert np.array_equal(st.to_numpy(st.cumsum(x)), np.cumsum(host))
    assert int(st.sum(x * x)) == np.sum(host * host)
"""

# As SELinux and systemd's MemoryDenyWriteExecute do, a filter refuses PROT_EXEC to mprotect.
DENY_EXECUTABLE_MEMORY = """
    import ctypes, errno, mmap, platform, struct

    load, if_equal, if_set, give = 0x20, 0x15, 0x45, 0x06
    mprotect = {"x86_64": 10, "aarch64": 226}[platform.machine()]
    rules = [
        (load, 0, 0, 0),
        (if_equal, 0, 3, mprotect),
        (load, 0, 0, 32),
        (if_set, 0, 1, mmap.PROT_EXEC),
        (give, 0, 0, 0x50000 | errno.EACCES),
        (give, 0, 0, 0x7FFF0000),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    program = struct.pack("HP", len(rules), ctypes.addressof(code))
    prctl, no_new_privileges, set_seccomp = ctypes.CDLL(None).prctl, 38, 22
    assert prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    assert prctl(set_seccomp, ctypes.c_ulong(2), program) == 0
"""


@pytest.fixture
def run(tmp_path):
    def run(source, tier="auto", **more):
        settings = {"STRIATE_DEVICE": "cpu", "STRIATE_CACHE_DIR": tmp_path}
        return run_python(source, STRIATE_CPU_TIER=tier, **settings, **more)

    return run


def test_needs_no_other_program(run):
    assert run(LONG_SCAN + "    print(st.stats().compiler_runs > 0)", PATH="/absent") == "True\n"


def test_interprets_where_memory_cannot_be_made_executable(run):
    source = DENY_EXECUTABLE_MEMORY + LONG_SCAN + "    print(st.stats().compiler_runs)"
    assert run(source) == "0\n"


def test_compiled_tier_says_why_it_cannot_run(run):
    source = """
    import striate as st

    x = st.asarray([1, 2, 3])
    try:
        (x * x).tolist()
    except st.DeviceError as error:
        print(error, x.tolist())
    """
    assert run(DENY_EXECUTABLE_MEMORY + source, "compiled") == (
        "cannot make memory executable for a compiled kernel: Permission denied [1, 2, 3]\n"
    )


def test_no_compile_is_begun_that_might_run_out_of_memory(run):
    source = """
        import resource
        import striate as st

        def addresses():
            return int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()

        x = st.asarray([1, 2, 3])
        assert (x + x).tolist() == [2, 4, 6]
        resource.setrlimit(resource.RLIMIT_AS, (addresses() + 2**21, -1))
        try:
            (x * x).tolist()
        except MemoryError as error:
            print("compiling a kernel" in str(error))
        resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        print((x * x).tolist())
    """
    assert run(source, "compiled") == "True\n[1, 4, 9]\n"


def test_kernel_with_a_loop_is_compiled_before_its_first_launch(run):
    source = """
        import striate as st

        @st.kernel
        def count(item, x, turns):
            for turn in range(turns):
                x[0] += turn

        x = st.asarray([0])
        count.launch(1, x, 5).wait()
        print(st.stats().compiler_runs, x.tolist())
    """
    assert run(source) == "1 [10]\n"


def test_llvm_is_hidden_from_other_libraries():
    command = ["nm", "--dynamic", "--demangle", "--just-symbols", st._core.__file__]
    symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split("\n")
    assert "PyInit__core" in symbols
    assert [name for name in symbols if name.startswith("LLVM") or "llvm::" in name] == []


@pytest.mark.parametrize("first", ["numba", "striate"])
def test_beside_the_llvm_of_numba_and_of_opencl(run, first):
    pytest.importorskip("numba")
    source = f"""
        import {first}, numba, numpy as np, striate as st

        for power in (2, 3):
            expected = numba.njit(lambda x: x**power)(np.arange(5)).tolist()
            for device in st.devices():
                assert (st.arange(5, device=device) ** power).tolist() == expected
            print(expected)
    """
    assert run(source, "compiled") == "[0, 1, 4, 9, 16]\n[0, 1, 8, 27, 64]\n"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["exp", "log", "sin", "tanh", "sinh", "arcsinh", "log1p", "cbrt"])
def test_math_in_a_serial_loop_has_the_bits_of_arrays(name, dtype):
    function = getattr(np, name)

    @st.kernel
    def one_by_one(item, x, each, total):
        running = x[0] * 0
        for i in range(len(x)):
            each[i] = function(x[i])
        for i in range(8, len(x)):
            running += function(abs(x[i]))
        total[0] = running

    special = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, 709.785, 88.5]
    host = np.concatenate([special, np.random.default_rng(0).normal(0, 3, 203)]).astype(dtype)
    with running_on("cpu-compiled"):
        x = st.asarray(host)
        each, total = st.empty_like(x), st.empty(1, dtype)
        one_by_one.launch(1, x, each, total)
        assert_same(each, st.to_numpy(getattr(st, name)(x)))
        assert_same(total, np.cumsum(st.to_numpy(getattr(st, name)(abs(x[8:]))))[-1:])
