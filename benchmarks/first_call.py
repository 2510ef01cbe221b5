"""striate's first call of a program, in a new process with an empty kernel cache."""

import json
import os
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.libraries import Striate
from benchmarks.programs import PROGRAMS, HostArrays
from benchmarks.timing import Settings, Trial


@dataclass(frozen=True)
class FirstCall:
    seconds: float
    launches: int
    # Beyond the inputs.
    peak_bytes: int
    result_bytes: int
    # striate promises the same bits on every run, so this is enough to check the results.
    checksum: int


def checksum(results: HostArrays) -> int:
    total = 0
    for each in results:
        total = zlib.crc32(each.ravel().data, total)
    return total


def empty_caches(folder: str) -> dict[str, str]:
    """The environment variables that keep a process from finding compiled kernels on disk."""
    folders = dict.fromkeys(("STRIATE_CACHE_DIR", "CUPY_CACHE_DIR", "POCL_CACHE_DIR"), folder)
    # NVIDIA's compilers have a disk cache of their own.
    return folders | {"CUDA_CACHE_DISABLE": "1"}


@contextmanager
def prepared(name: str, settings: Settings) -> Iterator[Callable[[], FirstCall]]:
    """Has a process make the inputs meanwhile, and gives the function that has it measure."""
    with (
        tempfile.TemporaryDirectory() as cache,
        subprocess.Popen(
            [sys.executable, "-m", __name__, name, settings.device, str(settings.size)],
            cwd=Path(__file__).parents[1],
            env=os.environ | empty_caches(cache),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process,
    ):

        def measure() -> FirstCall:
            answer, _ = process.communicate("\n")
            if process.returncode != 0:
                raise RuntimeError(f"the first call's process ended with {process.returncode}")
            return FirstCall(**json.loads(answer))

        try:
            yield measure
        finally:
            process.kill()


def main(name: str, device: str, size: str) -> None:
    program = PROGRAMS[name]
    inputs = program.inputs(int(size))
    # striate is loaded only after this wait, so that it cannot use the time to get ahead.
    input()

    library = Striate(device)
    trial = Trial(library, program)
    arguments = trial.upload(inputs)
    library.module.reset_peak()
    before = library.module.stats()
    seconds, results = trial.call(arguments)
    after = library.module.stats()

    downloaded = trial.download(results)
    measured = FirstCall(
        seconds=seconds,
        launches=after.launches - before.launches,
        peak_bytes=after.peak_bytes - before.bytes_in_use,
        result_bytes=sum(each.nbytes for each in downloaded),
        checksum=checksum(downloaded),
    )
    print(json.dumps(asdict(measured)))


if __name__ == "__main__":
    main(*sys.argv[1:])
