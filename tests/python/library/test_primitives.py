"""Scans, selections, sorts, scatters and counts at sizes that span their tiles and chunks."""

import numpy as np
import pytest
from support import assert_same, assert_within, run_python, whole_numbers

import striate as st


def scattered(size, dtype, seed=0):
    """Values over the whole range of the dtype, with ties, and for floats both zeros and NaNs."""
    rng = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    values = rng.integers(0, 256, size * dtype.itemsize, np.uint8).view(dtype)
    values[rng.integers(0, size, size // 4)] = values[rng.integers(0, size, size // 4)]
    if dtype.kind == "f":
        odd = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf], dtype)
        values[rng.integers(0, size, size // 16)] = rng.choice(odd, size // 16)
    return values


@pytest.mark.parametrize("dtype", ["int8", "float32", "int64", "complex128"])
@pytest.mark.parametrize("shape", [(65,), (4100,), (300_001,), (3, 40_000), (700, 70), (9000, 3)])
def test_running_sums(device, dtype, shape):
    host = whole_numbers(shape, dtype)
    x = st.asarray(host)
    for axis in range(len(shape)):
        assert_same(st.cumsum(x, axis), np.cumsum(host, axis), f"axis {axis}")


@pytest.mark.devices("cpu-interpreter", "cpu-simt", "cuda")
def test_running_sum_over_three_levels_of_tiles(device):
    host = whole_numbers(8_500_004, "int32")
    assert_same(st.cumsum(st.asarray(host), dtype=st.int32), np.cumsum(host, dtype=np.int32))


def test_running_results_of_other_ufuncs(device):
    host = np.random.default_rng(0).normal(size=70_001)
    host[60_000] = np.nan
    x = st.asarray(host)
    assert_same(st.maximum.accumulate(x[1:]), np.maximum.accumulate(host[1:]))
    assert_same(st.subtract.accumulate(x[:3000]), np.subtract.accumulate(host[:3000]))
    assert_same(st.fmin.reduce(x), np.fmin.reduce(host))
    assert_same(st.logical_xor.accumulate(x > 0), np.logical_xor.accumulate(host > 0))


def test_running_sum_is_as_accurate_as_numpys_and_repeats_its_bits(device):
    host = np.random.default_rng(0).random(400_000, np.float32)
    exact = np.cumsum(host, dtype=np.float64)
    first, *others = (st.to_numpy(st.cumsum(st.asarray(host))) for _ in range(3))
    assert np.abs(first - exact).max() <= np.abs(np.cumsum(host) - exact).max()
    shifted = st.asarray(np.r_[np.float32(0), host])[1:]
    for other in (*others, st.cumsum(shifted)):
        assert_same(other, first)


def test_running_product_stays_zero_where_later_factors_would_overflow(device):
    assert not st.cumprod(st.arange(5000.0)).any()


@pytest.mark.parametrize("size", [1, 1024, 1089, 200_003])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 1])
def test_mask_selection(device, size, share):
    host = whole_numbers(size, "float32")
    mask = np.random.default_rng(1).random(size) < share
    assert_same(st.asarray(host)[st.asarray(mask)], host[mask])
    assert_same(st.flatnonzero(st.asarray(mask)), np.flatnonzero(mask))


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64", "float64"])
@pytest.mark.parametrize("shape", [(300, 3), (5, 2048), (3, 2049), (1, 70_001)])
def test_sort_is_stable_and_keeps_every_bit(device, dtype, shape):
    host = scattered(shape[0] * shape[1], dtype).reshape(shape)
    order = np.argsort(host, stable=True)
    x = st.asarray(host)
    assert_same(st.argsort(x), order)
    assert st.sort(x).tobytes() == np.take_along_axis(host, order, 1).tobytes()


@pytest.mark.parametrize("pattern", ["equal", "rising", "falling", "two values"])
def test_sort_of_regular_patterns(device, pattern):
    steps = np.arange(70_000, dtype=np.float32)
    host = {"equal": steps * 0, "rising": steps, "falling": -steps, "two values": steps % 2}[
        pattern
    ]
    assert_same(st.argsort(st.asarray(host)), np.argsort(host, stable=True))
    assert_same(st.sort(st.asarray(host)), np.sort(host, stable=True))


def test_descending_sort_is_stable(device):
    host = whole_numbers(3000, "float32")
    x = st.asarray(host)
    assert_same(st.argsort(x, descending=True), np.argsort(-host, stable=True))
    assert_same(st.sort(x, descending=True), np.sort(host)[::-1])


@pytest.mark.parametrize("rank", [0, 777, 50_000, 99_999])
def test_selection(device, rank):
    host = scattered(100_000, "float32")
    x = st.asarray(host)
    for result in (st.to_numpy(st.partition(x, rank)), host[st.to_numpy(st.argpartition(x, rank))]):
        settled = np.r_[np.sort(result[:rank]), result[rank], np.sort(result[rank + 1 :])]
        np.testing.assert_array_equal(settled, np.sort(host))
        assert_same(np.sort(result.view(np.uint32)), np.sort(host.view(np.uint32)))


@pytest.mark.parametrize("dtype", ["int8", "uint16", "float64"])
def test_order_statistics_of_long_rows(device, dtype):
    host = scattered(2 * 70_001, dtype).reshape(2, -1)
    expected = np.nanquantile(host, [0, 0.3, 1], 1, method="lower")
    assert_same(st.nanquantile(st.asarray(host), [0, 0.3, 1], 1, method="lower"), expected)


def test_quantiles_of_a_long_row(device):
    host = np.random.default_rng(0).normal(size=150_000).astype(np.float32)
    assert_same(st.median(st.asarray(host)), np.median(host))
    assert_same(st.quantile(st.asarray(host), [0.01, 0.02]), np.quantile(host, [0.01, 0.02]))


@pytest.mark.devices("cpu-interpreter")
def test_sort_does_not_depend_on_the_number_of_threads(device):
    source = """
        import zlib, numpy as np, striate as st
        from library.test_primitives import scattered
        host = scattered(300_000, "float32")
        order = np.argsort(host, stable=True)
        x = st.asarray(host, device="cpu")
        print(st.sort(x).tobytes() == host[order].tobytes(), st.array_equal(st.argsort(x), order))
        for ranks in (777, [50_000, 150_000]):
            print(zlib.crc32(st.argpartition(x, ranks).tobytes()))
    """
    outputs = {run_python(source, STRIATE_NUM_THREADS=threads) for threads in (1, 7)}
    assert [output.splitlines()[0] for output in outputs] == ["True True"]


@pytest.mark.parametrize("writes", [100, 1500, 30_000])
@pytest.mark.parametrize("shape", [(50,), (70_000,), (40, 3)])
def test_last_write_wins_and_updates_come_in_order(device, writes, shape):
    rng = np.random.default_rng(0)
    indices = rng.integers(-shape[0], shape[0], writes)
    values = whole_numbers((writes, *shape[1:]), "float32")

    def program(xp):
        stored, summed, halved = (xp.ones(shape, xp.float32)[::-1] for _ in range(3))
        counted = xp.zeros(shape, xp.int32)
        where, what = xp.asarray(indices), xp.asarray(values)
        stored[where] = what
        xp.add.at(summed, where, what)
        xp.subtract.at(halved, where, what / 7)
        xp.add.at(counted, where, 1)
        return stored, summed, halved, counted

    for result, wanted in zip(program(st), program(np), strict=True):
        assert_same(result, wanted)


def test_float_updates_of_few_targets_are_accurate_and_repeat_their_bits(device):
    rng = np.random.default_rng(0)
    indices, values = rng.integers(0, 9, 600_000) // 8, rng.random(600_000, np.float32)
    results = [st.zeros(2, st.float32) for _ in range(2)]
    for result in results:
        st.add.at(result, st.asarray(indices), st.asarray(values))
    assert_same(results[0], results[1])
    exact, numpys = np.bincount(indices, values), np.zeros(2, np.float32)
    np.add.at(numpys, indices, values)
    assert (np.abs(st.to_numpy(results[0]) - exact) <= np.abs(numpys - exact)).all()


def test_reduceat_over_long_and_short_segments(device):
    host = whole_numbers((300_000, 2), "float32")
    starts = [0, 1, 63, 4097, 4097, 299_000, 5]
    assert_same(st.add.reduceat(st.asarray(host), starts), np.add.reduceat(host, starts))


def test_segments_are_summed_accurately(device):
    assert st.add.reduceat(st.ones(4000, st.float16), [0]).tolist() == [4000]
    assert st.add.reduceat(st.full(4000, 0.1, st.float32), [0]).tolist() == [400]


def test_power_over_segments_checks_only_its_exponents(device):
    assert st.power.reduceat(st.asarray([2, 2, -3, 2]), [0, 2]).tolist() == [4, 9]
    with pytest.raises(ValueError, match="negative"):
        st.power.reduceat(st.asarray([2, 2, -3, 2]), [0, 3])


def test_running_sum_in_float16_has_numpys_bits(device):
    host = np.r_[-6e4, np.zeros(1039), np.full(1040, 100.0), np.zeros(2000)].astype(np.float16)
    assert_same(st.cumsum(st.asarray(host)), np.cumsum(host))


def test_membership_between_signed_integers_and_uint64(device):
    found = st.isin(st.asarray([1, -1, 5], st.int8), st.asarray([257, 255, 5], st.uint64))
    assert found.tolist() == [False, False, True]


@pytest.mark.parametrize("bins", [3, 1024, 5000, 70_000])
def test_histograms(device, bins):
    host = np.random.default_rng(0).normal(size=150_001).astype(np.float32)
    edges = np.histogram_bin_edges(host, bins, (-2, 3))
    host[: bins + 1] = edges
    host[-bins - 1 :] = np.nextafter(edges, -np.inf)
    weights = whole_numbers(host.shape, "float64")
    x = st.asarray(host)
    assert_same(st.histogram(x, bins, (-2, 3))[0], np.histogram(host, bins, (-2, 3))[0])
    assert_same(
        st.histogram(x, edges, weights=weights)[0], np.histogram(host, edges, weights=weights)[0]
    )


def test_search_and_gather(device):
    table, values = np.sort(scattered(5001, "float32")), scattered(70_000, "float32", 1)
    for side in ("left", "right"):
        found = st.searchsorted(st.asarray(table), st.asarray(values), side)
        assert_same(found, np.searchsorted(table, values, side))
    rows = whole_numbers((5002, 33), "float32")
    places = st.to_numpy(found)
    assert_same(st.asarray(rows)[found], rows[places])
    assert_same(st.asarray(rows.T)[:, found].sum(1), rows[places].sum(0))


def test_distinct_values(device):
    host = scattered(70_000, "float32")
    expected = np.unique(host, True, True, True)
    for result, wanted in zip(st.unique(st.asarray(host), True, True, True), expected, strict=True):
        assert_within(result, wanted, 0)


def test_matrix_products(device):
    a, b = whole_numbers((70, 300), "float32"), whole_numbers((300, 45), "float32", 1)
    x, y = st.asarray(a), st.asarray(b)
    assert_same(x @ y, a @ b)
    assert_same(x @ x.T, a @ a.T)
    assert_same(x[0] @ y, a[0] @ b)


SIZE = 1 << 18
# Each takes float32 values, int64 indices and a mask, and counts these bytes for each element.
SCRATCH = {
    "cumsum": (lambda x, i, m: st.cumsum(x), 4),
    "selection": (lambda x, i, m: x[m], 5),
    "sort": (lambda x, i, m: st.sort(x), 4),
    "argsort": (lambda x, i, m: st.argsort(x), 4),
    "argsort of int64": (lambda x, i, m: st.argsort(i), 8),
    "take": (lambda x, i, m: st.take(x, i), 12),
    "store": (lambda x, i, m: x.__setitem__(i, m) or x, 13),
    "add.at": (lambda x, i, m: st.add.at(x, i, 1) or x, 12),
    "histogram": (lambda x, i, m: st.histogram(x, 100)[0], 4),
    "unique": (lambda x, i, m: st.unique(x), 4),
    "median": (lambda x, i, m: st.median(x), 4),
    "searchsorted": (lambda x, i, m: st.searchsorted(x, x), 8),
    "concat": (lambda x, i, m: st.concat([x, x]), 8),
    "matmul": (lambda x, i, m: x.reshape(-1, 64).T @ x.reshape(-1, 64), 8),
}


@pytest.mark.devices("cpu-interpreter", "cpu-simt", "cuda")
@pytest.mark.parametrize("name", SCRATCH)
def test_scratch_is_at_most_twice_the_input_and_output(device, name):
    function, input_bytes = SCRATCH[name]
    rng = np.random.default_rng(0)
    x, indices = st.asarray(rng.random(SIZE, np.float32)), st.asarray(rng.integers(0, SIZE, SIZE))
    mask = x < 0.5
    st.wait()
    st.reset_peak()
    before = st.stats().bytes_in_use
    result = function(x, indices, mask)
    st.wait()
    scratch = st.stats().peak_bytes - before - (0 if result is x else result.nbytes)
    assert scratch <= 2 * (input_bytes * SIZE + result.nbytes)
