"""The dpbench runner, on a made-up checkout: its checks and its failures, never its times."""

import json

import pytest
from benchmarks import dpbench

DESCRIPTION = """
[benchmark]
module_name = "{name}"
func_name = "scale"

[benchmark.parameters.S]
n = 8
seed = 1

[benchmark.parameters.M]
n = 2048
seed = 1

[benchmark.init]
func_name = "initialize"
types_dict_name = "types_dict"
input_args = ["n", "seed", "types_dict"]
output_args = ["x"]
"""
INPUTS = """
def initialize(n, seed, types_dict):
    import numpy as np

    return (np.random.default_rng(seed).random(n).astype(types_dict["float"]),)
"""
SOURCE = """
import dpnp as np
import numba as nb
from numba_dpex import dpjit


@dpjit
def roots(x, n, factor):
    for i in nb.prange(n):
        x[i] = factor * np.sqrt(x[i])


def scale(x, n):
    roots(x, n, {factor})
"""


@pytest.fixture
def checkout(tmp_path):
    descriptions = tmp_path / "a checkout/dpbench/configs/bench_info"
    descriptions.mkdir(parents=True)
    for name, factor in (("right", "2"), ("wrong", '2 + (np.__name__ == "striate")')):
        folder = tmp_path / "a checkout" / dpbench.PROGRAMS / name
        folder.mkdir(parents=True)
        (descriptions / f"{name}.toml").write_text(DESCRIPTION.format(name=name))
        (folder / f"{name}_initialize.py").write_text(INPUTS)
        (folder / f"{name}_numba_dpex_p.py").write_text(SOURCE.format(factor=factor))
    return tmp_path / "a checkout"


def test_results_are_checked(checkout, tmp_path):
    path = tmp_path / "measured.json"
    options = [str(checkout), "--warm-up", "0", "--rounds", "1", "--json", str(path)]
    assert dpbench.main([*options, "--programs", "right"]) == 0
    assert dpbench.main(options) == 1
    right, wrong = json.loads(path.read_text())["rows"]
    assert "striate" in right["seconds"]
    assert not right["failures"]
    assert list(wrong["failures"]) == ["striate"]
    assert "argument x" in wrong["failures"]["striate"]


def test_the_scale_goes_from_one_preset_to_the_other(checkout, tmp_path):
    program = dpbench.read(checkout, "right", tmp_path)
    assert [len(program.arguments(scale)["x"]) for scale in ("0", "0.5", "1")] == [8, 128, 2048]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--programs", "absent"], "there is no program absent"), (["--scale", "2"], "from 0 to 1")],
)
def test_bad_options(checkout, capsys, arguments, message):
    with pytest.raises(SystemExit):
        dpbench.main([str(checkout), *arguments])
    assert message in capsys.readouterr().err


def test_a_folder_that_is_no_checkout(tmp_path, capsys):
    with pytest.raises(SystemExit):
        dpbench.main([str(tmp_path)])
    assert "is not a checkout of dpbench" in capsys.readouterr().err
