"""`Queue.memcpy` and `Queue.memset`, and the copies that `asarray` makes of foreign data."""

import array
import ctypes
import mmap
import tracemalloc
import weakref

import numpy as np
import pytest
from gates import finish_other_work, pending_event
from support import DTYPES, assert_same, counting, to_host, whole_numbers

import striate as st

# Views of shape (6, 160) of a base of shape (12, 320). Rows that wide take the pitched copies.
LAYOUTS = {
    "C": lambda base: base.reshape(-1)[:960].reshape(6, 160),
    "F": lambda base: base.reshape(-1)[:960].reshape(160, 6).T,
    "block": lambda base: base[3:9, 100:260],
    "stepped": lambda base: base[::2, 1::2],
    "reversed": lambda base: base[8:2:-1, 170:10:-1],
}


@pytest.fixture
def queue(device):
    return st.Queue(device)


def numbered(shape, first=0, dtype=np.int32):
    return np.arange(first, first + np.prod(shape, dtype=int)).astype(dtype).reshape(shape)


def bytes_in(side):
    return to_host(side).tobytes() if isinstance(side, st.ndarray) else side.tobytes()


def check_layouts(queue, make_destination, make_source):
    for to_name, to in LAYOUTS.items():
        for from_name, origin in LAYOUTS.items():
            expected, values = numbered((12, 320)), numbered((12, 320), 10_000)
            destination = make_destination(expected)
            event = queue.memcpy(to(destination), origin(make_source(values)))
            assert isinstance(event, st.Event)
            to(expected)[...] = origin(values)
            assert_same(destination, expected, f"{to_name} from {from_name}")


@pytest.mark.parametrize("destination", [np.array, st.array], ids=["to numpy", "to striate"])
@pytest.mark.parametrize("source", [np.array, st.array], ids=["from numpy", "from striate"])
def test_elements_are_copied_whatever_the_strides(queue, destination, source):
    check_layouts(queue, destination, source)


@pytest.mark.parametrize("other", st.devices(), ids=str)
def test_copies_between_any_two_devices(queue, other):
    def there(host):
        return st.array(host, device=other)

    check_layouts(queue, there, st.array)
    check_layouts(queue, st.array, there)
    check_layouts(queue, there, there)


@pytest.mark.parametrize("kind", ["shared", "host"])
def test_copies_between_kinds(queue, kind):
    if not queue.device.has(f"{kind}_memory"):
        pytest.skip("the device lacks this kind")

    def of_kind(host):
        return st.array(host, memory=kind)

    for other in (st.array, np.array):
        check_layouts(queue, of_kind, other)
        check_layouts(queue, other, of_kind)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1, 1), (2, 3, 4), (2, 1, 3, 2, 2, 1, 2)])
def test_any_rank(queue, shape):
    host, back = numbered(shape, 1).T, np.zeros(shape[::-1], np.int32)
    x = st.zeros(shape[::-1], dtype="int32")
    queue.memcpy(x, host)
    queue.memcpy(back, x)
    assert_same(back, host)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_bit_of_every_dtype_survives(queue, dtype):
    noise = np.random.default_rng(0).bytes(4096 * np.dtype(dtype).itemsize)
    host = np.frombuffer(noise, dtype).reshape(64, 64)
    x, y = st.empty((64, 64), dtype), st.empty((64, 64), dtype, "F")
    back = np.empty_like(host)
    for destination, source in ((x, host), (y, x), (back, y)):
        queue.memcpy(destination, source)
    assert back.tobytes() == noise


@pytest.mark.parametrize(
    "dtype", [">f8", "datetime64[s]", "timedelta64[ms]", "U3", "S5", "longdouble", "i1,>f4,(2,)u2"]
)
def test_item_types_that_only_numpy_has(queue, dtype):
    itemsize = np.dtype(dtype).itemsize
    items = numbered((4, 6, itemsize), dtype=np.uint8)
    host = items.view(dtype)[..., 0]
    memory, back = st.Memory(host.nbytes), np.zeros_like(items)
    queue.memcpy(memory, host)
    assert memory.tobytes() == items.tobytes()
    queue.memcpy(back.view(dtype)[::-1, :, 0], host[:, ::-1])
    assert_same(back, items[::-1, ::-1])


def test_broadcast_and_unaligned_sources(queue):
    x = st.zeros((3, 4), dtype="int32")
    row = numbered(4, 1)
    unaligned = np.frombuffer(b"\0" + numbered(12).tobytes(), np.int32, offset=1).reshape(3, 4)
    for source in (np.broadcast_to(row, (3, 4)), st.broadcast_to(row, (3, 4)), unaligned):
        queue.memcpy(x, source)
        assert_same(x, source)


def test_large_strided_copy_crosses_staging_chunks(queue):
    host = numbered((3001, 4500))[:, 7:-1]
    x, back = st.empty(host.shape, "int32"), np.zeros((3001, 4500), np.int32)
    queue.memcpy(x, host)
    queue.memcpy(back[:, 7:-1], x)
    assert np.array_equal(back[:, 7:-1], host)
    assert not back[:, :7].any()


@pytest.mark.parametrize("order", "CF")
def test_array_goes_into_memory_and_back_in_memory_order(queue, order):
    host = numbered((3, 4), dtype=np.uint8).copy(order)
    memory, back = st.Memory(12), np.zeros((3, 4), np.uint8, order)
    queue.memcpy(memory, host)
    queue.memcpy(back, memory)
    assert memory.tobytes() == host.tobytes(order)
    assert_same(back, host)


def test_other_shapes_are_copied_as_bytes(queue):
    host = np.asfortranarray(numbered((3, 4)))
    x = st.zeros((2, 3), dtype="int64")
    queue.memcpy(x, host)
    assert bytes_in(x) == host.tobytes("F")


def test_contiguity_follows_the_relaxed_rule(queue):
    memory = st.Memory(16)
    for base in (numbered((3, 4)), st.asarray(numbered((3, 4)))):
        queue.memcpy(memory, base[1::5, None, :])
        assert memory.tobytes() == numbered(4, 4).tobytes()
        queue.memcpy(memory[:0], base[:0, ::2]).wait()


BUFFERS = {
    "bytearray": lambda: bytearray(24),
    "array": lambda: array.array("d", [0] * 3),
    "memoryview": lambda: memoryview(bytearray(24)).cast("h", (2, 3, 2)),
    "ctypes": lambda: ((ctypes.c_int32 * 3) * 2)(),
    "mmap": lambda: mmap.mmap(-1, 24),
}


@pytest.mark.parametrize("name", BUFFERS)
def test_any_python_buffer(queue, name):
    buffer, contents = BUFFERS[name](), bytes(range(24))
    memory, x = st.Memory(24), st.zeros((2, 3), dtype="float32")
    for destination, source in ((memory, contents), (buffer, memory), (x, buffer)):
        queue.memcpy(destination, source)
    assert bytes(buffer) == bytes_in(x) == contents


def test_nbytes_copies_a_prefix(queue):
    x = st.zeros((2, 2), dtype="int32")
    queue.memcpy(x, numbered((2, 2), 1), nbytes=np.int64(8))
    queue.memcpy(x, b"\xff" * 99, 0)
    assert_same(x, np.int32([[1, 2], [0, 0]]))
    back = bytearray(b"-" * 20)
    queue.memcpy(dst=back, src=x, nbytes=5)
    assert back == b"\1\0\0\0\2" + b"-" * 15


def test_copy_is_ordered_with_lazy_work(queue):
    x = st.arange(4, dtype="int32")
    before, y = x * 2, st.zeros(4, dtype="int32")
    queue.memcpy(y, x + 1)
    queue.memcpy(x, numbered(4, 10))
    assert_same(before + y + x, np.int32([11, 15, 19, 23]))


def test_scalar_result_is_a_source(queue):
    back = np.zeros((), np.int64)
    queue.memcpy(back, st.sum(st.arange(5)))
    assert back == 10


@pytest.mark.parametrize("make", [np.array, st.array], ids=["numpy", "striate"])
@pytest.mark.parametrize(
    "views",
    ["x[1:], x[:-1]", "x[:-1], x[1:]", "x[:, 1:], x[:, :-1]", "x, x[::-1]", "x, x.T", "x, x"],
)
def test_overlap(queue, make, views):
    expected = numbered((300, 300))
    x = make(expected)
    queue.memcpy(*eval(views, {"x": x}))
    np.copyto(*eval(views, {"x": expected}))
    assert_same(x, expected)


def test_overlap_in_bytes(queue):
    contents = bytes(range(250)) * 4000
    memory, buffer = st.Memory(len(contents)), memoryview(bytearray(contents))
    queue.memcpy(memory, contents)
    for side in (memory, buffer):
        queue.memcpy(side[3:], side, len(contents) - 3)
        assert side.tobytes() == contents[:3] + contents[:-3]


def test_ordinary_source_may_be_reused_at_once(device, queue):
    host, x = numbered(1000), st.zeros(1000, dtype="int32")
    with pending_event() as gate:
        copied = queue.memcpy(x, host, depends=[gate])
        host[:] = -1
        finish_other_work(device)
        assert not copied.done
    assert_same(x, numbered(1000))


def test_ordinary_destination_is_filled_on_return(queue):
    back = np.zeros(2**20, np.int32)
    queue.memcpy(back, st.arange(2**20, dtype="int32", queue=st.Queue()))
    assert np.array_equal(back, numbered(2**20))


@pytest.mark.devices("cpu", "cuda")
def test_pinned_buffers_belong_to_the_copy(device, queue):
    whole, x = np.zeros((2, 2**16), np.int32), st.zeros(2**16, dtype="int32")
    with st.pin(whole):
        source, destination = whole
        alive = weakref.ref(source)
        with pending_event() as gate:
            queue.memcpy(x, source, depends=gate)
            downloaded = queue.memcpy(destination, x)
            del source
            finish_other_work(device)
            # The copy has not begun, so it will see this.
            whole[0] = 5
            assert alive() is not None
            assert not downloaded.done
            assert not destination.any()
        downloaded.wait()
        assert np.all(destination == 5)
        st.wait()
        assert alive() is None


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("lengths", [(64, 8), (8, 64)])
def test_pins_that_start_together_end_apart(device, queue, lengths):
    host, x = np.ones(64, np.int32), st.zeros(64, dtype="int32")
    pins = {length: st.pin(host[:length]) for length in lengths}
    pins[64].close()
    with pending_event() as gate:
        queue.memcpy(x, host, depends=gate)
        host[:] = 2
    assert_same(x, np.ones(64, np.int32))


def test_upload_does_not_block_behind_a_reader_on_another_queue(device, queue):
    x, host = st.zeros(8, dtype="int32"), numbered(8)
    st.wait()
    with pending_event() as gate:
        before = st.add(x, 1, queue=st.Queue(device), depends=gate)
        queue.memcpy(x, host)
        host[:] = -1
    assert_same(before, np.ones(8, np.int32))
    assert_same(x, numbered(8))


def test_copy_on_to_itself_waits_for_depends(device, queue):
    x = st.asarray(numbered(8)) + 1
    x.event.wait()
    with pending_event() as gate:
        copied = queue.memcpy(x, x, depends=gate)
        finish_other_work(device)
        assert not copied.done
    assert_same(x, numbered(8, 1))


def test_move_of_exported_pinned_memory_is_complete_on_return(device):
    x = st.asarray(numbered(2**22), device="cpu", memory="host")
    view = np.asarray(x)
    target = device.partition([1])[0] if device.backend == "cpu" else device
    moved = x.to_device(target)
    view[::-1] = -1
    assert_same(moved, numbered(2**22))


@pytest.mark.devices("cpu", "cuda")
def test_strided_copies_of_pinned_memory(queue):
    whole = np.zeros((2, 12, 320), np.int32)

    def pinned(host):
        st.wait()
        whole[0] = host
        return whole[0]

    with st.pin(whole):
        check_layouts(queue, st.array, pinned)
        values = numbered((12, 320), 1)
        for view in LAYOUTS.values():
            whole[1] = expected = np.zeros_like(values)
            queue.memcpy(view(whole[1]), view(st.asarray(values))).wait()
            view(expected)[...] = view(values)
            assert_same(whole[1], expected)


@pytest.mark.parametrize("other", st.devices(), ids=str)
def test_copy_between_devices_does_not_block(device, queue, other):
    source, x = st.asarray(numbered(100), device=other), st.zeros(100, dtype="int32")
    st.wait()
    with pending_event() as gate:
        copied = queue.memcpy(x, source, depends=gate)
        source.fill(0, queue=st.Queue(other))
        del source
        finish_other_work(device)
        assert not copied.done
    assert_same(x, numbered(100))


# Arguments in terms of `to` and `source`, two int32 arrays of shape (3, 4); the error; and what
# the message names.
BAD_COPIES = [
    ("to, source.astype('float32')", ValueError, "int32", "float32"),
    ("to, source.astype('int64'), 8", ValueError, "int32", "int64"),
    ("to, np.ones((3, 4), '>i4')", ValueError, "int32", ">i4"),
    ("to, source.copy('F'), 48", ValueError, "C", "F"),
    ("to.T, source, 8", ValueError, "C", "F"),
    ("to, bytes(99), 49", ValueError, "49", "48"),
    ("to, source[:1], 17", ValueError, "17", "16"),
    ("to, source, -1", ValueError, "-1"),
    ("to, source, 2**70", ValueError, str(2**70)),
    ("to, source[:2]", ValueError, "48", "32"),
    ("to, st.Memory(49)", ValueError, "48", "49"),
    ("xp.broadcast_to(to, (3, 4)), source", ValueError, "read-only"),
    ("bytes(48), source", ValueError, "read-only"),
    ("to[0, 0], source[0, 0]", ValueError, "read-only"),
    ("to[:, :2], bytes(24)", ValueError, "contiguous", "destination"),
    ("to[0], source[::2, :2]", ValueError, "contiguous", "source"),
    ("to[::-1], source[::-1], 48", ValueError, "contiguous"),
    ("to, memoryview(bytes(96))[::2]", ValueError, "contiguous"),
    ("to, None", TypeError, "src", "NoneType"),
    ("None, source", TypeError, "dst", "NoneType"),
    ("to, source.tolist()", TypeError, "list"),
    ("to, 'text'", TypeError, "str"),
    ("to, np.ones(6, object)", TypeError, "objects"),
    ("np.ones(3, 'i8,O'), source", TypeError, "objects"),
    ("to, memoryview(np.ones(6, object))", TypeError, "objects"),
    ("to, source, 8.0", TypeError, "nbytes", "float"),
    ("to, source, None, [source]", TypeError, "Event"),
]


@pytest.mark.parametrize("row", BAD_COPIES, ids=lambda row: row[0])
def test_bad_copy_moves_nothing(queue, row):
    arguments, error, *named = row
    for xp in (np, st):
        to, source = xp.array(numbered((3, 4))), xp.array(numbered((3, 4), 100))
        sides = eval(arguments, {"xp": xp, "np": np, "st": st, "to": to, "source": source})
        with pytest.raises(error) as caught:
            queue.memcpy(*sides)
        assert [value for value in named if value not in str(caught.value)] == []
        assert_same(to, numbered((3, 4)))


def test_memset(queue):
    for side in (st.Memory(6, "int16"), st.empty((2, 3), "int16"), np.empty((2, 3), np.int16)):
        queue.memset(side, 255)
        queue.memset(side, 7, nbytes=3)
        queue.memset(side, 9, 0).wait()
        assert bytes_in(side) == b"\7" * 3 + b"\xff" * 9


def test_memset_waits_for_depends(device, queue):
    memory = st.Memory(8)
    with pending_event() as gate:
        queue.memset(memory, 1)
        event = queue.memset(memory[3:5], 2, depends=gate)
        finish_other_work(device)
        assert not event.done
    assert memory.tobytes() == b"\1\1\1\2\2\1\1\1"


def test_bad_memset_sets_nothing(queue):
    x = st.asarray(numbered(4))
    for arguments, named in [
        ((x, 256), "256"),
        ((x, -1), "-1"),
        ((x, 1, 17), "17"),
        ((x[::2], 1), "contiguous"),
        ((b"text", 1), "read-only"),
    ]:
        with pytest.raises(ValueError, match=named):
            queue.memset(*arguments)
    with pytest.raises(TypeError, match="float"):
        queue.memset(x, 1.0)
    assert_same(x, numbered(4))


def test_asarray_makes_no_host_temporary(device):
    host = numbered((64, 64, 128)).transpose(2, 0, 1)[::2, ::-1]
    tracemalloc.start()
    try:
        copies = st.asarray(host), st.asarray(host, order="C")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < host.nbytes / 10
    for x, order in zip(copies, "KC", strict=True):
        assert x.strides == host.copy(order).strides
        assert_same(x, host)


@pytest.mark.devices("cpu", "cuda")
def test_asarray_has_read_pinned_memory_on_return(queue):
    host = np.ones(2**22, np.int32)
    with st.pin(host):
        x = st.asarray(host, queue=queue)
        assert x.event.done
        host[:] = 0
    assert_same(x, np.ones(2**22, np.int32))


class Foreign:
    """An array of another library, which offers only DLPack."""

    def __init__(self, host):
        self.__dlpack__, self.__dlpack_device__ = host.__dlpack__, host.__dlpack_device__


@pytest.mark.parametrize("disguise", [np.asarray, memoryview, Foreign])
def test_foreign_data_is_copied_unless_copy_is_false(device, disguise):
    host = numbered((3, 4))
    copied, shared = st.asarray(disguise(host.T)), st.asarray(disguise(host.T), copy=False)
    host += 1
    assert (copied.device, shared.device) == (device, st.Device("cpu"))
    assert_same(copied, host.T - 1)
    shared *= 2
    assert_same(host, (numbered((3, 4)) + 1) * 2)


@pytest.mark.lazy
def test_foreign_operands_are_copied_and_fuse(device):
    host = whole_numbers(5, "int32")
    x, expected = st.asarray(host), host * 3
    with counting() as growth:
        y = x * 2 + host
    z = x * 2 + Foreign(host)
    host[:] = 0
    assert growth.launches == 1
    assert_same(y, expected)
    assert_same(z, expected)


def test_foreign_arrays_are_sides_of_a_copy(queue):
    x, back = st.zeros((4, 3), dtype="int32"), np.zeros((3, 4), np.int32)
    queue.memcpy(x, Foreign(numbered((3, 4)).T))
    queue.memcpy(Foreign(back.T), x)
    assert_same(back, numbered((3, 4)))


@pytest.mark.parametrize(
    "arguments",
    [
        *("[1, 2]", "3", "np.int32(3)", "np.ones(2, '>i4')", "np.ones(2), dtype='int8'"),
        *("np.ones((2, 2)), order='F'", "np.frombuffer(bytes(9), 'i4', offset=1)"),
        "np.ones(2), device=st.Device('cpu').partition([1])[0]",
    ],
)
def test_copy_false_refuses_an_unavoidable_copy(arguments):
    with pytest.raises(ValueError, match="copy=False"):
        eval(f"st.asarray({arguments}, copy=False)")


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_gpu_arrays_of_other_libraries(device, queue, library):
    module = pytest.importorskip(library)
    host = numbered((3, 4))
    if library == "cupy":
        with module.cuda.Device(device.index):
            theirs = module.asarray(host)
    else:
        theirs = module.tensor(host, device=device.filter)

    with st.default_device("cpu"):
        copied = st.asarray(theirs)
    total = st.ones((3, 4), dtype="int32") + theirs
    back = np.zeros((4, 3), np.int32)
    queue.memcpy(back, theirs.T)
    queue.memcpy(theirs[:, 1:3], -host[:, 1:3])
    assert copied.device == device
    assert_same(copied, host)
    assert_same(total, host + 1)
    assert_same(back, host.T)
    assert theirs.tolist() == (host * [1, -1, -1, 1]).tolist()
