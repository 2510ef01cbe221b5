"""Seeded random kernels. Scale with `--programs N`, and move on with `--first-seed S`.

The interpreter, each compiled back end and the checked mode must all give plain Python's bits.
"""

import pytest
from random_kernels.generator import generate
from random_kernels.runner import require


@pytest.mark.devices("cpu-interpreter", "cpu-compiled", "cpu-simt", "cuda", "opencl")
@pytest.mark.programs(interpreted=100, compiled=4)
def test_results_are_pythons(device, device_id, seeds, tmp_path):
    for seed in seeds:
        require(
            generate(seed, locks=device.backend != "opencl"), device_id=device_id, folder=tmp_path
        )


@pytest.mark.devices("cpu-interpreter")
@pytest.mark.programs(interpreted=50, compiled=0)
def test_the_checked_mode_agrees_and_finds_no_race(device, device_id, seeds, tmp_path, monkeypatch):
    monkeypatch.setenv("STRIATE_CHECK", "1")
    for seed in seeds:
        require(generate(seed), device_id=device_id, folder=tmp_path)
