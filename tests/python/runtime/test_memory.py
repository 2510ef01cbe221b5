"""Memory goes only to results that someone can read, and comes back when they are dropped."""

import gc
import mmap
import types
import weakref

import numpy as np
import pytest
from gates import pending_event
from support import as_tuple, assert_same, run_python
from workloads import black_scholes, blend, inputs

import striate as st

MEBIBYTE = 2**20


def baseline():
    """The bytes in use once nothing is pending, from which the peak starts again."""
    gc.collect()
    st.wait()
    st.reset_peak()
    return st.stats().bytes_in_use


@pytest.mark.parametrize("function", [blend, black_scholes])
def test_only_results_are_allocated(device, function):
    arrays = [st.asarray(host) for host in inputs([(2**18,)] * 3)]
    before = baseline()
    results = as_tuple(function(st, *arrays))
    st.wait()
    assert st.stats().peak_bytes - before == sum(result.nbytes for result in results)


def test_recording_and_updating_in_place_allocate_nothing(device):
    x = st.asarray(np.ones(2**18, np.float32))
    before = baseline()
    x += x * 2 + 1
    st.wait()
    assert st.stats().peak_bytes == before
    assert_same(x[:2], np.float32([4, 4]))


def test_broadcast_operand_of_a_reduction_is_not_stored(device):
    x = st.asarray(np.ones(1024, np.float32))
    before = baseline()
    total = st.sum(x[:, None] * x, axis=1)
    assert_same(total, np.full(1024, 1024, np.float32))
    assert st.stats().peak_bytes - before < MEBIBYTE


def test_dead_inputs_do_not_pile_up(device):
    host = np.ones(32 * MEBIBYTE, np.uint8)
    total = st.zeros(4, dtype="uint8")
    before = baseline()
    for _ in range(64):
        total += st.asarray(host)[:4]
    assert_same(total, np.full(4, 64, np.uint8))
    assert st.stats().peak_bytes - before < 32 * host.nbytes


def test_dropped_memory_is_reused_and_then_trimmed(device):
    before = baseline()
    st.trim()
    for _ in range(10):
        x = st.ones(MEBIBYTE, dtype="uint8")
        st.wait()
        assert st.stats().bytes_in_use == before + MEBIBYTE
        del x
    assert st.stats().bytes_in_use == before
    assert MEBIBYTE <= st.stats().bytes_cached < 2 * MEBIBYTE
    st.trim()
    assert st.stats().bytes_cached == 0


def test_peak_stays_until_it_is_reset(device):
    before = baseline()
    st.wait(st.ones(MEBIBYTE, dtype="uint8"))
    assert st.stats().peak_bytes == before + MEBIBYTE
    st.reset_peak()
    assert st.stats().peak_bytes == before


def test_memory_in_flight_is_not_reused(device):
    queue = st.Queue()
    x = st.asarray(np.full(1000, 7, np.int32))
    with pending_event() as event:
        y = st.add(x, 1, queue=queue, depends=event)
        queue.flush()
        del x
        others = [st.full(1000, -1, dtype="int32") for _ in range(4)]
        st.wait(*others)
    assert_same(y, np.full(1000, 8, np.int32))


def test_memory_objects_and_scratch_come_from_the_pool(device):
    before = baseline()
    memory = st.Memory(MEBIBYTE)
    assert st.stats().bytes_in_use == before + MEBIBYTE
    # An overlapping copy needs a temporary.
    st.Queue().memcpy(memory[1:], memory[:-1]).wait()
    assert st.stats().peak_bytes >= before + 2 * MEBIBYTE - 1
    del memory
    assert baseline() == before


@pytest.fixture
def pool(device):
    """The device, whose pool starts with no free blocks and gets its settings back."""
    baseline()
    st.trim()
    yield device
    st.wait()
    st.set_memory_limit(device, None)
    st.set_allocator(device, None)


def test_limit_refuses_and_can_be_lifted(pool):
    assert st.memory_limit() is None
    limit = 2 * baseline() + 64 * MEBIBYTE
    st.set_memory_limit(pool, limit)
    assert st.memory_limit(pool.filter) == limit
    with pytest.raises(MemoryError, match="limit"):
        st.Memory(limit + 1)
    with pytest.raises(MemoryError, match="limit"):
        st.wait(st.ones(limit + 1, dtype="uint8"))
    assert_same(st.ones(3, dtype="uint8"), np.ones(3, np.uint8))
    st.set_memory_limit(pool, None)
    assert len(st.Memory(limit + 1)) == limit + 1


def test_limit_covers_free_blocks(pool):
    limit = 2 * baseline() + 16 * MEBIBYTE
    st.set_memory_limit(pool, limit)
    for mebibytes in range(4, 13):
        st.Memory(mebibytes * MEBIBYTE)
        assert st.stats().bytes_cached <= limit


def test_bad_limits(pool):
    with pytest.raises(ValueError, match="-1"):
        st.set_memory_limit(pool, -1)
    with pytest.raises(TypeError, match="float"):
        st.set_memory_limit(pool, 1e9)
    assert st.memory_limit() is None


def address_of(pages):
    return np.frombuffer(pages, np.uint8).ctypes.data


class Block(types.SimpleNamespace):
    """Unlike its base, it can be referred to weakly."""


BLOCKS = {
    "buffer": lambda pages: pages,
    "ptr": lambda pages: Block(pages=pages, ptr=address_of(pages)),
    "data_ptr": lambda pages: Block(data_ptr=lambda: address_of(pages)),
    "interface": lambda pages: Block(
        pages=pages, __cuda_array_interface__={"data": (address_of(pages), False)}
    ),
}


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("style", BLOCKS)
def test_outside_allocator_owns_the_memory(pool, style):
    given = {}

    def allocate(nbytes):
        pages = mmap.mmap(-1, nbytes)
        block = BLOCKS[style](pages)
        given[address_of(pages)] = weakref.ref(block)
        return block

    st.set_allocator(pool, allocate)
    x = st.arange(1000) * 2
    st.wait()
    st.set_allocator(pool, None)
    assert given[address_of(np.asarray(x))]() is not None
    assert_same(x, np.arange(1000) * 2)
    del x
    baseline()
    st.trim()
    assert [block() for block in given.values()] == [None] * len(given)


def out_of_memory(nbytes):
    raise MemoryError


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("allocate", [lambda nbytes: None, out_of_memory])
def test_allocator_with_no_memory(pool, allocate):
    st.set_allocator(pool, allocate)
    with pytest.raises(MemoryError, match="1000"):
        st.Memory(1000)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    ("allocate", "named"),
    [
        (lambda nbytes: 1 / 0, "ZeroDivisionError"),
        (lambda nbytes: "text", "str"),
        (lambda nbytes: bytes(nbytes), "read-only"),
        (lambda nbytes: mmap.mmap(-1, 8), "only 8 bytes"),
        (lambda nbytes: Block(ptr=-1), "-1"),
    ],
)
def test_faulty_allocator_is_reported(pool, allocate, named):
    st.set_allocator(pool, allocate)
    with pytest.raises(st.DeviceError, match=named):
        st.Memory(1000)
    with pytest.raises(st.DeviceError, match=named):
        st.to_numpy(st.ones(1000))
    st.set_allocator(pool, None)
    assert_same(st.ones(1000), np.ones(1000))


def test_allocator_must_be_callable():
    with pytest.raises(TypeError, match="3"):
        st.set_allocator("cpu", 3)


@pytest.mark.devices("opencl")
def test_opencl_takes_no_outside_memory(device):
    with pytest.raises(st.DeviceError, match=device.filter):
        st.set_allocator(device, bytearray)


def test_exit_with_outside_memory_in_use():
    source = """
        import mmap
        import striate as st

        st.set_allocator("cpu", lambda nbytes: mmap.mmap(-1, nbytes))
        with st.Queue("cpu") as queue:
            kept = st.ones(10**6) + 1
            print(kept[0])
            dropped = kept * 2
        queue.flush()
    """
    assert run_python(source) == "2.0\n"


@pytest.mark.devices("cuda")
def test_cupy_allocator(pool):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Device(pool.index):
        used = cupy.get_default_memory_pool().used_bytes
        before = used()
        st.set_allocator(pool, cupy.cuda.alloc)
        x = st.ones(MEBIBYTE, dtype="uint8")
        assert_same(x, np.ones(MEBIBYTE, np.uint8))
        assert used() >= before + MEBIBYTE
        del x
        baseline()
        st.trim()
        assert used() == before


@pytest.mark.devices("cpu-interpreter")
def test_arrays_that_shrink_reuse_their_blocks(device):
    gc.collect()
    st.trim()
    for size in range(4 * MEBIBYTE, 2 * MEBIBYTE, -MEBIBYTE // 4):
        st.wait(st.ones(size, st.uint8))
    assert st.stats().bytes_cached == 4 * MEBIBYTE
