"""mpi4py moves our arrays between two ranks. It never synchronises, and we are lazy.

mpiexec runs this file as a program, so that pytest's process never loads MPI.
"""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import mocks
import numpy as np
import pytest
from support import assert_same, searched_first

import striate as st

ROOT = Path(__file__).parents[3]
OTHERS = [each for name in ("cuda", "opencl") for each in st.devices(name, has="host_memory")[:1]]
DEVICES = ["cpu", *(each.filter for each in OTHERS)]
# Too long for MPI to copy at the call, so it reads and writes the array later.
LENGTH = 1 << 18
RAMP = np.arange(LENGTH, dtype=np.float64)


def run_ranks(device, *arguments, **environment):
    pytest.importorskip("mpi4py")
    # That of the `mpich` wheel comes first, since mpi4py then loads the wheel's library.
    mpiexec = shutil.which("mpiexec", path=searched_first("PATH", Path(sys.executable).parent))
    if mpiexec is None:
        pytest.skip("MPI is not installed")
    # The ranks talk through shared memory alone, and mpiexec ends them all if one hangs.
    settings = {"STRIATE_DEVICE": device, "UCX_TLS": "self,sm", "MPIEXEC_TIMEOUT": "120"}
    settings |= {
        "HYDRA_IFACE": "lo",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_oob_tcp_if_include": "lo",
    }
    settings["PYTHONPATH"] = searched_first("PYTHONPATH", ROOT / "tests/python")
    # With `-m mpi4py`, an exception on one rank aborts the other.
    launch = [mpiexec, "-n", "2", sys.executable, "-m", "mpi4py"]
    process = subprocess.run(
        [*launch, *arguments],
        cwd=ROOT,
        env=os.environ | settings | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.mark.parametrize("name", DEVICES)
def test_ranks_exchange_arrays(name):
    assert run_ranks(name, __file__).split() == [check.__name__ for check in CHECKS]


@pytest.mark.parametrize("name", DEVICES)
def test_halo_exchange_equals_numpy(name):
    output = run_ranks(name, "-m", "examples.halo_exchange")
    assert output == f"50 steps on 2 ranks of {name} equal NumPy's\n"


@pytest.mark.devices("cuda:0")
def test_work_on_device_memory_is_complete_while_it_is_exported_as_to_mpi4py(device):
    x = st.zeros(1 << 28, "float32")
    for _ in range(3):
        x += 1
        held = x.__dlpack__(stream=-1)
        assert x.event.done
        x += 1
        assert x.event.done
        del held
        x += 1
        assert st.explain(x).kernels


def test_an_mpi_that_would_crash_on_cuda_memory_is_refused_it(tmp_path):
    mocks.build(tmp_path / "libcuda.so.1", mocks.cuda_driver())
    mocks.build(tmp_path / "nvidia/cu13/lib/libnvrtc.so.13", mocks.nvrtc())
    program = """
        import pytest, striate as st
        from mpi4py import MPI

        x = st.asarray([1, 2])
        for memory in (x, st.Memory.from_array(x)):
            with pytest.raises(BufferError, match="not CUDA-aware.*memory='host'"):
                MPI.COMM_WORLD.Bcast(memory)
        assert x.__dlpack__(stream=-1), "other consumers still get it"
    """
    paths = {name: searched_first(name, tmp_path) for name in ("LD_LIBRARY_PATH", "PYTHONPATH")}
    run_ranks("cuda", "-c", textwrap.dedent(program), **paths)


def pending(offset, memory):
    """RAMP + offset, still on the tape."""
    x = st.empty(LENGTH, memory=memory)
    x[...] = st.arange(LENGTH, dtype=st.float64) + offset
    assert st.explain(x).kernels
    return x


def pending_writes_are_sent_and_do_not_overwrite_what_arrives(world, peer, memory):
    inbox = pending(-7, memory)
    world.Sendrecv(pending(world.rank, memory), peer, recvbuf=inbox)
    assert_same(inbox, RAMP + peer)


def pending_readers_see_the_old_values(world, peer, memory):
    inbox = pending(10, memory)
    doubled = 2 * inbox
    request = world.Irecv(inbox, peer)
    world.Send(pending(world.rank, memory), peer)
    request.Wait()
    assert_same(doubled, 2 * (RAMP + 10))
    assert_same(inbox, RAMP + peer)


def a_request_keeps_its_array_from_the_pool(world, peer, memory):
    request = world.Isend(pending(world.rank, memory), peer)
    others = [pending(-7, memory) for _ in range(3)]
    st.wait(*others)
    world.Barrier()
    inbox = st.empty(LENGTH, memory=memory)
    world.Recv(inbox, peer)
    request.Wait()
    assert_same(inbox, RAMP + peer)


def persistent_requests_see_each_step(world, peer, memory):
    # Starting one again does not ask the array for anything.
    outbox, inbox = pending(world.rank, memory), st.empty(LENGTH, memory=memory)
    requests = [world.Recv_init(inbox, peer), world.Send_init(outbox, peer)]
    seen = []
    for _ in range(3):
        outbox += 10
        for request in requests:
            request.Start()
        for request in requests:
            request.Wait()
        seen.append(2 * inbox)
    for request in requests:
        request.Free()
    for step, doubled in enumerate(seen, 1):
        assert_same(doubled, 2 * (RAMP + peer + 10 * step))


def an_array_is_lazy_again_after_its_request(world, peer, memory):
    inbox = st.empty(LENGTH, memory=memory)
    request = world.Irecv(inbox, peer)
    world.Send(pending(world.rank, memory), peer)
    request.Wait()
    result = inbox + 1
    assert st.explain(result).kernels
    assert_same(result, RAMP + peer + 1)


def work_on_another_queue_is_waited_for(world, peer, memory):
    with st.Queue():
        outbox = pending(world.rank, memory)
    total = st.empty(LENGTH, memory=memory)
    world.Iallreduce(outbox, total).Wait()
    assert_same(total, 2 * RAMP + 1)


def dtypes_and_offsets_are_understood(world, peer, memory):
    for dtype in ("int8", "uint32", "int64", "float32", "complex128"):
        rows = st.zeros((3, 4), dtype, memory=memory)
        rows[1] = world.rank + 1
        world.Allreduce(rows[1], rows[2])
        assert_same(rows, np.array([[0], [world.rank + 1], [3]], dtype).repeat(4, axis=1))


def objects_are_pickled_from_any_memory(world, peer, memory):
    x = world.sendrecv((st.arange(6) + world.rank)[::-2], peer)
    assert x.device == st.Device()
    assert_same(x, np.array([5, 3, 1]) + peer)


def what_cannot_be_shared_is_refused(world, peer, memory):
    x = pending(0, memory)
    with pytest.raises(BufferError, match="contiguous"):
        world.Isend(x[::2], peer)
    with pytest.raises(BufferError, match=r"read-only|writable"):
        world.Irecv(st.broadcast_to(x, x.shape), peer)
    with pytest.raises(BufferError):
        world.Irecv(x[0], peer)
    if st.Device().backend == "cpu":
        with pytest.raises(IndexError, match="out of bounds"):
            world.Isend(x[st.asarray([0, LENGTH])], peer)
        x[:2] = x[st.asarray([0, LENGTH])]
        with pytest.raises(IndexError, match="out of bounds"):
            world.Isend(x, peer)
    elif st.Device().backend == "opencl":
        with pytest.raises(BufferError, match="cannot export device memory"):
            world.Isend(st.ones(4), peer)


CHECKS = (
    pending_writes_are_sent_and_do_not_overwrite_what_arrives,
    pending_readers_see_the_old_values,
    a_request_keeps_its_array_from_the_pool,
    persistent_requests_see_each_step,
    an_array_is_lazy_again_after_its_request,
    work_on_another_queue_is_waited_for,
    dtypes_and_offsets_are_understood,
    objects_are_pickled_from_any_memory,
    what_cannot_be_shared_is_refused,
)

if __name__ == "__main__":
    from mpi4py.MPI import COMM_WORLD

    assert COMM_WORLD.size == 2
    for check in CHECKS:
        for memory in ("device" if st.Device().backend == "cpu" else "shared", "host"):
            check(COMM_WORLD, 1 - COMM_WORLD.rank, memory)
        if COMM_WORLD.rank == 0:
            print(check.__name__)
