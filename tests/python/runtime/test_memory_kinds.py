"""`Memory`, and arrays, of the kinds device, shared and host."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from gates import finish_other_work, pending_event
from support import assert_same, run_python

import striate as st

HOST = np.arange(12, dtype=np.int32).reshape(3, 4)


@pytest.fixture(params=["device", "shared", "host"])
def kind(request, device):
    if request.param != "device" and not device.has(f"{request.param}_memory"):
        with pytest.raises(ValueError, match=request.param):
            st.Memory(1, kind=request.param)
        pytest.skip("the device lacks this kind")
    return request.param


@pytest.fixture
def memory(kind):
    """Holds the twelve numbers of HOST."""
    memory = st.Memory(12, "int32", kind=kind)
    st.current_queue().memcpy(memory, HOST)
    return memory


def test_attributes(device, kind, memory):
    assert (len(memory), memory.nbytes, memory.dtype) == (12, 48, np.int32)
    assert (memory.kind, memory.device) == (kind, device)
    assert repr(memory) == f"Memory(12, 'int32', kind='{kind}', device='{device}')"
    assert memory.tobytes() == HOST.tobytes()


def test_defaults(device):
    memory = st.Memory(5)
    assert (memory.nbytes, memory.dtype, memory.kind) == (5, np.uint8, "device")
    assert st.Memory(5, device="cpu").device == st.Device("cpu")


def test_empty_memory(kind):
    memory = st.Memory(0, kind=kind)
    assert (len(memory), memory.tobytes(), memory.view("float32").shape) == (0, b"", (0,))
    assert pickle.loads(pickle.dumps(memory)).kind == kind


def test_bad_arguments(device):
    with pytest.raises(ValueError, match="-1"):
        st.Memory(-1)
    with pytest.raises(TypeError, match="float"):
        st.Memory(1.5)
    with pytest.raises(TypeError, match="object"):
        st.Memory(1, object)
    with pytest.raises(MemoryError, match=str(2**50)):
        st.Memory(2**50)
    with pytest.raises(ValueError, match=r"'shared'.*'managed'"):
        st.Memory(1, kind="managed")
    with pytest.raises(TypeError, match="int"):
        st.zeros(1, memory=1)


@pytest.mark.parametrize("key", np.s_[2:7, :3, -4:, 5:99, 7:2, :], ids=str)
def test_slices(memory, key):
    part = memory[key]
    assert (part.kind, part.dtype) == (memory.kind, memory.dtype)
    assert part.tobytes() == HOST.ravel()[key].tobytes()


def test_slices_and_views_share_and_outlive_the_memory(kind):
    memory = st.Memory(6, "int16", kind=kind)
    whole, tail = memory.view("int16", (2, 3)), memory[2:][1:]
    del memory
    whole[...] = 1
    tail.view("int16")[...] += 4
    assert whole.memory_kind == kind
    assert_same(whole, np.int16([[1, 1, 1], [5, 5, 5]]))


def test_typed_views(memory):
    assert_same(memory.view("uint8"), HOST.ravel().view(np.uint8))
    assert_same(memory.view("int64", (-1, 2)), HOST.view(np.int64))
    assert_same(memory.view("int32", shape=(2, 2)), HOST[0].reshape(2, 2))
    memory.view("float32")[:1] = 1.0
    assert_same(memory.view("int32", ()) + 0, np.float32(1).view(np.int32))


def test_bad_slices_and_views(memory):
    with pytest.raises(TypeError, match="slice"):
        memory[0]
    with pytest.raises(ValueError, match="step"):
        memory[::2]
    with pytest.raises(ValueError, match="aligned"):
        memory[1:3].view("int64")
    with pytest.raises(ValueError, match="12 bytes"):
        memory[:3].view("int64")
    with pytest.raises(ValueError, match="48"):
        memory.view("int32", (4, 4))


def test_memory_of_an_array(kind):
    x = st.asarray(HOST, order="F", memory=kind)
    memory = st.Memory.from_array(x)
    assert (memory.kind, memory.tobytes()) == (kind, HOST.tobytes("F"))
    st.current_queue().memset(memory, 0)
    assert_same(x, HOST * 0)
    with pytest.raises(ValueError, match="contiguous"):
        st.Memory.from_array(x[::2])


def test_buffer_protocol_where_the_host_reaches(device, memory):
    if memory.kind == "device" and device.backend != "cpu":
        with pytest.raises(BufferError, match="cannot reach"):
            memoryview(memory)
        return
    elements = memory.view("int32")
    elements += 100
    with memoryview(memory[4:]) as view:
        assert (view.format, view.tolist()) == ("i", list(range(104, 112)))
        view[0] = -1
        assert_same(elements[3:6], np.int32([103, -1, 105]))


def test_functions_take_memory(memory):
    assert_same(st.to_numpy(memory), HOST.ravel())
    assert_same(st.sum(memory), HOST.sum())
    assert_same(st.ones(12, dtype="int32") + memory, HOST.ravel() + 1)
    assert_same(st.asarray(memory, dtype="float32"), HOST.ravel().astype(np.float32))
    st.array(memory)[...] = 0
    st.astype(memory, "int32")[...] = 0
    st.asarray(memory, copy=False)[:1] = -1
    st.asarray(memory)[1:2] = -2
    assert_same(st.to_numpy(memory[:3]), np.int32([-1, -2, 2]))


def test_event_and_wait_cover_writes_to_memory(device, memory):
    with pending_event() as event:
        memory.view("int32").fill(3, queue=st.Queue(), depends=event)
        written = memory.event
        finish_other_work(device)
        assert not written.done
    st.wait(memory)
    written.wait()
    assert memory.tobytes() == np.full(12, 3, np.int32).tobytes()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda obj: pickle.loads(pickle.dumps(obj))])
def test_pickling_keeps_the_kind(device, kind, memory, clone):
    with st.default_device("cpu"):
        part, x = clone(memory[2:5]), clone(memory.view("int32", (3, 4)).T)
    st.current_queue().memset(memory, 0)
    assert (part.kind, part.device, x.memory_kind, x.device) == (kind, device, kind, device)
    assert_same(st.to_numpy(part), np.int32([2, 3, 4]))
    assert_same(x, HOST.T)


CREATIONS = [
    *("xp.zeros((2, 3), 'int32', **k)", "xp.ones(3, 'int32', **k)", "xp.full(3, 7, **k)"),
    *("xp.empty(0, 'int32', **k)", "xp.empty_like(x[:0], **k)", "xp.full_like(x, 7, **k)"),
    *("xp.zeros_like(x, **k)", "xp.ones_like(x, shape=5, **k)", "xp.arange(5, **k)"),
    *("xp.linspace(0, 1, 5, **k)", "xp.linspace(0, 8, 5, dtype='int32', **k)"),
    *("xp.asarray(x, **k)", "xp.asarray(HOST.T[::2], **k)", "xp.asarray([x, x], **k)"),
    *("xp.array(x, **k)", "xp.array([1, 2], ndmin=2, **k)", "xp.full((3, 4), x, **k)"),
]


@pytest.mark.parametrize("source", CREATIONS)
def test_creation_functions_take_a_kind(kind, source):
    x = eval(source, {"xp": st, "x": st.asarray(HOST), "HOST": HOST, "k": {"memory": kind}})
    assert x.memory_kind == kind
    assert_same(x, eval(source, {"xp": np, "x": HOST, "HOST": HOST, "k": {}}))


def test_kind_of_derived_arrays(kind):
    x = st.asarray(HOST, memory=kind)
    alike = x[1:], x.T, x.copy(), x.astype("int8"), st.zeros_like(x), st.ones_like(x, shape=5)
    assert [y.memory_kind for y in alike] == [kind] * len(alike)
    assert st.asarray(x) is st.asarray(x, memory=kind) is x
    assert st.asarray(x, memory="device").memory_kind == st.asarray(HOST).memory_kind == "device"


def test_arrays_of_each_kind_compute(kind):
    x = st.asarray(HOST, memory=kind)
    x[1:] += x[:-1] * st.asarray(HOST)[0]
    expected = HOST.copy()
    expected[1:] += HOST[:-1] * HOST[0]
    assert_same(st.sum(x, axis=0), expected.sum(axis=0))


def test_another_kind_needs_a_copy():
    with pytest.raises(ValueError, match="kind"):
        st.asarray(st.ones(2, device="cpu"), memory="host", copy=False)


def test_prefetch_is_ordered_and_changes_nothing(device, memory):
    queue = st.Queue()
    with pending_event() as event:
        there = queue.prefetch(memory, depends=event)
        finish_other_work(device)
        assert not there.done
    queue.prefetch(memory.view("int32", (3, 4)), 16, to_host=True).wait()
    assert there.done
    assert memory.tobytes() == HOST.tobytes()
    with pytest.raises(ValueError, match="49"):
        queue.prefetch(memory, 49)


def test_advice_changes_nothing(memory):
    queue = st.Queue()
    for advice in (
        *("read_mostly", "unset_read_mostly", "prefer_device", "prefer_host"),
        *("unset_preference", "accessed_by_device", "unset_accessed_by_device"),
    ):
        queue.mem_advise(memory, advice)
        assert_same(memory.view("int32") + 1, HOST.ravel() + 1)
    with pytest.raises(ValueError, match=r"read_mostly.*hurry"):
        queue.mem_advise(memory, "hurry")


@pytest.mark.devices("cpu", "cuda")
def test_pin_keeps_its_buffer_until_it_ends(device):
    for end in (st.Pin.close, lambda pin: pin.__exit__(None, None, None)):
        host = np.zeros(2**16, np.uint8)
        alive = weakref.ref(host)
        pin = st.pin(host)
        del host
        assert alive() is not None
        end(pin)
        assert alive() is None
        pin.close()


@pytest.mark.devices("cpu", "cuda")
def test_pinned_bytearray_cannot_move(device):
    buffer = bytearray(2**16)
    with st.pin(buffer, device) as pin:
        assert isinstance(pin, st.Pin)
        with pytest.raises(BufferError):
            buffer.clear()
    pin = st.pin(buffer)
    del pin
    gc.collect()
    buffer.clear()


@pytest.mark.devices("cpu", "cuda")
def test_bad_pins(device):
    with pytest.raises(ValueError, match="contiguous"):
        st.pin(np.zeros((4, 4))[:, :2])
    with pytest.raises(ValueError, match="empty"):
        st.pin(bytearray())
    with pytest.raises(TypeError, match="list"):
        st.pin([1, 2])


@pytest.mark.devices("cuda")
def test_another_process_opens_device_memory(device):
    memory = st.Memory(1000, "int32")
    memory.view("int32")[...] = st.arange(1000, dtype="int32")
    source = f"""
        import striate as st

        memory = st.Memory.open_ipc({memory[100:104].ipc_handle()!r}, "{device}")
        x = st.asarray(memory)
        print(x.dtype, x.tolist())
        x *= -1
        st.wait()
    """
    assert run_python(source) == "int32 [100, 101, 102, 103]\n"
    assert_same(st.to_numpy(memory[99:105]), np.int32([99, -100, -101, -102, -103, 104]))


@pytest.mark.devices("cuda")
def test_bad_ipc_requests(device):
    with pytest.raises(ValueError, match="host"):
        st.Memory(8, kind="host").ipc_handle()
    for handle in (b"", st.Memory(8).ipc_handle()[:-1]):
        with pytest.raises(ValueError, match="handle"):
            st.Memory.open_ipc(handle)


@pytest.mark.devices("cpu", "opencl")
def test_ipc_needs_cuda(device):
    with pytest.raises(st.DeviceError, match="ipc"):
        st.Memory(8).ipc_handle()
    with pytest.raises(st.DeviceError, match="ipc"):
        st.Memory.open_ipc(bytes(100))
