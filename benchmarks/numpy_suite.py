"""Runs NumPy's own tests with every array large, and lists those that then fail.

The tests come with NumPy, and need pytest and Hypothesis.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks import command_line
from benchmarks.report import table_head, table_line

FILES = {
    "_core": "einsum function_base indexing indexerrors item_selection numeric shape_base umath",
    "lib": "arraypad arraysetops function_base histograms index_tricks nanfunctions shape_base "
    "stride_tricks twodim_base type_check ufunclike",
    "linalg": "linalg regression",
    "fft": "helper pocketfft",
}
PATHS = [
    f"{folder}/tests/test_{name}.py" for folder, names in FILES.items() for name in names.split()
]


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop() -> Iterator[None]:
    """This module is also a plug-in of the accelerated run, where it counts the calls."""
    from striate._core import accelerate

    counts = [0, 0]

    def count(function: object, reason: str, size: int) -> None:
        counts[bool(reason)] += 1

    accelerate.set_observer(count)
    try:
        return (yield)
    finally:
        accelerate.set_observer(None)
        Path(os.environ["NUMPY_SUITE_COUNTS"]).write_text(" ".join(map(str, counts)))


def _outcomes(path: str, launcher: Sequence[str], folder: str) -> dict[str, str | None]:
    """The first line of each test's failure, or None if it passed."""
    results = Path(folder, "results.xml")
    results.unlink(missing_ok=True)
    Path(folder, "pytest.ini").write_text("[pytest]\n")
    # pytest's own rewriting, and its record of warnings, would each leave all the work to NumPy.
    options = ["--assert=plain", "-p", "no:warnings", "-p", "no:cacheprovider", "-m", "not slow"]
    options += ["-p", __spec__.name] if launcher else []
    subprocess.run(
        [
            sys.executable,
            *launcher,
            "-m",
            "pytest",
            path,
            "-c",
            "pytest.ini",
            *options,
            f"--junit-xml={results}",
        ],
        cwd=folder,
        env=os.environ
        | {"PYTHONPATH": str(Path(__file__).parents[1]), "NUMPY_SUITE_COUNTS": "counts"},
        capture_output=True,
    )
    outcomes: dict[str, str | None] = {}
    for case in ElementTree.parse(results).iter("testcase") if results.exists() else ():
        problem = next((each for each in case if each.tag in ("failure", "error", "skipped")), None)
        text = None if problem is None else " ".join(problem.get("message", "").split())[:200]
        outcomes[f"{case.get('classname')}::{case.get('name')}"] = text
    return outcomes


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command_line.parser("numpy_suite", __doc__, repeats=None, writes_json=False)
    parser.add_argument("--files", nargs="+", choices=PATHS, default=PATHS, metavar="PATH")
    options = parser.parse_args(arguments)
    print(table_head(["File", "Pass in Python", "Also with striate", "Calls", "Run by striate"]))
    totals = np.zeros(4, int)
    for name in options.files:
        path = str(Path(np.__file__).parent / name)
        launcher = [
            "-m",
            "striate",
            "--threshold=0",
            f"--device={options.device.filter}",
            f"--include={path}",
        ]
        with tempfile.TemporaryDirectory() as folder:
            passing = [test for test, why in _outcomes(path, [], folder).items() if why is None]
            ours = _outcomes(path, launcher, folder)
            own, others = map(int, Path(folder, "counts").read_text().split()) if ours else (0, 0)
        failures = {test: ours.get(test, "it did not run") for test in passing}
        for test, why in failures.items():
            if why is not None:
                print(f"{test}: {why}", file=sys.stderr)
        row = [len(passing), list(failures.values()).count(None), own + others, own]
        totals += row
        print(table_line([name, *map(str, row)]), flush=True)
    passed, ran = totals[1] / totals[0], totals[3] / max(totals[2], 1)
    print(f"\n{passed:.1%} pass, and striate ran {ran:.0%} of the calls on large arrays.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
