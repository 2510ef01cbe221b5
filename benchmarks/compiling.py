"""Times the compiling of each of the yardstick's kernels on the CPU.

A new process with an empty cache compiles each kernel as it is launched. A time is that of the
first launch, so it also covers loading the code and one run on small inputs.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import striate as st
from benchmarks import command_line, report
from benchmarks.first_call import empty_caches
from benchmarks.libraries import Striate
from benchmarks.programs import PROGRAMS
from benchmarks.timing import Trial

SIZE = 2**17


def print_first_launches() -> None:
    seconds = {}
    for name, program in PROGRAMS.items():
        trial = Trial(Striate("cpu"), program)
        arguments = trial.upload(program.inputs(SIZE))
        with st.profile() as profile:
            trial.call(arguments)
        seconds[name] = [each.seconds for each in profile.activities if each.compiled]
    print(json.dumps(seconds))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command_line.parser("compiling", __doc__, repeats=None, writes_json=False)
    if parser.parse_args(arguments).device.backend != "cpu":
        parser.error("only the CPU's compiler is timed")
    source = "from benchmarks import compiling; compiling.print_first_launches()"
    with tempfile.TemporaryDirectory() as cache:
        answer = subprocess.check_output(
            [sys.executable, "-c", source],
            cwd=Path(__file__).parents[1],
            env=os.environ | empty_caches(cache) | {"STRIATE_CPU_TIER": "compiled"},
        )
    print(report.table_head(["Program", "Milliseconds for each kernel"]))
    times = []
    for name, seconds in json.loads(answer).items():
        times += seconds
        print(report.table_line([name, ", ".join(report.figure(1000 * each) for each in seconds)]))
    print(f"\nMedian of {len(times)} kernels: {report.figure(1000 * statistics.median(times))} ms")
    return 0


if __name__ == "__main__":
    sys.exit(main())
