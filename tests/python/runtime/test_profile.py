"""What a profile lists. Times are checked for their order, never their size."""

import html
import inspect
import json
from itertools import pairwise

import numpy as np
import pytest
from support import assert_same

import striate as st

SIZE = 100_000


def here(offset=0):
    return f"{__file__}:{inspect.currentframe().f_back.f_lineno + offset}"


def test_fused_kernels_have_their_lines_bytes_and_cuts(device):
    x = st.ones((400, SIZE // 400), "float32")
    with st.profile() as profile:
        for _ in range(3):
            y = st.tanh(x * 3)[1:] + x[:-1]
            z = y.T[::2] * 2
            st.wait()
    lines = here(-3), here(-2)
    first, second = sorted(profile.rows, key=lambda row: row.source)
    assert (first.source, second.source) == lines
    assert (first.name, first.device, first.calls) == (
        "elementwise: multiply, tanh, add",
        device.filter,
        3,
    )
    assert (first.bytes, second.bytes) == (3 * 2 * y.nbytes, 3 * 2 * z.nbytes)
    assert (first.reason, "different shape" in second.reason) == ("", True)
    starts = [each.start for each in profile.activities]
    assert starts == sorted(starts)
    assert min(each.seconds for each in profile.activities) >= 0
    assert profile.rows[0].seconds > 0


def test_only_a_new_kernel_counts_as_compiled(device):
    @st.kernel
    def halve(item, x):
        x[item.global_id()] /= 2

    x = st.ones(SIZE, "float32")
    # With no host memory, a queue's first kernel also uploads the buffer for its reports.
    st.kernel(lambda item, x: print(end="") if x[0] else None).launch(1, x)
    counts = []
    for _ in range(2):
        with st.profile() as profile:
            for _ in range(2):
                halve.launch(x.shape, x)
        counts += [(row.name, row.calls, row.compiles) for row in profile.rows]
    assert counts == [("halve", 2, 1), ("halve", 2, 0)]
    assert_same(x, np.full(SIZE, 1 / 16, "float32"))


def test_transfers_and_library_calls_are_listed(device):
    host = np.ones((400, 400), "float32")
    with st.profile() as profile:
        x = st.asarray(host)
        product = st.to_numpy(x @ x)
    assert (product == 400).all()
    assert "matrix product" in [row.name for row in profile.rows]
    transfers = [row for row in profile.rows if row.transfer]
    assert sum(row.bytes for row in transfers) == 2 * host.nbytes
    assert {row.source for row in transfers} == {here(-6), here(-5)}


def test_work_outside_the_block_is_left_out(device):
    before = st.ones(SIZE) + 1
    with st.profile() as profile:
        pass
    st.wait(before + 1)
    assert profile.activities == ()
    assert len(str(profile).splitlines()) == 1


def test_profiles_do_not_nest_and_end_with_an_error():
    x = st.ones(SIZE, device="cpu")
    with pytest.raises(IndexError), st.profile():
        with pytest.raises(ValueError, match="cannot nest"), st.profile():
            pass
        x[st.full(1000, SIZE, device="cpu")]
    with st.profile() as profile:
        x += 1
    assert len(profile.activities) == 1


def test_names_stay_text_in_the_table_and_the_trace(tmp_path):
    name = '<b>"größe" & %n.py'
    x = st.ones(SIZE, device="cpu")
    queue = st.Queue("cpu")
    with st.profile() as profile:
        exec(compile("x += 1", name, "exec"), {"x": x})
        st.wait(st.sum(x, queue=queue))
    assert f"{name}:1" in str(profile)
    assert html.escape(name) in profile._repr_html_()
    assert "<b>" not in profile._repr_html_()

    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    assert spans[0]["args"]["source"] == f"{name}:1"
    assert len(spans) == len(profile.activities)
    tracks = {event["tid"] for event in events if event["ph"] == "M"}
    assert tracks == {span["tid"] for span in spans} == {1, 2}


def test_device_shows_its_properties_in_a_notebook(device):
    assert html.escape(device.name) in device._repr_html_()


def test_array_shows_its_place_in_a_notebook(device):
    page = st.arange(3, dtype="int8")._repr_html_()
    assert f">int8 (3,) on {device.filter}</small><pre>[0 1 2]</pre>" in page
    records = st.zeros(2, [("<b>", "int8")])._repr_html_()
    assert "&lt;b&gt;" in records
    assert "<b>" not in records


def test_spans_of_a_queue_never_overlap(device, tmp_path):
    x = st.ones(SIZE, "float32")
    with st.profile() as profile:
        for _ in range(50):
            x += 1
            st.flush()
    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = [(round(e["ts"] * 1e3), round(e["dur"] * 1e3)) for e in events if e["ph"] == "X"]
    assert len(spans) == 50
    assert all(start + length <= later for (start, length), (later, _) in pairwise(spans))
