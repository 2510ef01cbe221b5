"""scikit-learn, SciPy, xarray, Matplotlib and einops take our arrays in place of NumPy's."""

import mmap
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from ecosystem.harness import check, check_all
from support import assert_same, run_python

import striate as st

everywhere = pytest.mark.devices("cpu-interpreter", "cuda", "opencl")


def calls_of(library):
    pytest.importorskip(library)
    return import_module(f"ecosystem.{library}_calls")


def run_with_dispatch(source):
    """SciPy reads the variable at import, and the other tests need it unchanged, as an oracle."""
    run_python(source, SCIPY_ARRAY_API=1)


@everywhere
@pytest.mark.parametrize("library", ["scipy", "sklearn"])
def test_array_api_dispatch(device, device_id, library):
    pytest.importorskip(library)
    run_with_dispatch(f"""
        from ecosystem import harness, {library}_calls as module
        harness.check_all(module, {device_id!r})
    """)


@everywhere
@pytest.mark.parametrize("library", ["einops", "xarray"])
def test_duck_arrays(device, device_id, library):
    check_all(calls_of(library), device_id)


@pytest.mark.devices("cpu-interpreter")
@pytest.mark.parametrize("end", ["first", "last"])
def test_xarray_skips_gaps_at_the_ends_of_groups(device, end):
    check(calls_of("xarray").on_table(lambda a: [getattr(a.groupby("group"), end)()]), device)


@everywhere
def test_xarray_gives_the_host_a_copy(device):
    a = calls_of("xarray").table(st.ones((3, 2)))
    a.to_numpy()[:] = 0
    assert a.to_pandas().to_numpy().tolist() == a.values.tolist() == [[1, 1]] * 3


@everywhere
def test_matplotlib_draws_the_same_pixels(device):
    pytest.importorskip("matplotlib")
    plots = import_module("ecosystem.plots")
    for name, plot in plots.PLOTS.items():
        assert plots.pixels(plot, st) == plots.pixels(plot, np), name


@everywhere
def test_to_numpy_method_gives_a_writable_copy(device):
    x = st.asarray([1, 2])
    host = x.to_numpy()
    host[0] = 5
    assert (type(host), host.tolist(), x.tolist()) == (np.ndarray, [5, 2], [1, 2])


@everywhere
def test_numpy_broadcasts_our_arrays_with_text_and_none(device):
    others = (None, "a", [["b"], ["c"]], 2.5)
    ours, *rest = np.broadcast_arrays(st.asarray([1, 2, 3]), *others)
    expected, *expected_rest = np.broadcast_arrays([1, 2, 3], *others)
    assert ours.device == device
    assert_same(ours, expected)
    assert [each.tolist() for each in rest] == [each.tolist() for each in expected_rest]
    with pytest.raises(ValueError, match="broadcast"):
        np.broadcast_arrays(ours, ["a", "b"])


@everywhere
@pytest.mark.parametrize("index", ["::2, 1:", "::-1, ::3", "None, :, 2"])
def test_host_copy_has_the_strides_that_callers_assume(device, index):
    host = np.arange(60, dtype="float32").reshape(6, 10)
    view = eval(f"x[{index}]", {"x": st.asarray(host)})
    seen = np.lib.stride_tricks.as_strided(view, view.shape, view.strides)
    assert seen.tolist() == eval(f"x[{index}]", {"x": host}).tolist()


@pytest.mark.devices("cuda", "opencl")
def test_host_copy_of_a_long_view_keeps_its_strides_and_takes_little_memory(device):
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    rows, span = 300, 300 << 20
    column = st.empty((rows, span // rows), "uint8")[::-1, 5]
    column[...] = st.arange(rows) % 251
    st.to_numpy(column)
    before = resident_bytes()
    seen = np.lib.stride_tricks.as_strided(column, column.shape, column.strides)
    assert seen.tolist() == [row % 251 for row in range(rows)]
    assert resident_bytes() - before < span // 4
