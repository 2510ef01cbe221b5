"""Real clusters, on loopback. Workers import this module to find its functions."""

# ruff: noqa: E402

import contextlib
import os
import signal
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
from gates import PATIENCE_SECONDS
from support import assert_same

import striate as st

distributed = pytest.importorskip("distributed")

import dask
import dask.array as da
import psutil
from benchmarks import dask_chunks

from striate.dask import local_cluster

ACCELERATOR = [device.filter for device in (st.devices("cuda") or st.devices("opencl"))[:1]]
# Unlike devices, so that an array on the wrong one cannot go unnoticed.
DEVICES = ["cpu", *(ACCELERATOR or ["cpu"])]
each_worker = pytest.mark.parametrize("worker", range(len(DEVICES)), ids=DEVICES)


@contextlib.contextmanager
def connected(devices, **options):
    # Dask sets variables for its workers in this process, where other tests would inherit them.
    with (
        mock.patch.dict(os.environ),
        local_cluster(devices, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        client.wait_for_workers(len(devices), PATIENCE_SECONDS)
        yield client


@pytest.fixture(scope="module")
def client():
    with connected(DEVICES) as client:
        yield client


def call(client, worker, function, *arguments):
    future = client.submit(function, *arguments, workers=[worker], pure=False)
    return future.result(PATIENCE_SECONDS)


def compute(client, array, **options):
    return client.compute(array, **options).result(PATIENCE_SECONDS)


def finish(client, work):
    with client.as_current():
        distributed.wait(work, PATIENCE_SECONDS)


def ramp(length, chunk):
    with dask.config.set({"array.backend": "striate"}):
        return da.arange(length, chunks=chunk, dtype="int64")


def default_devices(client):
    return [call(client, worker, lambda: st.Device().filter) for worker in range(len(DEVICES))]


def test_workers_have_a_device_each_and_share_the_cores(client):
    assert default_devices(client) == DEVICES
    cores = call(client, 0, lambda: st.Device("cpu").compute_units)
    assert cores == max(1, st.Device("cpu").compute_units // 2)


def test_everything_listens_on_loopback(client):
    hosts = {
        connection.laddr.ip
        for pid in (os.getpid(), *client.run(os.getpid).values())
        for connection in psutil.Process(pid).net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert hosts == {"127.0.0.1"}


@each_worker
def test_arrays_arrive_on_the_device_of_the_receiver(client, worker):
    def describe(*arrays):
        return {x.device.filter for x in arrays}, sum(arrays)

    from_peer = client.submit(st.arange, 4, workers=[1 - worker], pure=False)
    scattered = client.scatter(st.arange(4), workers=[worker], hash=False)
    devices, total = call(client, worker, describe, from_peer, scattered, st.arange(8)[::2])
    assert devices == {DEVICES[worker]}
    assert total.device == st.Device()
    assert_same(total, 4 * np.arange(4))


@each_worker
def test_memory_and_values_arrive_there_too(client, worker):
    def describe(memory, value):
        return memory.device.filter, memory.tolist(), value.device.filter, hash(value)

    x = st.arange(4)
    name = DEVICES[worker]
    sent = st.Memory.from_array(x), x.sum()
    assert call(client, worker, describe, *sent) == (name, [0, 1, 2, 3], name, 6)


def test_chunks_are_made_on_the_workers_devices_and_meet(client):
    x = ramp(64, 8)
    for worker, name in enumerate(DEVICES):
        here = x.map_blocks(lambda b, name=name: b * (b.device.filter == name), dtype=x.dtype)
        assert_same(compute(client, here, workers=[worker]), np.arange(64))
    first, second = (client.persist(x + worker, workers=[worker]) for worker in (0, 1))
    host = np.arange(64)
    assert_same(compute(client, first.mean()), host.mean())
    assert_same(
        compute(client, (first * second[::-1]).argmax()), np.argmax(host * (host + 1)[::-1])
    )


@each_worker
def test_a_task_fuses_its_operations_and_leaves_nothing_pending(client, worker):
    length = 1 << 20
    x = client.persist(ramp(length, length), workers=[worker])
    finish(client, x)
    before = call(client, worker, lambda: st.stats().launches)
    y = client.persist(da.where(x % 3 == 0, x * x, -x) + 1, workers=[worker])
    (future,) = distributed.futures_of(y)
    finish(client, future)
    assert call(client, worker, lambda: st.stats().launches) == before + 1
    assert call(client, worker, lambda chunk: chunk.event.done, future)
    assert client.nbytes([future.key], summary=False) == {future.key: 8 * length}
    host = np.arange(length)
    assert_same(compute(client, y), np.where(host % 3 == 0, host * host, -host) + 1)


def bad_index():
    return st.ones(1 << 16)[st.arange(1 << 16) + 1]


def bad_index_and_a_failure():
    spoiled = bad_index()
    raise ValueError(spoiled.shape)


def too_large():
    column = st.arange(1 << 22)
    return column[:, None] + column


@each_worker
@pytest.mark.parametrize(
    ("task", "error"),
    [(bad_index, IndexError), (bad_index_and_a_failure, IndexError), (too_large, MemoryError)],
)
def test_an_error_on_the_device_fails_its_own_task_alone(client, worker, task, error):
    future = client.submit(task, workers=[worker], pure=False)
    assert isinstance(future.exception(PATIENCE_SECONDS), error)
    assert call(client, worker, lambda: st.arange(4).sum()) == 6


def test_coroutines_run(client):
    async def answer():
        return 42

    assert call(client, 0, answer) == 42


def die_once(chunk, marker):
    if int(chunk[0]) == 32 and not marker.exists():
        marker.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return chunk


def test_a_killed_worker_costs_no_result(tmp_path):
    with connected(DEVICES) as client:
        x = client.persist(ramp(64, 8) ** 2 // 32)
        finish(client, x)
        marker, before = tmp_path / "killed", set(client.run(os.getpid).values())
        y = x.map_blocks(die_once, marker, meta=x._meta)
        host = np.arange(64) ** 2 // 32
        assert_same(compute(client, y + x[::-1]), host + host[::-1])
        assert int(marker.read_text()) in before
        client.wait_for_workers(len(DEVICES), PATIENCE_SECONDS)
        assert default_devices(client) == DEVICES


def test_a_worker_joins_from_the_command_line():
    settings = {"STRIATE_DEVICE": DEVICES[1], "DASK_STRIATE__DEVICE_LIMIT": "1kB"}
    options = "--worker-class striate.dask.Worker --name joined --nthreads 2 --memory-limit 4GB"
    private = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    with connected(["cpu"]) as client:
        command = [sys.executable, "-m", "dask", "worker", client.scheduler.address]
        command += [*options.split(), *private.split()]
        with subprocess.Popen(command, env=os.environ | settings, process_group=0) as process:
            try:
                client.wait_for_workers(2, PATIENCE_SECONDS)
                assert call(client, "joined", lambda: st.Device().filter) == DEVICES[1]
                limit = call(client, "joined", lambda: distributed.get_worker().data.device.n)
                assert limit == 1000
                total = compute(client, ramp(1000, 100).cumsum(0).sum(), workers=["joined"])
                assert total == np.arange(1000).cumsum().sum()
            finally:
                os.killpg(process.pid, signal.SIGKILL)


def tiers(dask_worker):
    store = dask_worker.data
    return store.device.total_weight, store.spilled_total.memory


@pytest.mark.parametrize(
    "devices", [["cpu", "cpu"], *([name] for name in ACCELERATOR)], ids="+".join
)
def test_a_data_set_larger_than_memory_spills(devices, tmp_path):
    memory, on_device, length, chunk = 1200 << 20, 64 << 20, 5 << 25, 1 << 21
    assert 8 * length > memory
    limits = {"memory_limit": memory // len(devices), "device_limit": on_device}
    with connected(devices, local_directory=str(tmp_path), **limits) as client:
        workers = client.run(os.getpid)
        x = client.persist(ramp(length, chunk) * 3)
        finish(client, x)
        device_bytes, disk_bytes = zip(*client.run(tiers).values(), strict=True)
        assert max(device_bytes) <= on_device
        assert any(device_bytes) == (devices[0] != "cpu")
        assert sum(disk_bytes) >= 8 * length - memory
        assert compute(client, (x + 1).sum()) == 3 * length * (length - 1) // 2 + length
        assert client.run(os.getpid) == workers


@pytest.mark.parametrize(
    ("devices", "error", "message"),
    [
        (list, ValueError, "empty"),
        (lambda: "cpu", TypeError, "must be a list"),
        (lambda: ["cuda:99"], st.DeviceError, "cuda:99"),
        (lambda: st.Device("cpu").partition(1), ValueError, "only in this process"),
    ],
)
def test_bad_devices_are_refused_before_anything_starts(devices, error, message):
    with pytest.raises(error, match=message):
        local_cluster(devices())


def test_the_benchmark_runs_and_catches_a_wrong_result(monkeypatch, capsys):
    def wrong(x, y):
        return x.sum() + isinstance(x._meta, st.ndarray)

    monkeypatch.setitem(dask_chunks.PIPELINES, "wrong", wrong)
    sizes = ["--size", "2^10", "--chunk", "2^9", "--workers", "1"]
    with mock.patch.dict(os.environ):
        assert dask_chunks.main([*sizes, "--rounds", "1", "--repeats", "1", "--warm-up", "0"]) == 1
    output = capsys.readouterr()
    assert all(f"| {name} |" in output.out for name in dask_chunks.PIPELINES)
    assert output.err.count("failed on") == 1
    assert "striate failed on wrong: WrongResult" in output.err
