"""The options that `scripts/test` passes to pytest leave out no test, and hide no missing peer."""

import os
import re
import subprocess
import sys
import textwrap
from collections import Counter
from pathlib import Path

import pytest
from sampling import Case, sample
from support import searched_first

DEVICES = ("cpu-interpreter", "cpu-compiled", "cpu-immediate", "opencl:0")


def cases_of(function, devices, count):
    return [Case(f"{function}[{device}-{n}]", device) for n in range(count) for device in devices]


def test_sample_has_all_of_the_first_device_and_a_share_of_each_other():
    counts = Counter(case.device for case in sample(cases_of("a.py::test", DEVICES, 3200)))
    assert counts["cpu-interpreter"] == 3200
    assert [counts[device] for device in DEVICES[1:]] == pytest.approx([400, 1600, 200], rel=0.2)


def test_sample_keeps_tests_of_one_device_or_none():
    cases = cases_of("a.py::test_opencl", ["opencl:0"], 40) + cases_of("a.py::test", [None], 40)
    assert sample(cases) == set(cases)


def outcomes(folder, *options, **modules):
    """What becomes of the tests in these modules, under this suite's conftest.py."""
    for name, source in modules.items():
        (folder / f"{name}.py").write_text("import pytest\n" + textwrap.dedent(source))
    command = [sys.executable, "-m", "pytest", "-p", "conftest", "--continue-on-collection-errors"]
    path = searched_first("PYTHONPATH", Path(__file__).parents[1])
    done = subprocess.run(
        [*command, *options],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        timeout=300,
    )
    summary = done.stdout.splitlines()[-1]
    return {outcome: int(count) for count, outcome in re.findall(r"(\d+) ([a-z]+)", summary)}


def test_missing_peer_fails_only_when_peers_are_required(tmp_path):
    modules = {
        "test_module": "pytest.importorskip('absent_peer')",
        "test_functions": """
            import sys

            def test_import():
                pytest.importorskip("absent_peer.part")

            def test_program():
                pytest.skip("MPI is not installed")

            @pytest.mark.skipif(True, reason="dpnp is not installed")
            def test_mark():
                pass

            def test_peer_for_gpus():
                sys.modules["cupy"] = None
                pytest.importorskip("cupy")

            @pytest.mark.parametrize("name", ["numba", "numba.cuda"])
            def test_peer_with_a_part_for_gpus(name):
                sys.modules["numba"] = sys.modules["numba.cuda"] = None
                pytest.importorskip(name)

            def test_hardware():
                pytest.skip("this processor has no avx512")

            @pytest.mark.xfail
            def test_known_failure():
                raise ValueError
        """,
    }
    assert outcomes(tmp_path, **modules) == {"skipped": 8, "xfailed": 1}
    required = outcomes(tmp_path, "--require-peers")
    assert required == {"failed": 3, "errors": 2, "skipped": 3, "xfailed": 1}


def test_sample_is_taken_of_what_was_asked_for(tmp_path):
    source = """
        @pytest.mark.devices("cpu-interpreter", "cpu-immediate")
        @pytest.mark.parametrize("number", range(8))
        def test_case(device_id, number):
            pass
    """
    assert 8 < outcomes(tmp_path, "--sample", test_cases=source)["passed"] < 16
    assert outcomes(tmp_path, "--sample", "-k", "immediate") == {"passed": 8, "deselected": 8}
    assert outcomes(tmp_path, "--sample", "--devices=cpu") == {"passed": 16}
