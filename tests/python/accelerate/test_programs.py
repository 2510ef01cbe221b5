"""The scripts of programs.txt print the same with striate as without."""

import re
from pathlib import Path

import pytest

from .launching import output_of, python, striate

PREAMBLE = """\
import builtins, os, sys
import numpy as np
is_running = "striate.accelerate._scripts" in sys.modules
compiled_loops = set()
if is_running:
    sys.modules["striate"]._core.loop_observer.set(
        lambda loop, news, *more: more and compiled_loops.add(loop))
def lazy(x):
    assert not is_running or "striate" in repr(type(*[x])), "not a large array"
def compiled(count):
    assert not is_running or len(compiled_loops) >= count, f"{len(compiled_loops)} were compiled"
def show(*arrays):
    return [(np.shape(x), f"{np.sum(np.asarray(x)):.7g}") for x in arrays]
def attempt(function):
    try:
        print("gives", function())
    except Exception as error:
        print(type(error).__name__, error)
"""

_, *parts = re.split(
    r"(?m)^### (\w+):?(.*)\n", Path(__file__).with_name("programs.txt").read_text()
)
PROGRAMS = {parts[i]: (parts[i + 1].split(), parts[i + 2]) for i in range(0, len(parts), 3)}


@pytest.mark.devices("cpu-interpreter", "opencl", "cuda")
@pytest.mark.parametrize("name", PROGRAMS)
def test_output_is_that_of_plain_python(name, device, tmp_path):
    modules, source = PROGRAMS[name]
    for module in modules:
        pytest.importorskip(module)
    (tmp_path / "script.py").write_text(PREAMBLE + source)
    expected = output_of(python("script.py", cwd=tmp_path))
    options = ("--threshold", 64, "--device", device.filter)
    assert output_of(striate(*options, "script.py", cwd=tmp_path)) == expected
