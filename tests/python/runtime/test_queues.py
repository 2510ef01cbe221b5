"""Queues, `with queue:`, and the `queue` and `depends` that every function takes."""

import gc
import inspect
import pickle
import pydoc
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gates import finish_other_work, pending_event
from public_calls import (
    CALLS,
    COMPOSED,
    READERS,
    UFUNCS,
    UNSCHEDULED,
    WAITING,
    call,
    function_named,
)
from support import as_tuple, assert_same, counting

import striate as st

HOST = np.arange(1, 7, dtype=np.int32).reshape(2, 3)


def test_every_public_function_is_accounted_for():
    members = [f".{name}" for name in vars(st.ndarray) if not name.startswith("_")]
    public = {name: function_named(name) for name in [*st.__all__, *members]}
    functions = {name for name, obj in public.items() if callable(obj) and not inspect.isclass(obj)}
    assert functions - UNSCHEDULED == set(CALLS)


def test_signatures_and_help_show_the_keywords():
    for name in CALLS:
        function = function_named(name)
        queue, depends = map(inspect.signature(function).parameters.get, ("queue", "depends"))
        assert (queue.name, queue.default, queue.kind) == ("queue", None, queue.KEYWORD_ONLY), name
        assert (depends.name, depends.default) == ("depends", ()), name
        assert str(inspect.signature(function)) in pydoc.plain(pydoc.render_doc(function)), name


def test_functions_behave_as_functions():
    assert pickle.loads(pickle.dumps(st.sum)) is st.sum
    assert (st.sum.__name__, st.sum.__doc__[:7]) == ("sum", "The sum")
    method = st.ones(3, device="cpu").sum
    assert next(iter(inspect.signature(method).parameters)) == "axis"
    assert method(axis=0) == 3
    with pytest.raises(TypeError, match="colour"):
        st.sum([1], colour=1)


def test_a_vectorized_function_of_numbers_runs_on_the_device_of_its_queue(device):
    other = next(each for each in st.devices() + st.Device("cpu").partition(1) if each != device)
    double = st.vectorize(lambda x: 2 * x)
    with st.default_device(other):
        result = double(3, queue=st.Queue(device))
    assert (result.device, int(result)) == (device, 6)


# A ufunc of each arity stands for all, since they share one entry point.
ORDERED = sorted(
    set(CALLS) - {*UFUNCS, *READERS, *COMPOSED, *WAITING} | {"negative", "add", "where"}
)


def assert_device_waits_and_host_does_not(device, name):
    x, queue = st.asarray(HOST), st.Queue()
    with pending_event() as gate:
        results = as_tuple(call(name, x, queue=queue, depends=[gate]))
        events = [result.event for result in results]
        # The default queue is free, so the work did not go there.
        device.default_queue.wait()
        finish_other_work(device)
        assert [event.status for event in events] == ["pending"] * len(events)
    st.wait(*events)
    if not name.startswith("empty"):
        for result, expected in zip(results, as_tuple(call(name, st.asarray(HOST))), strict=True):
            assert_same(result, expected)


@pytest.mark.parametrize("name", ORDERED)
def test_function_waits_for_depends_and_the_host_does_not(device, name):
    assert_device_waits_and_host_does_not(device, name)


@pytest.mark.devices("cpu-interpreter", "cpu-simt")
@pytest.mark.parametrize("name", COMPOSED)
def test_composed_function_waits_for_depends_and_the_host_does_not(device, name):
    assert_device_waits_and_host_does_not(device, name)


@pytest.mark.devices("cpu-interpreter")
@pytest.mark.parametrize("name", WAITING)
def test_function_that_needs_values_waits_for_depends(device, name):
    x, queue = st.asarray(HOST), st.Queue()
    with ThreadPoolExecutor(1) as thread:
        with pending_event() as gate:
            called = thread.submit(call, name, x, queue=queue, depends=gate)
            finish_other_work(device)
            assert not called.done()
        st.testing.assert_equal(called.result(), call(name, x))


@pytest.mark.parametrize("name", READERS)
def test_reading_waits_for_depends(device, name):
    x, queue = st.asarray(HOST), st.Queue()
    with ThreadPoolExecutor(1) as thread:
        with pending_event() as gate:
            read = thread.submit(call, name, x, queue=queue, depends=gate)
            finish_other_work(device)
            assert not read.done()
        assert_same(read.result(), call(name, x))


def test_every_function_checks_its_queue():
    x = st.asarray(HOST, device="cpu")
    for name in CALLS:
        with pytest.raises(TypeError, match="must be a Queue, not str"):
            call(name, x, queue="cpu")
        with pytest.raises(TypeError, match=r"x\.event"):
            call(name, x, depends=x)


@pytest.mark.parametrize(
    "spell",
    [lambda e: e, lambda e: (st.Event(), e), lambda e: {e}, lambda e: (each for each in [e, e])],
    ids=["event", "tuple", "set", "generator"],
)
def test_depends_is_an_event_or_any_iterable(device, spell):
    x = st.asarray(HOST)
    with pending_event() as gate:
        events = [
            st.sum(x, queue=st.Queue(), depends=spell(gate)).event,
            st.add(x, x, queue=st.Queue(), depends=spell(gate)).event,
            st.Queue().barrier(spell(gate)),
        ]
        finish_other_work(device)
        assert not any(event.done for event in events)


@pytest.mark.parametrize("depends", [3, [3], [None], "event"])
def test_depends_takes_only_events(depends):
    with pytest.raises(TypeError, match="Event"):
        st.zeros(3, depends=depends)


def test_depends_alone_holds_the_current_queue(device):
    x = st.asarray(HOST)
    with pending_event() as gate:
        y = st.add(x, HOST[0], depends=gate)
        event = y.event
        finish_other_work(device)
        assert not event.done
    assert_same(y, HOST + HOST[0])


def test_naming_a_queue_keeps_fusion(device):
    x, queue = st.asarray(HOST), st.Queue()
    with counting() as growth:
        y = st.add(st.multiply(x, 2, queue=queue), HOST[0], queue=queue, depends=None)
    assert growth.launches == 1
    assert_same(y, HOST * 2 + HOST[0])


def test_queue_places_new_arrays_and_refuses_others(device):
    queue = st.Queue()
    (elsewhere,) = st.Device("cpu").partition([1])
    with st.default_device(elsewhere):
        assert st.arange(2, queue=queue).device == st.add([1], 2, queue=queue).device == device
        stranger = st.arange(2)
        for function in (st.negative, st.sum, st.transpose):
            with pytest.raises(ValueError, match="to_device"):
                function(stranger, queue=queue)
        assert st.Device() == elsewhere
    assert_same(stranger.to_device(device, queue=queue), [0, 1])


def test_queues_are_distinct_and_comparable(device):
    queues = [st.Queue() for _ in range(20)]
    assert {queue.device for queue in queues} == {device}
    assert len({*queues, device.default_queue, st.current_queue()}) == 21
    assert st.Queue("cpu").device == st.Device("cpu")
    assert queues[0] != device
    assert device.filter in repr(queues[0])


def test_queue_runs_in_order_and_apart_from_others(device):
    held, free = st.Queue(), st.Queue()
    with pending_event() as gate:
        held.barrier(gate)
        late = st.arange(3, queue=held).event
        assert_same(st.to_numpy(st.arange(3, queue=free), queue=free), np.arange(3))
        free.wait()
        assert not late.done
    held.wait()
    assert late.done


def test_flush_and_barrier_start_lazy_work(device):
    queue = st.Queue()
    for start in (queue.flush, queue.barrier):
        x = st.arange(5, queue=queue)
        assert len(st.explain(x).kernels) == 1
        start()
        assert st.explain(x).kernels == ()


def test_with_makes_a_queue_current(device):
    outer, inner = st.Queue(), st.Queue()
    with st.default_device("cpu"), outer as entered:
        assert (entered, st.current_queue(), st.Device()) == (outer, outer, device)
        with inner, outer, inner:
            assert st.current_queue() == inner
        with pytest.raises(KeyError), inner:
            raise KeyError
        assert st.current_queue(device) == outer
    assert st.current_queue() == device.default_queue


def test_operators_run_on_the_current_queue(device):
    x = st.asarray(HOST)
    with pending_event() as gate:
        with st.Queue() as queue:
            queue.barrier(gate)
            y = x * 2
        event = y.event
        assert_same(x + 1, HOST + 1)
        assert not event.done
    assert_same(y, HOST * 2)


def test_with_is_for_one_thread(device):
    with st.Queue() as queue, ThreadPoolExecutor(1) as thread:

        def enter_too():
            before = st.current_queue(device)
            with queue:
                return before, st.current_queue()

        assert thread.submit(enter_too).result() == (device.default_queue, queue)
        assert st.current_queue() == queue


def suspended_in(manager):
    def generator():
        with manager:
            yield

    running = generator()
    next(running)
    return running


def test_blocks_may_end_out_of_order(device):
    (elsewhere,) = st.Device("cpu").partition([1])
    first, last = st.Queue(elsewhere), st.Queue()
    generators = [suspended_in(m) for m in (first, st.default_device(elsewhere), last)]
    generators[0].close()
    assert (st.current_queue(), st.current_queue(elsewhere)) == (last, elsewhere.default_queue)
    generators[1].close()
    assert st.current_queue() == last
    generators[2].close()
    assert st.current_queue() == device.default_queue


def test_block_cannot_end_on_another_thread(device):
    with ThreadPoolExecutor(1) as thread:
        generator = thread.submit(suspended_in, st.Queue()).result()
    with st.Queue() as mine:
        with pytest.raises(RuntimeError, match="thread that began it"):
            generator.close()
        assert st.current_queue() == mine


def test_read_waits_for_a_write_on_another_queue(device):
    x = st.asarray(HOST)
    with pending_event() as gate:
        st.add(x, 10, out=x, queue=st.Queue(), depends=gate)
        y = st.multiply(x, 2, queue=st.Queue())
        event = y.event
        finish_other_work(device)
        assert not event.done
    assert_same(y, (HOST + 10) * 2)


def test_write_waits_for_a_read_and_a_write_on_other_queues(device):
    x, y = st.asarray(HOST), st.asarray(HOST)
    with pending_event() as gate:
        st.add(x, 10, out=y, queue=st.Queue(), depends=gate)
        x.fill(0, queue=st.Queue())
        y[0].fill(0, queue=st.Queue())
        events = x.event, y.event
        finish_other_work(device)
        assert not any(event.done for event in events)
    assert_same(x, HOST * 0)
    assert_same(y, np.int32([[0, 0, 0], [14, 15, 16]]))


@pytest.mark.parametrize("one_queue", [False, True])
def test_threads_update_one_array(device, one_queue):
    x, common = st.zeros(1000, dtype="int32"), st.Queue()

    def count(_):
        with common if one_queue else st.Queue(device) as queue:
            for step in range(50):
                st.add(x, 1, out=x)
                if step % 7 == 0:
                    queue.flush()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(count, range(4)))
    assert_same(x, np.full(1000, 200, np.int32))


def test_work_outlives_its_queue_and_its_inputs(device):
    with pending_event() as gate:
        with st.Queue() as queue:
            queue.barrier(gate)
            y = st.asarray(HOST) * 3
        del queue
        gc.collect()
        finish_other_work(device)
    assert_same(y, HOST * 3)


@pytest.mark.devices("cpu", "opencl")
def test_streams_need_cuda(device):
    with pytest.raises(ValueError, match="CUDA"):
        st.Queue(stream=0)
    with pytest.raises(TypeError, match="CUDA"):
        st.Queue().__cuda_stream__()


def test_bad_streams(device):
    for stream in ("default", 1.0, True, types.SimpleNamespace(ptr=None)):
        with pytest.raises(TypeError, match="cuda_stream"):
            st.Queue(stream=stream)
    with pytest.raises(ValueError, match="-5"):
        st.Queue(stream=-5)


@pytest.mark.devices("cuda")
def test_default_queue_is_the_legacy_stream(device):
    assert device.default_queue.__cuda_stream__() == (0, 1)
    assert st.Queue(stream=0) == st.Queue(stream=1) == device.default_queue


@pytest.mark.devices("cuda")
def test_each_way_to_name_a_stream(device):
    owner = st.Queue()
    version, handle = owner.__cuda_stream__()
    assert (version, handle) == (0, owner.native_handle)
    names = types.SimpleNamespace(cuda_stream=handle), types.SimpleNamespace(ptr=handle)
    for stream in (owner, handle, *names):
        queue = st.Queue(device, stream=stream)
        assert queue.native_handle == handle
        assert_same(st.arange(3, queue=queue), np.arange(3))
        del queue
    # A bare handle does not keep its stream, which the wrapping queues use until they have closed.
    st.wait()


@pytest.mark.devices("cuda")
def test_queue_keeps_its_stream_alive(device):
    stream = st.Queue()
    alive = weakref.ref(stream)
    queue = st.Queue(stream=stream)
    del stream
    assert_same(st.arange(3, queue=queue), np.arange(3))
    assert alive() is not None
    del queue
    st.wait()
    assert alive() is None


@pytest.mark.devices("cuda")
def test_work_interleaves_on_a_cupy_stream(device):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Device(device.index):
        stream = cupy.cuda.Stream(non_blocking=True)
        with stream, st.Queue(stream=stream) as queue:
            assert queue.native_handle == stream.ptr
            theirs = cupy.zeros(2**22, cupy.int32)
            ours = st.asarray(theirs, copy=False)
            for _ in range(10):
                theirs += 1
                ours *= 2
            host = cupy.asnumpy(theirs, stream)
        stream.synchronize()
    assert_same(host, np.full(2**22, 2**11 - 2, np.int32))


@pytest.mark.devices("cuda")
def test_work_interleaves_on_a_torch_stream(device):
    torch = pytest.importorskip("torch")
    stream = torch.cuda.Stream(device.index)
    with torch.cuda.stream(stream), st.Queue(stream=stream) as queue:
        assert queue.native_handle == stream.cuda_stream
        theirs = torch.zeros(2**22, dtype=torch.int32, device=device.filter)
        ours = st.asarray(theirs, copy=False)
        for _ in range(10):
            theirs += 1
            ours *= 2
        assert_same(theirs.cpu().numpy(), np.full(2**22, 2**11 - 2, np.int32))


def test_long_program_does_not_block_behind_another_queue(device):
    x = st.zeros(4, dtype="int32")
    st.wait()
    with pending_event() as gate:
        y = st.add(x, 1, queue=st.Queue(device), depends=gate)
        for _ in range(600):
            y = y + 1
    assert_same(y, np.full(4, 601, np.int32))


def test_dropped_queue_leaves_its_failure_to_wait_and_not_to_a_new_queue(device):
    st.wait()
    st.set_memory_limit(device, 2**28)
    try:
        failed = st.ones(2**28 + 1, dtype="uint8", queue=st.Queue(device))
    finally:
        st.set_memory_limit(device, None)
    for queue in [st.Queue(device) for _ in range(50)]:
        queue.wait()
    with pytest.raises(MemoryError):
        st.wait()
    assert failed.event.status == "failed"
