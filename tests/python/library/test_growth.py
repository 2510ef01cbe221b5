"""Calls that need only a part of their data take no time or memory for the rest."""

import io
import mmap
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import assert_same

import striate as st


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


@pytest.mark.devices("cpu-compiled")
def test_large_zeros_touch_no_page(device):
    st.ones(2**27).sum().item()
    dropped = st.ones(2**27)
    st.wait()
    del dropped
    before = resident_bytes()
    x = st.zeros((2**14, 2**13))
    x[77, 5] = 1
    assert (float(x[77].sum()), float(x[-1].sum())) == (1, 0)
    assert resident_bytes() - before < 2**25
    assert float(x.sum()) == 1
    del x
    st.trim()


@pytest.mark.devices("cpu-compiled")
@pytest.mark.parametrize("order", "CF")
def test_mapped_file_is_not_read_whole(device, tmp_path, order):
    host = np.arange(2.0**23).reshape(2**12, -1, order=order)
    np.save(tmp_path / "x.npy", host)
    before = st.stats().bytes_in_use
    x = st.load(tmp_path / "x.npy", mmap_mode="r")
    assert st.stats().bytes_in_use == before
    assert_same(x[5:9], host[5:9])
    x[0, 0] = 7
    assert (float(x[0, 0]), np.load(tmp_path / "x.npy", mmap_mode="r")[0, 0]) == (7, 0)


def test_archive_is_listed_once(monkeypatch):
    file, listings, namelist = io.BytesIO(), [], zipfile.ZipFile.namelist
    np.savez(file, *np.eye(50))
    file.seek(0)
    monkeypatch.setattr(zipfile.ZipFile, "namelist", lambda z: listings.append(z) or namelist(z))
    with st.load(file) as archive:
        assert [float(archive[name].sum()) for name in archive if name in archive] == [1] * 50
        assert "arr_0.npy" in archive and "arr_50" not in archive
    assert len(listings) <= 2


@pytest.mark.parametrize("side", ["left", "right"])
def test_search_with_a_sorter_reads_little_of_the_table(device, side):
    table = np.random.default_rng(0).integers(0, 5000, 300_007).astype(np.float32)
    table[::1000] = np.nan
    order = np.argsort(table)
    x, sorter = st.asarray(table), st.asarray(order)
    st.searchsorted(x, 1, side, sorter).item()
    for values in (-1, 0, 2500.5, 4999, 1e9, np.nan, [[17], [3]], [np.nan, 0, 4000, 4000], []):
        st.wait()
        st.reset_peak()
        before = st.stats().bytes_in_use
        found = st.searchsorted(x, np.float32(values), side, sorter)
        assert_same(found, np.searchsorted(table, np.float32(values), side, order))
        assert st.stats().peak_bytes - before < table.nbytes / 4


@pytest.mark.devices("cpu-compiled")
@pytest.mark.parametrize("length", [100, 70_000])
@pytest.mark.parametrize("last", [np.nan, -1])
def test_sort_of_what_is_sorted_or_nearly(device, length, last):
    host = np.concatenate([[-1, 0.0, -0.0], np.arange(length) // 3, [np.nan, last]])
    assert_same(st.argsort(st.asarray(host)), np.argsort(host, kind="stable"))
    assert_same(st.sort(st.asarray(host)), np.sort(host, kind="stable"))
