"""The NPBench runner, on made-up checkouts: its checks and its failures, never its times."""

import importlib
import json
import re
import textwrap

import numpy as np
import pytest
from benchmarks.measurement import Row
from benchmarks.npbench import contenders, table
from benchmarks.npbench.checkout import Program
from benchmarks.npbench.reference import Reference
from benchmarks.reference import WrongResult

import striate as st

INPUTS = """
import numpy as np

def initialize(N):
    return np.random.rand(N) + 1, np.arange(N) + 10**9, np.float64(2.5)
"""
# A statement that begins with this runs only where the import has been changed.
IN_STRIATE = 'if np.__name__ == "striate":'


def write_program(checkout, name, body, imports="import numpy as np", **description):
    """A program of the arrays `x` and `counts`, the NumPy scalar `alpha` and the int `Nt`."""
    folder = checkout / "npbench/benchmarks/made_up" / name
    folder.mkdir(parents=True)
    (folder / "small.py").write_text(INPUTS)
    (folder / "small_numpy.py").write_text(
        f"import os, time\n{imports}\n\ndef kernel(alpha, x, counts, Nt):\n"
        + textwrap.indent(textwrap.dedent(body), "    ")
    )
    description |= {
        "relative_path": f"made_up/{name}",
        "module_name": "small",
        "func_name": "kernel",
        "parameters": {"S": {"N": 8, "Nt": 3}, "M": {"N": 1000, "Nt": 250}},
        "init": {
            "func_name": "initialize",
            "input_args": ["N"],
            "output_args": ["x", "counts", "alpha"],
        },
        "input_args": ["alpha", "x", "counts", "Nt"],
        "array_args": ["x", "counts"],
        "output_args": [],
    }
    (checkout / "bench_info").mkdir(exist_ok=True)
    (checkout / "bench_info" / f"{name}.json").write_text(json.dumps({"benchmark": description}))
    return Program.read(checkout, name)


@pytest.fixture
def checkout(tmp_path):
    return tmp_path / "a checkout"


@pytest.fixture
def run(checkout, tmp_path):
    def run(*arguments):
        path = tmp_path / "measured.json"
        fixed = ["--preset", "S", "--repeats", "2", "--warm-up", "0", "--json", str(path)]
        status = table.main([str(checkout), *fixed, *arguments])
        return status, {row["program"]: row for row in json.loads(path.read_text())["rows"]}

    return run


def failures(rows):
    return {name: row["failures"] for name, row in rows.items()}


@pytest.mark.parametrize("device", sorted({device.backend for device in st.devices()}))
def test_right_programs_give_a_table_and_means(device, checkout, run, capfd):
    write_program(checkout, "softmax", "print('| noise |'); return np.exp(x) / np.exp(x).sum(), Nt")
    on_device = f"assert np.zeros(1).device == x.device == np.Device({device!r})"
    write_program(checkout, "in_place", f"{IN_STRIATE} {on_device}\nx *= alpha")
    files = sorted(checkout.rglob("*"))

    status, rows = run("--device", device, "--peers", "numpy")
    assert (status, failures(rows)) == (0, {"in_place": {}, "softmax": {}})
    assert rows["softmax"]["timed_calls"].keys() == {"striate", "NumPy"}
    assert sorted(checkout.rglob("*")) == files

    output = capfd.readouterr().out
    shape = re.sub(r"\d+\.?\d*(?=x| \(| \|)", "#", output[output.index("\n|") + 1 :])
    assert shape.splitlines() == [
        "| Program | striate | First call | NumPy |",
        "| --- | ---: | ---: | ---: |",
        "| in_place | # | # | # (#x) |",
        "| softmax | # | # | # (#x) |",
        "",
        "- Tuned programs, against NumPy: geometric mean #x, over 1 of 1.",
        "- Other programs, against NumPy: geometric mean #x, over 1 of 1.",
        "- All programs, against NumPy: geometric mean #x, over 2 of 2.",
    ]


def test_jit_is_timed_beside_plain_striate(checkout, run, capsys):
    write_program(checkout, "loop", "for i in range(1, len(x)):\n    x[i] += alpha * x[i - 1]")
    status, rows = run("--jit", "--also-plain", "--peers", "numpy")
    assert (status, failures(rows)) == (0, {"loop": {}})
    assert list(rows["loop"]["seconds"]) == ["striate", "striate without jit", "NumPy"]
    assert "All programs, against striate without jit: geometric mean" in capsys.readouterr().out


def test_untouched_files_get_large_arrays(checkout, run):
    body = "if len(x) > 2**14 and 'striate' in repr(type(*[x])): counts[0] += 1\nreturn x * alpha"
    sizes = {"S": {"N": 2**14, "Nt": 3}, "M": {"N": 2**15, "Nt": 3}}
    program = write_program(checkout, "scaled", body)
    described = {"benchmark": program.description | {"parameters": sizes}}
    (checkout / "bench_info/scaled.json").write_text(json.dumps(described))
    status, rows = run("--unchanged", "--peers", "numpy")
    assert (status, failures(rows)) == (0, {"scaled": {}})
    status, rows = run("--unchanged", "--preset", "M", "--peers", "numpy")
    assert (status, list(failures(rows)["scaled"])) == (1, ["striate"])


def test_only_the_contender_with_jit_wraps_the_entry_function(checkout):
    program = write_program(checkout, "wrapped", "pass")
    wrapped, plain = (
        each.load(program, each.library("cpu"))
        for each in (contenders.WITH_JIT, contenders.WITHOUT_JIT)
    )
    assert wrapped.py_func.__name__ == "kernel"
    assert not hasattr(plain, "py_func")


def test_wrong_results_fail_the_run(checkout, run, capsys):
    write_program(checkout, "result", f"{IN_STRIATE} return x * 1.001\nreturn x * 1")
    write_program(checkout, "written", f"counts += 1\n{IN_STRIATE} counts[5] += 1")
    count_calls = "kernel.calls = getattr(kernel, 'calls', 0) + 1"
    for name, call in (("first_call", 1), ("last_call", 3)):
        write_program(checkout, name, f"{count_calls}\n{IN_STRIATE} x += kernel.calls == {call}")

    status, rows = run("--peers", "numpy")
    assert status == 1
    assert [list(row["seconds"]) for row in rows.values()] == [["NumPy"]] * 4
    changed = "WrongResult: argument x has changed, and NumPy leaves it as it was"
    assert rows["first_call"]["failures"] == rows["last_call"]["failures"] == {"striate": changed}
    assert rows["written"]["failures"] == {
        "striate": "WrongResult: argument counts has 1 of 8 elements wrong"
    }
    output = capsys.readouterr()
    assert "striate failed on result: WrongResult: result 0 is" in output.err
    assert "| result | failed |" in output.out
    assert "geometric mean" not in output.out


def test_run_goes_on_after_a_program_fails(checkout, run):
    write_program(checkout, "a_raises", f"{IN_STRIATE} x[8]")
    write_program(checkout, "b_crashes", f"{IN_STRIATE} os.kill(os.getpid(), 9)")
    write_program(checkout, "c_exits", f"{IN_STRIATE} os._exit(0)")
    write_program(checkout, "d_is_broken", "1 / 0")
    write_program(checkout, "e_is_right", "return x + 1")
    status, rows = run("--peers")
    assert status == 1
    assert [row["failures"].get("striate") for row in rows.values()] == [
        "IndexError: index 8 is out of bounds for axis 0 with size 8",
        "its process ended with signal 9: Killed",
        "its process ended with status 0",
        "there is no reference from NumPy: ZeroDivisionError: division by zero",
        None,
    ]
    assert list(rows["e_is_right"]["seconds"]) == ["striate"]


def test_endless_program_is_stopped(checkout, run):
    write_program(checkout, "endless", "while True: time.sleep(1)")
    status, rows = run("--peers", "--time-limit", "1")
    assert status == 1
    assert rows["endless"]["failures"]["striate"].endswith("it did not end within 1 s")


def test_added_peer_runs_its_own_form_and_may_fail(checkout, run, tmp_path, monkeypatch):
    (tmp_path / "added_peer.py").write_text(
        textwrap.dedent("""
        from benchmarks.libraries import NumPy

        class Added(NumPy):
            label = "Added"

        def load(program, library):
            return program.function("added")
        """)
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    added = importlib.import_module("added_peer")
    monkeypatch.setitem(contenders.PEERS, "added", contenders.Contender(added.Added, added.load))
    for name, form in (("right", "x + x"), ("wrong", "x * x"), ("left_out", "x + x")):
        folder = write_program(checkout, name, "return 2 * x").folder
        (folder / "small_added.py").write_text(f"def kernel(alpha, x, *_): return {form}")

    status, rows = run("--peers", "added", "--programs", "wrong", "right")
    assert status == 0
    assert {name: list(row["seconds"]) for name, row in rows.items()} == {
        "right": ["striate", "Added"],
        "wrong": ["striate"],
    }
    assert rows["wrong"]["failures"]["Added"].startswith("WrongResult: result 0")


def test_chaotic_program_is_timed_whole_and_checked_in_part(checkout, run):
    record = f"with open({str(checkout / 'steps')!r}, 'a') as file: print(Nt, file=file)"
    write_program(checkout, "nbody", f"{IN_STRIATE}\n    {record}\n    x += Nt > 100\nx += Nt")
    status, rows = run("--peers", "--preset", "M", "--repeats", "1")
    assert (status, failures(rows)) == (0, {"nbody": {}})
    assert (checkout / "steps").read_text().split() == ["250", "100", "250", "100"]


def test_doing_nothing_is_wrong_for_a_stencil_that_starts_at_rest(checkout):
    program = write_program(checkout, "heat_3d", "x[1:-1] = (x[:-2] + x[2:]) / 2")
    (program.folder / "small.py").write_text(
        "import numpy as np\ndef initialize(N): return np.arange(9.0), np.ones(9), 0"
    )
    reference = Reference(program, "S")
    untouched = {f"argument {name}": reference.arguments[name] for name in reference.arrays}
    with pytest.raises(WrongResult, match=r"argument x is .* from NumPy's"):
        reference.check(untouched)


@pytest.mark.parametrize(
    "imports",
    [
        "import numpy",
        "import sys, numpy as np",
        "import numpy.linalg as la",
        "from numpy import exp",
    ],
)
def test_import_that_would_stay_numpys_is_refused(imports, checkout):
    program = write_program(checkout, "other", "pass", imports)
    with pytest.raises(ImportError, match="line 2 imports NumPy"):
        program.function("numpy", numpy_as="striate")


def checked(checkout, **description):
    """A program's reference, and outputs that are right."""
    body = "counts += 1\nreturn np.where(counts % 100, x, np.nan)"
    reference = Reference(write_program(checkout, "checked", body, **description), "M")
    x, counts = reference.arguments["x"], reference.arguments["counts"] + 1
    result = np.where(counts % 100, x, np.nan)
    return reference, {"result 0": result, "argument x": x.copy(), "argument counts": counts}


def with_first(value):
    return lambda array: np.concatenate([[value(array[0])], array[1:]])


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("result 0", with_first(lambda x: x + 0.001), "is 0.001 from NumPy's"),
        ("result 0", with_first(lambda x: np.nan), "is nan from NumPy's"),
        ("result 0", np.nan_to_num, "lacks NumPy's infinities or NaNs"),
        ("result 0", np.float32, r"is float32 \(1000,\), and NumPy's is float64 \(1000,\)"),
        ("result 0", np.atleast_2d, r"is float64 \(1, 1000\)"),
        ("argument counts", with_first(lambda x: x + 1), "has 1 of 1,000 elements wrong"),
        ("argument x", with_first(lambda x: np.nextafter(x, 0)), "has changed"),
    ],
)
def test_each_kind_of_mistake_is_caught(name, spoil, message, checkout):
    reference, outputs = checked(checkout)
    reference.check(outputs)
    with pytest.raises(WrongResult, match=f"{name} {message}"):
        reference.check(outputs | {name: spoil(outputs[name])})


def test_missing_result_is_caught(checkout):
    reference, outputs = checked(checkout)
    del outputs["result 0"]
    with pytest.raises(WrongResult, match=r"and NumPy \[.*'result 0'\]"):
        reference.check(outputs)


@pytest.mark.parametrize("tolerance", ["rtol", "atol", "norm_error"])
def test_programs_own_tolerance_holds(tolerance, checkout):
    reference, outputs = checked(checkout, **{tolerance: 0.01})
    reference.check(outputs | {"result 0": outputs["result 0"] + 0.005})
    with pytest.raises(WrongResult):
        reference.check(outputs | {"result 0": outputs["result 0"] + 0.03})


def test_means_take_only_programs_that_both_got_right():
    rows = [
        Row("hdiff", {"striate": 1, "NumPy": 2}),
        Row("mlp", {"striate": 1, "NumPy": 32, "CuPy": 3}),
        Row("gemm", {"striate": 8, "NumPy": 1}),
        Row("lu", {"NumPy": 1, "CuPy": 1}),
    ]
    groups = table.groups_of(["adi", *(row.program for row in rows)])
    assert table.ending(table.summary(rows, groups, ["CuPy", "NumPy"]), groups) == [
        "- Tuned programs, against CuPy: geometric mean 3.00x, over 1 of 2.",
        "- Tuned programs, against NumPy: geometric mean 8.00x, over 2 of 2.",
        "- Other programs, against NumPy: geometric mean 0.125x, over 1 of 3.",
        "- All programs, against CuPy: geometric mean 3.00x, over 1 of 5.",
        "- All programs, against NumPy: geometric mean 2.00x, over 3 of 5.",
    ]


def test_programs_are_chosen_by_name_and_by_group(checkout):
    for name in ("adi", "gemm", "hdiff", "mlp"):
        write_program(checkout, name, "pass")

    def chosen(*names):
        return table.parse([str(checkout), "--programs", *names]).programs

    assert chosen("tuned") == ["hdiff", "mlp"]
    assert chosen("mlp", "others", "adi") == ["adi", "gemm", "mlp"]


@pytest.mark.parametrize(
    ("folder", "arguments", "message"),
    [
        ("npbench", [], "is not an NPBench checkout"),
        (".", ["--programs", "gem"], "gem is not one of gemm, tuned, others, all"),
        (".", ["--peers", "cupy"], "cupy does not run on cpu"),
        (".", ["--also-plain"], "--also-plain needs --jit"),
        (".", ["--time-limit", "0"], "at least 1, not 0"),
    ],
)
def test_bad_option(folder, arguments, message, checkout, capsys):
    write_program(checkout, "gemm", "pass")
    with pytest.raises(SystemExit):
        table.main([str(checkout / folder), *arguments])
    assert message in capsys.readouterr().err
