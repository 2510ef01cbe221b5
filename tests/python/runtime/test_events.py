"""Events: their status, waiting, awaiting and timing."""

import asyncio
import threading
import time

import numpy as np
import pytest
from gates import finish_other_work, pending_event
from support import assert_same

import striate as st


def test_new_event_is_complete():
    event = st.Event()
    event.wait()
    assert (event.status, event.done, event.duration) == ("complete", True, None)
    assert repr(event) == "<Event complete>"


def test_status_follows_the_work(device):
    with pending_event() as gate:
        event = st.ones(3, dtype="int32", queue=st.Queue(), depends=gate).event
        finish_other_work(device)
        assert (event.status, event.done) == ("pending", False)
    event.wait()
    assert (event.status, event.done) == ("complete", True)


@pytest.mark.lazy
def test_event_covers_lazy_work(device):
    x = st.asarray(np.arange(5)) * 2
    assert len(st.explain(x).kernels) == 1
    x.event.wait()
    assert st.explain(x).kernels == ()
    assert x.event.done


def test_event_of_a_view_covers_later_writes_to_its_base(device):
    x = st.asarray(np.arange(6))
    view = x[::2]
    with pending_event() as gate:
        st.add(x, 1, out=x, queue=st.Queue(), depends=gate)
        event = view.event
        finish_other_work(device)
        assert not event.done
    assert_same(view, [1, 3, 5])


def test_wait_takes_arrays_memory_and_events(device):
    queues = [st.Queue() for _ in range(3)]
    memory = st.Memory(4)
    with pending_event() as gate:
        x = st.arange(3, queue=queues[0], depends=gate)
        queues[1].memset(memory, 1, depends=gate)
        event = queues[2].barrier(gate)
        st.wait(st.Event())
    st.wait(x, memory, event)
    assert (x.event.done, memory.event.done, event.done) == (True, True, True)
    with pytest.raises(TypeError, match="list"):
        st.wait([x])


@pytest.mark.devices("cpu-interpreter")
def test_event_of_a_write_is_done_once_it_has_been_waited_for(device):
    queue, memory = st.Queue(), st.Memory(1 << 16)
    for _ in range(400):
        with pending_event() as gate:
            queue.memset(memory, 1, depends=gate)
        st.wait(memory)
        assert memory.event.done


def test_wait_with_no_arguments_finishes_every_queue(device):
    with pending_event() as gate:
        events = [st.arange(3, queue=st.Queue(), depends=gate).event for _ in range(3)]
    st.wait()
    assert [event.status for event in events] == ["complete"] * 3


def test_waiting_lets_other_threads_run(device):
    with pending_event() as gate:
        event = st.Queue().barrier(gate)
        waiters = [threading.Thread(target=event.wait) for _ in range(3)]
        for waiter in waiters:
            waiter.start()
        finish_other_work(device)
        assert all(waiter.is_alive() for waiter in waiters)
    for waiter in waiters:
        waiter.join()
    assert event.done


@pytest.mark.parametrize("other", st.devices(), ids=str)
def test_events_cross_devices(device, other):
    with pending_event() as gate:
        first = st.arange(3, queue=st.Queue(other), depends=gate).event
        x = st.arange(3, queue=st.Queue(device), depends=first)
        second = x.event
        third = st.Queue(other).barrier(second)
        finish_other_work(device)
        finish_other_work(other)
        assert (first.done, second.done, third.done) == (False, False, False)
    third.wait()
    assert (first.done, second.done) == (True, True)
    assert_same(x, np.arange(3))


@pytest.fixture
def failed(device):
    """The event of work that found no memory."""
    st.wait()
    st.set_memory_limit(device, 2**28)
    try:
        yield st.ones(2**28 + 1, dtype="uint8").event
    finally:
        st.set_memory_limit(device, None)


def test_failure_reaches_whoever_waits(failed):
    async def wait():
        await failed

    assert (failed.status, failed.done) == ("failed", True)
    for action in (failed.wait, lambda: st.wait(failed), lambda: asyncio.run(wait())):
        with pytest.raises(MemoryError):
            action()
    with pytest.raises(MemoryError):
        st.to_numpy(st.arange(3, depends=failed))


def test_await_leaves_the_loop_running(device):
    async def main():
        with pending_event() as gate:
            x = st.arange(3, queue=st.Queue(), depends=gate)
            waiting = asyncio.ensure_future(x.event)
            for _ in range(10):
                await asyncio.sleep(0)
            assert not waiting.done()
        await waiting
        assert x.event.done
        await asyncio.gather(st.Event(), (x + 1).event)

    asyncio.run(main())


def test_cancelled_await_lets_the_loop_close(device):
    async def main(event):
        await asyncio.wait_for(event, 0.01)

    with pending_event() as gate, pytest.raises(TimeoutError):
        asyncio.run(main(st.Queue().barrier(gate)))


def test_times_lie_in_order(device):
    queue = st.Queue()
    start = queue.barrier()
    work = st.arange(2**20, queue=queue).event
    end = queue.barrier()
    # The events of CUDA resolve about half a microsecond.
    resolution = 2e-6
    assert 0 < work.duration <= work.seconds_since(start) + resolution
    assert work.seconds_since(start) <= end.seconds_since(start) + resolution


def test_copy_has_a_duration(device):
    assert st.Queue().memcpy(st.Memory(2**22), st.Memory(2**22)).duration > 0


def test_events_with_no_common_clock(device):
    event = st.Queue().barrier()
    with pytest.raises(ValueError, match="no time"):
        event.seconds_since(st.Event())
    for other in set(st.devices()) - {device}:
        with pytest.raises(ValueError, match="different devices"):
            event.seconds_since(st.Queue(other).barrier())


def test_timer_includes_lazy_work(device):
    began = time.perf_counter()
    with st.Timer() as timer:
        x = st.arange(2**20) * 2
    assert 0 < timer.host_seconds <= time.perf_counter() - began
    assert st.explain(x).kernels == ()
    assert timer.device_seconds > 0
    assert x.event.done


def test_timer_does_not_wait_until_it_is_read(device):
    queue = st.Queue()
    with pending_event() as gate:
        with st.Timer(queue) as timer:
            held = queue.barrier(gate)
        host_seconds = timer.host_seconds
    assert timer.device_seconds >= 0
    assert held.done
    assert timer.host_seconds == host_seconds


def test_timer_has_no_time_before_its_block_ends(device):
    with st.Timer() as timer, pytest.raises(ValueError, match="with"):
        _ = timer.device_seconds
    with pytest.raises(TypeError, match="Device"):
        st.Timer(device)
