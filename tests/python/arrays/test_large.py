"""Arrays of over 2^31 elements. They need `--large`, and 20 GiB on the device."""

import numpy as np
import pytest

import striate as st

PERIOD = 251
REPEATS = 2**31 // PERIOD + 1000
SIZE = PERIOD * REPEATS

pytestmark = pytest.mark.devices("cpu-compiled", "cuda")


@pytest.fixture
def x(request, device):
    """Each element is its position, modulo the period."""
    if not request.config.getoption("large"):
        pytest.skip("needs --large")
    yield st.tile(st.arange(PERIOD, dtype=st.uint8), REPEATS)
    st.trim()


def test_running_sum(x):
    sums = st.cumsum(x, dtype=st.uint8)
    assert st.array_equal(st.diff(sums), x[1:])
    assert int(sums[-1]) == REPEATS * sum(range(PERIOD)) % 256


def test_mask_selection(x):
    assert st.array_equal(st.flatnonzero(x == 7), st.arange(7, SIZE, PERIOD))
    x[5] = 255
    kept = x[x != 255]
    assert kept.size == SIZE - 1 and st.array_equal(kept[5:], x[6:])


def test_gather_and_scatter(x):
    places = st.arange(SIZE - 3000, SIZE)
    assert st.array_equal(x[places], places % PERIOD)
    x[st.concat([places, places])] = st.arange(6000) // 3000
    st.add.at(x, places, 2)
    assert x[-3001:].tolist() == [(SIZE - 3001) % PERIOD] + [3] * 3000


def test_sort_and_search(x):
    rising = st.sort(x)
    assert (rising.reshape(PERIOD, REPEATS) == st.arange(PERIOD)[:, None]).all()
    assert st.searchsorted(rising, st.arange(PERIOD + 1)).tolist() == list(
        range(0, SIZE + 1, REPEATS)
    )


def test_counts_and_selection(x):
    assert st.bincount(x).tolist() == [REPEATS] * PERIOD
    assert st.bincount(x >> 8).tolist() == [SIZE]
    assert st.median(x) == np.median(range(PERIOD))


def test_joining(x):
    assert st.roll(x, 3)[[0, -1]].tolist() == [PERIOD - 3, PERIOD - 4]
    assert st.concat([x, x[:5]])[-7:].tolist() == [PERIOD - 2, PERIOD - 1, 0, 1, 2, 3, 4]
