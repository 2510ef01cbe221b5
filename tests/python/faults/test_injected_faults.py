"""Whatever step fails, each array is right or raises, and the library goes on working."""

import pytest
from faults.injection import ALL, FaultPoint, numpy_states, sweep
from support import run_python

ARRAYS = len(numpy_states()[-1])


def test_one_refused_allocation_is_tried_again_unseen(device):
    outcomes = sweep(FaultPoint.ALLOCATION, 1)
    assert len(outcomes) > 10
    assert set(outcomes) == {ARRAYS}


# The pool tries up to three times, and some of its callers twice.
@pytest.mark.parametrize("count", [3, 6, ALL])
def test_memory_runs_out_at_each_allocation(device, count):
    outcomes = sweep(FaultPoint.ALLOCATION, count)
    assert len(outcomes) > 10
    assert min(outcomes) < ARRAYS


@pytest.mark.parametrize("count", [1, ALL])
def test_each_launch_fails(device, count):
    outcomes = sweep(FaultPoint.LAUNCH, count)
    assert len(outcomes) > 10
    assert min(outcomes) < ARRAYS


# The compiled tier builds kernels as the interpreter does. Its C compiler has tests of its own.
@pytest.mark.devices("cpu-interpreter", "cpu-immediate", "cpu-simt", "cuda", "opencl")
def test_each_compile_fails(device_id):
    source = f"""
        from faults.injection import ALL, FaultPoint, sweep
        from support import running_on

        with running_on({device_id!r}):
            print(len(sweep(FaultPoint.COMPILE, ALL)))
    """
    assert int(run_python(source)) > 5


def test_host_memory_really_runs_out():
    source = """
        import resource
        import striate as st

        x = st.arange(2**24, dtype="float64")
        st.wait(x, st.sum(x))
        pages = int(open("/proc/self/statm").read().split()[0])
        room = pages * resource.getpagesize() + 4 * x.nbytes
        resource.setrlimit(resource.RLIMIT_AS, (room, room))

        results = [x + i for i in range(8)]
        read = 0
        for i, result in enumerate(results):
            try:
                assert result[-1] == 2**24 - 1 + i
                read += 1
            except MemoryError:
                pass
        del results, result
        print(0 < read < 8, float((x + x)[-1]))
    """
    assert run_python(source, STRIATE_DEVICE="cpu") == f"True {2.0 * (2**24 - 1)}\n"
