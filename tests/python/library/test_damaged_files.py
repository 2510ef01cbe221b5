"""A .npy or .npz file that is cut short, corrupt or lying gives ValueError, and no wrong array."""

import contextlib
import io
import struct
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy
from support import assert_same

import striate as st

RECORD = [("a", "<i4")]
each_archive = pytest.mark.parametrize("save", [np.savez, np.savez_compressed])


def npy_file(header, version=1):
    text = header if isinstance(header, str) else repr(header)
    length = struct.pack("<H" if version == 1 else "<I", len(text))
    return npy.magic(version, 0) + length + text.encode() + bytes(8)


def header(shape, descr="<i4"):
    return {"descr": descr, "fortran_order": False, "shape": shape}


def npz_file(member, name="a.npy"):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(name, member)
    return stream.getvalue()


def saved(save, array):
    stream = io.BytesIO()
    save(stream, array)
    return stream.getvalue()


def read_all(source):
    loaded = st.load(io.BytesIO(source) if isinstance(source, bytes) else source)
    if isinstance(loaded, st.ndarray):
        return [loaded]
    with loaded:
        return list(loaded.values())


LIES = {
    "too long": (npy_file(header((3,))), "needs 12 bytes, not 8"),
    "beyond memory": (npy_file(header((2**40,))), "cut short"),
    "beyond int64": (npy_file(header((2**62, 2**70))), "cut short"),
    "records beyond memory": (npy_file(header((2**40,), RECORD)), "cut short"),
    "format 3 beyond memory": (npy_file(header((2**40,)), 3), "cut short"),
    "negative": (npy_file(header((-1, -2))), "not a shape"),
    "negative records": (npy_file(header((-1,), RECORD)), "not a shape"),
    "boolean": (npy_file(header((True,))), "not a shape"),
    "33 axes": (npy_file(header((1,) * 33)), "at most 32 axes"),
    "unknown format": (npy_file(header((2,)), 9), "format 9.0"),
    "no dtype": (npy_file(header((2,), ())), "header"),
    "unclosed": (npy_file("{'descr': ("), "header"),
    "unhashable": (npy_file("{[]: 1}"), "header"),
    "nested": (npy_file("-" * 9000 + "1"), "header"),
    "code": (npy_file("__import__('os')._exit(1)"), "header"),
    "endless header": (npy.magic(2, 0) + b"\xff\xff\xff\xff{", "header"),
}


@pytest.mark.parametrize("lie", LIES)
def test_lying_header_is_refused_before_any_memory_is_taken(device, tmp_path, lie):
    contents, message = LIES[lie]
    st.wait()
    st.reset_peak()
    before = st.stats().peak_bytes
    for data in (contents, npz_file(contents)):
        (tmp_path / "file").write_bytes(data)
        with pytest.raises(ValueError, match=message):
            read_all(tmp_path / "file")
    assert st.stats().peak_bytes == before


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_file_cut_anywhere_is_refused(device, save):
    host = np.arange(20, dtype=np.int16)
    whole = saved(save, host)
    for length in range(1, len(whole)):
        with pytest.raises(ValueError):
            read_all(whole[:length])
    assert_same(*read_all(whole), host)


@each_archive
def test_no_flipped_bit_changes_an_archives_numbers(save):
    host = np.arange(20, dtype=np.int16)
    whole = saved(save, host)
    for position in range(len(whole)):
        for bit in (2, 128):
            damaged = bytearray(whole)
            damaged[position] ^= bit
            # Some bits, such as the date's, do not matter.
            with contextlib.suppress(ValueError):
                assert_same(*read_all(bytes(damaged)), host)


def test_damage_that_shortens_a_member_is_found(device):
    whole = saved(np.savez, np.arange(9000))
    with pytest.raises(ValueError, match="longer than its header says"):
        read_all(whole.replace(b"(9000,)", b"(1000,)"))


def test_member_that_is_no_array_is_refused():
    with pytest.raises(ValueError, match="magic string"):
        read_all(npz_file("some notes", "notes.npy"))
