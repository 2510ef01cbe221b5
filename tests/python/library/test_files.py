"""Arrays in files, which NumPy must be able to read and to have written."""

import io
import tracemalloc

import numpy as np
import pytest
from support import DTYPES, assert_same, whole_numbers

import striate as st


@pytest.mark.devices("cpu-interpreter", "cuda")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 4)])
def test_npy_in_both_directions(device, tmp_path, dtype, shape):
    host = whole_numbers(shape, dtype).T
    st.save(tmp_path / "ours", st.asarray(host))
    np.save(tmp_path / "theirs", host)
    assert (tmp_path / "ours.npy").read_bytes() == (tmp_path / "theirs.npy").read_bytes()
    np.save(tmp_path / "swapped", host.astype(host.dtype.newbyteorder()))
    for name in ("theirs.npy", "swapped.npy"):
        loaded = st.load(str(tmp_path / name))
        assert_same(loaded, host)
        assert (loaded.device, loaded.flags.f_contiguous) == (device, True)


def test_several_arrays_in_one_stream():
    stream = io.BytesIO()
    records = np.array([(1, 2.5)], [("长度", "i4"), ("b", "f4")])
    st.save(stream, st.arange(3))
    with pytest.warns(UserWarning, match="format 3.0"):
        st.save(stream, st.asarray(records))
    stream.seek(0)
    assert [st.load(stream).tolist() for _ in range(2)] == [[0, 1, 2], [(1, 2.5)]]


@pytest.mark.parametrize("save", [st.savez, st.savez_compressed])
def test_npz(device, tmp_path, save):
    save(tmp_path / "a.npz", st.arange(3), named=st.eye(2))
    with np.load(tmp_path / "a.npz") as theirs, st.load(tmp_path / "a.npz") as ours:
        assert sorted(ours) == sorted(theirs) == ["arr_0", "named"] and "other" not in ours
        for name, array in ours.items():
            assert array.device == device
            assert_same(array, theirs[name])
        with pytest.raises(KeyError):
            ours["other"]
    with pytest.raises(ValueError, match="closed"):
        ours["named"]


def test_large_file_streams_to_the_device(device, tmp_path):
    host = np.arange(20_000_001, dtype=np.int32)
    np.save(tmp_path / "a.npy", host)
    st.wait()
    st.reset_peak()
    before = st.stats().bytes_in_use
    tracemalloc.start()
    loaded = st.load(tmp_path / "a.npy")
    _, held = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < host.nbytes / 2
    assert st.stats().peak_bytes - before < host.nbytes * 1.5
    assert_same(loaded, host)


def test_objects_are_refused(tmp_path):
    objects = np.array([{}, 1], object)
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", objects)
    with pytest.raises(ValueError, match="objects"):
        st.load(tmp_path / "a.npy", allow_pickle=True)
    with (
        st.load(tmp_path / "a.npz", allow_pickle=True) as archive,
        pytest.raises(ValueError, match="objects"),
    ):
        archive["arr_0"]
    intact = (tmp_path / "a.npy").read_bytes()
    with pytest.raises(TypeError, match="objects"):
        st.save(tmp_path / "a.npy", objects)
    assert (tmp_path / "a.npy").read_bytes() == intact


def test_arrays_load_one_after_another_until_the_end():
    stream = io.BytesIO()
    for count in (1, 2):
        st.save(stream, st.arange(count))
    stream.seek(0)
    assert [st.load(stream).tolist() for _ in range(2)] == [[0], [0, 1]]
    with pytest.raises(EOFError):
        st.load(stream)


def test_damaged_files_say_what_is_wrong(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.arange(100))
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(ValueError, match="needs 800 bytes, not 797"):
        st.load(path)
    path.write_text("1, 2, 3\n")
    with pytest.raises(ValueError, match="neither"):
        st.load(path)
    with pytest.raises(ValueError, match="writes would not reach"):
        st.load(path, "r+")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_text_as_people_save_it(tmp_path, encoding, newline):
    (tmp_path / "a.csv").write_text("1, 2.5\n# größe\n3,4\n\n", encoding, newline=newline)
    assert st.loadtxt(tmp_path / "a.csv", delimiter=",").tolist() == [[1, 2.5], [3, 4]]


def test_text_and_raw_files_round_trip(device, tmp_path):
    host = np.random.default_rng(0).random((3, 2))
    st.savetxt(tmp_path / "a.txt.gz", st.asarray(host), header="x y")
    assert_same(st.loadtxt(tmp_path / "a.txt.gz", unpack=True), host.T)
    for separator in ("", ","):
        st.asarray(host).T.tofile(tmp_path / "a.bin", separator)
        assert_same(st.fromfile(tmp_path / "a.bin", sep=separator), host.T.ravel())
