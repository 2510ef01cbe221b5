"""An error that is found after its call belongs to the data that it affects, and damages none."""

import contextlib
import io
import os
import pickle
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from public_calls import CALLS, call
from support import as_tuple, assert_same, counting

import striate as st


@st.kernel
def copy_kernel(item, out, x):
    i = item.global_id(0)
    out[i] = x[i]


@st.kernel
def store_at(item, out, places):
    out[places[item.global_id(0)]] = 7


def gathered_badly(count):
    return st.arange(float(count))[st.arange(count) + 1]


def too_large():
    """A value that needs an array which no device can hold."""
    vast = st.sin(st.cos(st.broadcast_to(st.ones(()), 2**50)))
    return (vast[1:] - vast[:-1])[:2].max()


def on_a_worker(job):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(job).result()


STORES = {
    "update": lambda a, bad: a.__iadd__(bad),
    "assignment": lambda a, bad: a.__setitem__(..., bad),
    "overlap": lambda a, bad: st.add(a[:-1], bad[1:], out=a[1:]),
    "strided": lambda a, bad: a.__setitem__(slice(None, None, -2), bad[::2] * 2),
    "element": lambda a, bad: a.__setitem__(1, bad.sum()),
    "masked out": lambda a, bad: st.negative(a, out=a, where=bad > 1),
    "two gathers": lambda a, bad: a.__iadd__(bad + gathered_badly(len(a))),
    "many gathers": lambda a, bad: a.__iadd__(
        sum((gathered_badly(len(a)) for _ in range(40)), bad)
    ),
    "reduction": lambda a, bad: st.sum(st.stack([bad, bad]), axis=0, out=a),
    "scan": lambda a, bad: st.cumsum(bad, out=a),
    "product": lambda a, bad: st.matmul(st.ones((3, len(a))), bad, out=a[:3]),
    "indexed": lambda a, bad: a.__setitem__(st.arange(len(a)), bad),
    "through a mask": lambda a, bad: a.__setitem__(a >= 0, bad),
    "list": lambda a, bad: a.__setitem__(slice(3), [1.0, 2.0, bad[-1]]),
    "copyto": st.copyto,
    "memcpy": lambda a, bad: st.current_queue().memcpy(a, bad),
    "kernel": lambda a, bad: copy_kernel.launch(len(a), a, bad),
    "another queue": lambda a, bad: st.add(a, bad, out=a, queue=st.Queue()),
    "another device": lambda a, bad: a.__iadd__(bad.to_device("cpu").to_device(a.device)),
}


@pytest.mark.parametrize("count", [6, 3000])
@pytest.mark.parametrize("name", STORES)
def test_failed_store_writes_nothing_and_raises_once(device, name, count):
    a = st.arange(float(count))
    with pytest.raises(IndexError, match=f"index {count} is out of bounds"):
        STORES[name](a, gathered_badly(count))
        st.to_numpy(a)
    assert_same(a, np.arange(float(count)))


@pytest.mark.parametrize("name", [name for name in STORES if "gathers" not in name])
def test_store_lands_if_its_check_passes(device, name):
    a, expected = st.arange(3000.0), st.arange(3000.0)
    STORES[name](a, st.arange(3000.0)[2999 - st.arange(3000)])
    STORES[name](expected, 2999 - st.arange(3000.0))
    assert_same(a, expected)


@pytest.mark.parametrize("failing", [lambda: gathered_badly(4).max(), too_large])
@pytest.mark.parametrize("make", [st.empty, st.zeros])
def test_stores_around_a_failed_one_land(device, make, failing):
    a = make(4)
    a[0], a[1] = 1, 2
    before = a[:2] * 2
    with pytest.raises((IndexError, MemoryError)):
        value = failing()
        a[1] = value
        a[2:] = 3
        a += 1
        assert before.tolist() == [2, 4]
        st.wait()
    assert a.tolist() == [2, 3, 4, 4]


def test_destination_may_be_younger_than_the_error(device):
    bad = gathered_badly(4)
    a = st.ones(4)
    with pytest.raises(IndexError):
        a += bad
        a.tolist()
    assert a.tolist() == [1] * 4
    with pytest.raises(IndexError):
        bad.tolist()


def test_one_raise_ends_a_loop_of_failed_stores(device):
    a = st.ones(4)
    with pytest.raises(IndexError, match="index 4"):
        for _ in range(100):
            a += gathered_badly(4)
        st.wait()
    assert a.tolist() == [1] * 4


def spoiled_by(failing):
    spoiled = st.ones(4) * failing()
    with pytest.raises((IndexError, MemoryError)):
        spoiled.tolist()
    return spoiled


OVERWRITES = {
    "number": lambda a: a.fill(0),
    "gather": lambda a: st.copyto(a, st.zeros(4)[st.arange(4)]),
    "memcpy": lambda a: st.current_queue().memcpy(a, np.zeros(4)),
    "memset": lambda a: st.current_queue().memset(a, 0),
}


@pytest.mark.parametrize("name", OVERWRITES)
@pytest.mark.parametrize("failing", [lambda: gathered_badly(4).max(), too_large])
def test_spoiled_array_can_be_overwritten(device, failing, name):
    spoiled = spoiled_by(failing)
    OVERWRITES[name](spoiled)
    assert spoiled.tolist() == [0] * 4


@pytest.mark.parametrize("failing", [lambda: gathered_badly(4).max(), too_large])
def test_overwrite_that_fails_leaves_an_array_spoiled(device, failing):
    spoiled = spoiled_by(failing)
    spoiled[...] = too_large()
    for _ in range(3):
        with pytest.raises(MemoryError):
            spoiled.tolist()


def test_store_after_a_raise_has_its_own_error(device):
    a, first = st.ones(4), gathered_badly(4)
    queue = st.Queue()
    second = st.take(st.ones(4), st.full(4, 9), queue=queue)
    for bad, index in ((first, 4), (second, 9)):
        with pytest.raises(IndexError, match=f"index {index}"):
            a += bad
            a.tolist()
    assert a.tolist() == [1] * 4


@pytest.mark.devices("cpu-interpreter", "cuda")
def test_guard_outlasts_a_reuse_of_every_slot(device):
    a, bad, queue = st.ones(4), gathered_badly(4), st.Queue()
    st.add(a, bad, out=a, queue=queue)
    for _ in range(1100):
        with pytest.raises(IndexError):
            gathered_badly(3).tolist()
    with pytest.raises(IndexError, match="index 4"):
        a.tolist()
    assert a.tolist() == [1] * 4


def test_guarded_updates_of_several_threads_all_land(device):
    a, ones = st.zeros(600), st.ones(600)

    def update(_):
        for _ in range(150):
            a.__iadd__(ones[st.arange(600, device=device)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(update, range(4)))
    assert_same(a, np.full(600, 600.0))


@pytest.mark.devices("cpu-interpreter", "cpu-simt")
@pytest.mark.parametrize("name", CALLS)
def test_result_of_a_spoiled_array_is_never_read(device, name):
    """A result that can be read must be the same for any contents."""

    def results(rows):
        x = st.arange(12).reshape(4, 3)[st.asarray(rows)]
        return [each for each in as_tuple(call(name, x)) if isinstance(each, st.ndarray)]

    def readable(arrays):
        with contextlib.suppress(IndexError):
            st.wait()
        for number, array in enumerate(arrays):
            with contextlib.suppress(IndexError):
                yield number, st.to_numpy(array)

    try:
        read = dict(readable(results([1, 4])))
    except IndexError:
        return
    for rows in ([0, 1], [3, 2]) if read and name != "empty_like" and name != "empty" else ():
        sound = results(rows)
        for number, values in read.items():
            assert_same(values, sound[number])


FAILING_JOBS = {
    "indexed store": lambda a: a.__setitem__(st.arange(4) + 1, 1.0),
    "update": lambda a: a.__iadd__(gathered_badly(4)),
    "kernel": lambda a: store_at.launch(1, a, st.full(1, 4)),
    "memory": lambda a: a.__setitem__(0, too_large()),
}
READS = {
    "to_numpy": st.to_numpy,
    "element": lambda a: float(a[3]),
    "sum": lambda a: float((a + 1).sum()),
    "sorted": lambda a: st.sort(a).tolist(),
    "mask": lambda a: a[a > 0],
    "asarray": np.asarray,
    "dlpack": lambda a: np.from_dlpack(a, device="cpu"),
    "save": lambda a: st.save(io.BytesIO(), a),
    "pickle": pickle.dumps,
    "print": str,
    "wait": st.wait,
    "event": lambda a: a.event.wait(),
    "memcpy": lambda a: st.current_queue().memcpy(np.empty(4), a),
    "other device": lambda a: a.to_device("cpu").tolist(),
}


@pytest.mark.parametrize("job", FAILING_JOBS)
def test_error_of_a_worker_is_raised_by_every_kind_of_read(device, job):
    for read in READS.values():
        a = st.zeros(4)

        def work(a=a):
            with st.default_device(device):
                FAILING_JOBS[job](a)

        on_a_worker(work)
        with pytest.raises((IndexError, MemoryError)):
            read(a)
        assert a.tolist() == [0] * 4


@pytest.mark.parametrize("job", FAILING_JOBS)
def test_unrelated_read_raises_nothing(device, job):
    a, other = st.zeros(4), st.arange(3)
    earlier = a + 1
    FAILING_JOBS[job](a)
    assert (other.tolist(), int(other.sum()), earlier.tolist()) == ([0, 1, 2], 3, [1] * 4)
    st.Queue().wait()
    with pytest.raises((IndexError, MemoryError)):
        st.current_queue().wait()
    assert a.tolist() == [0] * 4


def test_each_array_raises_its_own_error(device):
    arrays = {place: st.zeros(4) for place in (5, 6, 7)}
    for place, a in arrays.items():
        store_at.launch(2, a, st.asarray([0, place]))
    for place in (6, 5, 7):
        with pytest.raises(IndexError, match=f"index {place} "):
            arrays[place].tolist()
        assert arrays[place].tolist() == [7, 0, 0, 0]


def test_barrier_raises_the_errors_before_it(device):
    queue, a = st.Queue(), st.zeros(4)
    with queue:
        first = queue.barrier()
        a += gathered_badly(4)
        second = queue.barrier()
    queue.flush()
    first.wait()
    with pytest.raises(IndexError):
        second.wait()


@pytest.mark.devices("cpu")
def test_store_into_shared_memory_raises_at_the_call(device):
    host = np.ones(4)
    a = st.from_dlpack(host)
    for name in ("update", "indexed", "kernel"):
        with pytest.raises(IndexError):
            STORES[name](a, gathered_badly(4))
    assert host.tolist() == [1] * 4


@pytest.mark.devices("cpu")
def test_failed_store_into_borrowed_memory_raises_at_the_end(device):
    host = np.ones(4)
    with pytest.raises(IndexError), st.borrow(host) as a:
        a += gathered_badly(4)
    assert host.tolist() == [1] * 4


def test_value_that_does_not_fit_is_not_stored(device):
    counts = st.ones(2, dtype="int8")
    with pytest.raises(OverflowError):
        counts[0] = st.full(1000, 3).sum()
        counts.tolist()
    assert counts.tolist() == [1, 1]


def test_copy_to_the_host_of_a_spoiled_array_writes_nothing(device):
    host = np.ones(4)
    with pytest.raises(IndexError):
        st.current_queue().memcpy(host, gathered_badly(4))
    assert host.tolist() == [1] * 4


BAD_ARGUMENTS = [
    "xp.unravel_index(11, (2, 3))",
    "xp.unravel_index(np.array([[1, -1]]), (2, 3))",
    "xp.ravel_multi_index((4, 0), (2, 3))",
    "xp.ravel_multi_index([[0, 1], [1, 3]], (2, 3))",
    "xp.choose([0, 2], [x[:2], x[2:4]])",
    "xp.choose(3, [x, x])",
    "xp.add.reduceat(x, [0, 9])",
    "xp.insert(x, [9, 1], 0)",
    "xp.delete(x, [9])",
    "xp.take(x, [9])",
    "xp.take(x, 9)",
    "x.take(np.array([-9]))",
    "xp.take_along_axis(x, np.array([9]), 0)",
    "xp.put_along_axis(x, np.array([9]), 1, 0)",
    "xp.put(x, [9], 1)",
    "x.flat[[9]]",
    "xp.add.at(x, [9], 1)",
    "xp.repeat(x, [1, 1, -1, 1, 1])",
    "xp.nanargmax([np.nan, np.nan])",
    "x ** [1, 1, -1, 1, 1]",
    "xp.power(x, np.full(5, -1))",
]


@pytest.mark.parametrize("call", BAD_ARGUMENTS)
def test_bad_arguments_from_the_host_raise_at_the_call(device, call):
    with pytest.raises((IndexError, ValueError)) as expected:
        eval(call, {"xp": np, "np": np, "x": np.arange(5)})
    x = st.arange(5)
    with pytest.raises(expected.type):
        eval(call, {"xp": st, "np": np, "x": x})
    assert x.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.lazy
def test_indices_that_have_passed_are_checked_again_only_if_they_change(device):
    x, indices, total = st.arange(5000.0), 4999 - st.arange(5000), st.zeros(5000)

    def launches_of_a_step(table):
        with counting() as growth:
            total.__iadd__(table[indices])
        return growth.launches

    launches = [launches_of_a_step(x) for _ in range(70)]
    assert launches[0] > 1 and launches[-1] == 1
    with pytest.raises(IndexError, match="index 4999"):
        launches_of_a_step(x[:-1])
    indices[7] = 5000
    with pytest.raises(IndexError, match="index 5000"):
        launches_of_a_step(x)
    assert_same(total, 70 * np.arange(4999.0, -1, -1))


ENDINGS = {
    "on the tape": ("x[st.arange(5) + 1]", ["index 5 is out of bounds"]),
    "a worker's": ("ThreadPoolExecutor().submit(x.put, st.full(1, 8), 0)", ["index 8"]),
    "a kernel's": ("fail.launch(1, x)", ["'fail'"]),
    "memory": ("y = st.broadcast_to(x[0], 2**50) + 1; x.tolist()", ["cannot allocate"]),
    "after one that was raised": (
        "a, b = x[st.full(1, 8)], x[st.full(1, 9)]\nwith suppress(IndexError): st.wait()",
        ["index 9"],
    ),
    "very many": ("for _ in range(99): x[st.full(1, 8)]", ["index 8", "98 later errors"]),
    "raised": ("with suppress(IndexError): x[st.full(1, 8)].tolist()", []),
    "none": ("y = x[st.arange(5)]", []),
}


@pytest.mark.devices("cpu-interpreter", "cuda", "opencl")
@pytest.mark.parametrize("ending", ENDINGS)
def test_error_that_nobody_met_is_printed_at_exit(device, ending):
    statements, lines = ENDINGS[ending]
    source = textwrap.dedent("""
        from concurrent.futures import ThreadPoolExecutor
        from contextlib import suppress
        import striate as st

        @st.kernel
        def fail(item, x):
            assert x[0] > 0

        x = st.arange(5)
    """)
    process = subprocess.run(
        [sys.executable, "-c", source + statements],
        env=os.environ | {"STRIATE_DEVICE": device.filter},
        capture_output=True,
        text=True,
        timeout=300,
        check=True,
    )
    printed = process.stderr.splitlines()
    assert len(printed) == len(lines), process.stderr
    assert all(part in line for part, line in zip(lines, printed, strict=True)), process.stderr
