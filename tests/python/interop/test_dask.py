"""striate arrays as Dask's chunks, in this process."""

import numpy as np
import pytest
from support import assert_same, assert_within, run_python, whole_numbers

import striate as st

pytest.importorskip("distributed")

import dask
import dask.array as da
from dask.sizeof import sizeof

from striate.dask._store import Store

pytestmark = pytest.mark.devices("cpu-interpreter", "opencl", "cuda")

HOST = whole_numbers((8, 6), "float64")


def assigned(x):
    x = x.copy()
    x[2:7, 1] = 3
    return x


OPERATIONS = {
    "elementwise": lambda x: da.where(x > 0, da.sin(x), x * HOST).astype("float64"),
    "sum": lambda x: x.sum(),
    "mean": lambda x: x.mean(axis=0),
    "std": lambda x: x.std(axis=1),
    "nanstd": lambda x: da.nanstd(da.where(x > 2, np.nan, x), ddof=1),
    "nanmean": lambda x: da.nanmean(da.where(x > 2, np.nan, x), axis=0),
    "argmax": lambda x: x.argmax(axis=0),
    "argmin": lambda x: (x + np.arange(48).reshape(8, 6) / 100).argmin(split_every=2),
    "tensordot": lambda x: da.tensordot(x, x.T, 1),
    "cumsum": lambda x: x.cumsum(axis=0),
    "rechunk": lambda x: x.T.rechunk((2, 5)).reshape(-1),
    "index": lambda x: x[[7, 1, 3], ::-1],
    "mask": lambda x: x[x > 0],
    "assign": assigned,
    "join": lambda x: da.concatenate([x, da.zeros_like(x)]),
    "matmul": lambda x: x @ x.T,
    "einsum": lambda x: da.einsum("ij,kj->ik", x, x),
    "overlap": lambda x: x.map_overlap(lambda b: b + np.roll(b, 1, 0), 1, boundary="reflect"),
    "percentile": lambda x: da.percentile(x[:, 0], [50]),
}


@pytest.fixture(autouse=True)
def on_this_thread():
    """The device under test is the default of this thread alone."""
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize("name", OPERATIONS)
def test_operations_stay_on_the_device_and_equal_numpy(device, name):
    x = da.from_array(HOST, chunks=(4, 3))
    result = OPERATIONS[name](x.to_backend("striate")).compute()
    assert result.device == device
    assert_within(result, OPERATIONS[name](x).compute(), 1e-13)


@pytest.mark.parametrize(
    ("name", "arguments"), [("ones", [7]), ("zeros", [7]), ("full", [7, 2]), ("arange", [2, 9])]
)
def test_the_backend_creates_chunks(device, name, arguments):
    with dask.config.set({"array.backend": "striate"}):
        x = getattr(da, name)(*arguments, chunks=3, dtype="int16")
        assert da.empty(7, chunks=3).compute().device == device
    ours, theirs = dask.compute(x, getattr(da, name)(*arguments, chunks=3, dtype="int16"))
    assert (ours.device, type(theirs)) == (device, np.ndarray)
    assert_same(ours, theirs)


@pytest.mark.parametrize("generator", [da.random.default_rng, da.random.RandomState])
def test_random_chunks_follow_the_seed_and_differ_from_each_other(device, generator):
    with dask.config.set({"array.backend": "striate"}):
        first, again, other = (
            generator(seed).uniform(size=40, chunks=10).compute() for seed in (1, 1, 2)
        )
    assert first.device == device
    assert_same(first, again)
    assert len({*first.tolist(), *other.tolist()}) == 80


@pytest.mark.parametrize("generator", [da.random.default_rng, da.random.RandomState])
def test_equal_seeds_keep_each_back_ends_own_numbers(device, generator):
    def draws(backend):
        with dask.config.set({"array.backend": backend}):
            rng, means = generator(1), da.arange(6.0, chunks=3)
            arrays = [rng.normal(size=6, chunks=3), rng.normal(means), rng.poisson(np.ones(4))]
            return [*arrays, rng.choice(50, size=6, chunks=3)]

    alone = dask.compute(*draws("striate")) + dask.compute(*draws("numpy"))
    for backend in ("striate", "numpy"):
        with dask.config.set({"array.backend": backend}):
            together = dask.compute(*draws("striate"), *draws("numpy"))
        assert [type(x) for x in together] == [st.ndarray] * 4 + [np.ndarray] * 4
        for x, expected in zip(together, alone, strict=True):
            assert_same(x, expected)


def test_chunks_convert_both_ways_and_mix_with_arrays(device):
    x = da.from_array(HOST, chunks=4).to_backend("striate")
    assert x.to_backend("striate") is x
    result = (st.asarray(HOST) + x + st.asarray(HOST)).to_backend("numpy").compute()
    assert type(result) is np.ndarray
    assert_same(result, 3 * HOST)


def test_sizes_count_distinct_elements(device):
    x = st.ones((10, 20), "float32")
    views = [x, x[::2], st.broadcast_to(x, (5, 10, 20)), x[:0], x[0, 0]]
    assert list(map(sizeof, views)) == [800, 400, 800, 0, 4]


@pytest.mark.devices("opencl", "cuda")
def test_the_least_recently_used_result_moves_to_the_host_and_back(device):
    store = Store({}, device_limit=2 * HOST.nbytes + 8)
    store["nested"] = {"parts": [st.asarray(HOST), st.asarray(HOST).sum()], "count": 3}
    store["used"], store["text"] = st.asarray(HOST + 1), "needs no device"
    st.wait()
    held = st.stats().bytes_in_use
    store["new"] = st.asarray(HOST + 2)
    st.wait()
    assert st.stats().bytes_in_use <= held
    assert (set(store.device), set(store.host)) == ({"used", "new"}, {"nested", "text"})
    assert sizeof(store.host["nested"]) > HOST.nbytes

    assert_same(store["used"], HOST + 1)
    whole, total = store["nested"]["parts"]
    assert (whole.device, hash(total), store["nested"]["count"]) == (device, hash(HOST.sum()), 3)
    assert_same(whole, HOST)
    assert (set(store.device), set(store.host)) == ({"used", "nested"}, {"new", "text"})
    del store["new"], store["used"]
    assert sorted(store) == ["nested", "text"]


def test_striate_does_not_import_dask_and_dask_finds_striate():
    source = """
        import sys
        import striate as st
        assert "dask" not in sys.modules
        from dask.sizeof import sizeof
        print(sizeof(st.ones(1000)))
    """
    assert run_python(source) == "8000\n"
