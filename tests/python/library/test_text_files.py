"""Tables in text files, and files that hold more than numbers."""

import gzip
import io
import zipfile

import numpy as np
import pytest
from support import assert_same

import striate as st

TABLE = "1,2.5\n3,4\n"
GAPS = "id,name,size\n1,ab,0.5\n2,cd,\n"


@pytest.mark.parametrize("read", [st.loadtxt, st.genfromtxt])
def test_a_byte_order_mark_is_no_part_of_the_first_number(device, read, tmp_path):
    marked = TABLE.replace("\n", "\r\n").encode("utf-8-sig")
    files = {"8.csv": marked, "16.csv": TABLE.encode("utf-16"), "8.gz": gzip.compress(marked)}
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents)
    sources = [tmp_path / name for name in files]
    sources += [io.BytesIO(marked), io.StringIO(marked.decode()), marked.decode().splitlines()]
    tables = [read(source, delimiter=",") for source in sources]
    tables.append(read(tmp_path / "8.csv", delimiter=",", encoding="UTF8"))
    for table in tables:
        assert table.device == device
        assert_same(table, np.array([[1, 2.5], [3, 4]]))


@pytest.mark.parametrize("read", [st.loadtxt, st.genfromtxt])
def test_a_stream_can_be_read_in_parts(read):
    stream = io.StringIO(TABLE)
    rows = [read(stream, delimiter=",", max_rows=1).tolist() for _ in range(2)]
    assert rows == [[1, 2.5], [3, 4]]


@pytest.mark.parametrize(
    "options",
    [
        {"skip_header": 1},
        {"skip_header": 1, "usecols": (0, 2), "filling_values": -1, "unpack": True},
        {"skip_header": 1, "dtype": "int16", "usecols": 0, "max_rows": 1},
        {"skip_header": 1, "converters": {1: lambda name: 1.0 * len(name)}},
    ],
)
def test_genfromtxt_fills_gaps_as_numpy_does(device, options):
    ours, theirs = (xp.genfromtxt(io.StringIO(GAPS), delimiter=",", **options) for xp in (st, np))
    assert ours.device == device
    assert_same(ours, theirs)


def test_named_columns_are_records_and_text_stays_on_the_host(device):
    def read(**options):
        return st.genfromtxt(io.StringIO(GAPS), delimiter=",", names=True, **options)

    assert_same(read()["size"] * 2, np.array([1, np.nan]))
    assert read().device == device
    assert read(dtype=None)["name"].tolist() == ["ab", "cd"]
    ids, names, _ = read(dtype=None, unpack=True)
    assert (ids.device, type(names)) == (device, np.ndarray)
    assert read(usemask=True)["size"].tolist() == [0.5, None]
    assert st.loadtxt(io.StringIO(GAPS), str, delimiter=",")[1, 1] == "ab"


@pytest.mark.parametrize(
    "host",
    [
        np.array("trial"),
        np.array([b"ab", b""]),
        np.array([], "U1"),
        np.array(["2020-02-29"], "datetime64[D]"),
        np.array([(1, "ab")], [("id", "i4"), ("name", "U2")]),
        np.array([1, 2], np.longdouble),
    ],
    ids=lambda host: str(host.dtype),
)
def test_what_no_device_holds_is_loaded_as_numpys_array(device, host):
    single, archive = io.BytesIO(), io.BytesIO()
    st.save(single, host)
    st.savez_compressed(archive, other=host, numbers=st.arange(3))
    members = dict(st.load(io.BytesIO(archive.getvalue())))
    assert members["numbers"].device == device
    for loaded in (st.load(io.BytesIO(single.getvalue())), members["other"]):
        assert type(loaded) is np.ndarray
        np.testing.assert_array_equal(loaded, host, strict=True)
    with pytest.raises(ValueError, match=r"cut short|header|EOF"):
        st.load(io.BytesIO(single.getvalue()[:-1]))


def test_records_in_another_byte_order_and_other_files_in_an_archive(device, tmp_path):
    path = tmp_path / "mixed.npz"
    np.savez(path, records=np.array([(1, 0.5)], [("a", ">i4"), ("b", "<f8")]))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("notes.txt", "first run")
    with st.load(path) as archive:
        assert (archive["records"].device, archive["records"].tolist()) == (device, [(1, 0.5)])
        assert archive["notes.txt"] == b"first run"
