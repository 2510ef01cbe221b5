"""Items that wait for each other make progress."""

import pytest
from support import run_python

import striate as st

independent = pytest.mark.devices("cpu-interpreter", "cpu-compiled", "cuda")


@pytest.fixture(params=["plain", "checked"])
def mode(request, device_id, monkeypatch):
    """Each test defines its own kernels, since the setting is read when they are built."""
    if request.param == "checked":
        if device_id != "cpu-interpreter":
            pytest.skip("the checked mode has one tier")
        monkeypatch.setenv("STRIATE_CHECK", "1")


def integers(shape):
    return st.zeros(shape, st.int32)


def count_under_a_lock(item, lock, total, rounds):
    for _ in range(rounds):
        while st.atomic.compare_exchange(lock, 0, 0, 1, order="acquire") != 0:
            pass
        total[0] += 1
        st.atomic.store(lock, 0, 0, order="release")


@independent
@pytest.mark.parametrize(("extents", "group"), [((300,), None), ((7, 9), (2, 5))])
def test_spin_lock(device, mode, extents, group):
    total = integers(1)
    st.kernel(count_under_a_lock).launch(extents, integers(1), total, 3, group=group)
    assert total[0] == 3 * st.empty(extents).size


@independent
def test_a_semaphore_waits_though_it_looks_like_a_retry(device):
    @st.kernel
    def enter(item, free, total):
        while True:
            count = st.atomic.load(free, 0)
            if count > 0 and st.atomic.compare_exchange(free, 0, count, count - 1) == count:
                break
        st.atomic.add(total, 0, 1)
        st.atomic.add(free, 0, 1)

    free, total = integers(1) + 2, integers(1)
    enter.launch(100, free, total)
    assert (free[0], total[0]) == (2, 100)


@independent
def test_ticket_lock_serves_in_order(device, mode):
    @st.kernel
    def queue_up(item, counters, log):
        ticket = st.atomic.add(counters, 0, 1)
        while st.atomic.load(counters, 1) != ticket:
            pass
        st.atomic.fence()
        log[ticket + 1] = log[ticket] + 2
        st.atomic.fence()
        st.atomic.add(counters, 1, 1)

    log = integers(257)
    queue_up.launch(256, integers(2), log)
    assert log.tolist() == list(range(0, 514, 2))


@independent
def test_each_item_waits_for_the_next_and_keeps_its_own_values(device, mode):
    @st.kernel
    def relay(item, x, ready, sums):
        i = item.global_id(0)
        mine = st.private_array(2, st.int32)
        mine[0], mine[1] = x[i], i
        half, spins = x[i] / 2, 0
        while i + 1 < len(x) and st.atomic.load(ready, i + 1, order="acquire") == 0:
            spins += 1
        rest = sums[i + 1] if i + 1 < len(x) else 0
        sums[i] = rest + half + mine[0] // (mine[1] + 1) + (spins < 0)
        st.atomic.store(ready, i, 1, order="release")

    x, sums = 2 * st.arange(1, 101, dtype=st.int32), st.zeros(100, st.float32)
    relay.launch(100, x, integers(100), sums, group=(16,))
    assert sums.tolist() == [sum(k + 3 for k in range(i, 100)) for i in range(100)]


@independent
def test_groups_meet_through_a_counter_and_keep_their_tiles(device, mode):
    @st.kernel
    def rotate(item, arrivals, firsts, out):
        tile = st.local_array(8, st.int32)
        own, group, groups = item.local_id(0), item.group_id(0), item.group_count(0)
        tile[own] = item.global_id(0)
        for step in range(2):
            item.barrier()
            if own == 0:
                firsts[step, group] = tile[7]
                st.atomic.add(arrivals, 0, 1, order="release")
                while st.atomic.load(arrivals, 0, order="acquire") < groups * (step + 1):
                    pass
            item.barrier()
            tile[own] += firsts[step, (group + 1) % groups]
        out[item.global_id(0)] = tile[own]

    out = integers(40)
    rotate.launch(40, integers(1), integers((2, 5)), out, group=(8,))
    expected = list(range(40))
    for _ in range(2):
        expected = [x + expected[(i // 8 + 1) % 5 * 8 + 7] for i, x in enumerate(expected)]
    assert out.tolist() == expected


@independent
def test_a_whole_group_waits_in_a_loop_with_barriers(device, mode):
    @st.kernel
    def wait_for_the_last(item, flag, out):
        seen = st.local_array(1, st.int32)
        if item.global_id(0) == len(out) - 1:
            st.atomic.store(flag, 0, 5)
        while True:
            item.barrier()
            if item.local_id(0) == 0:
                seen[0] = st.atomic.load(flag, 0)
            item.barrier()
            if seen[0] != 0:
                break
        out[item.global_id(0)] = seen[0]

    out = integers(12)
    wait_for_the_last.launch(12, integers(1), out, group=(4,))
    assert out.tolist() == [5] * 12


@independent
def test_a_lock_in_local_memory(device, mode):
    @st.kernel
    def count(item, out):
        shared = st.local_array(2, st.int32)
        if item.local_id(0) < 2:
            shared[item.local_id(0)] = 0
        item.barrier()
        while st.atomic.exchange(shared, 0, 1, order="acquire", scope="group") == 1:
            pass
        shared[1] += 1
        st.atomic.store(shared, 0, 0, order="release", scope="group")
        item.barrier()
        out[item.global_id(0)] = shared[1]

    out = integers(80)
    count.launch(80, out, group=(40,))
    assert out.tolist() == [40] * 80


@independent
def test_waits_of_other_forms(device):
    @st.kernel
    def wait(item, flags, out):
        i = item.global_id(0)
        if i == 0:
            # A plain load, which the fence makes fresh.
            while flags[0] == 0:
                st.atomic.fence()
        elif i == 1:
            # Its polls change all the time.
            while st.atomic.add(flags, 3, 1) < 0 or st.atomic.load(flags, 1) == 0:
                pass
        elif i == 2:
            for _ in range(2**62):
                if st.atomic.load(flags, 2) != 0:
                    break
        elif i == len(out) - 1:
            for k in range(3):
                st.atomic.store(flags, k, 1)
        out[i] = i

    out = integers(12)
    wait.launch(12, integers(4), out, group=(4,))
    assert out.tolist() == list(range(12))


@pytest.mark.devices("cpu-interpreter")
def test_the_checked_mode_finds_a_race_beside_a_lock(device, monkeypatch):
    monkeypatch.setenv("STRIATE_CHECK", "1")

    @st.kernel
    def unfenced(item, flag, data):
        if item.global_id(0) == 0:
            while st.atomic.load(flag, 0) == 0:
                pass
            data[1] = data[0]
        else:
            data[0] = 1
            st.atomic.store(flag, 0, 1)

    with pytest.raises(st.CheckError, match="data race on element 0 of 'data'"):
        unfenced.launch(2, integers(1), integers(2), group=(1,)).wait()


@pytest.mark.devices("cpu-interpreter")
def test_only_kernels_that_may_wait_keep_state(device):
    @st.kernel
    def gather(item, x, counters, best):
        for k in range(item.global_id(0), len(x), 7):
            x[st.atomic.add(counters, 0, 1) % len(x)] = k
            st.atomic.max(best, 0, x[k])
            # These retry, but only after another item has got through.
            old = st.atomic.load(best, 0)
            while (seen := st.atomic.compare_exchange(best, 0, old, old * x[k])) != old:
                old = seen
            while True:
                count = st.atomic.load(counters, k)
                if count > 9 or st.atomic.compare_exchange(counters, k, count, count * 2) == count:
                    break

    def buffers(kernel, *arguments):
        return kernel.inspect(4, *arguments).source.count("buffer @")

    plain = buffers(st.kernel(lambda item, a, b, c: None), *[integers(1)] * 3)
    assert buffers(gather, st.zeros(9), integers(1), st.zeros(1)) == plain
    assert buffers(st.kernel(count_under_a_lock), integers(1), integers(1), 1) > plain


def test_one_thread_runs_all_the_groups_that_wait():
    script = """
        import striate as st

        @st.kernel
        def meet(item, count, out):
            st.atomic.add(count, 0, 1)
            while st.atomic.load(count, 0) < len(out):
                pass
            out[item.global_id(0)] = 1

        out = st.zeros(20_000, st.int32, device="cpu")
        meet.launch(out.shape, st.zeros(1, st.int32, device="cpu"), out)
        assert out.sum() == 20_000
    """
    run_python(script, STRIATE_NUM_THREADS="1")


@pytest.mark.devices("opencl")
def test_opencl_on_a_cpu_takes_locks_and_reports_a_wait_that_cannot_end(device):
    if device.type != "cpu":
        pytest.skip("OpenCL promises nothing of a GPU")
    total = integers(1)
    st.kernel(count_under_a_lock).launch(64, integers(1), total, 2)
    assert total[0] == 128

    @st.kernel
    def wait(item, flag):
        while st.atomic.load(flag, 0) == 0:
            pass

    with pytest.raises(ValueError, match="waits for an item that the OpenCL device does not run"):
        wait.launch(64, integers(1)).wait()
