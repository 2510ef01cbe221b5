"""Runs public NumPy programs with and without striate, compares their results, and times them.

CLONES has a checkout of each repository of programs.py, in a folder named owner+name. The programs
need SciPy, scikit-learn, Pillow, Matplotlib, tqdm, progressbar33 and terminaltables.
"""

import dataclasses
import json
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import command_line
from benchmarks.corpus.program import Program
from benchmarks.corpus.programs import PROGRAMS
from benchmarks.first_call import empty_caches
from benchmarks.report import figure, table_head, table_line

TIME_LIMIT_SECONDS = 300


class Failure(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class Row:
    """Seconds and bytes, from after the program's imports."""

    numpy: float
    warm: float
    cold: float
    numpy_bytes: int
    striate_bytes: int


def _run(main: Path, launcher: Sequence[str], variables: dict[str, str]) -> dict[str, Any]:
    """Runs it in a new process, from the top of its copy."""
    folder = next(each for each in main.parents if each.name == "copy")
    result = folder.with_name("result")
    result.unlink(missing_ok=True)
    variables = os.environ | variables | {"CORPUS_RESULT": str(result)}
    variables["PYTHONPATH"] = str(folder.with_name("probe"))
    try:
        done = subprocess.run(
            [sys.executable, *launcher, main],
            cwd=folder,
            env=variables,
            timeout=TIME_LIMIT_SECONDS,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
    except subprocess.TimeoutExpired:
        raise Failure("it ran out of time") from None
    if not result.exists():
        raise Failure((done.stderr.splitlines() or [f"it ended with status {done.returncode}"])[-1])
    record: dict[str, Any] = pickle.loads(result.read_bytes())
    return record


def _compare(program: Program, expected: list[Any], got: list[Any]) -> None:
    for name, wanted, found in zip(program.results.split(), expected, got, strict=True):
        if [(x.shape, x.dtype) for x in wanted] != [(x.shape, x.dtype) for x in found]:
            raise Failure(f"{name} has other shapes or dtypes")
        for a, b in zip(wanted, found, strict=True):
            scale = np.abs(a[np.isfinite(a)].astype(complex)).max(initial=0)
            if not np.allclose(a, b, 0, program.tolerance * scale, equal_nan=True):
                raise Failure(f"{name} is wrong")


def measure(program: Program, clones: Path, device: str, repeats: int) -> Row:
    """The quickest of `repeats` runs of each side, in turn. striate's first has an empty cache."""
    launchers = ((), ("-m", "striate", "--device", device))
    with tempfile.TemporaryDirectory() as folder:
        main = program.copy(clones, Path(folder, "copy"))
        Path(folder, "probe").mkdir()
        Path(folder, "probe/probe.py").symlink_to(Path(__file__).with_name("probe.py").resolve())
        checks = empty_caches(tempfile.mkdtemp(dir=folder)) | {"CORPUS_CHECKS": "1"}
        _compare(program, *(_run(main, each, checks)["values"] for each in launchers))
        caches = empty_caches(tempfile.mkdtemp(dir=folder))
        runs = [[_run(main, each, caches) for each in launchers] for _ in range(repeats)]
    numpy, ours = ([run["seconds"] for run in side] for side in zip(*runs, strict=True))
    peaks = (max(run["bytes"] for run in side) for side in zip(*runs, strict=True))
    return Row(min(numpy), min(ours), ours[0], *peaks)


def _summary(rows: Sequence[Row], count: int) -> str:
    lines = [f"- {len(rows)} of {count} programs are right."]
    for kind, field in (("Warm", "warm"), ("With an empty cache", "cold")) if rows else ():
        ratios = [row.numpy / getattr(row, field) for row in rows]
        mean, least = statistics.geometric_mean(ratios), min(ratios)
        lines.append(f"- {kind}: geometric mean {figure(mean)}x, minimum {figure(least)}x.")
    return "\n".join(lines)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command_line.parser("corpus", __doc__, repeats=3)
    parser.add_argument("clones", type=Path, metavar="CLONES")
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=PROGRAMS, metavar="NAME")
    options = parser.parse_args(arguments)
    print(table_head(["Program", "NumPy ms", "Warm", "Empty cache", "NumPy MiB", "striate MiB"]))
    rows = {}
    for name in options.programs:
        try:
            row = measure(PROGRAMS[name], options.clones, options.device.filter, options.repeats)
        except (Failure, LookupError, OSError) as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            continue
        rows[name] = row
        ratios = (f"{figure(row.numpy / seconds)}x" for seconds in (row.warm, row.cold))
        sizes = (str(size >> 20) for size in (row.numpy_bytes, row.striate_bytes))
        print(table_line([name, figure(1000 * row.numpy), *ratios, *sizes]), flush=True)
    print(f"\n{_summary(list(rows.values()), len(options.programs))}")
    if options.json:
        options.json.write_text(json.dumps({k: dataclasses.asdict(x) for k, x in rows.items()}))
    return int(len(rows) < len(options.programs))
