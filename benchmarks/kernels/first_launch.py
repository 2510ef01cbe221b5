"""A library's first launch of saxpy, in a new process with empty caches."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from examples.kernels import saxpy

from benchmarks.first_call import empty_caches
from benchmarks.kernels.launchers import PEERS, Launcher, StriateLauncher

LENGTH = 256


def seconds(launcher: Launcher, device: str) -> float:
    """From the launch until its result is ready, with the arrays already on the device."""
    with tempfile.TemporaryDirectory() as cache:
        process = subprocess.run(
            [sys.executable, "-m", __name__, launcher.option, device],
            cwd=Path(__file__).parents[2],
            env=os.environ | empty_caches(cache),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
    return float(process.stdout)


def main(option: str, device: str) -> None:
    launcher = (PEERS | {StriateLauncher.option: StriateLauncher})[option](device)
    x, y = saxpy.inputs(LENGTH)
    arrays = [launcher.upload(x), launcher.upload(y)]
    launcher.wait(arrays)

    start = time.perf_counter()
    launcher.prepare("saxpy", arrays)()
    launcher.wait(arrays)
    elapsed = time.perf_counter() - start

    saxpy.check(x, y, launcher.download(arrays[-1]))
    print(elapsed)


if __name__ == "__main__":
    main(*sys.argv[1:])
