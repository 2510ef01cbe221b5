"""What a launch takes, where it runs, and when a kernel is compiled again."""

import array
import enum
import gc
import inspect
import mmap
import pickle
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gates import finish_other_work, pending_event
from support import assert_same, counting, whole_numbers

import striate as st

once = pytest.mark.devices("cpu-interpreter")
HOST = np.arange(6, dtype=np.float32)
SCALE = 2


@st.kernel
def axpy(item, a, x, y):
    """Adds a multiple of x to y."""
    i = item.global_id(0)
    y[i] += a * x[i]


class Subclass(st.ndarray):
    @property
    def __cuda_array_interface__(self):
        raise AssertionError("a launch read an interface dictionary")

    __array_interface__ = __dlpack__ = __cuda_array_interface__


@pytest.fixture
def host_device(device):
    if device.type != "cpu":
        pytest.skip("a GPU takes no host buffer")
    return device


def test_arrays_with_any_strides_are_used_in_place(device):
    @st.kernel
    def add(item, x, y):
        i, j = item.global_id()
        y[i, j] += x[i, j]

    expected, source = whole_numbers((6, 8), np.int32), whole_numbers((8, 6), np.int32, seed=1)
    x, y = st.asarray(source), st.asarray(expected)
    views = [
        (lambda a: a.T[:, :4], lambda a: a[:, ::2]),
        (lambda a: a[1:7:2, ::-2], lambda a: a[::-2, 1::3]),
        (lambda a: a[:4, ::3], lambda a: a.T[2:6, 4:]),
    ]
    with counting() as growth:
        for read, written in views:
            add.launch(written(y).shape, read(x), written(y), group=(2, 2))
            written(expected)[...] += read(source)
        add.launch((6, 4), st.broadcast_to(x[0, :, None], (6, 4)), y[:, ::2], group=(2, 2))
    assert growth.launches == 4
    expected[:, ::2] += source[0, :, None]
    assert_same(y, expected)


def test_array_subclass_and_memory_share_one_kernel(device):
    y = st.zeros(6, np.float32)
    axpy.launch(6, 1.0, st.asarray(HOST), y)
    memory, longer, raw = st.Memory(6, np.float32), st.Memory(9, np.float32), st.Memory(24)
    memory[:] = longer[2:8] = HOST
    st.current_queue().memcpy(raw, HOST)
    sources = [st.asarray(HOST).view(Subclass), memory, longer[2:8], raw.view(np.float32)]
    with counting() as growth:
        for x in sources:
            axpy.launch(6, 1.0, x, y)
        axpy.launch(6, 1.0, y.view(Subclass), longer[2:8])
    assert (growth.compiles, growth.launches) == (0, 5)
    assert {st.device_of(x) for x in sources} == {device}
    assert_same(y, 5 * HOST)
    assert longer[2:8].tolist() == (6 * HOST).tolist()


@once
def test_subclass_is_a_view_with_attributes_of_its_own(device):
    x = st.asarray(HOST)
    view = x.view(Subclass)
    view.itself = view
    view[0] = 7
    assert (type(view), type(view + 1), x[0].item()) == (Subclass, Subclass, 7)
    gone = weakref.ref(view)
    del view
    gc.collect()
    assert gone() is None
    with pytest.raises(TypeError, match="subclass of ndarray"):
        x.view(type=np.int32)


def test_scalars_and_tuples(device):
    @st.kernel
    def record(item, integers, floats, weak, strong, nested):
        flag, (number, source) = nested
        integers[0] = source[0] + weak
        integers[1] = source[0] + strong
        integers[2] = 1 if flag else 0
        floats[0] = number.real
        floats[1] = number.imag

    class Level(enum.IntEnum):
        HIGH = 100

    integers, floats, source = st.zeros(3, np.int32), st.zeros(2, np.float32), st.full(1, 100, "i1")
    for weak in (100, Level.HIGH):
        record.launch(1, integers, floats, weak, np.int16(100), (True, (1.5 - 2j, source)))
        # A Python integer takes the array's int8, and a NumPy one widens it.
        assert (integers.tolist(), floats.tolist()) == ([-56, 200, 1], [1.5, -2])


@once
def test_read_only_arguments_are_read_but_not_written(device):
    @st.kernel
    def move(item, source, target):
        target[()] = source[()]

    x = st.asarray(HOST)
    move.launch(1, x[3], x[0, ...])
    assert x[0] == 3
    with pytest.raises(ValueError, match="read-only"):
        move.launch(1, x[0, ...], x[1])
    for frozen in (st.broadcast_to(x, (6,)), np.frombuffer(bytes(24), np.float32)):
        axpy.launch(6, 1.0, frozen, st.zeros(6, np.float32))
        with pytest.raises(ValueError, match="read-only"):
            axpy.launch(6, 1.0, st.asarray(HOST), frozen)


def test_host_buffers_are_written_before_the_launch_returns(host_device):
    with mmap.mmap(-1, 24) as mapped:
        buffers = [
            np.zeros(6, np.float32),
            array.array("f", bytes(24)),
            memoryview(bytearray(24)).cast("f"),
            memoryview(mapped).cast("f"),
        ]
        for y in buffers:
            assert axpy.launch(6, 2.0, HOST, y).done
            assert list(y) == list(2 * HOST)
            assert st.device_of(y) == st.Device("cpu")
        st.wait()
        buffers[-1].release()


def test_host_bytes_strides_and_unaligned_fields(host_device):
    @st.kernel
    def spread(item, text, copied, mapped, backwards, unaligned):
        i = item.global_id(0)
        copied[i] = text[i]
        mapped[i] = text[i] + 1
        backwards[i] = i
        unaligned[i] += 0.5

    copied, mapped, grid = bytearray(3), mmap.mmap(-1, 3), np.zeros((3, 2), np.int64)
    packed = np.array([(7, 1), (8, 2), (9, 3)], "u1,f4")
    spread.launch(3, b"abc", copied, mapped, grid[::-1, 1], packed["f1"])
    assert (copied, mapped[:], grid.tolist()) == (b"abc", b"bcd", [[0, 2], [0, 1], [0, 0]])
    assert packed.tolist() == [(7, 1.5), (8, 2.5), (9, 3.5)]
    assert st.device_of(copied) == st.device_of(mapped) == st.Device("cpu")


def test_host_buffer_adopts_the_device_of_the_launch(host_device):
    x, y = st.asarray(HOST), np.zeros(6, np.float32)
    (elsewhere,) = st.Device("cpu").partition([1])
    with st.default_device(elsewhere):
        axpy.launch(6, 1.0, x + 1, y)
        axpy.launch(6, 1.0, y, x)
        axpy.launch(6, 1.0, HOST, y, queue=st.Queue(host_device))
        with pytest.raises(ValueError, match="to_device"):
            axpy.launch(6, 1.0, x, st.zeros(6, np.float32))
    assert_same(x, 2 * HOST + 1)
    assert_same(y, 2 * HOST + 1)


@pytest.mark.devices("cuda", "opencl")
def test_gpu_refuses_host_buffers(device):
    if device.type == "cpu":
        pytest.skip("this device takes host buffers")
    y = np.zeros(6, np.float32)
    with pytest.raises(ValueError, match="asarray"):
        axpy.launch(6, 1.0, st.asarray(HOST), y)
    with pytest.raises(ValueError, match="asarray"):
        axpy.launch(6, 1.0, HOST, y, queue=st.Queue())
    # With nothing to tie them to the GPU, they run on the CPU.
    axpy.launch(6, 1.0, HOST, y)
    assert_same(y, HOST)


def test_any_dlpack_producer_on_the_host_is_a_host_buffer(host_device):
    def producer(host):
        return types.SimpleNamespace(
            __dlpack__=host.__dlpack__, __dlpack_device__=host.__dlpack_device__
        )

    y = np.zeros(6, np.float32)
    axpy.launch(6, 3.0, st.asarray(HOST), producer(y))
    assert_same(y, 3 * HOST)


@pytest.mark.devices("cuda:0", "cpu-interpreter")
def test_pytorch_tensors(device):
    torch = pytest.importorskip("torch")
    if device.backend == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no CUDA")
    x = torch.arange(6, dtype=torch.float32, device=device.backend)
    y = torch.ones((6, 2), dtype=torch.float32, device=device.backend)
    axpy.launch(6, 2.0, x, y[:, 1])
    assert st.device_of(y) == device
    assert y.tolist() == [[1, 1 + 2 * i] for i in range(6)]


@pytest.mark.devices("cuda:0")
def test_cupy_arrays(device):
    cupy = pytest.importorskip("cupy")
    y = cupy.ones(6, np.float32)
    axpy.launch(6, 2.0, st.asarray(HOST), y)
    interface = types.SimpleNamespace(__cuda_array_interface__=y.__cuda_array_interface__)
    axpy.launch(6, 1.0, cupy.asarray(HOST), interface)
    assert st.device_of(y) == st.device_of(interface) == device
    assert_same(y.get(), 3 * HOST + 1)


@pytest.mark.devices("cuda:0", "cpu-interpreter")
def test_jax_arrays_are_read_only(device, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if device.backend == "cuda" and jax.default_backend() != "gpu":
        pytest.skip("JAX has no CUDA")
    x = jax.device_put(HOST, jax.devices("gpu" if device.backend == "cuda" else "cpu")[0])
    y = st.ones(6, np.float32)
    axpy.launch(6, 2.0, x, y)
    assert st.device_of(x) == device
    assert_same(y, 2 * HOST + 1)
    with pytest.raises(ValueError, match="read-only"):
        axpy.launch(6, 2.0, y, x)


def test_launch_is_ordered_with_lazy_operations_and_events(device):
    x, y, queue = st.asarray(HOST), st.ones(6, np.float32), st.Queue()
    before = y * 10
    axpy.launch(6, 1.0, x + 1, y)
    st.wait()
    with pending_event() as gate:
        event = axpy.launch(6, 1.0, x, y, queue=queue, depends=[gate])
        device.default_queue.wait()
        finish_other_work(device)
        assert event.status == "pending"
    assert_same(y - before, 2 * HOST - 8)
    assert event.done


@once
def test_changed_global_is_seen_and_an_equal_one_compiles_nothing(device, monkeypatch):
    @st.kernel
    def fill(item, out):
        out[0] = 1 / np.float32(SCALE)

    def run(value):
        monkeypatch.setitem(globals(), "SCALE", value)
        with counting() as growth:
            fill.launch(1, out)
        return out.item(), growth.compiles

    out = st.asarray([0.0])
    assert run(float("4")) == (0.25, 1)
    assert run(float("4")) == (0.25, 0)
    assert run(0.0) == (np.inf, 1)
    assert run(-0.0) == (-np.inf, 1)
    assert run(4) == (0.25, 1)
    assert run(float("4")) == (0.25, 0)


@once
def test_changed_closure_attribute_list_and_helper_are_seen(device):
    offset, settings, table = 1, types.SimpleNamespace(step=10), [100]
    helper = st.function(lambda: 1000)

    @st.kernel
    def fill(item, out):
        out[0] = offset + settings.step + table[0] + helper()

    def run():
        out = np.zeros(1, np.int64)
        fill.launch(1, out)
        return out[0]

    @st.function
    def other():
        return 2000

    assert run() == 1111
    offset = 2
    assert run() == 1112
    settings.step = 20
    assert run() == 1122
    table[0] = 200
    assert run() == 1222
    helper = other
    assert run() == 2222


@once
def test_constants_and_functions_are_compiled_in(device):
    @st.kernel
    def fill(item, out, function, n: st.Constant, m: "st.Constant[int]"):
        out[0] = function(n) + m

    def run(*arguments):
        with counting() as growth:
            fill.launch(1, out, *arguments)
        return out.item(), growth.compiles

    out = st.asarray([0])
    assert run(abs, -1000, 1) == (1001, 1)
    assert run(abs, int("-1000"), 1) == (1001, 0)
    assert run(abs, -1000, 2) == (1002, 1)
    assert run(int, -1000, 2) == (-998, 1)
    with pytest.raises(TypeError, match="this list can"):
        run(len, [1], 2)
    for n in range(100):
        assert run(abs, n, 0) == (n, 1)
    # Only the latest are kept.
    assert (run(abs, 99, 0), run(abs, 0, 0)) == ((99, 0), (0, 1))


@once
def test_kernel_in_a_cycle_is_collected(device):
    def make():
        state = types.SimpleNamespace(value=3)

        @st.kernel
        def fill(item, out):
            out[0] = state.value

        state.kernel = fill
        fill.launch(1, np.zeros(1))
        return weakref.ref(fill)

    gone = make()
    gc.collect()
    assert gone() is None


@once
def test_threads_share_a_kernel(device):
    @st.kernel
    def fill(item, out, n: st.Constant):
        out[item.global_id(0)] = n

    def run(n):
        out = st.empty(3, np.int32, device=device)
        fill.launch(3, out, n % 5)
        return out.tolist()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(run, range(40))) == [[n % 5] * 3 for n in range(40)]


def test_inspect_compiles_and_runs_nothing(device):
    x, y = st.asarray(HOST), st.asarray(HOST)
    group = axpy.inspect(6, 1.0, x, y).group
    with counting() as growth:
        info = axpy.inspect(6, 1.0, x, y, group=group)
    assert (growth.launches, growth.compiles) == (0, 0)
    assert (info.group, info.local_bytes, len(group)) == (group, 0, 1)
    assert "float" in info.source
    if device.backend == "cuda":
        assert info.registers > 0


@once
def test_print_and_assert_reach_python(device, capsys):
    @st.kernel
    def talk(item, n):
        print("n is", n)
        assert n > 0, "n must be positive"

    talk.launch(1, 5).wait()
    assert capsys.readouterr().out == "n is 5\n"
    with pytest.raises(AssertionError, match="n must be positive"):
        talk.launch(1, 0).wait()


@once
def test_misuse_is_explained(device):
    x = st.asarray(HOST)
    with pytest.raises(TypeError, match=r"axpy\.launch"):
        axpy(1.0, x, x)
    with pytest.raises(TypeError, match="give a range"):
        axpy.launch()
    with pytest.raises(TypeError, match="'y'"):
        axpy.launch(6, 1.0, x, y=x)
    with pytest.raises(TypeError, match=r"list.*asarray"):
        axpy.launch(6, 1.0, [1.0] * 6, x)
    with pytest.raises(TypeError, match="must be a Queue"):
        axpy.launch(6, 1.0, x, x, queue="cpu")
    with pytest.raises(st.KernelError):
        axpy.launch(6, 1.0, x)
    with pytest.raises(TypeError, match="Python function"):
        st.kernel(len)
    assert issubclass(st.KernelError, TypeError)
    assert issubclass(st.CheckError, RuntimeError)


def test_kernel_keeps_its_name_and_help():
    assert (axpy.__name__, axpy.__doc__) == ("axpy", "Adds a multiple of x to y.")
    assert pickle.loads(pickle.dumps(axpy)) is axpy
    assert list(inspect.signature(axpy.launch).parameters)[-3:] == ["group", "queue", "depends"]
