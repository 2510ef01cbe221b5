"""The kernel benchmark at a tiny size: its results and its checks, never its times."""

import json

import pytest
from backends.test_cuda_source import ARCHITECTURE, nvrtc  # noqa: F401 (a fixture)
from benchmarks.kernels import cuda_c, launchers, opencl_c, table
from benchmarks.kernels.cases import CASES
from benchmarks.measurement import Row
from kernels.test_examples import EXTENTS

import striate as st

HAS_OPENCL_CPU = any((each.backend, each.type) == ("opencl", "cpu") for each in st.devices())


@pytest.fixture
def run(tmp_path):
    def run(names, *arguments):
        path = tmp_path / "measured.json"
        examples = [f"{name}={','.join(map(str, EXTENTS[name]))}" for name in names]
        fixed = ["--repeats", "1", "--warm-up", "0", "--json", str(path)]
        status = table.main([*fixed, "--examples", *examples, *arguments])
        return status, {row["program"]: row for row in json.loads(path.read_text())["rows"]}

    return run


def test_every_row_is_right(run, capsys):
    status, rows = run(CASES, "--peers")
    assert list(rows) == [*EXTENTS, "launch", "first launch"]
    assert [row["failures"] for row in rows.values() if list(row["seconds"]) != ["striate"]] == []
    assert status == 0
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("|")]
    assert [line.split(" | ")[0] for line in lines[2:]] == [f"| {name}" for name in rows]


@pytest.mark.skipif(not HAS_OPENCL_CPU, reason="needs an OpenCL CPU device")
def test_opencl_c_is_right(run, capsys):
    status, rows = run(CASES, "--peers", "opencl-c", "--skip-launches")
    assert {name: row["failures"] for name, row in rows.items()} == {name: {} for name in CASES}
    assert [name for name in rows if "OpenCL C" in rows[name]["seconds"]] == list(opencl_c.SOURCES)
    assert status == 0
    assert "Against OpenCL C, over 5 of the 8 examples" in capsys.readouterr().out


@pytest.mark.usefixtures("nvrtc")
def test_cuda_c_compiles():
    for name in CASES:
        binary = st._core.compile_cuda(launchers.c_source(cuda_c, name), ARCHITECTURE)
        assert name.encode() in binary


def test_wrong_striate_result_fails_the_run(run, monkeypatch, capsys):
    monkeypatch.setattr(launchers.StriateLauncher, "download", lambda _, x: st.to_numpy(x) * 1.001)
    status, rows = run(["saxpy"], "--peers", "--skip-launches")
    assert (status, rows["saxpy"]["seconds"]) == (1, {})
    assert "striate failed on saxpy: AssertionError" in capsys.readouterr().err


def test_failing_peer_is_reported_and_the_run_goes_on(run, monkeypatch, capsys):
    class Idle(launchers.StriateLauncher):
        label = "Idle"

        def prepare(self, name, arrays):
            return lambda: None

    monkeypatch.setitem(launchers.PEERS, "idle", Idle)
    status, rows = run(["saxpy", "transpose"], "--peers", "idle", "--skip-launches")
    assert status == 0
    assert [list(row["seconds"]) for row in rows.values()] == [["striate"], ["striate"]]
    assert "Idle failed on transpose: AssertionError" in capsys.readouterr().err


def test_summary_takes_only_examples_that_both_ran():
    rows = [
        Row("saxpy", {"striate": 1, "Numba": 2}),
        Row("matmul", {"striate": 2, "Numba": 16}),
        Row("nbody", {"striate": 1}),
        Row("launch", {"striate": 1, "Numba": 100}),
    ]
    assert table.summary(rows, ["Numba", "OpenCL C"]) == {
        "Numba": {"geometric_mean": pytest.approx(4), "minimum": 2, "examples": 2}
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--examples", "sort"], "sort is not one of saxpy, transpose"),
        (["--examples", "matmul=4,4"], "matmul takes 3 extents, not 2"),
        (["--examples", "saxpy=0"], "at least 1, not 0"),
        (["--peers", "cuda-c"], "cuda-c does not run on cpu"),
    ],
)
def test_bad_option(arguments, message, capsys):
    with pytest.raises(SystemExit):
        table.main(arguments)
    assert message in capsys.readouterr().err
