"""What users have pickled must go on loading. Never remake a file in `stored`: add another."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from support import assert_same

import striate as st


@pytest.fixture(scope="module")
def stored():
    return pickle.loads((Path(__file__).parents[1] / "stored" / "first.pickle").read_bytes())


def test_arrays(stored):
    assert_same(stored["array"], np.arange(6, dtype=np.float32).reshape(2, 3).T)
    assert (stored["array"].device, stored["array"].memory_kind) == (st.Device("cpu"), "shared")
    assert_same(stored["value"], np.int64(6))
    assert stored["records"].tolist() == [(1, 0.5), (2, 1.5)]
    assert stored["unions"].tolist() == [3, 0.5, None]


def test_memory(stored):
    assert (stored["memory"].tolist(), stored["memory"].dtype) == ([1, 2, 3], np.int16)
    assert stored["memory of records"].tolist() == [(7, 0.25)]


def test_generators_resume(stored):
    for name, fresh in [
        ("generator", st.random.default_rng(8)),
        ("legacy", st.random.RandomState(8)),
    ]:
        fresh.random(3)
        assert_same(stored[name].random(4), fresh.random(4))
    assert stored["bits"].random_raw(2).tolist() == stored["next bits"]


def test_devices_and_functions(stored):
    assert stored["device"] == st.Device("cpu")
    assert stored["functions"] == (st.add, st.sum)
    assert (stored["raw"].name, stored["raw"].options) == ("empty", ("-DN=1",))
