"""The ways in: the command, `install`, and the report."""

import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest
from backends.test_opencl import is_pocl

from .launching import output_of, python, striate

IS_LARGE = "'striate' in repr(type(*[np.ones(100_000)]))"
FACTS = """\
import sys
print(sys.argv, sys.path[0], __name__, __file__, __package__, __spec__ and __spec__.name)
print(sys.modules["__main__"].__dict__ is globals(), sorted(globals()), sys.path[1:])
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def both(folder, *arguments, **options):
    runs = (run(*arguments, cwd=folder, **options) for run in (python, striate))
    return [(done.returncode, done.stdout, done.stderr) for done in runs]


@pytest.mark.parametrize(
    "arguments",
    [
        ["sub/script.py", "--report", "-m", "--", "a b"],
        ["./sub/../sub/script.py"],
        ["-m", "sub.script", "--device", "--", "-x"],
        ["-m", "sub"],
        ["sub", "a"],
    ],
)
def test_script_sees_what_python_gives_it(arguments, tmp_path):
    write(tmp_path, {"sub/script.py": FACTS, "sub/__main__.py": FACTS})
    theirs, ours = both(tmp_path, *arguments)
    assert theirs[0] == 0
    assert ours == theirs


def test_script_from_standard_input(tmp_path):
    source = f"import numpy as np, sys; print(sys.argv, {IS_LARGE})"
    assert output_of(striate("-", "a", cwd=tmp_path, input=source)) == "['-', 'a'] True\n"


@pytest.mark.parametrize(
    "source",
    [
        "raise SystemExit(3)",
        "import sys; sys.exit('why')",
        "raise KeyboardInterrupt",
        "x = (",
        "import broken",
        "import helper\nhelper.add(\n    1)",
        "import numpy as np\nx = np.ones(100_000)\ny = (x[1:]\n  + x[2:]\n  .copy()\n  .sum(3))",
        "import numpy as np\nx = np.ones(100_000)\nprint(np.sqrt(x[1:] + x[2:]))",
        "try: 1 / 0\nexcept Exception as error: raise ValueError from error",
        "import sys\nsys.excepthook = lambda *a: print(a[2].tb_lineno)\n\n1 / 0",
        "x = 1\nprint(x is 1)",
        "import helper; helper.walk()",
        "import numpy as np\nx = np.zeros(2_000_000)\nfor i in range(9_000_000):\n    x[i] = i",
    ],
)
def test_errors_and_status_are_pythons(source, tmp_path):
    helper = """\
import numpy as np
def add(n):
    return np.ones(100_000)[np.arange(100_000) + n]
def put(x, i):
    x[i] = 1
def walk():
    x = np.zeros(2_000_000)
    for i in range(9_000_000):
        put(x, i)
"""
    write(tmp_path, {"script.py": source, "helper.py": helper, "broken.py": "def"})
    theirs, ours = both(tmp_path, "script.py")
    assert ours == theirs


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.py"], "can't open file"),
        (["-m"], "needs the name"),
        (["--threshold=-1", "a.py"], "must not be negative"),
        (["--device=nothing", "a.py"], "nothing"),
        (["--include=no/such", "a.py"], "no path"),
    ],
)
def test_bad_arguments(arguments, message, tmp_path):
    done = striate(*arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr


def test_which_modules_are_accelerated(tmp_path):
    module = f"import numpy as np\nprint(__name__, {IS_LARGE})\n"
    names = {
        "app/beside.py": True,
        "here/current.py": True,
        "here/env/site-packages/installed.py": False,
        "here/env/site-packages/wanted/part.py": True,
        "far/stranger.py": False,
        "near/by_path.py": True,
    }
    script = "import sys\nsys.path += ['.', 'env/site-packages', '../far', '../near']\n"
    script += "import beside, current, installed, wanted.part, stranger, by_path"
    write(tmp_path, dict.fromkeys(names, module) | {"app/script.py": script})
    options = ("--include", "wanted", "--include", "../near")
    output = output_of(striate(*options, "../app/script.py", cwd=tmp_path / "here"))
    assert output.split()[1::2] == list(map(str, names.values()))


def test_install_and_the_command(tmp_path):
    script = "import striate\nstriate.accelerate.install(threshold=int(input()))\nimport module"
    write(tmp_path, {"script.py": script, "module.py": f"import numpy as np\nprint({IS_LARGE})"})
    for size, expected in (("100000", "True\n"), ("100001", "False\n")):
        assert output_of(python("script.py", cwd=tmp_path, input=size)) == expected
    command = [Path(sys.executable).with_name("striate"), "module.py"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "True\n"


def test_cached_code_is_never_pythons_and_never_stale(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    source = f"import numpy as np\nfor i in range(2): print(1, {IS_LARGE})"
    write(tmp_path, {"script.py": "import module", "module.py": source})
    for _ in range(2):
        assert output_of(striate("script.py", cwd=tmp_path)) == "1 True\n" * 2
    (cached,) = (tmp_path / "__pycache__").iterdir()
    assert cached.suffix == ".striate"
    assert output_of(python("script.py", cwd=tmp_path)) == "1 False\n" * 2
    write(tmp_path, {"module.py": source.replace("print(1", "print(2")})
    assert output_of(striate("script.py", cwd=tmp_path)) == "2 True\n" * 2
    cached.write_bytes(cached.read_bytes()[:-9])
    assert output_of(striate("script.py", cwd=tmp_path)) == "2 True\n" * 2


def test_small_arrays_start_no_device(tmp_path, monkeypatch):
    monkeypatch.setenv("STRIATE_DEVICE", "cuda:99")
    write(
        tmp_path,
        {"script.py": "import numpy as np, time; print(np.ones(9).sum(), time.time() > 0)"},
    )
    assert output_of(striate("script.py", cwd=tmp_path)) == "9.0 True\n"


def test_statements_fuse(tmp_path):
    script = """\
import numpy as np, striate as st
host = np.frombuffer(bytearray(800_000))
x = np.ones(100_000)
x.sum()
def launches(work):
    before = st.stats().launches
    work()
    st.wait()
    return st.stats().launches - before
def store():
    host[1:-1] = np.sqrt(x[2:] + x[:-2]) * 2 - host[1:-1]
def update():
    global x
    y = np.exp(x) + 1
    x += y * y
print(launches(store), launches(update), host[1].round(3), x[0].round(3))
"""
    write(tmp_path, {"script.py": script})
    assert output_of(striate("script.py", cwd=tmp_path)) == "1 1 2.828 14.826\n"


def test_pytest_and_pdb_run_under_it(tmp_path):
    module = f"import numpy as np\ndef make():\n    assert {IS_LARGE}\n    return np.ones(100_000)"
    test = "import module, numpy\ndef test(): assert type(module.make()) is numpy.ndarray"
    debugged = "import numpy as np\nx = np.ones(100_000) * 2\nbreakpoint()\nx += 1\nprint(x[0])"
    write(tmp_path, {"module.py": module, "test_it.py": test, "debugged.py": debugged})
    assert "1 passed" in output_of(striate("-m", "pytest", cwd=tmp_path))
    output = output_of(striate("debugged.py", cwd=tmp_path, input="n\np x.sum()\nc\n"))
    assert re.search(r"float64\([23]00000.0\).*3.0", output, re.DOTALL)
    done = striate("-m", "pdb", "debugged.py", cwd=tmp_path, input="c\nc\nq\n")
    assert "3.0" in output_of(done)


def test_report(tmp_path):
    script = """\
import numpy as np
x = np.ones(1_000_000)
y = np.sin(x) * 2
z = np.argsort(y)
for i in range(5_000_000):
    x[i % 9] += i
for i in range(1_500_000):
    sorted([x[i % 9]])
print("done")
raise SystemExit(4)
"""
    write(tmp_path, {"script.py": script})
    done = striate("--report", "script.py", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (4, "done\n")
    rows = dict(re.findall(r"script.py:(\d+) +(.*)", done.stderr))
    assert re.match(r"[\d.]+ +fused +\d+\.\d +y = ", rows["3"])
    assert re.match(r"[\d.]+ +NumPy +8.0 .*argsort: only NumPy knows the order", rows["4"])
    assert "compiled loop" in rows["5"]
    assert re.match(r"[\d.]+ +Python .*its loop is not compiled: .*sorted", rows["8"])


@pytest.mark.devices("opencl")
def test_work_too_large_for_the_device_runs_on_the_host(device, tmp_path, monkeypatch):
    monkeypatch.setenv("POCL_MEMORY_LIMIT", "1")
    script = """\
import numpy as np
arrays = [np.ones(2**27, np.int8)]
while len(arrays) < 10:
    arrays.append(arrays[-1] + 1)
print([(int(x[-1]), "striate" in repr(type(*[x]))) for x in (arrays[1], arrays[-1])])
"""
    write(tmp_path, {"script.py": script})
    if not is_pocl(device):
        pytest.skip("only PoCL's memory can be limited")
    output = output_of(striate("--device", device.filter, "script.py", cwd=tmp_path))
    assert output == "[(2, True), (10, False)]\n"


def test_example_prints_the_same(tmp_path):
    source = (Path(__file__).parents[3] / "examples/ripples.py").read_text()
    assert "600, 1000, 4000" in source
    write(tmp_path, {"ripples.py": source.replace("600, 1000, 4000", "200, 300, 4000")})
    theirs, ours = (output_of(run("ripples.py", cwd=tmp_path)) for run in (python, striate))
    assert ours.splitlines()[0] == theirs.splitlines()[0]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="NumPy's build may round otherwise")
def test_only_large_random_draws_are_striates(tmp_path):
    (tmp_path / "draws.py").write_text(
        "import sys, numpy as np, striate\n"
        "core, sizes = striate._core.accelerate, []\n"
        "real = core.draw_from_twister\n"
        "core.draw_from_twister = lambda *given: (sizes.append(given[1].size), real(*given))\n"
        "np.random.uniform(0, 10**6, 5), np.random.randn(9, 9)\n"
        "print('striate.accelerate._draws' in sys.modules)\n"
        "np.random.rand(100, 200), np.random.normal(1, 2, size=(30_000,))\n"
        "print(sizes[-2], sizes[-1] > 29_990)\n"
    )
    assert output_of(striate("draws.py", cwd=tmp_path)).split() == ["False", "20000", "True"]
