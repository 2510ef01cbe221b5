"""The benchmark of compiled loops at a tiny size: its results and its checks, never its times."""

import json

import pytest
from benchmarks import jit
from benchmarks.jit_programs import PROGRAMS

import striate as st


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "TINY_CALLS", 2)

    def run(*arguments):
        path = tmp_path / "measured.json"
        fixed = ["--small", "--repeats", "1", "--rounds", "1", "--warm-up", "0"]
        status = jit.main([*fixed, "--json", str(path), *arguments])
        return status, {row["program"]: row for row in json.loads(path.read_text())["rows"]}

    return run


def test_every_program_is_right(run):
    status, rows = run("--no-numba", "--no-first-call")
    assert {name: row["failures"] for name, row in rows.items()} == {name: {} for name in PROGRAMS}
    assert status == 0


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_loop_compiles(name):
    report = st.jit(PROGRAMS[name].run).explain(*jit.inputs_of(name, small=True))
    assert all(loop.compiled for loop in report.loops) and report.exits == 0, str(report)


def test_first_call_and_tiny_call_are_reported(run, capsys):
    status, rows = run("--no-numba", "--programs", "pendulum")
    assert (status, list(rows["pendulum"]["first_seconds"])) == (0, ["striate"])
    output = capsys.readouterr().out
    assert "striate's first call" in output and "striate's later call" in output


def test_numba_runs_the_same_source(run, capsys):
    pytest.importorskip("numba")
    status, rows = run("--no-first-call", "--programs", "components")
    assert (status, list(rows["components"]["seconds"])) == (0, ["striate", "Numba"])
    assert "Serial programs, against Numba: geometric mean" in capsys.readouterr().out


def test_wrong_result_fails_the_run(run, monkeypatch):
    monkeypatch.setattr(st, "jit", lambda function: lambda *given: function(*given) * 1.000001)
    status, rows = run("--no-numba", "--no-first-call", "--programs", "sobel")
    assert status == 1
    assert rows["sobel"]["failures"]["striate"].startswith("WrongResult")


def test_programs_are_chosen_by_name_and_by_group():
    chosen = jit.parse(["--programs", "prange", "dither"]).programs
    assert chosen == ["dither", "black_scholes", "pairwise_distance", "k_means", "l2_norm"]
