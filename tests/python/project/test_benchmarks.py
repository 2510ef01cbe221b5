"""The benchmarks at a tiny size: their results and their checks, never their times."""

import json
import os

import numpy as np
import pytest
from benchmarks import (
    compiling,
    copiers,
    libraries,
    linalg,
    loops,
    primitives,
    report,
    resident,
    serial,
    startup,
    stencils,
    transfers,
    yardstick,
)
from benchmarks.copies import COPIES
from benchmarks.loop_programs import LOOPS, Loop
from benchmarks.measurement import Row
from benchmarks.programs import PROGRAMS
from benchmarks.reference import Reference, WrongResult, as_tuple

import striate as st

SIZE = 2**13
BACKENDS = sorted({device.backend for device in st.devices()})


@pytest.fixture
def run(tmp_path):
    def run(*arguments):
        path = tmp_path / "measured.json"
        fixed = ["--size", "2^13", "--repeats", "2", "--peers", "numpy", "--json", str(path)]
        status = yardstick.main([*fixed, *arguments])
        return status, json.loads(path.read_text())

    return run


@pytest.fixture
def run_transfers(tmp_path):
    def run(*arguments):
        path = tmp_path / "measured.json"
        fixed = ["--bytes", "2^16", "--repeats", "2", "--json", str(path)]
        status = transfers.main([*fixed, *arguments])
        return status, {row["program"]: row for row in json.loads(path.read_text())["rows"]}

    return run


def first_column(output):
    table = [line for line in output.splitlines() if line.startswith("|")]
    assert len({line.count("|") for line in table}) == 1
    return [line.split()[1] for line in table[2:]]


def numpy_results(program, inputs):
    results = as_tuple(program.run(np, *(each.copy() for each in inputs)))
    return tuple(np.array(each) for each in results)


@pytest.mark.parametrize("device", BACKENDS)
def test_every_program_is_right(device, run, capsys):
    status, measured = run("--device", device)
    rows = {row["program"]: row for row in measured["rows"]}
    assert {name: row["failures"] for name, row in rows.items()} == {name: {} for name in PROGRAMS}
    assert status == 0
    assert measured["summary"]["NumPy"]["programs"] == 9

    assert rows["softmax"]["first_call"]["launches"] == 1
    for name, results in (("blend", 1), ("black_scholes", 2)):
        first = rows[name]["first_call"]
        assert first["peak_bytes"] == first["result_bytes"] == results * 4 * SIZE

    floors = [rows[name]["floor_seconds"] for name in ("blend", "black_scholes")]
    assert floors[1] / floors[0] == pytest.approx(5 / 4)

    assert first_column(capsys.readouterr().out) == list(PROGRAMS)


def test_further_device_is_a_peer_whose_failure_counts(run, monkeypatch, capsys):
    other = st.devices()[-1].filter
    label = f"striate on {other}"
    status, measured = run("--programs", "blend", "--also", other)
    assert status == 0
    assert list(measured["rows"][0]["seconds"]) == ["striate", label, "NumPy"]
    assert f"Speed of {label}, over 1 of the 9" in capsys.readouterr().out

    monkeypatch.setattr(libraries.StriateElsewhere, "download", lambda _, x: -st.to_numpy(x))
    status, measured = run("--programs", "blend", "--also", other)
    assert status == 1
    assert list(measured["rows"][0]["failures"]) == [label]


def test_wrong_striate_result_fails_the_run(run, monkeypatch, capsys):
    monkeypatch.setattr(libraries.Striate, "download", lambda _, array: st.to_numpy(array) * 1.001)
    status, measured = run("--programs", "blend")
    assert status == 1
    assert list(measured["rows"][0]["seconds"]) == ["NumPy"]
    assert "striate failed on blend: WrongResult" in capsys.readouterr().err


def test_failing_peer_is_reported_and_the_run_goes_on(run, monkeypatch, capsys):
    def upload(self, array):
        raise MemoryError("no room")

    monkeypatch.setattr(libraries.NumPy, "upload", upload)
    status, measured = run("--programs", "blend", "rmse")
    assert status == 0
    assert [list(row["seconds"]) for row in measured["rows"]] == [["striate"], ["striate"]]
    assert "NumPy failed on rmse: MemoryError: no room" in capsys.readouterr().err


@pytest.mark.parametrize("name", PROGRAMS)
def test_one_wrong_element_is_caught(name):
    program = PROGRAMS[name]
    inputs = program.inputs(SIZE)
    reference = Reference(program, inputs)
    *others, last = numpy_results(program, inputs)
    reference.check((*others, last))

    right = last.flat[-1]
    if program.cost is None:
        mistakes = [right + 1e-4 * np.abs(last).max(), np.nan]
    else:
        mistakes = [(right + 1) % 32, right - 32, right + 32]
    for mistake in mistakes:
        last.flat[-1] = mistake
        with pytest.raises(WrongResult, match="from NumPy's"):
            reference.check((*others, last))


def test_wrong_dtype_or_shape_is_caught():
    program = PROGRAMS["blend"]
    inputs = program.inputs(SIZE)
    reference = Reference(program, inputs)
    (result,) = numpy_results(program, inputs)
    for wrong in (result.astype(np.float64), result[None]):
        with pytest.raises(WrongResult, match=r"NumPy float32 \(8192,\)"):
            reference.check((wrong,))


def test_near_tie_may_go_either_way():
    points = np.float32([[0, 0]])
    centres = np.float32([[1, 0], [0, np.nextafter(np.float32(1), 2)], [0, 1.001]])
    reference = Reference(PROGRAMS["nearest_centre"], (points, centres))
    reference.check((np.array([0]),))
    reference.check((np.array([1]),))
    with pytest.raises(WrongResult):
        reference.check((np.array([2]),))


def test_summary_takes_only_large_programs_that_both_ran():
    rows = [
        Row("blend", {"striate": 1, "NumPy": 2}),
        Row("heat", {"striate": 2, "NumPy": 16}),
        Row("rmse", {"striate": 1}),
        Row("small_steps", {"striate": 100, "NumPy": 1}),
    ]
    assert report.summary(rows, ["NumPy", "CuPy"]) == {
        "NumPy": {"geometric_mean": pytest.approx(4), "minimum": 2, "programs": 2}
    }


def test_summary_gives_a_further_device_its_worst_program():
    other = "striate on opencl:0"
    rows = [Row("blend", {"striate": 1, other: 4}), Row("heat", {"striate": 1, other: 1})]
    assert report.summary(rows, [other]) == {
        other: {"geometric_mean": pytest.approx(0.5), "minimum": 0.25, "programs": 2}
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--size", "100"], "at least 2048, not 100"),
        (["--repeats", "0"], "at least 1, not 0"),
        (["--peers", "cupy"], "cupy does not run on cpu"),
        (["--device", "abacus"], "abacus"),
        (["--also", "cuda:999"], "cuda:999"),
    ],
)
def test_bad_option(arguments, message, capsys):
    with pytest.raises(SystemExit):
        yardstick.main(arguments)
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("device", BACKENDS)
def test_every_copy_is_right(device, run_transfers, capsys):
    status, rows = run_transfers("--device", device)
    assert {name: row["failures"] for name, row in rows.items()} == {name: {} for name in COPIES}
    assert status == 0
    assert list(rows["overlap"]["seconds"]) == ["striate", "striate, one queue"]
    assert first_column(capsys.readouterr().out) == list(COPIES)


def test_copy_that_moves_nothing_fails_only_its_own_row(run_transfers, monkeypatch):
    monkeypatch.setattr(copiers.StriateCopier, "move", lambda *_: None)
    status, rows = run_transfers()
    assert status == 1
    right = [name for name, row in rows.items() if not row["failures"]]
    assert right == ["asarray", "to_numpy", "overlap"]
    assert list(rows["upload"]["seconds"]) == ["NumPy"]
    assert rows["upload"]["failures"] == {
        "striate": "WrongResult: 16,384 of 16,384 elements are wrong"
    }


def test_every_primitive_is_right_and_a_wrong_one_is_caught(monkeypatch, capsys):
    arguments = ["--size", "2^12", "--repeats", "1", "--warm-up", "0"]
    assert primitives.main(arguments) == 0
    assert first_column(capsys.readouterr().out) == list(primitives.CASES)
    monkeypatch.setattr(st, "sort", st.copy)
    assert primitives.main([*arguments, "--cases", "sort"]) == 1
    assert "striate failed on sort: WrongResult" in capsys.readouterr().err


def test_linear_algebra_is_right_and_a_wrong_result_is_caught(monkeypatch, capsys):
    arguments = ["--size", "20", "--repeats", "1", "--warm-up", "0"]
    assert linalg.main(arguments) == 0
    assert [cell.split()[0] for cell in first_column(capsys.readouterr().out)] == list(linalg.CASES)
    monkeypatch.setattr(st.linalg, "solve", lambda a, b: b)
    assert linalg.main([*arguments, "--cases", "solve"]) == 1
    assert "striate failed on solve 20x20: WrongResult" in capsys.readouterr().err


def test_every_loop_is_right_and_a_wrong_one_is_caught(monkeypatch, capsys):
    arguments = ["--size", "64", "--rounds", "2", "--warm-up", "0"]
    assert loops.main(arguments) == 0
    assert first_column(capsys.readouterr().out) == list(LOOPS)
    wrong = Loop(lambda xp, x: x + (xp is st) * 1e-6, LOOPS["vibrate"].inputs)
    monkeypatch.setitem(LOOPS, "vibrate", wrong)
    assert loops.main([*arguments, "--cases", "vibrate"]) == 1


def test_resident_memory_is_reported_and_a_wrong_sum_is_caught(monkeypatch, capsys):
    assert resident.main(["--turns", "1500", "10"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split(":")[0] for line in lines] == ["10 turns", "1,500 turns"]
    monkeypatch.setattr(st, "zeros", st.ones)
    assert resident.main(["--turns", "10"]) == 1
    assert "striate's sum is 1090, not 45" in capsys.readouterr().err


def test_startup_gives_both_times(capsys):
    assert startup.main(["--repeats", "1"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split(":")[0] for line in lines] == ["import", "first result"]


def test_serial_loop_is_right_and_a_wrong_one_is_caught(monkeypatch, capsys):
    arguments = ["--scale", "1e-4", "--repeats", "1"]
    cache = os.environ["STRIATE_CACHE_DIR"]
    assert serial.main(arguments) == 0
    rows = [f"{name}{suffix}" for name in serial.CASES for suffix in (",", "")]
    assert first_column(capsys.readouterr().out) == rows
    assert os.environ["STRIATE_CACHE_DIR"] == cache
    monkeypatch.setitem(serial.CASES, "axpy", (serial.axpy, "y[i] -= 0.5 * x[i]", 1))
    assert serial.main([*arguments, "--cases", "axpy"]) == 1
    assert "striate failed on axpy, first: WrongResult" in capsys.readouterr().err


def test_stencils_are_right_and_a_wrong_one_is_caught(monkeypatch, capsys):
    arguments = ["--size", "1000", "--steps", "3", "--repeats", "1", "--warm-up", "0"]
    assert stencils.main(arguments) == 0
    assert first_column(capsys.readouterr().out) == list(stencils.CASES)

    def uneven(old, new):
        new[...] = old + isinstance(old, st.ndarray)

    monkeypatch.setitem(stencils.CASES, "walled", (uneven, 2))
    assert stencils.main([*arguments, "--cases", "walled"]) == 1
    assert "striate failed on walled: WrongResult" in capsys.readouterr().err


def test_compiling_gives_a_time_for_every_program(capsys):
    assert compiling.main([]) == 0
    output = capsys.readouterr().out
    assert first_column(output) == list(PROGRAMS)
    assert "|  |" not in output
