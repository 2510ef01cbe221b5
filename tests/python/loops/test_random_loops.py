"""Seeded random loop programs. Scale with `--programs N`, and move on with `--first-seed S`.

`python -m random_loops`, in tests/python, suits long runs, and reports what compiled.
"""

from collections import Counter

import pytest
from random_loops import runner

import striate as st


@pytest.mark.devices("cpu-compiled")
@pytest.mark.programs(compiled=60)
def test_jit_functions_do_what_the_plain_ones_do(device, seeds):
    for seed in seeds:
        runner.check(seed)


@pytest.mark.devices("cpu-simt", "opencl", "cuda")
@pytest.mark.programs(interpreted=100, compiled=8)
def test_they_do_the_same_on_a_device(device_id, seeds):
    for seed in seeds:
        runner.check_on(seed, device_id)


def test_most_programs_run_to_the_end():
    outcomes = [each for seed in range(50) for each in runner.choose(seed)[1].values()]
    raised = sum(each.error is not None for each in outcomes)
    assert 0 < raised < len(outcomes) / 5


def test_most_loops_compile():
    counts = sum((runner.check(seed, explain=True) for seed in range(10)), Counter())
    assert counts["compiled"] > 0.6 * counts["loops"]


def test_difference_is_reported_with_the_program_and_its_seed(monkeypatch):
    def forgetful_jit(function):
        return lambda *arguments: function(*arguments)[:-1]

    monkeypatch.setattr(st, "jit", forgetful_jit)
    with pytest.raises(runner.Mismatch, match=r"(?s)def program.*is missing.*--replay 1$"):
        runner.check(1)
