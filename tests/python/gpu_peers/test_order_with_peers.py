"""The order of our work and a peer's, and the lifetimes of the memory that they share."""

import types

import numpy as np
import pytest
from peer_libraries import (
    ROUNDS,
    SIZE,
    filled,
    on_cuda,
    on_either,
    settled,
    take_turns,
)
from support import assert_same, counting

import striate as st

pytestmark = on_either

# Order at an exchange.


def test_peer_waits_for_our_write(peer, their_stream, queue, stall):
    for number in ROUNDS:
        x = settled(0)
        stall(queue)
        st.add(x, number, out=x, queue=queue)
        with their_stream():
            assert_same(peer.download(peer.from_dlpack(x) * 2), filled(2 * number))


def test_peers_write_waits_for_our_read(peer, their_stream, queue, stall):
    for number in ROUNDS:
        x = settled(number)
        stall(queue)
        doubled = st.multiply(x, 2, queue=queue)
        with their_stream():
            theirs = peer.from_dlpack(x)
            peer.fill(theirs, -1)
        peer.wait()
        assert_same(doubled, filled(2 * number))


def test_we_wait_for_the_peers_write(peer, their_stream, queue):
    for number in ROUNDS:
        theirs = peer.upload(filled(0))
        with their_stream():
            peer.stall()
            peer.fill(theirs, number)
            x = st.from_dlpack(theirs)
        assert_same(st.multiply(x, 2, queue=queue), filled(2 * number))


@pytest.mark.parametrize(
    "copy", [st.asarray, lambda a: st.from_dlpack(a, copy=True)], ids=["asarray", "from_dlpack"]
)
def test_peer_may_overwrite_what_we_have_copied(peer, their_stream, queue, stall, copy):
    for number in ROUNDS:
        theirs = peer.upload(filled(number))
        stall(queue)
        with their_stream(), queue:
            x = copy(theirs)
            peer.fill(theirs, -1)
        assert_same(x, filled(number))
        peer.wait()


def test_borrow_is_lazy_and_ordered_at_both_ends(peer, their_stream, queue, stall):
    def compute(x):
        x += 1
        x *= 2

    for number in ROUNDS:
        theirs = peer.upload(filled(0))
        with their_stream():
            peer.stall()
            peer.fill(theirs, number)
            with queue, st.borrow(theirs) as x:
                compute(x)
            assert_same(peer.download(theirs), filled(2 * number + 2))
            with queue, st.borrow(theirs) as x:
                stall(queue)
                compute(x)
            assert_same(peer.download(theirs), filled(4 * number + 6))

    theirs = peer.upload(filled(0))
    with counting() as count, queue, st.borrow(theirs) as x:
        compute(x)
    assert count.launches == 1


# Order after it.


def test_default_stream_needs_no_more_waits_after_an_export(peer, queue, stall):
    x = settled(0)
    take_turns(peer, peer.from_dlpack(x), x, queue, stall)


def test_default_stream_needs_no_more_waits_after_an_import(peer, queue, stall):
    theirs = peer.upload(filled(0))
    take_turns(peer, theirs, st.from_dlpack(theirs), queue, stall)


@on_cuda
def test_consumer_that_names_no_stream_needs_no_waits(peer, queue, stall):
    # So does mpi4py, which then uses the memory outside all of our streams.
    def without_stream(x):
        return types.SimpleNamespace(
            __dlpack__=lambda **options: x.__dlpack__(**options | {"stream": -1}),
            __dlpack_device__=x.__dlpack_device__,
        )

    stream = peer.new_stream()
    for number in ROUNDS:
        x = settled(0)
        stall(queue)
        st.add(x, number, out=x, queue=queue)
        with peer.using(stream):
            theirs = peer.from_dlpack(without_stream(x))
            assert_same(peer.download(theirs), filled(number))
            stall(queue)
            st.multiply(x, 2, out=x, queue=queue)
            assert_same(peer.download(theirs), filled(2 * number))
            stall(queue)
            queue.memcpy(x, st.full(SIZE, 7, np.int32, queue=queue))
            assert_same(peer.download(theirs), filled(7))


@on_cuda
def test_side_stream_stays_in_order_as_a_queue(peer, device, stall):
    theirs, stream = peer.upload(filled(0)), peer.new_stream()
    with peer.using(stream):
        take_turns(peer, theirs, st.from_dlpack(theirs), st.Queue(device, stream=stream), stall)


# Lifetimes.


def test_peers_memory_is_not_reused_under_our_work(peer, their_stream, queue, stall):
    for number in ROUNDS:
        with their_stream():
            x = st.from_dlpack(peer.full(number))
            stall(queue)
            doubled = st.multiply(x, 2, queue=queue)
            del x
            noise = [peer.full(-1) for _ in range(8)]
        assert_same(doubled, filled(2 * number))
        peer.wait()
        del noise


def test_our_memory_is_not_reused_under_the_peers_work(peer, queue):
    for number in ROUNDS:
        theirs = peer.from_dlpack(st.full(SIZE, number, np.int32, queue=queue))
        peer.stall()
        doubled = theirs * 2
        del theirs
        st.wait(*(st.full(SIZE, -1, np.int32, queue=queue) for _ in range(8)))
        assert_same(peer.download(doubled), filled(2 * number))
